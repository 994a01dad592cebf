"""Subagents, and the cost so far, from the logs that real agents kept."""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from gitaudit.agents.adapter import Launch
from gitaudit.agents.json_reader import CUT_OFF, UNREAD_SUBAGENTS
from gitaudit.agents.registry import adapter
from gitaudit.agents.session_logs.base import GrowingLog
from gitaudit.record import Tokens
from tests.support.captures import DONE
from tests.support.mock_model import CACHED, OUTPUT, UNCACHED
from tests.support.real_agents import MODELS

SESSIONS = Path(__file__).parents[1] / "data" / "subagents"
MODEL_CALLS = {"codex": 6, "gemini": 5, "opencode": 5, "copilot": 5}
SUBAGENTS_CALLS = 2
every_agent = pytest.mark.parametrize("agent", MODEL_CALLS)


def tokens_of(calls):
    return Tokens(calls * UNCACHED, calls * OUTPUT, calls * CACHED)


def stream_of(agent):
    return (SESSIONS / agent / "stream.jsonl").read_bytes()


def change_database(home, script):
    path = home / ".local/share/opencode/opencode.db"
    path.parent.mkdir(parents=True, exist_ok=True)
    with closing(sqlite3.connect(path)) as database:
        database.executescript(script)


def restore_logs(agent, home):
    if agent == "opencode":
        change_database(home, (SESSIONS / "opencode/opencode.sql").read_text())
    else:
        shutil.copytree(SESSIONS / agent / "home", home / f".{agent}")


@pytest.fixture
def reader_for(tmp_path):
    return lambda agent: adapter(agent).reader(Launch(tmp_path, tmp_path, model=MODELS[agent]))


@every_agent
def test_a_subagents_calls_are_counted_once_and_its_rows_are_marked(agent, home, reader_for):
    restore_logs(agent, home)
    reader = reader_for(agent)
    events = []
    for line in stream_of(agent).splitlines(keepends=True):
        events += reader.feed(line) + reader.poll()
    outcome = reader.finish(0)

    assert outcome.tokens == tokens_of(MODEL_CALLS[agent])
    assert (outcome.cost.partial, outcome.cost.cautious) == (False, False)
    assert outcome.final_message.endswith(DONE)
    said = [(event.text, bool(event.subagent)) for event in events if event.kind == "model"]
    assert [text for text, is_subagents in said if is_subagents] == ["Looking.", "Looked."]
    assert ("Writing it.", False) in said
    [result] = [event for event in events if "seen-42" in event.text]
    assert (result.kind, bool(result.subagent)) == ("tool_result", True)


@pytest.mark.parametrize("agent", ["codex", "gemini", "opencode"])
def test_the_cost_is_known_while_the_stream_is_silent(agent, home, reader_for):
    restore_logs(agent, home)
    reader = reader_for(agent)
    reader.feed(stream_of(agent).splitlines(keepends=True)[0])
    assert reader.cost_so_far() is None
    reader.poll()
    assert reader.cost_so_far().usd > 0
    assert not reader.is_finishing
    stopped = reader.finish(None)
    assert stopped.tokens.input >= tokens_of(SUBAGENTS_CALLS).input
    assert (stopped.cost.partial, stopped.uncounted) == (True, (CUT_OFF,))


@pytest.mark.parametrize("agent", ["codex", "opencode"])
def test_without_the_subagents_log_the_cost_is_partial(agent, reader_for):
    reader = reader_for(agent)
    reader.feed(stream_of(agent))
    outcome = reader.finish(0)
    assert outcome.tokens == tokens_of(MODEL_CALLS[agent] - SUBAGENTS_CALLS)
    assert (outcome.cost.partial, outcome.uncounted) == (True, (UNREAD_SUBAGENTS,))


def test_a_database_with_other_tables_makes_the_cost_partial(home, reader_for):
    restore_logs("opencode", home)
    change_database(home, "ALTER TABLE part RENAME TO piece")
    reader = reader_for("opencode")
    reader.feed(stream_of("opencode"))
    assert reader.finish(0).uncounted == (UNREAD_SUBAGENTS,)


def test_a_subagent_is_priced_by_its_own_model(home, reader_for):
    restore_logs("codex", home)
    log = max(home.glob(".codex/sessions/*/*/*/*"))
    log.write_text(log.read_text().replace("gpt-6.3-astra", "home-made"))
    reader = reader_for("codex")
    reader.feed(stream_of("codex"))
    outcome = reader.finish(0)
    assert (outcome.model, outcome.unpriced) == ("gpt-6.3-astra", ("home-made",))
    assert outcome.cost.cautious


def test_another_sessions_subagent_is_not_counted(home, reader_for):
    restore_logs("codex", home)
    main, subagent = sorted(home.glob(".codex/sessions/*/*/*/*"))
    stranger = subagent.read_text().replace(main.stem[-36:], "other")
    stranger = stranger.replace(subagent.stem[-36:], "its-subagent")
    subagent.with_name("rollout-later-its-subagent.jsonl").write_text(stranger)
    reader = reader_for("codex")
    reader.feed(stream_of("codex"))
    assert reader.finish(0).tokens == tokens_of(MODEL_CALLS["codex"])


def test_a_line_that_is_half_written_is_read_once_it_is_whole(tmp_path):
    path = tmp_path / "log.jsonl"
    log = GrowingLog(path)
    text = "".join(f"{json.dumps({'n': n})}\n" for n in (1, 2))
    seen = [list(log.new_entries())]
    for written in (text[:-3], text, text):
        path.write_text(written)
        seen.append([entry.count("n") for entry in log.new_entries()])
    assert seen == [[], [1], [2], []]
