"""Streams that the captures do not show: damaged ones, enormous ones, and rarer events."""

import json
import random
import re
import tracemalloc

import pytest

from gitaudit.agents.fields import MAX_LINE, Fields
from gitaudit.agents.json_reader import ToolCalls
from gitaudit.agents.registry import NAMES, adapter
from gitaudit.agents.signal import read_signal
from tests.support.captures import COMPLETE, DONE, INDEX, capture, read, replay, stream

NOISE = [
    b"Warning: this is not JSON",
    b'{"type": "assistant", "message": {"content": [{"ty',
    b'{"type": "added.in.a.later.version", "data": 1}',
    b"\xff\xfe\x00\x1b[2J",
    b"null",
    b"[1, 2]",
    b'{"type": 7}',
    b"[" * 100_000,
    b'{"type": "x", "n": ' + b"9" * 5000 + b"}",
    b"",
]
ODD_VALUES = [None, True, -1, 1e999, 10**30, "", "x\ud800", [], [None, 1], {}, {"type": []}]


def damaged(value, chance):
    if chance.random() < 0.08:
        return chance.choice(ODD_VALUES)
    if isinstance(value, dict):
        return {key: damaged(inner, chance) for key, inner in value.items()}
    return [damaged(inner, chance) for inner in value] if isinstance(value, list) else value


@pytest.mark.parametrize("name", COMPLETE)
def test_unknown_events_and_broken_lines_change_nothing(name, tmp_path):
    noise = b"\n".join(NOISE) + b"\n"
    noisy = noise + capture(name).replace(b"\n", b"\n" + noise)
    assert replay(name, tmp_path, noisy)[1] == replay(name, tmp_path)[1]


@pytest.mark.parametrize("name", COMPLETE)
def test_line_endings_and_piece_sizes_change_nothing(name, tmp_path):
    events, outcome = replay(name, tmp_path)
    saved = b"\xef\xbb\xbf" + capture(name).replace(b"\n", b"\r\n").rstrip()
    assert replay(name, tmp_path, saved) == (events, outcome)
    reader = adapter(name.split("/")[0]).reader(None)
    pieces = (saved[start : start + 7] for start in range(0, len(saved), 7))
    assert [event for piece in pieces for event in reader.feed(piece)] + reader.drain() == events


@pytest.mark.parametrize("agent", NAMES)
def test_a_field_of_the_wrong_type_gives_sound_figures_or_none(agent, tmp_path):
    chance = random.Random(agent)
    for name in [name for name in INDEX if name.startswith(agent)] * 10:
        events = [damaged(json.loads(line), chance) for line in capture(name).splitlines()]
        read_events, outcome = replay(name, tmp_path, stream(*events))
        assert all(isinstance(event.text, str) for event in read_events)
        assert all(type(count) is int and count >= 0 for count in outcome.tokens or ())
        assert not outcome.cost or 0 <= outcome.cost.usd < 1e12


@pytest.mark.parametrize("name", COMPLETE)
def test_an_enormous_line_is_passed_over_in_bounded_memory(name):
    reader, piece = adapter(name.split("/")[0]).reader(None), b"x" * (1 << 20)
    tracemalloc.start()
    events = [event for _ in range(100) for event in reader.feed(piece)]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    reader.feed(b"\n" + capture(name))
    assert peak < 2 * MAX_LINE
    assert [event.kind for event in events] == ["output"]
    assert read_signal(reader.finish(0).final_message, "T").kind == "done"


@pytest.mark.parametrize(
    ("agent", "event"),
    [
        ("gemini", lambda n: {"type": "message", "role": "assistant", "content": "x" * 2000}),
        ("gemini", lambda n: {"type": "tool_use", "tool_id": f"{n:2000}", "tool_name": "t" * 900}),
        ("opencode", lambda n: {"type": "text", "part": {"text": "x" * 2000}}),
        ("claude", lambda n: {"type": "result", "permission_denials": [{"tool_name": f"{n}"}]}),
        ("command", lambda n: "x" * 2000),
    ],
)
def test_a_long_stream_leaves_little_behind(agent, event):
    reader = adapter(agent).reader(None)
    tracemalloc.start()
    for number in range(2000):
        reader.feed(stream(event(number)))
    held = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert held < 1_000_000


@pytest.mark.parametrize("name", COMPLETE)
def test_an_agent_that_answered_and_had_to_be_ended_has_not_failed(name):
    reader = adapter(name.split("/")[0]).reader(None)
    *earlier, last = capture(name).splitlines(keepends=True)
    reader.feed(b"".join(earlier))
    assert not reader.ended
    reader.feed(last)
    assert reader.ended
    assert read_signal(reader.finish(None).final_message, "T").kind == "done"


