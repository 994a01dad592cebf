import json
import os
import subprocess
import threading
from pathlib import Path

import pytest

from gitaudit.history.since_the_run import brought_up_to_date
from gitaudit.record import Cost
from gitaudit.runs.lock import live_loop, live_loops
from gitaudit.runs.status import read_status
from gitaudit.runs.task_messages import TaskMessages
from gitaudit.util.errors import GitauditError
from gitaudit.views.run.status import format_state, next_step, status_facts
from gitaudit.views.runs import runs_json
from tests.support.live_runs import live_run, other_loop
from tests.support.loops import checklist
from tests.support.nights import Night
from tests.support.reports import report_of
from tests.support.repos import Clone, run


def status_of(clone):
    repo = clone.open()
    return read_status(repo.git_dir, repo.common_dir)


def test_a_live_run_in_words_and_json(clone):
    with live_run(clone) as events:
        events.emit("tasks", done=1, open=4, blocked=2, needs_human=1)
        events.emit("iteration_ended", seconds=5, cost_usd=1.5)
        events.emit("iteration_started", iteration=2, task="US-02", title="Export\x1b[2J")
        events.emit("step", step="Testing")
        events.emit("cost", cost_usd=0.25, estimated=True)
        status, words = clone.json("status", code=6), clone.gitaudit("status", code=6).stdout
    expected = {"schema": 1, "state": "running", "alive": True, "pid": os.getpid(), "iteration": 2}
    expected |= {"task": "US-02", "step": "Testing", "cost_usd": 1.75, "stalled": False}
    assert expected.items() <= status.items()
    assert status["tasks"] == {"done": 1, "open": 4, "blocked": 2, "needs_human": 1}
    for part in ("running", "US-02: Export\n", "~$1.75", "4 open, 2 blocked (1 needs a human)"):
        assert part in words
    page = (Path(__file__).parents[2] / "docs/formats.md").read_text()
    assert [field for field in status if f"`{field}`" not in page] == []


@pytest.mark.parametrize(
    "state, code",
    {
        "complete": 0,
        "stopped": 0,
        "error": 1,
        "decide": 3,
        "limit": 4,
        "cap": 4,
        "blocked": 5,
    }.items(),
)
def test_exit_codes(clone, state, code):
    with live_run(clone) as events:
        events.emit("run_ended", state=state, message="the reason")
    assert "the reason" in clone.gitaudit("status", code=code).stdout


def test_an_unknown_cost_is_absent(clone):
    with live_run(clone) as events:
        events.emit("iteration_ended", seconds=5)
    assert "cost_usd" not in status_of(clone)
    assert status_facts(status_of(clone))["Cost"] == "unknown"


def test_a_stall_is_the_loops_word_and_not_a_files_age(clone):
    with live_run(clone) as events:
        os.utime(Path(events.folder, "events.ndjson"), (0, 0))
        assert not status_of(clone)["stalled"]
        events.emit("stall", seconds=300)
        assert status_facts(status_of(clone))["Stalled"].startswith("no output for 5m")
        events.emit("output", text="back")
        assert not status_of(clone)["stalled"]


def test_a_killed_loop_is_crashed_even_if_its_pid_lives_again(clone):
    with other_loop(clone) as loop:
        assert status_of(clone)["state"] == "running"
        loop.kill()
    for file in (clone.path / ".git/gitaudit-live", *clone.path.rglob("events.ndjson")):
        file.write_text(file.read_text().replace(f" {loop.pid},", f" {os.getpid()},"))
    status = clone.json("status", code=1)
    assert (status["state"], status["alive"], status["pid"]) == ("crashed", False, os.getpid())
    assert live_loops() == []
    assert "crashed" in clone.gitaudit("follow").stderr
    with live_run(clone) as events:
        assert status_of(clone)["run"] == events.run


def test_a_second_loop_is_refused_by_name(clone):
    with live_run(clone) as first:
        refusal = pytest.raises(GitauditError, match=rf"{first.run} \(pid {os.getpid()}\)")
        with refusal, live_run(clone):
            pass
        assert status_of(clone)["run"] == first.run
    assert status_of(clone)["run"] == first.run
    assert not (clone.path / ".git/gitaudit-live").exists()


def test_observers_never_cost_a_loop_its_claim(clone):
    git_dir, done, seen = clone.open().git_dir, threading.Event(), set()

    def observe():
        while not done.wait(0.0001):
            seen.add(live_loop(git_dir))

    observer = threading.Thread(target=observe)
    observer.start()
    try:
        for _ in range(20):
            with live_run(clone) as events:
                assert live_loop(git_dir).run == events.run
    finally:
        done.set()
        observer.join()
    assert {owner.root for owner in seen if owner} <= {str(clone.path)}


