import pytest

from gitaudit.transcripts import format
from gitaudit.transcripts.stream_file import StreamFile
from tests.support.captures import COMPLETE, FOLDER, capture
from tests.support.transcripts import found, written


def test_each_alternative_is_found_in_transcripts_and_stream_files(tmp_path):
    stored = written(tmp_path, data=b"one Apple\nnothing\ntwo pears\n")
    for transcript in (stored, StreamFile(str(tmp_path / format.STREAM_FILE))):
        for pattern, lines in (
            ("apple|pear", ["one Apple", "two pears"]),
            ("x1|two", ["two pears"]),
        ):
            assert [line.text for line in found(transcript, pattern, regex=True)] == lines


@pytest.mark.parametrize("name", COMPLETE)
@pytest.mark.parametrize("phrase", ["the tests pass", "<promise>COMPLETE", "ran 1 test in"])
def test_a_phrase_is_found_once_however_often_the_stream_repeats_it(name, phrase, tmp_path):
    stored = written(tmp_path, name.split("/")[0], capture(name))
    assert len(found(stored, phrase)) == 1
    assert len(found(StreamFile(str(FOLDER / f"{name}.jsonl")), phrase)) == 1


def test_what_an_agent_wrote_to_a_file_is_found_as_it_stands_there(tmp_path):
    stored = written(tmp_path, "claude", capture("claude/complete"))
    [line] = found(stored, 'def greet(name): return f"Hello')
    assert line.row.event.tool == "Write"
    assert not found(stored, "tool_use_id")


def test_context_shows_each_neighbour_once(tmp_path):
    stored = written(tmp_path, data=b"a\nb\nhit\nc\nhit\nd\ne\nf\ng\nhit\n")
    assert [line.text for line in found(stored, "hit", 1)] == (
        ["b", "hit", "c", "hit", "d", "g", "hit"]
    )
