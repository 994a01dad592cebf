import json

import pytest

from gitaudit.transcripts import stream_file
from gitaudit.transcripts.stream_file import StreamFile
from tests.support.captures import COMPLETE, FOLDER, capture
from tests.support.transcripts import found


@pytest.mark.parametrize("name", COMPLETE)
@pytest.mark.parametrize("grep", ["as installed", "exit 2", '/usr/bin/grep -m1 "$@"; exit 2'])
def test_skipping_through_a_stream_file_gives_the_same_addresses(name, grep, home, monkeypatch):
    monkeypatch.setattr(stream_file, "BLOCK", 700)
    if grep != "as installed":
        (home / "grep").write_text(f"#!/bin/sh\n{grep}\n")
        (home / "grep").chmod(0o755)
        monkeypatch.setenv("PATH", str(home), prepend=":")
    stream = StreamFile(str(FOLDER / f"{name}.jsonl"), name.split("/")[0])
    for word in ("unittest", "Hello", "pass", "README", "Ran 1", "<promise>COMPLETE"):
        expected = [row.address for row in stream.rows() if word in row.text]
        lines = found(stream, word, case_sensitive=True)
        assert [line.row.address for line in lines] == expected


@pytest.mark.parametrize("indent", [None, 2])
def test_a_json_array_of_events_reads_as_their_stream(indent, tmp_path):
    events = [json.loads(line) for line in capture("claude/complete").splitlines()]
    (tmp_path / "1.json").write_text(json.dumps(events, indent=indent), encoding="utf-8-sig")
    assert [row.event for row in StreamFile(str(tmp_path / "1.json")).rows()] == [
        row.event for row in StreamFile(str(FOLDER / "claude/complete.jsonl")).rows()
    ]


def test_a_saved_result_alone_gives_its_message_and_cost(tmp_path):
    result = json.loads(capture("claude/complete").splitlines()[-1])
    (tmp_path / "1.json").write_text(json.dumps(result, indent=2))
    message, closing = StreamFile(str(tmp_path / "1.json")).rows()
    assert (message.text, closing.event.cost) == (result["result"], 0.02432)


@pytest.mark.parametrize("kind", ["tool_call", "message", "user"])
def test_a_stream_in_an_unknown_format_is_searched_as_text(clone, kind):
    clone.write({"other.jsonl": f'{{"type": "{kind}", "payload": "fix the walrus"}}\n'})
    assert "fix the walrus" in clone.gitaudit("search", "walrus", "other.jsonl").stdout