def test_a_run_in_a_linked_work_tree_shows_in_the_checkout(clone, tmp_path):
    clone.commit()
    clone.git("worktree", "add", "-q", tmp_path / "linked")
    with live_run(Clone(tmp_path / "linked")) as linked:
        with live_run(clone) as own:
            status = status_of(clone)
            assert (status["run"], status["also_live"][0]["run"]) == (own.run, linked.run)
            assert [each.id for each in report_of(clone).starting] == [linked.run, own.run]
        assert status_of(clone)["run"] == linked.run


def test_an_ended_run_has_the_tasks_as_they_stand_now(clone):
    with Night(clone) as night:
        night.commit({"tasks.md": checklist(3)})
        night.iteration("T-1", "blocked", reason="no key", cost=Cost(1, partial=True))
        night.iteration("T-1", "failed", by=None)  # a forged record clears no blocker
        night.iteration("T-2", "decide")
        night.iteration("T-2", "failed")
    with live_run(clone) as events:
        events.emit("tasks", done=1, open=2, blocked=0, needs_human=0)
        events.emit("iteration_ended", cost_usd=1, partial=True)
        events.emit("run_ended", state="complete", stop="complete")
    status = brought_up_to_date(clone.open(), status_of(clone))
    assert status["tasks"] == {"done": 0, "open": 2, "blocked": 1, "needs_human": 1}
    assert status["held_up"] == [{"task": "T-1", "standing": "blocked", "reason": "no key"}]
    assert (format_state(status), status_facts(status)["Cost"]) == ("done as asked", "$1.00+")
    assert report_of(clone).tally.cost_partial


def test_an_answered_question_is_not_asked_again(clone):
    def advice():
        return next_step(brought_up_to_date(clone.open(), status_of(clone)))

    with Night(clone) as night:
        night.commit({"tasks.md": checklist(2)})
        night.iteration("T-1", "decide", reason="Which?")
        night.iteration("T-2", "decide", reason="When?")
    with live_run(clone) as events:
        events.emit("run_ended", state="decide", message="T-1: Which?\nAnswer it.")
    assert advice() == "Answer it."
    messages = TaskMessages(clone.open().common_dir)
    messages.leave("tasks.md", "T-1", "", "That one")
    assert advice() == "Still to answer: T-2. Then run again."
    messages.leave("tasks.md", "T-2", "", "Now")
    assert advice() == "Your answer waits for the next attempt: run again."
    (clone.path / "tasks.md").write_text(checklist(2).replace("[ ]", "[x]"))
    assert advice() == "No task waits for you any more."


def test_a_later_run_hides_no_crash_in_another_work_tree(clone, tmp_path):
    Night(clone).save()
    clone.git("worktree", "add", "-q", tmp_path / "linked")
    with other_loop(Clone(tmp_path / "linked")) as crashed:
        crashed.kill()
    with live_run(clone) as events:
        events.emit("run_ended", state="complete")
    assert [each["run"] for each in status_of(clone)["also_crashed"]] == [crashed.run]
    report = report_of(clone, since="12h")
    assert [item.command for item in report.findings] == [
        f"gitaudit -C {clone.path} status --run {crashed.run}"
    ]
    [row] = runs_json(report, [])
    assert (row["id"], row["crashed"], row["about"]) == (crashed.run, True, "US-01 Parse")


def test_nothing_here_names_the_folder_and_loops_elsewhere(clone, tmp_path):
    other = Clone.init(tmp_path / "other")
    with live_run(other) as events:
        words = clone.gitaudit("status").stdout
        everywhere = run("gitaudit", "status", "--all", "--json", cwd=tmp_path, code=6)
    assert str(clone.path) in words and str(other.path) in words and events.run in words
    assert [loop["run"] for loop in json.loads(everywhere.stdout)["loops"]] == [events.run]
    assert "No loop is live" in clone.gitaudit("status", "--all").stdout


@pytest.mark.parametrize("interval", ["0", "nan", "soon"])
def test_a_bad_interval_is_refused(clone, interval):
    assert interval in clone.gitaudit("status", "--interval", interval, code=64).stderr


@pytest.mark.parametrize(
    "arguments, first, last, code",
    [
        (["status", "-f", "--interval", "0.05"], {"state": "running"}, {"state": "blocked"}, 5),
        (["follow"], {"kind": "run_started"}, {"kind": "run_ended"}, 0),
    ],
)
def test_following_lasts_until_the_run_ends(clone, arguments, first, last, code):
    with live_run(clone) as events:
        command = ["gitaudit", *arguments, "--json"]
        follower = subprocess.Popen(command, cwd=clone.path, stdout=subprocess.PIPE)
        assert first.items() <= json.loads(follower.stdout.readline()).items()
        events.emit("run_ended", state="blocked")
    rest = follower.communicate(timeout=60)[0].splitlines()
    assert last.items() <= json.loads(rest[-1]).items()
    assert follower.returncode == code


def test_follow_with_no_run_says_where_it_looked(clone):
    assert str(clone.path) in clone.gitaudit("follow").stdout
    assert clone.gitaudit("follow", "--json").stdout == ""
