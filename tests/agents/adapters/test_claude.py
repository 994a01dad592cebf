import pytest

from gitaudit.agents.registry import adapter
from gitaudit.agents.signal import read_signal
from gitaudit.record import Cost
from tests.support.captures import DONE, capture, read, stream


def test_claude_in_good_standing_has_hit_no_limit():
    allowed = {"status": "allowed", "resetsAt": 1798919926}
    _, outcome = read(
        "claude",
        {"type": "rate_limit_event", "rate_limit_info": allowed},
        {"type": "result", "is_error": True, "result": "API Error: 500"},
        exit_code=1,
    )
    assert (outcome.failure.kind, outcome.failure.resets_at) == ("outage", None)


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
    assert outcome.cost == Cost(2)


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


@pytest.mark.parametrize(("said", "waits"), [("I will finish when it ends.", True), (DONE, False)])
def test_claude_waits_for_its_background_command_unless_it_has_given_a_signal(said, waits):
    started = {"type": "system", "subtype": "background_tasks_changed", "tasks": [{"task_id": "b"}]}
    reader = adapter("claude").reader(None)
    reader.feed(stream(started, {"type": "result", "result": said}))
    assert (reader.is_waiting, reader.is_finishing) == (waits, not waits)
    reader.feed(stream({**started, "tasks": []}))
    assert not reader.is_waiting


def test_claude_killed_after_it_was_woken_has_a_partial_cost():
    *woken, _ = capture("claude/background").splitlines(keepends=True)
    reader = adapter("claude").reader(None)
    reader.feed(b"".join(woken))
    assert reader.finish(None).cost == Cost(0.01216, partial=True)


def test_a_subagents_signal_is_not_claudes():
    said = {"type": "assistant", "message": {"content": [{"type": "text", "text": DONE}]}}
    reader = adapter("claude").reader(None)
    [event] = reader.feed(stream({**said, "parent_tool_use_id": "t", "task_description": "Look"}))
    assert (event.subagent, reader.final_message, reader.is_finishing) == ("Look", "", False)
