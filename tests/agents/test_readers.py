"""Streams that the captures do not show: damaged ones, enormous ones, and rarer events."""

import json
import os
import random
import re
import tracemalloc

import pytest

from gitaudit.agents.adapter import Launch
from gitaudit.agents.adapters.copilot import USAGE_FILE
from gitaudit.agents.fields import MAX_LINE, Fields
from gitaudit.agents.json_reader import ToolCalls
from gitaudit.agents.registry import NAMES, adapter
from gitaudit.agents.signal import read_signal
from gitaudit.record import Tokens
from tests.support.captures import INDEX, capture, read, replay, stream

COMPLETE = [name for name in INDEX if "/complete" in name]
DONE = "<promise>DONE</promise>"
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


def damaged(value, chance):
    if chance.random() < 0.08:
        return chance.choice(ODD_VALUES)
    if isinstance(value, dict):
        return {key: damaged(inner, chance) for key, inner in value.items()}
    return [damaged(inner, chance) for inner in value] if isinstance(value, list) else value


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


def test_codex_closing_its_plan_keeps_the_final_message():
    _, outcome = read(
        "codex",
        {"type": "item.started", "item": {"id": "1", "type": "todo_list"}},
        {"type": "item.completed", "item": {"type": "agent_message", "text": DONE}},
        {"type": "item.completed", "item": {"id": "1", "type": "todo_list"}},
        {"type": "turn.completed"},
    )
    assert outcome.final_message == DONE


def session_log(home, name):
    thread = json.loads(capture(name).splitlines()[0])["thread_id"]
    log = home / f".codex/sessions/2027/01/02/rollout-2027-01-02T16-59-00-{thread}.jsonl"
    log.parent.mkdir(parents=True)
    return log


def test_codex_session_log_gives_the_model_and_the_tokens_of_a_stopped_run(home, tmp_path):
    log = session_log(home, "codex/sigterm")
    totals = [
        {"input_tokens": 1400 * n, "cached_input_tokens": 400 * n, "output_tokens": 0}
        for n in (1, 2)
    ]
    log.write_bytes(
        stream(
            {"type": "turn_context", "payload": {"model": "gpt-5"}},
            *(
                {"payload": {"type": "token_count", "info": {"total_token_usage": t}}}
                for t in totals
            ),
            {"payload": {"type": "token_count", "info": None}},
        )
    )
    _, outcome = replay("codex/sigterm", tmp_path)
    assert (outcome.model, outcome.tokens) == ("gpt-5", Tokens(2000, 0, 800, 0))
    assert outcome.cost.estimated


@pytest.mark.parametrize(
    ("call", "output"),
    [
        ({"type": "function_call", "arguments": '{"cmd": "touch /x"}'}, "exited with code {}\n"),
        ({"type": "custom_tool_call", "input": 'tools.run({cmd: "touch /x"})'}, '"exit_code":{},'),
    ],
)
@pytest.mark.parametrize(("exit_code", "denied"), [(1, ("shell(touch /x)",)), (0, ())])
def test_codex_session_log_names_a_refusal_that_the_stream_leaves_out(
    call, output, exit_code, denied, home, tmp_path
):
    said = output.format(exit_code) + "Read-only file system"
    answer = {"type": f"{call['type']}_output", "output": said}
    session_log(home, "codex/complete").write_bytes(stream({"payload": call}, {"payload": answer}))
    assert replay("codex/complete", tmp_path)[1].denied == denied


def test_a_usage_file_that_is_a_pipe_is_not_waited_for(tmp_path):
    os.mkfifo(tmp_path / USAGE_FILE)
    assert replay("copilot/decoy", tmp_path)[1].tokens is None


def test_claude_in_good_standing_has_hit_no_limit():
    allowed = {"status": "allowed", "resetsAt": 1798919926}
    _, outcome = read(
        "claude",
        {"type": "rate_limit_event", "rate_limit_info": allowed},
        {"type": "result", "is_error": True, "result": "API Error: 500"},
        exit_code=1,
    )
    assert (outcome.failure.kind, outcome.failure.resets_at) == ("error", None)


def test_claude_woken_by_a_background_command_may_change_its_answer():
    results = [DONE, "<promise>BLOCKED:the build failed</promise>", "That was the last job."]
    _, outcome = read("claude", *({"type": "result", "result": text} for text in results))
    assert read_signal(outcome.final_message, "T") == ("blocked", "the build failed")


def test_claude_is_not_left_to_retry_a_bad_login():
    init, *retries = capture("claude/auth").splitlines(keepends=True)[:4]
    reader = adapter("claude").reader(None)
    reader.feed(init + retries[0])
    assert not reader.ended
    reader.feed(b"".join(retries[1:]))
    assert reader.ended
    reader.feed(capture("claude/sigint").splitlines(keepends=True)[-1])
    assert reader.finish(0).failure.kind == "auth"


