"""Writes a record as `Gitaudit-*` trailers, and reads it back."""

import json
import re
from collections.abc import Callable, Iterable, Iterator, Sized
from datetime import datetime
from functools import lru_cache
from typing import Any, NamedTuple

from gitaudit.record import (
    STATUSES,
    CheckRun,
    Checks,
    Cost,
    Fallback,
    FreshCheck,
    Record,
    Replay,
    Retries,
    Stop,
    Tokens,
)
from gitaudit.util.folding import INDENT, unfold
from gitaudit.util.text import one_line
from gitaudit.util.times import iso_utc

MAX_VALUE_LENGTH = 500
MAX_SUBJECT_LENGTH = 100


class ParsedRecords(NamedTuple):
    """A squash merge holds several records; `problems` says why any other was unreadable."""

    records: tuple[Record, ...] = ()
    problems: tuple[str, ...] = ()


class _Trailer(NamedTuple):
    pattern: str
    read: Callable[..., Any]
    """Takes the pattern's groups."""
    write: Callable[[Any], str] = str
    each: str | None = None
    """For a tuple that is stored as one trailer for each item, that trailer's name.

    Such a value is never cut or folded, so `write` must return one printable line.
    """


def quote(text: str, reserved: str = "") -> str:
    """Return text as one line that `unquote` restores: as it is if it can be, or else as JSON."""
    is_plain = text == one_line(text) and not text.startswith('"')
    return text if is_plain and not set(text) & set(reserved) else json.dumps(text)


def unquote(line: str) -> str:
    """Undo `quote`. Raise ValueError if the quotes are broken."""
    return str(json.loads(line)) if line.startswith('"') else line


def _format_cost(cost: Cost) -> str:
    amount = re.sub(r"0{1,4}$", "", f"{cost.usd:.6f}")
    return f"{amount} USD (estimated)" if cost.estimated else f"{amount} USD"


def _cost_note(cost: Cost) -> str:
    marks = {"partial": cost.partial, "cautious price": cost.cautious}
    return ", ".join(mark for mark, applies in marks.items() if applies)


def _read_cost(usd: str, estimated: str | None, note: str | None) -> Cost:
    marks = (note or "").split(", ")
    return Cost(float(usd), bool(estimated), "partial" in marks, "cautious price" in marks)


def _read_replay(outcome: Any, doubt: str | None, text: str | None, more: str | None) -> Replay:
    if outcome != "failed":
        return Replay(outcome, text)
    return Replay(
        outcome,
        tests=tuple(text.split(", ")) if text else (),
        more_tests=int(more or 0),
        failed_before=doubt == "failed before the task too",
        source_changed=doubt != "no source changed",
    )


_COUNT = r"(\d{1,15})"
_NUMBER = r"\d{1,12}(?:\.\d+)?"
_TEXT = _Trailer("(.+)", str)
_NAMES = _Trailer("(.+)", lambda names: tuple(names.split(", ")), ", ".join)
_STEP = rf"([\w ]+)=({_NUMBER})s"
_TRAILERS = {
    "run": _Trailer(r"(\w[\w.-]*)", str),
    "iteration": _Trailer(r"([1-9]\d{0,8})", int),
    "task": _TEXT,
    "status": _Trailer(f"({'|'.join(STATUSES)})", str),
    "agent": _TEXT,
    "started": _Trailer(
        r"([12]\d{3}-\d\d-\d\dT[\d:.]+(?:Z|[+-]\d\d:\d\d))",
        lambda moment: datetime.fromisoformat(moment).timestamp(),
        iso_utc,
    ),
    "duration": _Trailer(f"({_NUMBER})s", float, "{:.1f}s".format),
    "source": _TEXT,
    "model": _TEXT,
    "turns": _Trailer(_COUNT, int),
    "tokens": _Trailer(
        f"in={_COUNT} out={_COUNT} cache-read={_COUNT} cache-write={_COUNT}",
        lambda *counts: Tokens(*map(int, counts)),
        lambda tokens: "in={} out={} cache-read={} cache-write={}".format(*tokens),
    ),
    "cost": _Trailer(rf"({_NUMBER}) USD( \(estimated\))?(?:; (.*))?", _read_cost, _format_cost),
    "steps": _Trailer(
        rf"((?:[\w ]+={_NUMBER}s,?)+)",
        lambda steps: {step.strip(): float(spent) for step, spent in re.findall(_STEP, steps)},
        lambda steps: ", ".join(f"{step}={spent:.1f}s" for step, spent in steps.items()),
    ),
    "checks": _Trailer(
        f"{_COUNT}/{_COUNT} passed",
        lambda passed, total: Checks(int(passed), int(total)),
        lambda checks: "{}/{} passed".format(*checks),
    ),
    "reason": _TEXT,
    "denied": _TEXT,
    "kept": _Trailer("([0-9a-f]{40,64})", str),
    "transcript": _Trailer("(sha256:[0-9a-f]{64})", str),
    "stop": _Trailer(
        f"(.+), {_COUNT} left",
        lambda reason, left: Stop(reason, int(left)),
        lambda stop: "{}, {} left".format(*stop),
    ),
    "sandbox": _TEXT,
    "withheld": _NAMES,
    "refused_hosts": _NAMES,
    "not_restored": _NAMES,
    "check_runs": _Trailer(
        r"(passed|failed)( \(not in loop\.toml\))?( \(failed before the run\))?: (.+)",
        lambda verdict, added, before, command: CheckRun(
            unquote(command), verdict == "passed", not added, bool(before)
        ),
        lambda check: f"{check.verdict}: {quote(check.command)}",
        each="check",
    ),
    "skipped_checks": _Trailer("(.+)", unquote, quote, each="skipped-check"),
    "session": _TEXT,
    "change": _Trailer("(sha256:[0-9a-f]{64})", str),
    "parent": _Trailer("([0-9a-f]{12,64})", str),
    "fresh_check": _Trailer(
        r"(\w+)(?: since (.+?) \(iteration ([1-9]\d{0,8})\))?(?:: (.+))?",
        lambda state, task, number, reason: FreshCheck(state, reason, number and int(number), task),
        lambda result: result.summary,
    ),
    "replay": _Trailer(
        r"(passed|failed|not replayed)(?: \(([\w ]+)\))?"
        rf"(?:: ((?<=replayed: ).+|.+?)(?: and {_COUNT} more)?)?",
        _read_replay,
        lambda replay: replay.summary,
    ),
    "tests_changed": _TEXT,
    "retries": _Trailer(
        f"{_COUNT}, the last after: (.+)",
        lambda times, reason: Retries(int(times), reason),
        lambda retries: retries.summary,
    ),
    "fallback": _Trailer("for (.+?): (.+)", Fallback, lambda fallback: fallback.summary),
}
_READERS = {key: (re.compile(form.pattern).fullmatch, form.read) for key, form in _TRAILERS.items()}
_NAMES_BY_KEY = {key: form.each or key.replace("_", "-") for key, form in _TRAILERS.items()}
_KEYS_BY_NAME = {name: key for key, name in _NAMES_BY_KEY.items()}
_REPEATED = {key for key, form in _TRAILERS.items() if form.each}
# The cost's other marks have a line of their own, or 0.2.0 would take the record for a broken one.
_COST_NOTE = "cost-note"
_REQUIRED = [key for key in Record._fields if key not in Record._field_defaults]
# `git merge --squash` indents the messages that it gathers.
_TRAILER_LINE = re.compile(rf"(?im)^( {{0,4}})Gitaudit-([\w-]+):(.*(?:\n\1{INDENT}.*)*)")
# A host's squash does not indent them, but makes each subject an item of a list.
_RUN_LINE = re.compile(r"(?i)(\n\r?\n\* .*\n\r?)?\n( {0,4})Gitaudit-Run:")


