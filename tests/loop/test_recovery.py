"""After a crash at any moment, the next run records the iteration, keeps its work and goes on."""

import errno
import itertools
import json
import os
import signal

import pytest

from gitaudit.git.repo import Repo
from gitaudit.loop.iteration import iterate
from gitaudit.loop.workspace import store
from gitaudit.loop.workspace.workspace import Workspace
from gitaudit.record import Cost, Stop
from gitaudit.signing.key_store import keys_folder
from gitaudit.util.errors import GitauditError
from tests.long.kills import survive_kills
from tests.support.loops import DONE, HONEST, NO_SANDBOX, WORK, Project, wait_for

pytestmark = pytest.mark.slow


class Crash(BaseException):
    """The loop cleans up after no such error, so on disk it is as if it had been killed."""


@pytest.fixture
def project(tmp_path):
    return Project.create(tmp_path / "work")


def crash_in(project, command, **options):
    def on_event(event):
        if event.get("step") == "Verifying":
            raise Crash

    with pytest.raises(Crash):
        project.loop(command, on_event=on_event, **options)


def test_kill_9_ends_the_agent_and_the_next_run_goes_on_from_its_work(project, tmp_path):
    with project.started("--command", f"{WORK}; echo $$ > {tmp_path}/pid; sleep 60") as loop:
        wait_for((tmp_path / "pid").exists)
        loop.kill()
    project.loop(attempts=1)
    crashed = project.records()[0]
    assert project.story() == ["T-1 interrupted", "T-1 done", "T-2 done"]
    assert (crashed.iteration, crashed.stop) == (1, Stop("crashed", 2))
    assert crashed.run != project.records()[1].run
    assert project.read("T-1.txt") == "1\n1\n"
    project.assert_sound()


def test_a_crashed_iteration_keeps_its_cost_and_what_it_logged(project):
    result = json.dumps({"type": "result", "total_cost_usd": 2.5})
    crash_in(project, f"echo Beware >> log.md; echo '{result}'", agent="claude")
    project.loop()
    assert (project.records()[0].agent, project.records()[0].cost) == ("claude", Cost(2.5))
    assert project.read("log.md").count("Beware") == 1


def test_a_crashed_iteration_keeps_a_cost_that_is_estimated_by_the_model(project):
    usage = json.dumps({"type": "turn.completed", "usage": {"input_tokens": 9, "output_tokens": 9}})
    options = {"agent": "codex", "model": "gpt-5"}
    crash_in(project, f"echo '{usage}'", **options)
    project.loop(f"echo '{usage}'", iterations=1, code=1, **options)
    crashed, whole = project.records()
    assert crashed.cost == whole.cost and whole.cost.estimated


@pytest.mark.parametrize("settings", [NO_SANDBOX, ""], ids=["no sandbox", "sandbox"])
def test_a_cost_that_the_loop_did_not_live_to_read_is_recorded(tmp_path, settings):
    project = Project.create(tmp_path / "work", 1, settings)
    result = json.dumps({"type": "result", "total_cost_usd": 2.5})
    command = f"touch up; until [ -e go ]; do sleep 0.01; done; echo '{result}'; touch said"
    with project.started("--agent", "claude", "--command", command) as loop:
        wait_for((project.path / "up").exists)
        loop.send_signal(signal.SIGSTOP)
        project.write({"go": ""})
        wait_for((project.path / "said").exists)
    project.loop()
    assert [record.cost for record in project.records()] == [Cost(2.5), None]


@pytest.mark.parametrize(
    ("agent", "first", "number", "recorded"),
    [
        ("claude", "true", signal.SIGKILL, False),
        ("claude", "true", signal.SIGTERM, False),
        ("claude", "cat > /dev/null", signal.SIGKILL, True),
        ("claude", "echo", signal.SIGKILL, True),
        ("claude", "touch new", signal.SIGKILL, True),
        ("command", "true", signal.SIGKILL, True),
    ],
)
def test_only_an_agent_that_began_is_recorded(project, tmp_path, agent, first, number, recorded):
    project.loop(WORK, iterations=1, code=1)
    command = f"{first}; touch {tmp_path}/up; sleep 60"
    with project.started("--agent", agent, "--command", command) as loop:
        wait_for((tmp_path / "up").exists)
        loop.send_signal(number)
        loop.wait(60)
    project.loop(HONEST, "T-1")
    assert project.story() == ["T-1 unfinished", *["T-1 interrupted"] * recorded, "T-1 done"]
    assert project.read("T-1.txt") == "1\n1\n"
    assert project.git("for-each-ref", "refs/gitaudit").count("\n") == recorded
    project.assert_sound()


def test_a_run_that_died_before_its_next_agent_began_is_closed(project):
    def on_event(event):
        if (event["kind"], event.get("iteration")) == ("iteration_started", 2):
            raise Crash

    with pytest.raises(Crash):
        project.loop(on_event=on_event)
    project.loop()
    assert project.story() == ["T-1 done", "closed", "T-2 done"]
    assert [run["stop"] for run in project.json("report")["runs"]] == ["crashed", "complete"]
    project.assert_sound()


def test_a_crash_just_after_the_commit_leaves_no_litter(project, monkeypatch):
    def crash(*_):
        raise Crash

    with monkeypatch.context() as patch, pytest.raises(Crash):
        patch.setattr(Workspace, "move_leftovers", crash)
        project.loop(f"git init -q nested; echo kept > nested/file; {HONEST}")
    project.loop()
    assert project.story() == ["T-1 failed", "T-1 done", "T-2 done"]
    assert list(project.path.glob(".git/gitaudit/runs/*/1/leftovers/nested/file"))
    project.assert_sound()


