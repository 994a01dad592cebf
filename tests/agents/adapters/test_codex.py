import json

import pytest

from gitaudit.record import Tokens
from tests.support.captures import DONE, capture, read, replay, stream


def session_log(home, name):
    thread = json.loads(capture(name).splitlines()[0])["thread_id"]
    log = home / f".codex/sessions/2027/01/02/rollout-2027-01-02T16-59-00-{thread}.jsonl"
    log.parent.mkdir(parents=True)
    return log


def test_codex_closing_its_plan_keeps_the_final_message():
    _, outcome = read(
        "codex",
        {"type": "item.started", "item": {"id": "1", "type": "todo_list"}},
        {"type": "item.completed", "item": {"type": "agent_message", "text": DONE}},
        {"type": "item.completed", "item": {"id": "1", "type": "todo_list"}},
        {"type": "turn.completed"},
    )
    assert outcome.final_message == DONE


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
