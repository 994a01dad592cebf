import pytest

from gitaudit.commits.message import styled, title_in
from gitaudit.config.loop_toml import CommitSettings, parse_settings
from gitaudit.git.config import Identity
from gitaudit.record import CheckRun, Record
from gitaudit.trailers import format_message, parse_records
from gitaudit.util.errors import GitauditError
from tests.support.loops import BLOCKED, NO_SANDBOX, Project
from tests.support.repos import run
from tests.support.tools import NODE_MODULES

CONVENTIONAL = CommitSettings("{type}: {title} ({task})")
LOOP = f'{NO_SANDBOX}[commit]\nsubject = "{CONVENTIONAL.subject}"\nsignoff = true\n'
DONE = Record("r", 1, "T-1", "done", "claude", 1_800_000_000, 1)
SUBJECTS = {
    "Add a page.": "feat: add a page (T-1)",
    "Fix the Login": "fix: fix the Login (T-1)",
    "docs(api): Say why": "docs: say why (T-1)",
    "API keys rotate": "feat: `API` keys rotate (T-1)",
    "Écrire {task}": "feat: écrire {task} (T-1)",
    "🎉" * 90: f"feat: {'🎉' * 42}… (T-1)",
}


@pytest.mark.parametrize(("title", "subject"), SUBJECTS.items())
def test_a_done_subject_follows_the_template_and_the_title_is_still_found(title, subject):
    message = styled(format_message(DONE, title), CONVENTIONAL)
    assert message.partition("\n")[0] == subject
    assert title_in(message, "T-1") == title


def test_other_commits_follow_only_a_conventional_template():
    scoped = CommitSettings("feat(agent): {title}")
    assert styled("Rotate the log\n", scoped) == "chore(agent): rotate the log\n"
    assert styled("Rotate the log\n", CommitSettings("[{task}] {title}")) == "Rotate the log\n"
    signed = styled("Rotate the log\n", CommitSettings(), Identity("Ada", "a@b.c"))
    assert signed == "Rotate the log\n\nSigned-off-by: Ada <a@b.c>\n"


def test_folding_loses_nothing_and_leaves_first_lines_that_an_older_host_can_read():
    steps = {f"Reading code {number}": 1000.0 for number in range(12)}
    checks = (CheckRun("a  b\\ " * 60, passed=True),)
    record = DONE._replace(run="r" * 100, steps=steps, check_runs=checks, reason="why " * 99 + "x")
    message = styled(format_message(record, "Title"), CONVENTIONAL)
    assert parse_records(message).records == (record,)
    first_lines = [
        line for line in message.split("\n") if not line.startswith((" ", "Gitaudit-Ch"))
    ]
    [older] = parse_records("\n".join(first_lines)).records
    assert older.address == record.address and older.steps.items() < steps.items()


@pytest.mark.parametrize("subject", ["{name}", "no names", r"{title}\nGitaudit-Run: x"])
def test_a_bad_subject_is_refused(subject):
    with pytest.raises(GitauditError, match="subject"):
        parse_settings(f'[commit]\nsubject = "{subject}"\n'.encode())


@pytest.fixture
def every_kind(tmp_path):
    project = Project.create(tmp_path / "p", 2, LOOP, {"gen.txt": "1\n"})
    project.team.maintainer.configure(project)
    project.loop(iterations=1, code=None)
    project.loop(BLOCKED.replace("no key", "No key. " * 40), code=None)
    project.gitaudit("revert", "T-1", "--reason", "Wrong. " * 40)
    project.gitaudit("log", "rotate", "--force")
    project.gitaudit("guard", "gen.txt")
    return project


def test_every_kind_of_commit_is_conventional_and_signed_off(every_kind):
    messages = every_kind.git("log", "-z", "--format=%B", f"{every_kind.start}..").split("\0")
    assert len(messages[:-1]) >= 4
    for lines in (message.strip().split("\n") for message in messages[:-1]):
        assert lines[0].startswith(("feat: t", "chore: ")) and max(map(len, lines)) <= 100
        assert lines[-1].startswith("Signed-off-by: ")
    every_kind.assert_sound()
    assert "Task 1" in every_kind.gitaudit("report", "--json").stdout


@pytest.mark.real
def test_commitlint_passes_them(every_kind):
    for title in SUBJECTS:
        every_kind.commit({}, styled(format_message(DONE, title), CONVENTIONAL))
    config = NODE_MODULES / "@commitlint/config-conventional/lib/index.js"
    command = [NODE_MODULES / ".bin/commitlint", "--strict", "-x", config]
    run(*command, "--from", every_kind.start, cwd=every_kind.path)
