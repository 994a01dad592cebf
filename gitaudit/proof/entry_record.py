"""Writes a record into its log entry, and reads it back.

The entry's `Record` line holds the same facts as the trailers, as `name value; name value`,
without those that the heading and the Harness and Task lines give already.
"""

import re
from collections.abc import Iterable

from gitaudit.log.entries import RECORD_BULLET
from gitaudit.record import Record
from gitaudit.trailers import facts_of, quote, records_from, unquote

_OPENING = (
    r"### (?P<started>\S+) - (?P<agent>.+?)(?: \((?P<model>.*)\))?\n\n"
    r"- \*\*Harness\*\*: .*, run (?P<run>\S+), iteration (?P<iteration>\d+)\n"
    r"- \*\*Task\*\*: (?P<task>.+?): .*\((?P<status>\w+)\)\n"
)
_FACT = r'(?:^|; )([a-z][\w-]*) ("(?:[^"\\]|\\.)*"|[^;]*)'


def with_record(entry: str, record: Record) -> str:
    """Return a formatted entry with the line that completes its record."""
    facts = list(facts_of(record))
    opening = _opening_facts(entry)
    if set(opening) <= set(facts):  # else a name has confused the pattern, so spell out everything
        facts = [fact for fact in facts if fact not in opening]
    return f"{entry}{RECORD_BULLET}{format_facts(facts)}\n"


def format_facts(facts: Iterable[tuple[str, str]]) -> str:
    """Return facts as one line of `name value; name value`."""
    return "; ".join(f"{name} {quote(value, reserved=';')}" for name, value in facts)


def parse_facts(line: str) -> list[tuple[str, str]]:
    """Undo `format_facts`. Raise ValueError if its quotes are broken."""
    return [(name, unquote(value)) for name, value in re.findall(_FACT, line)]


def record_in(entry: str) -> Record | None:
    """Return the record that an entry holds, or None if it has none that can be read."""
    _, found, rest = entry.partition(f"\n{RECORD_BULLET}")
    if not found:
        return None
    try:
        facts = parse_facts(rest.partition("\n")[0])
    except ValueError:
        return None
    if "run" not in dict(facts):
        facts = _opening_facts(entry) + facts
    records, problems = records_from(facts)
    return records[0] if len(records) == 1 and not problems else None


def title_in(entry: str, record: Record) -> str:
    """Return the title of the entry's task, or nothing."""
    line = entry.partition(f"\n- **Task**: {record.task}: ")[2].partition("\n")[0]
    return line.removesuffix(f" ({record.status})")


def _opening_facts(entry: str) -> list[tuple[str, str]]:
    found = re.match(_OPENING, entry)
    return [(name, value) for name, value in found.groupdict().items() if value] if found else []
