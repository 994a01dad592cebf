"""Writing transcripts, reading rows back, and searching them."""

import hashlib
import json
import random
import re

import pytest

from gitaudit.agents.events import KINDS, Event
from gitaudit.transcripts import format, stream_file
from gitaudit.transcripts.pattern import Pattern
from gitaudit.transcripts.search import Search
from gitaudit.transcripts.stored import StoredTranscript, parse_address
from gitaudit.transcripts.stream_file import StreamFile
from gitaudit.util.errors import GitauditError
from tests.support.captures import FOLDER, INDEX, capture, stream
from tests.support.transcripts import StreamRecorder

COMPLETE = [name for name in INDEX if "/complete" in name]
WORDS = ["#1", "\n", "\n#2 2027-01-01T00:00:00Z error\n", "\n |", "  ", "Été", "été", "a.b", "Zoo"]


def written(folder, agent="command", data=b"", events=(), exit_code=0, stderr=""):
    with StreamRecorder(folder, agent) as writer:
        for event in events:
            writer.add(event)
        writer.feed(data)
        writer.finish(exit_code, stderr)
    return StoredTranscript(str(folder), "run", 1)


def found(transcript, pattern, context=0, **options):
    search = Search(Pattern(pattern, **options), context=context)
    return [line for each in search.worth_reading([transcript]) for line in search.lines(each)]


@pytest.fixture
def random_rows(tmp_path, monkeypatch):
    """Hard texts, read in blocks small enough that rows lie across them."""
    monkeypatch.setattr(format, "BLOCK", 300)
    monkeypatch.setattr(format, "_NEAR", 64)
    chance = random.Random(1)

    def text():
        return "".join(chance.choices(WORDS, k=chance.choice([0, 1, 3, 80]))).rstrip()

    events = [Event(chance.choice(KINDS), text()) for _ in range(200)]
    events += [Event("tool_call", text(), "Bash", text(), True, 0.25) for _ in range(100)]
    return written(tmp_path, events=events), events


def test_the_raw_stream_is_kept_exactly_and_privately(tmp_path):
    data = b"\xff\r\n" + capture("claude/complete") + b'{"half'
    with StreamRecorder(tmp_path, "claude") as writer:
        writer.feed(data[:1000])
        writer.feed(data[1000:])
        assert (tmp_path / format.STREAM_FILE).read_bytes() == data
        assert "README" in (tmp_path / format.TRANSCRIPT_FILE).read_text()
    assert writer.digest == f"sha256:{hashlib.sha256(data).hexdigest()}"
    assert {path.stat().st_mode & 0o777 for path in tmp_path.iterdir()} == {0o600}


def test_rows_read_back_as_written_whatever_their_text(random_rows):
    stored, events = random_rows
    assert [row.event._replace(time=None) for row in stored.rows()] == events


def test_every_row_is_found_by_its_number(random_rows):
    stored, _ = random_rows
    assert [stored.row(number) for number in range(1, 301)] == list(stored.rows())
    for missing in (0, 301):
        with pytest.raises(GitauditError, match=f"no row {missing}"):
            stored.row(missing)


@pytest.mark.parametrize("pattern", ["zoo", "ZooZoo", "ÉTÉ", "étéa.b", "error", "#1#1", "|"])
@pytest.mark.parametrize("case_sensitive", [False, True])
def test_the_prefilter_loses_no_match(random_rows, pattern, case_sensitive):
    stored, _ = random_rows
    fold = str if case_sensitive else str.lower
    expected = [row.address for row in stored.rows() if fold(pattern) in fold(row.text)]
    for written_as, regex in ((pattern, False), (re.escape(pattern), True)):
        lines = found(stored, written_as, regex=regex, case_sensitive=case_sensitive)
        assert [line.row.address for line in lines] == expected


def test_the_prefilter_loses_no_match_of_random_text():
    chance = random.Random(1)
    matches = 0
    for _ in range(5000):
        text = "".join(chance.choices('abABéÉ中."] \n', k=12))
        start = chance.randrange(12)
        phrase = chance.choice([str, str.upper, str.lower])(text[start : start + 4])
        if not phrase.strip():
            continue
        pattern = Pattern(phrase, case_sensitive=chance.random() < 0.5)
        if pattern.find(text):
            matches += 1
            assert pattern.may_be_in(text.encode()), phrase
            in_json = json.dumps(text).encode()
            assert pattern.json_keyword in (in_json.lower() if pattern.ignore_case else in_json)
    assert matches > 300


@pytest.mark.parametrize(
    ("text", "keyword", "json_keyword"),
    [
        ("Permission denied", b"permission", b"permission"),
        ("rm src/a.py", b"src/a.py", b"a.py"),
        ("Étéphant", b"phant", b"phant"),
        ("éé", b"", b""),
    ],
)
def test_plain_text_is_prefiltered_by_its_longest_word(text, keyword, json_keyword):
    pattern = Pattern(text)
    assert (pattern.keyword, pattern.json_keyword) == (keyword, json_keyword)
    assert pattern.may_be_in(b"other") == (not keyword)


def test_a_regular_expression_rules_out_nothing():
    assert Pattern("warnings?", regex=True).may_be_in(b"other")


def test_each_alternative_is_found_in_transcripts_and_stream_files(tmp_path):
    stored = written(tmp_path, data=b"one Apple\nnothing\ntwo pears\n")
    for transcript in (stored, StreamFile(str(tmp_path / format.STREAM_FILE))):
        for pattern, lines in (
            ("apple|pear", ["one Apple", "two pears"]),
            ("x1|two", ["two pears"]),
        ):
            assert [line.text for line in found(transcript, pattern, regex=True)] == lines


def test_a_crash_in_the_middle_of_a_row_costs_only_that_row(tmp_path):
    stored = written(tmp_path, data=b"one\ntwo\n")
    with open(stored.path, "ab") as file:
        file.write(b"#3 2027-01")
    assert [row.text for row in stored.rows()] == ["one", "two"]


def test_escape_sequences_do_not_reach_the_transcript(tmp_path):
    said = {"type": "text", "part": {"text": "\x1b[31mred\x1b]0;title\x07 \ud800\r!"}}
    stored = written(tmp_path, "opencode", stream(said))
    assert next(stored.rows()).text == "red \ufffd\ufffd!"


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


@pytest.mark.parametrize("name", COMPLETE)
@pytest.mark.parametrize("phrase", ["the tests pass", "<promise>COMPLETE", "ran 1 test in"])
def test_a_phrase_is_found_once_however_often_the_stream_repeats_it(name, phrase, tmp_path):
    stored = written(tmp_path, name.split("/")[0], capture(name))
    assert len(found(stored, phrase)) == 1
    assert len(found(StreamFile(str(FOLDER / f"{name}.jsonl")), phrase)) == 1


@pytest.mark.parametrize("agent", ["gemini", "copilot"])
def test_an_echo_of_the_prompt_is_no_second_row(agent, tmp_path):
    stored = written(tmp_path, agent, capture(f"{agent}/complete"), [Event("prompt", "Do it.")])
    assert [row.text for row in stored.rows() if row.event.kind == "prompt"] == ["Do it."]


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


@pytest.mark.parametrize(
    ("text", "address"),
    [
        ("2026", ("2026", None, None)),
        ("20260314-021500-7F3A/7/", ("20260314-021500-7f3a", 7, None)),
        ("latest/7/012", ("latest", 7, 12)),
        ("../7", None),
        ("2026/x", None),
    ],
)
def test_address(text, address):
    assert parse_address(text) == address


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
