"""What every command shares: help, version, -C, exit codes, completion and encodings."""

import os
import re
import subprocess
from importlib.metadata import version
from pathlib import Path

import pytest

from gitaudit import cli
from gitaudit.cli.main import COMMANDS
from tests.support import manual
from tests.support.repos import run

NAMES = [name for group in COMMANDS.values() for name in group]
COMPLETE = """\
source <(gitaudit completion bash)
COMP_WORDS=(gitaudit "$@")
COMP_CWORD=$#
"$(complete -p gitaudit | sed -E 's/.*-F ([^ ]+).*/\\1/')" gitaudit
echo "${COMPREPLY[@]}"
"""


def test_the_version_is_the_installed_one():
    assert run("gitaudit", "--version").stdout == f"gitaudit {version('gitaudit')}\n"


@pytest.mark.parametrize("arguments", [[], ["-h"], ["--help"]])
def test_help_groups_the_commands_by_purpose(arguments):
    shown = run("gitaudit", *arguments).stdout
    assert re.findall(r"(?m)^(\w[\w ]*):$", shown) == [
        "Every day",
        "Set up",
        "Work",
        "Audit",
        "Watch",
        "Options",
    ]
    assert re.findall(r"(?m)^  ([a-z][\w-]+)  +\w", shown) == NAMES


def test_help_lists_every_command_that_there_is():
    files = Path(cli.__file__).parent.glob("*.py")
    found = {file.stem for file in files if re.search(r"(?m)^def command\(", file.read_text())}
    assert found == {name.replace("-", "_") for name in NAMES}


def test_each_dash_c_starts_from_the_one_before(clone):
    clone.commit({"src/a": "", "tasks.md": "- [ ] T-1: Find me\n"})
    folders = ["-C", clone.path.parent, "-C", "", "-C", "work/src"]
    assert "Find me" in run("gitaudit", *folders, "tasks", cwd="/").stdout


@pytest.mark.parametrize(
    ("arguments", "says"),
    [
        (["reprot"], "Did you mean report?"),
        (["--verbose"], "No such option"),
        (["report", "--sinse", "1h"], "--since"),
        (["steer"], "Missing argument"),
        (["-C", "nowhere", "status"], "nowhere: No such file or directory"),
        (["status"], "git repository"),
    ],
)
def test_a_wrong_call_exits_64_and_says_why(tmp_path, arguments, says):
    done = run("gitaudit", *arguments, cwd=tmp_path, code=64)
    assert says in done.stderr
    assert done.stdout == ""


@pytest.mark.parametrize("context", manual.COMMANDS, ids=lambda context: context.command_path)
def test_what_takes_a_path_completes_file_names(context):
    for parameter in context.command.params:
        if re.search("PATH|FILE|DIR|REPO", parameter.make_metavar(context)):
            offers = [offer.type for offer in parameter.shell_complete(context, "")]
            assert offers in (["file"], ["dir"]), parameter.name


@pytest.mark.parametrize(
    ("words", "offered"),
    [
        (["ru"], ["run", "runs"]),
        (["key", "re"], ["renew", "retire", "revoke"]),
        (["report", "--str"], ["--strict"]),
        (["-C", "nowhere", "key", "add", "m"], ["maintainer"]),
        (["reprot", "--str"], []),
    ],
)
def test_bash_completes(tmp_path, words, offered):
    done = run("bash", "-c", COMPLETE, "bash", *words, cwd=tmp_path)
    assert (done.stdout.split(), done.stderr) == (offered, "")


@pytest.mark.parametrize(("shell", "opens"), [("zsh", "#compdef gitaudit"), ("fish", "function ")])
def test_other_shells_get_their_own_script(shell, opens):
    assert run("gitaudit", "completion", shell).stdout.startswith(opens)


@pytest.mark.parametrize("encoding", ["ascii", "latin-1"])
def test_output_that_is_not_utf8_loses_only_the_characters_that_it_lacks(clone, encoding):
    clone.commit({"tasks.md": "- [ ] T-1: Café 東京 menu\n"})
    narrow = {"PYTHONIOENCODING": encoding}
    clone.gitaudit("commit", "T-1", "--reason", "It was there", env=narrow)
    for command in (["tasks"], ["report"], ["log"], ["show", "T-1"]):
        assert " menu" in clone.gitaudit(*command, env=narrow).stdout
    assert clone.json("tasks", env=narrow)["tasks"][0]["title"] == "Café 東京 menu"


def test_a_reader_that_leaves_early_gets_no_traceback(clone):
    clone.commit({"log.md": "# Log\n\n### 2026-03-14 - ada\n\nWords\n"})
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer, "w") as gone:
        done = subprocess.run(
            ["gitaudit", "log"], cwd=clone.path, stdout=gone, stderr=subprocess.PIPE
        )
    assert (done.returncode, done.stderr) == (141, b"")