@pytest.mark.parametrize("name", COMPLETE)
def test_a_tag_is_no_signal_if_the_stream_is_cut_off_after_it(name):
    reader = adapter(name.split("/")[0]).reader(None)
    reader.feed(b"".join(capture(name).splitlines(keepends=True)[:-1]))
    outcome = reader.finish(-9)
    assert (outcome.final_message, outcome.failure.kind) == ("", "interrupted")


def test_a_message_that_a_tool_call_follows_is_not_final():
    _, outcome = read(
        "codex",
        {"type": "item.completed", "item": {"type": "agent_message", "text": DONE}},
        {"type": "item.started", "item": {"type": "command_execution", "command": "ls"}},
        {"type": "turn.completed"},
    )
    assert (outcome.final_message, outcome.failure) == ("", None)


@pytest.mark.parametrize(
    ("agent", "exit_code", "stderr", "kind"),
    [
        ("claude", 1, "--dangerously-skip-permissions cannot be used with root", "error"),
        ("codex", 2, "error: unexpected argument '--full-auto' found", "error"),
        ("gemini", 41, "Please set an Auth method in your settings.json", "auth"),
        ("gemini", 55, "Gemini CLI is not running in a trusted directory", "error"),
        ("gemini", 173, "Giving up", "rate_limit"),
        ("gemini", 247, "Giving up", "outage"),
        ("cursor", 1, "Error: You've hit your usage limit", "usage_limit"),
        ("cursor", 1, "Error: Authentication required. Please run 'agent login' first", "auth"),
    ],
)
def test_with_no_stream_the_reason_comes_from_stderr(agent, exit_code, stderr, kind):
    _, outcome = read(agent, exit_code=exit_code, stderr=f"{stderr}\n    at main (cli.js:1)\n")
    assert outcome.failure.kind == kind
    assert outcome.failure.message.endswith(stderr)


@pytest.mark.parametrize("agent", NAMES)
def test_exit_0_with_no_stream_is_no_success(agent):
    assert read(agent)[1].failure.kind == "error"


@pytest.mark.parametrize("name", [name for name in COMPLETE if not name.startswith("copilot")])
def test_a_count_that_cannot_be_read_is_unknown_and_not_0(name, tmp_path):
    unreadable = re.sub(rb'("input(_tokens|Tokens)?"):\d+', rb'\1:"n/a"', capture(name))
    _, outcome = replay(name, tmp_path, unreadable)
    assert outcome.tokens is None
    assert not (outcome.cost and outcome.cost.estimated)


def test_a_secret_is_masked_before_its_text_is_cut_short():
    token = "ghp_" + "a1B2c3D4e5F6" * 3
    denial = {"tool_name": "Bash", "tool_input": {"command": f"{'x' * 40} {token}"}}
    result = {"is_error": True, "result": f"{'x' * 380} {token}", "permission_denials": [denial]}
    _, outcome = read("claude", {"type": "result", **result})
    assert outcome.denied[0].startswith("Bash(xxx")
    assert "a1B2" not in outcome.denied[0] + outcome.failure.message


def test_a_result_names_a_long_path_by_its_end():
    calls = ToolCalls()
    for name in "ab":
        calls.start(name, "Read", Fields({"file_path": f"{'/folder' * 20}/{name}.py"}))
    detail = calls.finish("a", "", failed=False).detail
    assert (detail[0], detail[-12:], len(detail)) == ("…", "/folder/a.py", 60)


@pytest.mark.parametrize(
    ("agent", "line", "notice"),
    [
        (
            "gemini",
            "Attempt 1 failed with status 503. Retrying with backoff...",
            "Attempt 1 failed with status 503. Retrying with backoff...",
        ),
        (
            "opencode",
            'timestamp=2027-01-04T22:09:34.097Z level=ERROR run=c5d16dde message="stream error" '
            'providerID=anthropic mode=primary error.error="AI_APICallError: Service Unavailable"',
            "AI_APICallError: Service Unavailable",
        ),
    ],
)
def test_a_retry_that_only_stderr_shows_is_a_failed_notice(agent, line, notice):
    reader = adapter(agent).reader(None)
    stderr = f"A warning\n{line}\n    at retry (index.js:1)\n".encode()
    events = [event for byte in stderr for event in reader.feed_stderr(bytes([byte]))]
    assert [(event.kind, event.text, event.failed) for event in events] == [
        ("notice", notice, True)
    ]
