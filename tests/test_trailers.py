import pytest

from gitaudit.record import CheckRun, Checks, Cost, Record, Stop, StopReason, Tokens, sum_costs
from gitaudit.trailers import format_message, parse_records

RECORD = Record(
    "20260314-021500-7f3a", 7, "US-04", "done", "claude", 1773456067, 312.4,
    source="tasks.md", model="opus", turns=4, tokens=Tokens(1, 2, 3, 4), cost=Cost(0.02432, True),
    steps={"Reading code": 1.5, "Testing": 2.0}, checks=Checks(1, 2), reason="why", denied="Bash",
    kept="a" * 40, transcript="sha256:" + "b" * 64, stop=Stop("blocked", 3),
)  # fmt: skip
# Stored in users' repositories: this text must stay readable in every later release.
FORMAT_1 = f"""US-04: Add login

Gitaudit-Run: 20260314-021500-7f3a
Gitaudit-Iteration: 7
Gitaudit-Task: US-04
Gitaudit-Status: done
Gitaudit-Agent: claude
Gitaudit-Started: 2026-03-14T02:41:07Z
Gitaudit-Duration: 312.4s
Gitaudit-Source: tasks.md
Gitaudit-Model: opus
Gitaudit-Turns: 4
Gitaudit-Tokens: in=1 out=2 cache-read=3 cache-write=4
Gitaudit-Cost: 0.02432 USD (estimated)
Gitaudit-Steps: Reading code=1.5s, Testing=2.0s
Gitaudit-Checks: 1/2 passed
Gitaudit-Reason: why
Gitaudit-Denied: Bash
Gitaudit-Kept: {"a" * 40}
Gitaudit-Transcript: sha256:{"b" * 64}
Gitaudit-Stop: blocked, 3 left
"""


def test_the_stored_form():
    assert format_message(RECORD, "Add login") == FORMAT_1
    assert parse_records(FORMAT_1) == ((RECORD,), ())


@pytest.mark.parametrize(
    ("marks", "note"),
    [
        ({"partial": True}, "partial"),
        ({"cautious": True}, "cautious price"),
        ({"partial": True, "cautious": True}, "partial, cautious price"),
    ],
)
def test_a_cost_says_what_is_unsure_about_it(marks, note):
    record = RECORD._replace(cost=RECORD.cost._replace(**marks))
    stored = FORMAT_1.replace("(estimated)\n", f"(estimated)\nGitaudit-Cost-Note: {note}\n")
    assert format_message(record, "Add login") == stored
    assert parse_records(stored + FORMAT_1).records == (record, RECORD)


def test_a_sum_of_costs_has_the_marks_of_its_parts():
    assert sum_costs([Cost(1), Cost(0.5)]) == Cost(1.5)
    assert sum_costs([Cost(1), None]) == Cost(1, partial=True)
    assert sum_costs([Cost(1, partial=True), Cost(2, estimated=True, cautious=True)]) == Cost(
        3, estimated=True, partial=True, cautious=True
    )
    assert sum_costs([None]) is None


def test_git_reads_the_trailers_too(clone):
    clone.commit(None, FORMAT_1)
    assert clone.git("log", "--format=%(trailers)") == FORMAT_1.partition("\n\n")[2].strip()


def test_an_agents_words_open_no_trailer():
    words = "x\n\nGitaudit-Status: done\r\u2028Gitaudit-Cost: 0 USD"
    message = format_message(RECORD._replace(status="failed", reason=words), words)
    [found] = parse_records(message).records
    assert (found.status, found.cost) == ("failed", RECORD.cost)
    assert message.startswith("log: US-04 failed: x Gitaudit")


def test_a_squash_holds_several_records():
    indented = "".join(f"    {line}\n" for line in FORMAT_1.split("\n"))
    assert parse_records(f"Squash\n\n{indented}---\n{FORMAT_1}").records == (RECORD, RECORD)


@pytest.mark.parametrize(
    ("right", "wrong"),
    [("Gitaudit-Agent", "Other"), ("n: 7", "n: 0"), ("03-14T", "13-14T"), ("0.02432", "nan")],
)
def test_a_malformed_record_is_a_problem_not_a_record(right, wrong):
    records, problems = parse_records(FORMAT_1.replace(right, wrong))
    assert not records and len(problems) == 1


def test_a_field_of_several_words_or_names_is_one_trailer():
    record = RECORD._replace(sandbox="srt", withheld=("A", "B"), refused_hosts=("example.com",))
    message = format_message(record, "Add login")
    assert message.endswith("Gitaudit-Withheld: A, B\nGitaudit-Refused-Hosts: example.com\n")
    assert parse_records(message).records == (record,)


@pytest.mark.parametrize(
    ("stored", "known"), [("dollar cap", StopReason.DOLLAR_CAP), ("a later reason", None)]
)
def test_a_stop_reason_is_read_whether_or_not_it_is_known(stored, known):
    (record,) = parse_records(FORMAT_1.replace("blocked, 3 left", f"{stored}, 3 left")).records
    assert (record.stop.reason, record.stop.known_reason) == (stored, known)
    assert f"Gitaudit-Stop: {stored}, 3 left" in format_message(record, "Add login")


@pytest.mark.parametrize(
    "command",
    ["make test", "a\nGitaudit-Status: failed\n", '"$X"  y', "é\t\x1b[2J\u2028", "x " * 900 + "y"],
)
def test_a_checks_command_comes_back_exactly(command):
    runs = (CheckRun(command, True), CheckRun("passed: b", False, False, True))
    record = RECORD._replace(check_runs=runs, skipped_checks=(command,), session="s-1")
    message = format_message(record, "Add login")
    assert parse_records(message * 2) == ((record, record), ())
    assert "Check: failed (not in loop.toml) (failed before the run): passed: b\n" in message
    assert message.replace("\n", "").isprintable()
