"""An outage is waited out inside one iteration, and a fallback carries on during a long one."""

import json
import os
import shutil

import pytest

from gitaudit.agents.events import Failure
from gitaudit.agents.registry import adapter
from gitaudit.loop.iteration import tries
from gitaudit.loop.schedule import lineup
from gitaudit.loop.schedule.lineup import Agent, Lineup
from gitaudit.record import Cost, Fallback, Retries, Stop
from gitaudit.runs.events import read_progress
from gitaudit.runs.folders import run_folder
from gitaudit.runs.lock import live_loop
from gitaudit.runs.stopping import ask_to_stop
from gitaudit.util.errors import GitauditError
from tests.support.loops import NO_SANDBOX, WORK, Project, costing, notices, wait_for

OVERLOAD = "API Error: 529 Overloaded"
LIMIT = "Claude AI usage limit reached, try again in 2d"
PAID_OUTAGE = costing(1, is_error=True, result=OVERLOAD)
CODEX = [
    {
        "type": "item.completed",
        "item": {"type": "agent_message", "text": "<promise>DONE</promise>"},
    },
    {"type": "turn.completed", "usage": {"input_tokens": 100_000, "output_tokens": 10}},
]


def printing(*events):
    return "; ".join(f"echo '{json.dumps(event)}'" for event in events)


def refusing(message):
    return printing({"type": "result", "is_error": True, "result": message, "total_cost_usd": 0})


@pytest.fixture
def project(tmp_path):
    return Project.create(tmp_path / "work")


@pytest.fixture
def short_waits(monkeypatch):
    monkeypatch.setattr(lineup, "_FIRST_BACK_OFF", 0.01)


@pytest.fixture
def in_turn(tmp_path):
    """Return a command that runs the next of these each time, and then the last again."""

    def command(*commands):
        count = tmp_path / "starts"
        cases = "".join(f"{n}) {each};; " for n, each in enumerate(commands[:-1], 1))
        cat = f"cat > {tmp_path}/prompt; echo >> {count}"
        return f"{cat}; case $(($(wc -l < {count}))) in {cases} *) {commands[-1]};; esac"

    return command


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Put a script on PATH under an agent's name."""
    folder = tmp_path / "bin"
    folder.mkdir()
    monkeypatch.setenv("PATH", f"{folder}:{os.environ['PATH']}")

    def write(name, script):
        (folder / name).write_text(f"#!/bin/sh\n{script}\n")
        (folder / name).chmod(0o755)

    return write


def of_kind(events, kind):
    return [event for event in events if event["kind"] == kind]


def test_an_outage_is_one_commit_with_the_cost_of_every_try(
    project, short_waits, in_turn, tmp_path
):
    command = in_turn(PAID_OUTAGE, refusing(OVERLOAD), PAID_OUTAGE, costing(0.5))
    events = project.loop(command, "T-1", agent="claude", attempts=1, failures=1, iterations=1)
    (record,) = project.records()
    assert (record.status, record.cost, record.retries) == ("done", Cost(2.5), Retries(3, OVERLOAD))
    assert project.read("T-1.txt") == "1\n1\n1\n"
    assert [event["reason"] for event in of_kind(events, "waiting")] == [OVERLOAD] * 3
    assert "cut off an earlier start" in (tmp_path / "prompt").read_text()
    assert f"Retries: 3, the last after: {OVERLOAD}" in project.read("log.md")
    project.assert_sound()


def test_back_off_and_fallback_and_return():
    claude, codex = (Agent(adapter(name), None, None, None) for name in ("claude", "codex"))
    agents = Lineup(claude, [claude, codex], {})
    now = 0
    waits = []
    while (turn := agents.next_turn(now)).agent == claude:
        waits.append(max(turn.not_before - now, 0))
        now += waits[-1]
        agents.note(claude, Failure("outage", "down"), now)
    assert (waits, turn.not_before) == ([0, 15, 30, 60, 120], 0)
    assert agents.fallback_note(codex) == Fallback("claude", "down")
    agents.note(codex, Failure("credit", "empty"), now)
    assert agents.next_turn(now) == (claude, now + 240, "down")
    assert agents.next_turn(now + 240) == (claude, 0, "")
    agents.note(claude, Failure("usage_limit", "no time given"), now)
    assert agents.next_turn(now).not_before == float("inf")
    assert agents.next_turn(now + 3600).agent == claude


@pytest.mark.slow
@pytest.mark.parametrize(
    ("caps", "cost", "reason"),
    [({"dollars": 2}, 2, "dollar cap"), ({"hours": 0.1}, 1, "limit")],
)
def test_retries_keep_to_the_caps(project, monkeypatch, caps, cost, reason):
    monkeypatch.setattr(lineup, "_FIRST_BACK_OFF", 1000 if "hours" in caps else 0.01)
    project.loop(PAID_OUTAGE, agent="claude", code=4, **caps)
    (record,) = project.records()
    assert (record.status, record.cost, record.stop) == ("limit", Cost(cost), Stop(reason, 2))
    assert project.git("show", f"{record.kept}:T-1.txt")


@pytest.mark.slow
def test_an_outage_that_never_ends_meets_the_cap_on_failures(project, short_waits, monkeypatch):
    monkeypatch.setattr(tries, "_MAX_RETRY_SECONDS", 0)
    project.loop(f"echo {OVERLOAD}; false", attempts=1, failures=2, code=4)
    assert project.story() == ["T-1 limit"] * 2


