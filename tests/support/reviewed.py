"""Three short runs to explore and review; the newest has a transcript in this clone."""

import pytest

from gitaudit.agents.events import Event
from gitaudit.record import Cost, Stop
from gitaudit.review import authors
from gitaudit.runs import folders
from tests.support.nights import COMPLETE, Night
from tests.support.transcripts import StreamRecorder

OLD, CODEX, NEW = "20260301-020000-aaaa", "20260303-020000-bbbb", "20260310-020000-cccc"
MARCH_FIRST, DAY = 1772330400, 86400
ROWS = [
    Event("prompt", "Your task is US-03."),
    Event("model", "I'll read the cart first."),
    Event("tool_call", "cart.py", "Read"),
    Event("tool_result", "def total():\n    return rounded(tax)", "Read"),
    Event("model", "Now the [bold]tests[/bold].\x1b[2J"),
    Event("tool_call", "pytest -q", "Bash"),
    Event("tool_result", "1 failed\nAssertionError: tax is off by a cent", "Bash", failed=True),
    Event("model", "I give up."),
]


def three_runs(clone):
    with Night(clone, adopt=False) as night:
        night.clock = MARCH_FIRST
        night.adopt()
        night.new_run(OLD)
        night.iteration("US-01", cost=Cost(1.0), source="tasks.md")
        night.iteration("US-02", cost=Cost(2.0), source="tasks.md", stop=COMPLETE)
        night.clock = MARCH_FIRST + 2 * DAY
        night.new_run(CODEX)
        codex = {"agent": "codex", "model": "=gpt", "cost": None, "source": "bugs.md"}
        night.iteration("B-1", stop=COMPLETE, **codex)
        night.clock = MARCH_FIRST + 9 * DAY
        night.new_run(NEW)
        night.iteration("US-03", "failed", cost=Cost(4.0), reason="pytest exited 1")
        files = {"cart.py": "tax = 1\n", "order.py": "cents = 2\n"}
        night.iteration("US-03", cost=Cost(6.0), files=files, stop=Stop("hour cap", 2))
    write_rows(clone, NEW, 1, ROWS)
    return night


def write_rows(clone, run, iteration, events):
    folder = folders.create_iteration(str(clone.path / ".git"), run, iteration)
    with StreamRecorder(folder, "claude") as writer:
        for event in events:
            writer.add(event)


@pytest.fixture
def shop(clone):
    three_runs(clone)
    return clone


@pytest.fixture(autouse=True)
def no_agent_or_clipboard(home, monkeypatch):
    """The tests may run in an agent's shell, or on a desktop whose clipboard is not theirs."""
    for name in (*authors._MARKERS, "AI_AGENT"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setattr("gitaudit.views.explorer.app._COPIERS", ())
