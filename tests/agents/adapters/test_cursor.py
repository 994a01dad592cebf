from tests.support.captures import read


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