@pytest.mark.slow
def test_a_stop_ends_the_wait(project):
    def stop(event):
        if event["kind"] == "waiting":
            ask_to_stop(live_loop(str(project.path / ".git")), now=False)

    project.loop(PAID_OUTAGE, agent="claude", on_event=stop, code=130)
    (record,) = project.records()
    assert (record.status, record.cost, record.stop) == ("limit", Cost(1), Stop("stopped", 2))
    assert project.git("show", f"{record.kept}:T-1.txt") == "1"


@pytest.mark.slow
@pytest.mark.parametrize("end", ["kill", "terminate"])
def test_a_crash_or_a_signal_during_a_later_wait_loses_no_cost(project, in_turn, end):
    soon, late = (f"Rate limit: retry in {wait}" for wait in ("0.01s", "30m"))
    command = in_turn(*(costing(1, is_error=True, result=text) for text in (soon, late)))

    def is_in_the_long_wait():  # the short one may be over before it is announced
        files = project.path.glob(".git/gitaudit/runs/*/events.ndjson")
        lines = (line for file in files for line in file.read_text().splitlines())
        return any('"kind": "waiting"' in line and late in line for line in lines)

    with project.started("--agent", "claude", "--command", command) as process:
        wait_for(is_in_the_long_wait)
        assert project.json("status", code=6)["cost_usd"] == 2
        getattr(process, end)()
        process.wait()
    project.loop(costing(0.5), "T-1", agent="claude")
    cut_off, done = project.records()
    assert (cut_off.cost, cut_off.retries, done.status) == (Cost(2), Retries(1, soon), "done")
    assert project.read("T-1.txt") == "1\n1\n1\n"


def test_a_fallback_carries_on_from_the_kept_work(project, install):
    install("gemini", "echo 'no such model' >&2; exit 1")
    install("codex", f'echo "$@" >> "$GITAUDIT_TASK.txt"; {printing(*CODEX)}')
    fallback = ("gemini:typo", "Codex: gpt-5")
    command = costing(1, is_error=True, result=LIMIT)
    events = project.loop(command, agent="claude", fallback=fallback, attempts=1)
    assert project.story() == ["T-1 limit", "T-1 done", "T-2 done"]
    first, second, third = project.records()
    assert (first.agent, first.cost, first.fallback) == ("claude", Cost(1), None)
    assert (second.agent, second.model, second.cost.estimated) == ("codex", "gpt-5", True)
    assert second.fallback == third.fallback == Fallback("claude", LIMIT)
    assert project.read("T-1.txt").startswith("1\nexec --json")
    assert project.git("log", "-1", "--format=%an") == "codex (gitaudit)"
    assert "The fallback gemini:typo cannot work" in notices(events)
    assert not of_kind(events, "waiting")
    progress = read_progress(run_folder(str(project.path / ".git"), first.run))
    assert (progress.agent, progress.fallback_for) == ("codex", "claude")
    project.assert_sound()


@pytest.mark.slow
def test_the_first_agent_returns_and_a_try_in_vain_leaves_no_commit(
    tmp_path, install, in_turn, monkeypatch
):
    note = Lineup.note

    def note_as_if_hours_ago(self, agent, failure, now):
        """Age the first agent's failure whenever the fallback has done a task."""
        note(self, agent, failure, now)
        if agent != self.first:
            note(self, self.first, Failure("credit", "empty"), now - 7200)

    monkeypatch.setattr(Lineup, "note", note_as_if_hours_ago)
    project = Project.create(tmp_path / "work", 3, f'fallback = ["codex"]\n{NO_SANDBOX}')
    install("codex", f"{WORK}; {printing(*CODEX)}")
    empty = refusing("Credit balance is too low")
    events = project.loop(in_turn(empty, empty, costing(1)), agent="claude")
    records = [(each.status, each.agent, bool(each.fallback)) for each in project.records()]
    assert records == [("done", "codex", True), ("done", "codex", True), ("done", "claude", False)]
    changes = [event["agent"] for event in of_kind(events, "agent_changed")]
    assert changes == ["codex", "claude", "codex", "claude"]
    shown = " ".join(project.gitaudit("show", "T-1").stdout.split())
    assert "stood in for claude: Credit balance is too low retries 1, the last after" in shown
    report = " ".join(project.gitaudit("report").stdout.split())
    assert "a provider failed 2 times, and the loop tried again: Credit balance" in report
    assert "codex stood in for claude on T-1, T-2: Credit balance is too low" in report
    first = project.json("report")["runs"][0]["iterations"][0]
    assert (first["retries"]["times"], first["fallback"]["agent"]) == (1, "claude")
    assert "codex is installed" in project.gitaudit("doctor", code=None).stdout
    assert "the work goes to codex" in notices(project.loop(dry_run=True))


def test_a_missing_fallback_is_a_warning_and_a_misspelt_one_an_error(tmp_path, monkeypatch):
    project = Project.create(tmp_path / "work", loop="")
    which = shutil.which
    monkeypatch.setattr(shutil, "which", lambda name, **kw: name != "codex" and which(name, **kw))
    warned = notices(project.loop(fallback=("codex",), dry_run=True))
    assert "The fallback codex is left out: codex is not on PATH. Install it" in warned
    with pytest.raises(GitauditError, match="'sonnet', which names no agent"):
        project.loop(fallback=("sonnet",))
