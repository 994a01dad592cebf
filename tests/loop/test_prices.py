"""A model with no known price still counts towards the dollar cap."""

import json

import pytest

from gitaudit.record import Cost
from tests.support.loops import WORK, Project, notices

DONE = {"type": "agent_message", "text": "<promise>DONE</promise>"}
CODEX = [
    {"type": "item.completed", "item": DONE},
    {"type": "turn.completed", "usage": {"input_tokens": 100_000, "output_tokens": 20_000}},
]
COMMAND = "; ".join([WORK, *(f"echo '{json.dumps(event)}'" for event in CODEX)])


@pytest.fixture
def project(tmp_path):
    return Project.create(tmp_path / "work", tasks=3)


def test_the_cap_holds_at_a_cautious_price_and_a_model_that_was_not_named_is_told_of_once(project):
    events = project.loop(COMMAND, agent="codex", dollars=5, code=4)
    first, second = project.records()
    assert first.cost == second.cost == Cost(3, estimated=True, cautious=True)
    assert second.stop.reason == "dollar cap"
    assert notices(events).count("no known price for an unnamed model") == 1


def test_before_the_run_each_unpriced_model_is_named(project, home, tmp_path, monkeypatch):
    for agent in ("claude", "codex", "gemini"):
        (tmp_path / agent).touch(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=":")
    (home / ".codex").mkdir()
    (home / ".codex/config.toml").write_text('model = "from-config"\n')
    fallback = ("gemini:standing-in", "gemini:flash", "codex:gpt-5", "claude:prices-itself")
    events = project.loop(COMMAND, agent="codex", fallback=fallback, dry_run=True)
    warnings = [line for line in notices(events).splitlines() if "no known price" in line]
    assert [line.partition(".")[0].split()[-1] for line in warnings] == [
        "from-config",
        "standing-in",
    ]
