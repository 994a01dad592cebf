"""The manual is true: its examples run, its settings parse, its links lead somewhere."""

import json
import os
import re
import shlex
import shutil
import subprocess
import tempfile
import tomllib
from contextlib import contextmanager, nullcontext
from pathlib import Path

import click
import pytest

from docs.command_reference import reference
from gitaudit.cli.main import gitaudit
from gitaudit.config.config_toml import Config, parse_config
from gitaudit.config.loop_toml import Settings, parse_settings
from gitaudit.record import Record
from gitaudit.review.checklist import parse_checklist
from gitaudit.tasks import load_tasks
from gitaudit.trailers import parse_records
from tests.support import manual
from tests.support.example_world import World
from tests.support.home import stop_gpg_agents
from tests.support.manual import COMMANDS, PAGES, PROJECT, blocks
from tests.support.repos import Clone
from tests.support.terminals import terminal

# These install from the package index, and have `real` tests of their own.
INSTALLS = re.compile(r"pipx install|-m venv /opt")
# pip's own settings, such as its index, live in the real home.
REAL_HOME = {"HOME": os.environ["HOME"]}
# These pages are followed from top to bottom, in this repository. Other examples stand alone.
WALKS = {"README.md": "new", "docs/first-night.md": "new", "docs/from-ralph.md": "ralph"}

ENROL_ADA = "gpg --export --armor ada@example.com | gitaudit key add developer ada -"
DOCTOR_THE_LOG = "echo '# Log' > log.md; git commit -q --no-verify -am Tidy"
START_A_RUN = "touch $WORLD/bin/slow; gitaudit run --detach"
END_THE_RUN = "gitaudit stop --now || true; gitaudit follow"
PUT_IN_THE_IMAGE = "mkdir -p /opt/gitaudit/bin; ln -s $(command -v gitaudit) /opt/gitaudit/bin"
GITLAB_PROJECT = "/var/opt/gitlab/git-data/repositories/@hashed/ab/cd/HASH.git"
GITLAB_IS_GUARDED = f"gitaudit -C {GITLAB_PROJECT} doctor | grep 'this is GitLab'"
# What must come before and after an example that starts in this way.
AROUND = {
    "gitaudit key re": (ENROL_ADA, ""),
    "gitaudit revert": ("gitaudit run US-04", ""),
    "gitaudit waive": (DOCTOR_THE_LOG, "gitaudit verify"),
    "gitaudit commit": ("echo work >> README.md; git add README.md", "gitaudit verify"),
    "gitaudit stop": (START_A_RUN, END_THE_RUN),
    "gitaudit run --worktree": ("", "gitaudit follow"),
    "gitaudit skill uninstall": ("gitaudit skill install --user", ""),
    "gitaudit -C /srv/git": ("gitaudit install-hooks /srv/git/app.git", ""),
    "gitaudit uninstall-hooks /srv": ("gitaudit install-hooks /srv/git/app.git", ""),
    "gitaudit init": ("", "gitaudit verify"),
    "curl ": ("", "gitaudit key list | grep github"),
    "docker exec": (PUT_IN_THE_IMAGE, "gitaudit -C /data/git/repositories/ada/app.git doctor"),
    "gitaudit install-hooks /var/opt/gitlab": ("", GITLAB_IS_GUARDED),
    "git init --bare scratch.git": ("", GITLAB_IS_GUARDED),
}
# The night ended with a blocked task, and these say so.
EXIT_CODES = {r"gitaudit status(?!.* --all)": 5, r"gitaudit report.* --strict": 1}


FROM_HELP = [line for context in COMMANDS for line in manual.help_examples(context)]
ALONE = [example for page in PAGES if page not in WALKS for example in manual.shell_examples(page)]
EXAMPLES = [
    # The demo takes seconds, and tests/demo plays it already.
    pytest.param(example, marks=[pytest.mark.real] * example.startswith("gitaudit demo"))
    for example in sorted({*FROM_HELP, *ALONE})
    if not INSTALLS.search(example)
]


@pytest.fixture(scope="module")
def built():
    with tempfile.TemporaryDirectory(prefix="ga", dir="/tmp") as folder:  # short, for gpg's socket
        try:
            yield World(Path(folder))
        finally:
            stop_gpg_agents(Path(folder))


@pytest.fixture
def world(built):
    built.reset()
    return built


@contextmanager
def explorer(world, script="gitaudit explore", place="app"):
    variables = [f"{name}={value}" for name, value in world.env.items() if name != "TERM"]
    with terminal(
        ["env", *variables, "bash", "-c", f"exec {script}"], world.path / place
    ) as screen:
        screen.seconds_until(r"\d{8}-\d{6}|\.json:\d")
        yield
        screen.seconds_to_quit()


def serve(world, script):
    command = ["bash", "-c", f"exec {script}"]
    options = {"cwd": world.path / "app", "env": world.env, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, **options) as server:
        try:
            assert "http://127.0.0.1:" in server.stdout.readline()
        finally:
            server.terminate()


def play(world, example, place="app"):
    script = world.localised(example)
    if example.startswith("gitaudit explore"):
        with explorer(world, script, place):
            return
    if example.startswith("gitaudit serve"):
        serve(world, script)
        return
    code = next((code for call, code in EXIT_CODES.items() if re.match(call, example)), 0)
    with explorer(world) if re.match("gitaudit viewer (get|nav)", example) else nullcontext():
        world.shell(script, place, code)


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda example: example.split("\n")[0])
@pytest.mark.slow
def test_an_example_runs(world, example):
    for program in re.findall(r"\b(jq|curl) ", example):
        if not shutil.which(program, path=world.env["PATH"]):
            pytest.skip(f"{program} is not installed")
    before, after = next((AROUND[start] for start in AROUND if example.startswith(start)), ("", ""))
    place = "new" if example.startswith("gitaudit init") else "app"
    if before:
        world.shell(world.localised(before), place)
    try:
        play(world, example, place)
    finally:
        if after:
            world.shell(world.localised(after), place)