def test_claude_whose_login_was_renewed_goes_on():
    retry = {"type": "system", "subtype": "api_retry", "attempt": 3, "error_status": 401}
    reader = adapter("claude").reader(None)
    reader.feed(stream(retry, {"type": "assistant"}))
    assert not reader.ended
    reader.feed(stream({"type": "result", "result": DONE}))
    assert reader.finish(0).final_message == DONE


def test_claude_keeps_its_cost_if_a_later_result_gives_none():
    _, outcome = read("claude", {"type": "result", "total_cost_usd": 2}, {"type": "result"})
    assert outcome.cost == (2, False)


@pytest.mark.parametrize(
    ("agent", "exit_code", "stderr", "kind"),
    [
        ("claude", 1, "--dangerously-skip-permissions cannot be used with root", "error"),
        ("codex", 2, "error: unexpected argument '--full-auto' found", "error"),
        ("gemini", 41, "Please set an Auth method in your settings.json", "auth"),
        ("gemini", 55, "Gemini CLI is not running in a trusted directory", "error"),
        ("gemini", 173, "Giving up", "rate_limit"),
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


def test_cursor_function_calls_and_rejections():
    call = {"function": {"name": "lookup", "arguments": '{"query": "greet"}'}}
    shell = {"args": {"command": "make"}}
    events, outcome = read(
        "cursor",
        {"type": "tool_call", "subtype": "started", "call_id": "1", "tool_call": call},
        {"type": "thinking", "subtype": "delta"},
        *(
            {"type": "tool_call", "subtype": subtype, "tool_call": {"shellToolCall": shell | more}}
            for subtype, more in (("started", {}), ("completed", {"result": {"rejected": {}}}))
        ),
        {"type": "result"},
    )
    assert (events[0].tool, events[0].text) == ("lookup", "greet")
    assert outcome.denied == ("shell(make)",)


def test_opencode_estimates_when_it_reports_no_price_for_a_known_model(tmp_path):
    step = {"reason": "stop", "cost": 0, "tokens": {"input": 1000, "output": 5, "reasoning": 7}}
    launch = Launch(tmp_path, tmp_path, model="proxy/claude-sonnet-4-5")
    _, outcome = read("opencode", {"type": "step_finish", "part": step}, launch=launch)
    assert outcome.tokens == Tokens(1000, 12)
    assert outcome.cost.estimated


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


def plain(stdout, exit_code=0, stderr=""):
    reader = adapter("command").reader(None)
    reader.feed(stdout.encode())
    return reader.finish(exit_code, stderr)


@pytest.mark.parametrize(
    ("stdout", "message"),
    [
        (f"{DONE}\n\nStill working.\n", "Still working."),
        (f"log\r\n \r\nAdded it.\r\n\x1b[32m{DONE}\x1b[0m\r\n\r\n", f"Added it.\n{DONE}"),
        (f"\ufeff{DONE}", DONE),
        ("", ""),
    ],
)
def test_a_commands_final_message_is_its_last_paragraph(stdout, message):
    assert plain(stdout) == (message, None, None, None, None, None, ())


def test_a_command_that_fails_gives_no_signal():
    outcome = plain(DONE, 3, "it broke\n")
    assert (outcome.final_message, outcome.failure.message) == ("", "exit code 3: it broke")


@pytest.mark.parametrize(
    ("stdout", "kind"),
    [
        ("Credit balance is too low\n", "credit"),
        ("FAILED test_authentication\nFAILED test_rate_limit\n", "error"),
    ],
)
def test_a_commands_own_work_is_not_taken_for_its_providers_refusal(stdout, kind):
    assert plain(stdout, 1).failure.kind == kind


def test_an_api_error_that_claude_got_over_does_not_explain_a_later_failure():
    reader = adapter("claude").reader(None)
    reader.feed(
        stream(
            {"type": "assistant", "error": "authentication_failed", "parent_tool_use_id": "t"},
            {"type": "assistant", "message": {"content": [{"type": "text", "text": "Going on."}]}},
            {"type": "result", "subtype": "error_during_execution", "errors": ["disk full"]},
        )
    )
    assert reader.finish(1).failure == ("error", "errors: disk full", None)


def test_a_signal_in_any_letter_case_outlasts_a_background_command():
    said = ("<PROMISE>DONE</PROMISE>", "The build has ended.")
    reader = adapter("claude").reader(None)
    reader.feed(stream(*({"type": "result", "result": text} for text in said)))
    assert read_signal(reader.finish(0).final_message, "T-1") == ("done", "")


def test_a_result_names_a_long_path_by_its_end():
    calls = ToolCalls()
    for name in "ab":
        calls.start(name, "Read", Fields({"file_path": f"{'/folder' * 20}/{name}.py"}))
    detail = calls.finish("a", "", failed=False).detail
    assert (detail[0], detail[-12:], len(detail)) == ("…", "/folder/a.py", 60)