def format_message(record: Record, title: str) -> str:
    """Return the commit message. Every value is one line, so none can open a trailer of its own."""
    if record.status == "done":
        subject = f"{record.task}: {title}"
    else:
        subject = f"log: {record.task} {record.status}: {record.reason or title}"
    trailers = "".join(f"Gitaudit-{name.title()}: {value}\n" for name, value in facts_of(record))
    return f"{one_line(subject, MAX_SUBJECT_LENGTH)}\n\n{trailers}"


def facts_of(record: Record) -> Iterator[tuple[str, str]]:
    """Yield each fact that a record holds, as its name in lower case and one line of text."""
    for key, value in record._asdict().items():
        form = _TRAILERS[key]
        if value is None:
            continue
        if form.each:
            yield from ((form.each, form.write(item)) for item in value)
        elif written := one_line(form.write(value), MAX_VALUE_LENGTH):
            yield _NAMES_BY_KEY[key], written
        if key == "cost" and (note := _cost_note(value)):
            yield _COST_NOTE, note


def read_trailers(message: str) -> list[tuple[str, str]]:
    """Return each `Gitaudit-KEY: value` below the subject, with KEY in lower case.

    Git's own parser sees only the last paragraph, and stops at a `---` line.
    """
    body = message.partition("\n")[2]
    return [
        (key.lower(), unfold(value, margin).strip())
        for margin, key, value in _TRAILER_LINE.findall(body)
    ]


def parse_records(message: str) -> ParsedRecords:
    """Return the records in a commit message."""
    return records_from(read_trailers(message))


def quotes_records(message: str, parents: Sized) -> bool:
    """Return whether a commit's trailers came from other commits, as in a squash or a merge.

    An amend, a rebase and a cherry-pick keep one record as the commit's own.
    """
    starts = _RUN_LINE.findall(message)
    return bool(starts) and (len(parents) > 1 or starts != [("", "")])


def records_from(facts: Iterable[tuple[str, str]]) -> ParsedRecords:
    """Return the records that these facts make up. Unknown names are ignored.

    A name that comes again starts the next record, unless a record can hold several of it.
    """
    groups: list[dict[str, Any]] = []
    for name, value in facts:
        key = _KEYS_BY_NAME.get(name)
        if key in _REPEATED:
            if groups:
                groups[-1][key] = (*groups[-1].get(key, ()), value)
        elif key:
            if not groups or key in groups[-1]:
                groups.append({})
            groups[-1][key] = value
        elif name == _COST_NOTE and groups and "cost" in groups[-1]:
            groups[-1]["cost"] += f"; {value}"
    records, problems = [], []
    for group in groups:
        try:
            records.append(_record(group))
        except ValueError as problem:
            problems.append(str(problem))
    return ParsedRecords(tuple(records), tuple(problems))


def _trailer_name(key: str) -> str:
    return f"Gitaudit-{_NAMES_BY_KEY[key].title()}"


def _record(trailers: dict[str, Any]) -> Record:
    for key in _REQUIRED:
        if key not in trailers:
            raise ValueError(f"{_trailer_name(key)} is missing")
    return Record(**{key: _value(key, written) for key, written in trailers.items()})


@lru_cache(1024)  # half of a record repeats the one before, and so shares its memory too
def _value(key: str, written: str | tuple[str, ...]) -> Any:
    if isinstance(written, tuple):
        return tuple(_value(key, item) for item in written)
    match, read = _READERS[key]
    found = (len(written) <= MAX_VALUE_LENGTH or key in _REPEATED) and match(written)
    if not found:
        raise ValueError(f"{_trailer_name(key)} cannot be {one_line(written, 60)!r}")
    return read(*found.groups())
