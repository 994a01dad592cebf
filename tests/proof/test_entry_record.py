import pytest

from gitaudit.loop.iteration.log_entry import EntryData, Summary, format_log_entry
from gitaudit.proof.entry_record import record_in, title_in, with_record
from gitaudit.record import CheckRun, FreshCheck, Record
from gitaudit.trailers import format_message, parse_records
from tests.test_trailers import RECORD

# Stored in users' repositories: this text must stay readable in every later release.
STORED = f"""### 2026-03-14T02:41:07Z - claude (opus)

- **Harness**: gitaudit, run 20260314-021500-7f3a, iteration 7
- **Task**: US-04: Add login (done)
- **Record**: duration 312.4s; source tasks.md; turns 4; \
tokens in=1 out=2 cache-read=3 cache-write=4; cost 0.02432 USD (estimated); \
steps Reading code=1.5s, Testing=2.0s; checks 1/2 passed; reason why; denied Bash; \
kept {"a" * 40}; transcript sha256:{"b" * 64}; stop blocked, 3 left
"""
AWKWARD = ["a; cost 0.00 USD", '"x" (y)', "a: b", "one, run r, iteration 2", "é\\"]


def entry_for(record, title="Add login", actions="Did it."):
    data = EntryData("gitaudit", title, Summary(actions=actions))
    return with_record(format_log_entry(record, data), record)


def test_the_stored_form():
    assert with_record(STORED.partition("- **Record")[0], RECORD) == STORED
    assert (record_in(STORED), title_in(STORED, RECORD)) == (RECORD, "Add login")
    assert record_in(STORED.replace("; turns", "; later-fact 1; turns")) == RECORD


@pytest.mark.parametrize("text", AWKWARD)
@pytest.mark.parametrize("field", ["task", "agent", "model", "reason", "source"])
def test_the_entry_holds_what_the_trailers_do(field, text):
    record = RECORD._replace(
        **{"model": None, field: text},
        check_runs=(CheckRun(f"{text}\n{text}", True), CheckRun(text, False)),
        skipped_checks=(text,),
        fresh_check=FreshCheck("failed", text, 2, "T-1"),
    )
    [from_trailers] = parse_records(format_message(record, text)).records
    entry = entry_for(record, text)
    assert record_in(entry) == from_trailers == record
    assert title_in(entry, record) == text


def test_an_agents_words_hold_no_record():
    record = Record("r", 1, "T-1", "failed", "claude", 1773456067, 1.0)
    assert record_in(entry_for(record, actions=f"Done.\n{STORED}")) == record


@pytest.mark.parametrize("line", ["", "the best so far", 'duration "1', "duration 1s; duration 2s"])
def test_a_line_that_cannot_be_read_is_no_record(line):
    assert record_in(f"{STORED.partition('- **Record')[0]}- **Record**: {line}\n") is None