@pytest.mark.parametrize("page", WALKS)
@pytest.mark.slow
def test_a_page_can_be_followed_from_top_to_bottom(world, page):
    place = WALKS[page]
    for example in manual.shell_examples(page):
        if example.startswith("gitaudit commit"):
            world.shell("echo work >> README.md", place)
        if not INSTALLS.search(example):
            play(world, example, place)
    assert json.loads(world.shell("gitaudit report --json", place))["totals"]["tasks_done"]
    assert world.shell("gitaudit verify > /dev/null; git status --porcelain", place) == ""


def install_example(page):
    [example] = filter(INSTALLS.search, manual.shell_examples(page))
    return example


def test_no_other_example_installs():
    pages = [page for page in PAGES if any(map(INSTALLS.search, manual.shell_examples(page)))]
    assert pages == ["README.md", "docs/hosts.md"]
    assert not any(map(INSTALLS.search, FROM_HELP))


@pytest.mark.real
def test_the_readme_tries_installs_and_tests_a_fresh_clone(world):
    world.shell(f"git clone -q {shlex.quote(str(PROJECT))} checkout", ".")
    places = {f"PIPX_{name}": str(world.path / name) for name in ("HOME", "BIN_DIR", "MAN_DIR")}
    a_few_tests = {"PYTEST_ADDOPTS": "tests/test_trailers.py"}
    env = REAL_HOME | places | a_few_tests
    said = world.shell(install_example("README.md"), "checkout", env=env)
    assert "1 thing needs you" in said
    assert re.search(r"\d+ passed in", said)
    assert "no violations" in world.shell("$WORLD/BIN_DIR/gitaudit verify")


@pytest.mark.real
def test_an_admin_installs_it_on_a_host(world):
    env = REAL_HOME | {"COMMIT": Clone(PROJECT).head}
    world.shell(world.localised(install_example("docs/hosts.md")), env=env)
    hook = world.path / "srv/git/app.git/hooks/pre-receive"
    assert f"{world.path}/opt/gitaudit/bin/python" in hook.read_text()
    push = f"{DOCTOR_THE_LOG}; git push --no-verify 2>&1"
    assert "log-append-only" in world.shell(push, code=1)


def parse(command, arguments, parent=None):
    """Raises UsageError for an unknown command or option. Values are not looked at."""
    context = click.Context(command, parent)
    _, rest, _ = command.make_parser(context).parse_args(list(arguments))
    if isinstance(command, click.Group) and rest:
        _, below, rest = command.resolve_command(context, rest)
        parse(below, rest, context)


@pytest.mark.parametrize("page", PAGES)
def test_the_commands_and_options_named_in_the_text_exist(page):
    for call in re.findall(r"`gitaudit ([a-z][^`]*)`", manual.prose(page)):
        try:
            parse(gitaudit, shlex.split(call))
        except click.BadOptionUsage:
            continue  # the text may name an option without its value


@pytest.mark.parametrize("context", COMMANDS, ids=lambda context: context.command_path)
def test_a_command_has_help_with_an_example_of_itself(context):
    name = context.command_path.removeprefix("gitaudit")
    assert any(name in line for line in manual.help_examples(context))
    options = [option for option in context.command.params if isinstance(option, click.Option)]
    assert [option.name for option in options if not option.get_help_record(context)[1]] == []


def test_the_command_reference_is_current():
    assert PAGES["docs/commands.md"] == reference(), "run `make docs`"


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_somewhere(page):
    for link in manual.links(page):
        if "://" not in link:
            path, _, anchor = link.partition("#")
            target = (PROJECT / page).parent.joinpath(path).resolve() if path else PROJECT / page
            assert target.exists(), link
            assert not anchor or anchor in manual.anchors(str(target.relative_to(PROJECT))), link


def test_the_readme_links_to_every_page():
    pages = {page for page in PAGES if page.count("/") < 2} - {"README.md"}
    assert pages - set(manual.links("README.md")) == set()


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "toml")])
def test_settings_are_read_by_the_real_readers(page):
    for block in blocks(page, "toml"):
        keys = set(tomllib.loads(block))
        if keys == {"question"}:
            read = parse_checklist
        else:
            read = parse_settings if keys & set(Settings._fields) - {"push"} else parse_config
        assert read(block.encode())
        assert read(re.sub(r"(?m)^# (?=\w+ = )", "", block).encode())


def test_the_defaults_shown_are_the_defaults():
    config, _protected_by_init, loop = blocks("docs/config.md", "toml")[:3]
    assert parse_config(config.encode())._replace(generated=()) == Config()
    assert parse_settings(loop.encode()) == Settings()


@pytest.mark.parametrize(("language", "name"), [("markdown", "tasks.md"), ("json", "prd.json")])
def test_the_task_lists_shown_can_be_read(tmp_path, language, name):
    for block in blocks("docs/tasks.md", language):
        (tmp_path / name).write_text(block)
        assert load_tasks(tmp_path, name).tasks


def test_the_trailers_shown_are_the_whole_record():
    rows = re.findall(r"(?m)^\| `(Gitaudit-[\w-]+)` \| `([^`]+)` \|", PAGES["docs/formats.md"])
    message = "Subject\n\n" + "".join(f"{key}: {value}\n" for key, value in rows)
    [record] = parse_records(re.sub(r"\w*…", "0" * 64, message)).records
    assert [field for field in Record._fields if getattr(record, field) is None] == []
