"""The timeline and the record book an agent's time in the same way."""

import pytest

from gitaudit.agents.events import Event
from gitaudit.loop.iteration import step_clock
from gitaudit.transcripts.checks import check_events
from gitaudit.transcripts.format import Row
from gitaudit.transcripts.timeline import Timeline


def call(tool, subject, result="ok", *, failed=False, runs=1):
    """The model takes ten seconds to write a call, and the tool then runs."""
    return [
        (10, Event("tool_call", subject, tool)),
        (runs, Event("tool_result", result, tool, failed=failed)),
    ]


def said(text, kind="model", seconds=10, **facts):
    return [(seconds, Event(kind, text, **facts))]


EDIT = call("Edit", "cart.py")
RED = call("Bash", "pytest", failed=True)
GREEN = call("Bash", "pytest", "3 passed, 0 failed")
STORIES = {
    "writing code": (
        [*said("Hm", "thinking"), *said("Now the cart."), *EDIT, *said("Done.")],
        [("Implementing", 31), ("Thinking", 10)],
    ),
    "debugging until a test passes": (
        [*RED, *call("Read", "cart.py"), *EDIT, *RED, *EDIT, *GREEN, *EDIT],
        [
            *[("Testing", 11), ("Debugging", 22), ("Testing", 11), ("Debugging", 11)],
            *[("Testing", 11), ("Implementing", 11)],
        ],
    ),
    "a pipe hides the exit code, and a script passes": (
        [*call("Bash", "pytest | tail", "1 failed"), *EDIT, *call("Bash", "make check"), *EDIT],
        [("Testing", 11), ("Debugging", 11), ("Verifying", 11), ("Implementing", 11)],
    ),
    "a test that is written first should fail": (
        [*call("Write", "test_cart.py"), *RED, *EDIT],
        [("Writing tests", 11), ("Testing", 11), ("Implementing", 11)],
    ),
    "a test that is refused": (
        [*call("bash", "pytest | tail", "Tool execution denied by policy.", failed=True), *EDIT],
        [("Testing", 11), ("Implementing", 11)],
    ),
    "a background command": (
        [
            *said("I will finish when the tests end."),
            *said("waiting for its background command", "notice", 0, tool="wait"),
            *said("They pass.", seconds=60),
        ],
        [("Thinking", 10), ("Waiting", 60)],
    ),
    "a search that finds nothing": (
        [*call("Bash", "grep tax", failed=True), *EDIT],
        [("Reading code", 11), ("Implementing", 11)],
    ),
    "two calls at once": (
        [
            (10, Event("tool_call", "pytest", "Bash")),
            *call("Read", "cart.py"),
            (60, Event("tool_result", "", "Bash", "pytest")),
        ],
        [("Testing", 10), ("Reading code", 11), ("Testing", 60)],
    ),
    "a retry": (
        [*said("retry 1", "notice", failed=True), *said("Hm", "thinking", 60), *EDIT],
        [("Waiting", 70), ("Implementing", 11)],
    ),
    "a tool that asks": (call("AskUserQuestion", "", runs=60), [("Waiting", 70)]),
    "a closing question": (
        [*said("Should I use Postgres or SQLite?"), *said("", "summary", 60)],
        [("Thinking", 10), ("Waiting", 60)],
    ),
    "a plain command's prompt": (
        [*said("Overwrite? [y/N]", "output"), *said("no", "output", 60)],
        [("Thinking", 10), ("Waiting", 60)],
    ),
}


@pytest.mark.parametrize(("story", "expected"), STORIES.values(), ids=STORIES)
def test_where_the_time_goes(story, expected, monkeypatch):
    now = 1000
    monkeypatch.setattr(step_clock.time, "monotonic", lambda: now)
    clock = step_clock.StepClock(lambda step: None)
    timeline = Timeline()
    for number, (seconds, event) in enumerate([*said("Do it", "prompt", 0), *story], 1):
        now += seconds
        clock.follow(event)
        spans = timeline.extend([Row(f"R/1/{number}", event._replace(time=now))])
    assert [(span.step, span.seconds) for span in spans if span.seconds] == expected
    totals = {step: sum(took for name, took in expected if name == step) for step, _ in expected}
    assert clock.spent() == totals


def test_the_loops_waits_and_checks_are_not_booked_to_the_agent():
    events = [
        Event("prompt", "Do it"),
        Event("notice", "waiting for claude to be back"),
        Event("prompt", "Do it"),
        Event("summary", ""),
        *check_events("pytest", "", passed=False),
        *check_events("pytest", "", passed=True, old_tests=True),
    ]
    rows = [Row(f"R/1/{n}", event._replace(time=10 * n)) for n, event in enumerate(events, 1)]
    spans = [(span.step, span.seconds) for span in Timeline().extend(rows) if span.seconds]
    assert spans == [("Waiting", 20), ("Thinking", 10), ("Testing", 10), ("Verifying", 10)]