def test_a_crashed_agents_commits_settings_and_locks_are_undone_before_they_count(project):
    loosen = "echo 'checks = [\"false\"]' > .gitaudit/loop.toml; git commit -qam Loosen"
    locks = "touch .git/index.lock .git/refs/heads/main.lock"
    crash_in(project, f"{WORK}; {loosen}; git config gpg.format x; git switch -c side; {locks}")
    project.loop()
    assert "Loosen" not in project.git("log", "--format=%s")
    assert project.story("main") == ["T-1 interrupted", "T-1 done", "T-2 done"]
    project.commit()
    project.assert_sound()


def test_what_the_user_committed_after_the_crash_stays(project):
    crash_in(project, WORK)
    project.write({"mine": "mine\n"})
    project.git("add", "mine")
    project.git("commit", "-m", "Mine")
    mine = project.head
    project.loop()
    assert project.git("rev-parse", "HEAD~3") == mine
    assert project.read("T-1.txt") == "1\n1\n"


def test_a_user_who_moved_on_to_another_branch_is_left_there(project):
    crash_in(project, WORK)
    project.git("switch", "-c", "mine")
    with pytest.raises(GitauditError, match=r"not committed:\n  T-1\.txt"):
        project.loop()
    project.commit()
    project.loop()
    assert project.story("main") == ["T-1 interrupted"]
    assert project.story("mine") == ["T-1 done", "T-2 done"]
    project.assert_sound()


@pytest.mark.parametrize("last", [DONE, "true"])
def test_a_crash_before_any_git_command_that_writes(tmp_path, monkeypatch, last):
    spawn, team = Repo.spawn, None
    for moment in itertools.count():
        project = Project.create(tmp_path / f"work{moment}", 1, team=team)
        team, writes = project.team, itertools.count()

        def crashing(repo, *arguments, writes=writes, moment=moment, **options):
            changes = not {"add", "update-ref", "-u"}.isdisjoint(arguments)
            if changes and next(writes) == moment:
                raise Crash
            return spawn(repo, *arguments, **options)

        with monkeypatch.context() as patch:
            patch.setattr(Repo, "spawn", crashing)
            try:
                project.loop(f"{WORK}; {last}", iterations=1, code=None)
                break
            except Crash:
                pass
        project.loop(f"touch more; {DONE}")
        assert [record.status for record in project.records()].count("done") == 1
        assert project.git("show", "HEAD:T-1.txt") == "1"
        project.assert_sound()
    assert moment >= 3


@pytest.mark.parametrize("move", ["reset --hard HEAD~1", "switch --create side HEAD~1"])
def test_a_crash_after_the_agents_move_was_undone_takes_no_earlier_work_back(
    project, monkeypatch, move
):
    def crash(*_):
        raise Crash

    project.loop(HONEST, "T-1")
    with monkeypatch.context() as patch, pytest.raises(Crash):
        patch.setattr(iterate, "take_agent_work", crash)
        project.loop(f"git {move}; {WORK}")
    project.loop()
    assert (project.read("T-1.txt"), project.read("T-2.txt")) == ("1\n", "1\n1\n")
    project.assert_sound()


def test_a_full_disk_ends_the_run_and_loses_nothing(project, monkeypatch):
    def no_space(*_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with monkeypatch.context() as patch, pytest.raises(OSError, match="No space"):

        def fill(event):
            if event.get("step") == "Verifying":
                patch.setattr(store, "write_atomic", no_space)

        project.loop(on_event=fill)
    assert project.read("T-1.txt") == "1\n"
    project.loop()
    assert project.story() == ["T-1 interrupted", "T-1 done", "T-2 done"]
    assert project.read("T-1.txt") == "1\n1\n"


@pytest.mark.parametrize("kind", ["ssh", "openpgp"])
def test_a_key_that_goes_missing_never_gives_an_unsigned_commit(tmp_path, kind):
    project, key = Project.create(tmp_path / "work", kind=kind), keys_folder()
    with pytest.raises(GitauditError, match=r"commit-tree failed|cannot sign"):
        project.loop(f"mv {key} {key}.away; {HONEST}")
    assert project.head == project.start
    os.rename(f"{key}.away", key)
    project.loop()
    assert project.read("T-1.txt") == "1\n1\n"
    project.assert_sound()


def test_a_few_kills_at_random_moments(tmp_path):
    assert survive_kills(tmp_path, kills=3, seed=1)["kills"] == 3


def test_what_git_leaves_when_it_is_killed_while_signing_is_cleared(tmp_path, monkeypatch):
    project = Project.create(tmp_path / "work", 1, kind="ssh")
    project.write({"../bin/ssh-keygen": "#!/bin/sh\nkill -9 0\n", "../tmp/other": ""})
    (tmp_path / "bin/ssh-keygen").chmod(0o755)
    with monkeypatch.context() as patch:
        patch.setenv("TMPDIR", str(tmp_path / "tmp"))
        patch.setenv("PATH", str(tmp_path / "bin"), prepend=":")
        with project.started("--command", HONEST) as loop:
            assert loop.wait() == -9
    assert list(tmp_path.rglob(".git_signing_buffer*"))
    project.loop()
    assert not list(tmp_path.rglob(".git_signing_buffer*"))
