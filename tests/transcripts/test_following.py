"""Following a live run's transcripts."""

import json

from gitaudit.agents.events import Event
from gitaudit.history.selection import Selection
from gitaudit.history.transcripts import follow_transcripts
from gitaudit.runs import folders
from gitaudit.transcripts.following import follow_rows
from gitaudit.transcripts.writer import TranscriptWriter
from tests.support.live_runs import live_run
from tests.support.transcripts import leave_run


def begin(clone, events, number):
    events.emit("iteration_started", iteration=number, task=f"T-{number}", title="Greet")
    folder = folders.create_iteration(clone.open().common_dir, events.run, number)
    return TranscriptWriter(folder, "command")


def test_rows_come_once_each_until_the_iteration_ends_and_then_the_next_begins(clone):
    with live_run(clone) as events:
        begin(clone, events, 1).close()
        with begin(clone, events, 2) as writer:
            writer.add(Event("model", "one"))
            transcripts = follow_transcripts([str(clone.path)], Selection())
            rows = follow_rows(next(transcripts))
            assert next(rows).address == f"{events.run}/2/1"
            writer.add(Event("model", "two"))
            assert next(rows).text == "two"
            writer.add(Event("model", "three"))
        events.emit("iteration_ended", iteration=2, task="T-2", status="done")
        assert [row.text for row in rows] == ["three"]
        begin(clone, events, 3).close()
        third = next(transcripts)
        assert third.iteration == 3
    assert list(follow_rows(third)) == list(transcripts) == []  # the loop has gone


def test_following_a_run_that_has_ended_prints_its_last_iteration(clone):
    attempts = [("A", "done", "complete"), ("B", "failed", "tool_error")]
    run = leave_run(clone.path / ".git", "codex", *attempts)
    lines = clone.gitaudit("outline", "-f", "--json", "--kind", "error").stdout.splitlines()
    rows = [json.loads(line) for line in lines]
    assert [row["kind"] for row in rows] == ["tool_call", "tool_result"] * 2
    assert all(row["address"].startswith(f"{run}/2/") for row in rows)
