"""Lets an old test call a function whose signature changed, with the values that it always gave."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import NamedTuple

from gitaudit.replay.brackets import QUOTED, blanked, end_of, start_of
from gitaudit.replay.imports import blanked_imports

_LINK = re.compile(r"(?:\.|::)$")
_NAME_BEFORE = re.compile(r"(?:\bnew )?\w*$")
_LABEL = r"\w+ ?(?:=(?!=)|:(?!:))"
_VALUE = re.compile(rf"{_LABEL}|({QUOTED.pattern}|(?:-(?=\d))?\w+)")
_LONGEST_NAME = 100


class _Call(NamedTuple):
    span: slice
    """From the start of its receiver to the end of its arguments."""
    text: str
    values: Counter[str]


def with_new_calls(
    old: str, texts: Iterable[str], reshaped: Mapping[str, bool], places: Collection[str]
) -> str:
    """Return the old test, calling each `reshaped` function as the new `texts` do.

    A call gives way only to one with the same values, and to one with more only if `reshaped` says
    that the function needs more. `places` are the names of modules and types, which are no values.
    """
    new = "\n".join(texts)
    for name in sorted(reshaped.keys() & set(re.findall(r"\w+", old))):
        calls = list(_calls(old, name, places))
        offered = list(_calls(new, name, places))
        if {call.text for call in calls} <= {call.text for call in offered}:
            continue
        end = len(old)
        for position, call in reversed(list(enumerate(calls))):
            fitting = [each for each in offered if each.values == call.values]
            if not fitting and reshaped[name]:
                fitting = [each for each in offered if each.values >= call.values]
                fewest = min((each.values.total() for each in fitting), default=0)
                fitting = [each for each in fitting if each.values.total() == fewest]
            if fitting and call.span.stop <= end:
                # Calls with the same values in another order are told apart by their turn.
                turn = sum(each.values == call.values for each in calls[:position])
                text = fitting[min(turn, len(fitting) - 1)].text
                old = old[: call.span.start] + text + old[call.span.stop :]
                end = call.span.start
    return old


def _calls(text: str, name: str, places: Collection[str]) -> Iterator[_Call]:
    """Yield each call of a function, and each use of it as a property."""
    code = blanked(blanked_imports(text), QUOTED)
    for found in re.finditer(rf"(?<!def )(?<!fn )(?<!\) )\b{name}(?=\()|(?<=\.){name}\b", code):
        end = end_of(code, found.end(), ")") if code.startswith("(", found.end()) else found.end()
        span = slice(_receiver_start(code, found.start()), end)
        values = Counter(filter(None, _VALUE.findall(text[span])))
        for word in [word for word in values if word in (name, "new") or word in places]:
            del values[word]
        yield _Call(span, text[span], values)


def _receiver_start(code: str, start: int) -> int:
    while link := _LINK.search(code, max(start - 2, 0), start):
        start = link.start()
        while code[start - 1 : start] in (")", "]", "}"):
            start = start_of(code, start)
        name = _NAME_BEFORE.search(code, max(start - _LONGEST_NAME, 0), start)
        start = name.start() if name else start
    return start
