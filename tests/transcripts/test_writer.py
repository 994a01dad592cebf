import hashlib

import pytest

from gitaudit.agents.events import Event
from gitaudit.transcripts import format
from tests.support.captures import capture, stream
from tests.support.transcripts import StreamRecorder, found, written


def test_the_raw_stream_is_kept_exactly_and_privately(tmp_path):
    data = b"\xff\r\n" + capture("claude/complete") + b'{"half'
    with StreamRecorder(tmp_path, "claude") as writer:
        writer.feed(data[:1000])
        writer.feed(data[1000:])
        assert (tmp_path / format.STREAM_FILE).read_bytes() == data
        assert "README" in (tmp_path / format.TRANSCRIPT_FILE).read_text()
    assert writer.digest == f"sha256:{hashlib.sha256(data).hexdigest()}"
    assert {path.stat().st_mode & 0o777 for path in tmp_path.iterdir()} == {0o600}


def test_escape_sequences_do_not_reach_the_transcript(tmp_path):
    said = {"type": "text", "part": {"text": "\x1b[31mred\x1b]0;title\x07 \ud800\r!"}}
    stored = written(tmp_path, "opencode", stream(said))
    assert next(stored.rows()).text == "red \ufffd\ufffd!"


def test_a_subagents_rows_are_marked_and_its_name_opens_no_row(tmp_path):
    name = "Look here\n#9 cost=1.0"
    events = [Event("model", "Mine."), Event("tool_call", "ls", "Bash", subagent=name)]
    main, delegated = written(tmp_path, events=events).rows()
    assert (main.speaker, delegated.speaker) == ("", "subagent Look here #9 cost=1.0")
    assert (delegated.text, delegated.event.cost) == ("Bash ls", None)


def test_the_summary_says_what_the_cost_leaves_out(tmp_path):
    *_, closing = written(tmp_path, "opencode", capture("opencode/sigterm"), exit_code=None).rows()
    assert closing.text.endswith("not counted: any model call that was cut off")


def test_very_long_text_is_kept_whole_in_several_rows(tmp_path):
    text = "".join(f"line {number}\n" for number in range(100_000))
    stored = written(tmp_path, events=[Event("tool_result", text)])
    assert "\n".join(row.text for row in stored.rows()) + "\n" == text
    assert [line.text for line in found(stored, "line 99999")] == ["line 99999"]


def test_a_failure_that_the_stream_does_not_name_still_gets_a_row(tmp_path):
    stored = written(tmp_path, "claude", exit_code=1, stderr="no such option\n")
    assert (stored.row(2).event.kind, stored.row(2).text) == (
        "error",
        "exit code 1: no such option",
    )


@pytest.mark.parametrize("agent", ["gemini", "copilot"])
def test_an_echo_of_the_prompt_is_no_second_row(agent, tmp_path):
    stored = written(tmp_path, agent, capture(f"{agent}/complete"), [Event("prompt", "Do it.")])
    assert [row.text for row in stored.rows() if row.event.kind == "prompt"] == ["Do it."]


@pytest.mark.parametrize(
    ("answers", "briefs"),
    [
        ("ab", ["[Read a.py] from a", "[Read b.py] from b"]),
        ("ba", ["from b", "[Read a.py] from a"]),
    ],
)
def test_a_result_that_does_not_follow_its_call_names_it(tmp_path, answers, briefs):
    calls = [
        {"type": "tool_use", "id": name, "name": "Read", "input": {"file_path": f"{name}.py"}}
        for name in "ab"
    ]
    results = [
        {"type": "tool_result", "tool_use_id": name, "content": f"from {name}"} for name in answers
    ]
    data = stream(
        {"type": "assistant", "message": {"content": calls}},
        {"type": "user", "message": {"content": results}},
    )
    stored = written(tmp_path, "claude", data)
    assert [row.brief for row in stored.rows() if row.event.kind == "tool_result"] == briefs
