import pytest

from gitaudit.config.config_toml import LOCK_PATH
from gitaudit.history.task_history import load_with_history
from gitaudit.log.entries import format_entry
from gitaudit.loop.revert import revert_task
from gitaudit.util.errors import GitauditError
from tests.support.keys import adopt
from tests.support.task_lists import iteration

pytestmark = pytest.mark.slow

TASKS = "- [ ] A-1: One\r\n- [ ] A-2: Two\r\n"
GENERATED = """\
[[generated]]
name = "all"
paths = ["all"]
command = "cat parts/* > all"
inputs = ["parts"]
"""


def finish(clone, team, task, files, **facts):
    clone.write(files)
    clone.append("log.md", "\n" + format_entry(1.7e9, "claude", None, {"Task": task}))
    ticked = (clone.path / "tasks.md").read_bytes().decode().replace(f"[ ] {task}", f"[x] {task}")
    return iteration(clone, task, files={"tasks.md": ticked}, env=team.agent.env, **facts)


def revert(clone, task="A-1", path="tasks.md", keep_code=False):
    return revert_task(clone.open(), path, task, "It is slow", keep_code)


def everything(clone):
    files = (file for file in clone.path.rglob("*") if file.is_file() and ".git" not in file.parts)
    return clone.head, clone.git("status", "-s"), {file: file.read_bytes() for file in files}


@pytest.fixture
def team(clone):
    return adopt(clone, {"tasks.md": TASKS, "app": "1\n2\n3\n4\n5\n", "old": "old\n"})


def test_it_undoes_the_code_keeps_the_log_says_why_and_reopens(clone, team):
    clone.run("chmod", "+x", "app")
    finish(clone, team, "A-1", {"app": "one\n2\n3\n4\n5\n", "new/file": "x", "old": None})
    finish(clone, team, "A-2", {"app": "one\n2\n3\n4\nfive\n"})
    log = clone.read("log.md")
    clone.write({"notes": "mine"})
    clone.git("add", "notes")
    clone.gitaudit("revert", "a-1", "--reason", "It is slow\nGitaudit-Status: done")
    assert (clone.read("app"), clone.read("old")) == ("1\n2\n3\n4\nfive\n", "old\n")
    assert clone.git("ls-files", "-s", "app").startswith("100644")
    assert not (clone.path / "new").exists()
    assert clone.read("log.md").startswith(log) and "It is slow" in clone.read("log.md")
    assert (clone.path / "tasks.md").read_bytes() == b"- [ ] A-1: One\r\n- [x] A-2: Two\r\n"
    assert clone.git("status", "-s") == "A  notes"
    assert clone.json("verify")["violations"] == []
    with pytest.raises(GitauditError, match="A-1 is reverted already"):
        revert(clone)


def test_a_conflict_names_the_later_commit_and_changes_nothing(clone, team):
    finish(clone, team, "A-1", {"app": "one\n", "new": "x"})
    later = finish(clone, team, "A-2", {"app": "one, two\n"})
    before = everything(clone)
    with pytest.raises(GitauditError, match=f"build on it in app\n  {later[:7]}"):
        revert(clone)
    assert everything(clone) == before
    assert revert(clone, keep_code=True).files == []
    assert clone.read("app") == "one, two\n" and "[ ] A-1" in clone.read("tasks.md")


@pytest.mark.parametrize("path", ["app", "old", "old/inside", "log.md"])
@pytest.mark.parametrize("ignored", ["", "old\n"])
def test_uncommitted_work_is_never_overwritten(clone, team, path, ignored):
    finish(clone, team, "A-1", {"app": "one\n", "old": None})
    clone.commit({".gitignore": ignored})
    clone.write({path: "mine\n"})
    before = everything(clone)
    with pytest.raises(GitauditError, match="uncommitted work is in the way"):
        revert(clone)
    assert everything(clone) == before


def test_a_commit_that_cannot_be_signed_changes_nothing(clone, team):
    finish(clone, team, "A-1", {"app": "one\n", "new": "x", "old": None})
    clone.git("config", "user.signingKey", "/no/such/key")
    before = everything(clone)
    with pytest.raises(GitauditError, match="commit-tree"):
        revert(clone)
    assert everything(clone) == before


@pytest.mark.parametrize(("later", "left"), [({}, "0\n"), ({"parts/2": "2\n"}, "0\n2\n")])
def test_generated_files_and_their_lock_stay_right(clone, later, left):
    team = adopt(clone, {"tasks.md": TASKS, "parts/0": "0\n"}, GENERATED)
    clone.gitaudit("regen")
    clone.commit()
    for task, files in (("A-1", {"parts/1": "1\n"}), ("A-2", later)):
        clone.write(files)
        clone.gitaudit("regen")
        finish(clone, team, task, {})
    revert(clone)
    assert clone.read("all") == left
    assert clone.git("hash-object", "all") in clone.read(LOCK_PATH)
    assert clone.git("status", "-s") == ""
    assert clone.json("verify")["violations"] == []


@pytest.mark.parametrize(("later", "left"), [({}, "0\n"), ({"parts/3": "3\n"}, "0\n3\n")])
def test_generated_files_stay_right_when_kept_code_goes_too(clone, later, left):
    team = adopt(clone, {"tasks.md": TASKS, "parts/0": "0\n"}, GENERATED)

    def finish_with(task, files, run):
        clone.write(files)
        clone.gitaudit("regen")
        finish(clone, team, task, {}, run=run, source="tasks.md")

    clone.gitaudit("regen")
    clone.commit()
    finish_with("A-1", {"parts/1": "1\n"}, "first")
    revert(clone, keep_code=True)
    finish_with("A-1", {"parts/2": "2\n"}, "second")
    finish_with("A-2", later, "second")
    revert(clone)
    assert clone.read("all") == left
    assert clone.git("status", "-s") == ""
    assert clone.json("verify")["violations"] == []


def test_a_ticket_is_reopened_by_history(clone):
    clone.commit({"tickets/US-1.md": "# One\n"})
    with pytest.raises(GitauditError, match="no iteration on this branch finished US-1"):
        revert(clone, "US-1", "tickets")
    iteration(clone, "US-1", files={"new": "x"})
    revert(clone, "US-1", "tickets")
    assert load_with_history(clone.open(), "tickets")[0].next_open().id == "US-1"
    iteration(clone, "US-1", files={"new": "y"})
    assert load_with_history(clone.open(), "tickets")[0].left == []
