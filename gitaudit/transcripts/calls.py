"""Pairs each tool result with its call, among rows that are in the order in which they came."""

from collections import deque
from collections.abc import Collection, Iterable, Iterator

from gitaudit.transcripts.format import Row
from gitaudit.util.text import one_line

_MAX_OPEN_CALLS = 200
_COMPARED_LENGTH = 500


def with_calls(rows: Iterable[Row]) -> Iterator[tuple[Row, Row | None]]:
    """Yield each row and, if it is a result, the call that it answers."""
    waiting: deque[Row] = deque(maxlen=_MAX_OPEN_CALLS)
    for row in rows:
        call = _call_of(row, waiting) if row.event.kind == "tool_result" else None
        if call:
            waiting.remove(call)
        elif row.event.kind == "tool_call":
            waiting.append(row)
        yield row, call


def of_kinds(rows: Iterable[Row], kinds: Collection[str]) -> Iterator[Row]:
    """Yield the rows of these kinds. A tool call that failed is an `error`, as is its result."""
    if not needs_pairing(kinds):
        yield from (row for row in rows if is_of_kind(row, kinds))
        return
    for row, call in with_calls(rows):
        if call and row.event.failed:
            yield call
        if is_of_kind(row, kinds):
            yield row


def is_of_kind(row: Row, kinds: Collection[str]) -> bool:
    return row.event.kind in kinds or (row.event.failed and "error" in kinds)


def needs_pairing(kinds: Collection[str]) -> bool:
    """Return whether some calls are wanted, and only their results can tell which."""
    return "error" in kinds and "tool_call" not in kinds


def _call_of(result: Row, waiting: Iterable[Row]) -> Row | None:
    """A result names its call, perhaps cut short, unless that was the last one to be made."""
    calls = [call for call in waiting if call.event.tool == result.event.tool]
    named = result.event.detail
    if not named:
        return calls[-1] if calls else None
    subjects = [(one_line(call.event.text[:_COMPARED_LENGTH]), call) for call in calls]
    same = (call for subject, call in subjects if subject == named)
    alike = (call for subject, call in subjects if "…" in named and named.strip("…") in subject)
    return next(same, None) or next(alike, None)
