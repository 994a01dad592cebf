import random
import re

import pytest

from gitaudit.agents.events import KINDS, Event
from gitaudit.transcripts import format
from gitaudit.transcripts.stored import parse_address
from gitaudit.util.errors import GitauditError
from tests.support.transcripts import found, written

WORDS = ["#1", "\n", "\n#2 2027-01-01T00:00:00Z error\n", "\n |", "  ", "Été", "été", "a.b", "Zoo"]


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


def test_a_crash_in_the_middle_of_a_row_costs_only_that_row(tmp_path):
    stored = written(tmp_path, data=b"one\ntwo\n")
    with open(stored.path, "ab") as file:
        file.write(b"#3 2027-01")
    assert [row.text for row in stored.rows()] == ["one", "two"]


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
