"""A person who uses git in a run's work tree stops the run, and loses nothing."""

import json
from contextlib import suppress

import pytest

from gitaudit.loop.iteration.pending import PendingIteration
from gitaudit.loop.workspace.work_tree import WorkTree
from gitaudit.record import Cost
from gitaudit.util.errors import GitauditError
from tests.support.loops import DONE, HONEST, NO_SANDBOX, WORK, Project, wait_for

pytestmark = pytest.mark.slow

SANDBOX = ""
RESULT = {"type": "result", "total_cost_usd": 2.5, "result": "<promise>DONE</promise>"}
COSTLY = f"{WORK}; echo '{json.dumps(RESULT)}'"
# What the person types, and whether the iteration can be recorded at once after it.
ACTIONS = {
    "checkout": ("git checkout feat", True),
    "there and back": ("git checkout feat && git checkout main", True),
    "commit": ("echo x > theirs && git add theirs && git commit --no-verify -m x theirs", True),
    "pull": ("git pull --ff-only . feat", True),
    "reset": ("git reset --soft HEAD~1", True),
    "stash": ("echo x > theirs && git stash --include-untracked", True),
    "stash pop": ("git stash pop", True),
    "merge": ("git reset -q && ! git merge rival", False),
    "squash": ("git merge --squash feat", True),
    "rebase": ("git reset -q && ! git rebase rival", False),
}


class Crash(BaseException):
    pass


def create(tmp_path, settings=SANDBOX):
    project = Project.create(tmp_path / "work", 1, settings, files={"old": "old\n"})
    project.git("switch", "-c", "rival")
    project.commit({"both": "rival\n"})
    project.git("switch", "main")
    project.start = project.commit({"both": "main\n"})
    project.git("switch", "-c", "feat")
    project.commit({"theirs": "unmerged\n"})
    project.git("switch", "main")
    project.write({"old": "stashed\n"})
    project.git("stash")
    return project


class Person:
    """Runs one command line, and remembers how that left the repository."""

    def __init__(self, project, line):
        self.project, self.line, self.left = project, line, None

    def act(self):
        if not self.left:
            self.project.run("sh", "-c", self.line)
            self.left, self.head = self.state(), self.project.head

    def at(self, kind, **facts):
        return lambda event: {"kind": kind, **facts}.items() <= event.items() and self.act()

    def state(self):
        queries = ("status", "diff", "diff --cached", "stash list", "branch -v --list feat rival")
        return [self.project.git(*query.split()) for query in queries]

    def assert_nothing_undone(self):
        assert self.state() == self.left
        assert self.project.git("diff", "--name-only", self.head, "HEAD") in ("", "log.md")

    def tidy_up(self):
        self.project.run("sh", "-c", "git rebase --abort; git checkout -f main && git clean -fd")


def assert_recorded_once_and_resumable(project, person):
    person.tidy_up()
    project.loop()
    stopped, _ = project.records()
    assert project.story() == ["T-1 interrupted", "T-1 done"]
    assert stopped.cost == Cost(2.5)
    assert project.changed() == ["T-1.txt", "log.md", "tasks.md"]
    project.assert_sound()
    return stopped


@pytest.mark.parametrize("action", ACTIONS)
def test_while_the_agent_works(tmp_path, action):
    line, is_recorded = ACTIONS[action]
    project = create(tmp_path)
    person = Person(project, line)
    on_event = person.at("step", step="Verifying")
    events = project.loop(COSTLY, agent="claude", on_event=on_event, code=64)
    person.assert_nothing_undone()
    assert project.story("main") == ["T-1 interrupted"] * is_recorded
    assert events[-1]["message"].startswith("someone ")
    assert ("next `gitaudit run`" in events[-1]["message"]) != is_recorded
    if action != "stash":
        ref = project.git("for-each-ref", "--format=%(refname)", "refs/gitaudit")
        assert project.git("show", f"{ref}:T-1.txt") == "1"
        assert ref in events[-1]["message"]
    stopped = assert_recorded_once_and_resumable(project, person)
    assert stopped.reason.startswith("someone ") and stopped.stop.reason == "error"


@pytest.mark.parametrize("action", ["checkout", "commit", "stash", "merge"])
@pytest.mark.parametrize("moment", ["checks", "signing"])
def test_after_the_agent_its_work_is_resumed(tmp_path, moment, action):
    project = create(tmp_path)
    person = Person(project, ACTIONS[action][0])

    def on_event(event):
        is_now = (
            event["kind"] == "check" if moment == "checks" else event.get("step") == "Committing"
        )
        if is_now and (project.path / "T-1.txt").exists():
            person.act()

    project.loop(COSTLY, agent="claude", checks=("true",), on_event=on_event, code=64)
    person.assert_nothing_undone()
    assert_recorded_once_and_resumable(project, person)
    assert project.read("T-1.txt") == "1\n1\n"


@pytest.mark.parametrize("action", ["checkout", "pull", "stash pop", "merge"])
def test_during_the_first_checks(tmp_path, action):
    project = create(tmp_path)
    person = Person(project, ACTIONS[action][0])
    project.loop(checks=("true",), on_event=person.at("check"), code=64)
    person.assert_nothing_undone()
    assert project.story("main") == []


def test_a_checkout_is_not_taken_for_what_a_generator_wrote(tmp_path):
    project = create(tmp_path)
    group = 'name = "g"\npaths = ["out"]\ninputs = ["T-1.txt"]\ncommand = "touch out; sleep 600"\n'
    project.commit({".gitaudit/config.toml": f"[[generated]]\n{group}"})
    project.git("rebase", "main", "feat")
    project.git("switch", "main")
    with project.started("--command", HONEST) as loop:
        wait_for((project.path / "out").exists)
        project.git("checkout", "feat")
        assert loop.wait(60) == 64
    assert project.read("theirs") == "unmerged\n"


def test_between_two_iterations_the_run_is_closed(tmp_path):
    project = Project.create(tmp_path / "work", 2, SANDBOX)
    person = Person(project, "echo '- [ ] T-3: More' >> tasks.md; git commit -am More")
    project.loop(on_event=person.at("iteration_ended"), code=64)
    assert project.story() == ["T-1 done", "closed"]
    assert "T-3" in project.read("tasks.md")
    project.assert_sound()


def test_the_files_cannot_be_switched_while_the_commit_lands(tmp_path, monkeypatch):
    project, restore = create(tmp_path), WorkTree.restore
    refusals = []

    def switch_first(tree, commit):
        refusals.append(project.run("git", "checkout", "feat", code=128).stderr)
        restore(tree, commit)

    monkeypatch.setattr(WorkTree, "restore", switch_first)
    project.loop()
    assert "index.lock" in refusals[0]
    project.assert_sound()


def test_the_agent_is_stopped_at_once(tmp_path):
    project = create(tmp_path)
    with project.started("--command", f"{WORK}; sleep 600") as loop:
        wait_for((project.path / "T-1.txt").exists)
        project.git("checkout", "feat")
        said, _ = loop.communicate(timeout=60)
    assert "someone ran `git checkout`" in said
    assert project.story("main") == ["T-1 interrupted"]
    assert "someone ran `git checkout`" in project.gitaudit("report", code=None).stdout


@pytest.mark.parametrize("action", ["checkout", "commit", "pull", "reset", "stash", "rebase"])
def test_without_a_sandbox_the_reflog_tells(tmp_path, action):
    project = create(tmp_path, NO_SANDBOX)
    person = Person(project, ACTIONS[action][0])
    project.loop(COSTLY, agent="claude", on_event=person.at("step", step="Verifying"), code=64)
    person.assert_nothing_undone()
    assert project.story("main") == ["T-1 interrupted"] * ACTIONS[action][1]


@pytest.mark.parametrize("action", ["checkout", "reset", "stash pop", "merge", "squash", "rebase"])
def test_before_a_crash_is_recovered(tmp_path, action):
    project = create(tmp_path)
    person = Person(project, ACTIONS[action][0])

    def crash(event):
        if event.get("step") == "Verifying":
            raise Crash

    with pytest.raises(Crash):
        project.loop(COSTLY, agent="claude", on_event=crash)
    person.act()
    with pytest.raises(GitauditError) as refusal:
        project.loop()
    assert "the files were left alone" in refusal.value.hint
    person.assert_nothing_undone()
    assert assert_recorded_once_and_resumable(project, person).stop.reason == "crashed"


def test_after_an_error_too_the_persons_files_stay(tmp_path, monkeypatch):
    project = create(tmp_path)
    person = Person(project, "git checkout feat && echo edited > theirs")

    def fail(*_):
        person.act()
        raise OSError("no space")

    monkeypatch.setattr(PendingIteration, "validate", fail)
    with suppress(OSError):
        project.loop()
    person.assert_nothing_undone()
    assert project.story("main") == ["T-1 error"]


@pytest.mark.parametrize("branch", [None, "main"], ids=["own branch", "shared branch"])
def test_a_persons_commit_is_not_pushed_by_the_run_that_it_stopped(tmp_path, host, branch):
    project = create(tmp_path)
    project.git("remote", "add", "origin", host.path)
    project.git("push", "origin", "main")
    person = Person(project, ACTIONS["commit"][0])
    on_event = person.at("step", step="Verifying")
    project.loop(push=True, branch=branch, on_event=on_event, code=64)
    person.assert_nothing_undone()
    assert "theirs" not in host.git("log", "--all", "--name-only")


def test_looking_and_working_elsewhere_stop_nothing(tmp_path):
    project = create(tmp_path)
    person = Person(project, "echo x > old; git stash; git checkout feat; git branch new")
    project.loop(HONEST, worktree=True, on_event=person.at("step", step="Verifying"))
    project.git("checkout", "main")
    person = Person(project, "touch old; git status; git fetch . feat:copy; git tag v1; git gc")
    project.run("sh", "-c", "touch .DS_Store; git add .DS_Store")
    project.loop(f"{WORK}; {DONE}", on_event=person.at("step", step="Verifying"))
    assert project.story("gitaudit/main") == project.story("main") == ["T-1 done"]
