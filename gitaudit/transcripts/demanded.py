"""The words that a regular expression cannot match without."""

import re
from collections.abc import Callable, Iterator
from itertools import groupby

# Python's own parser, since any other reading of a pattern could differ from the one that matches.
from re import _parser  # type: ignore[attr-defined]
from typing import Any

_MAX_WORDS = 50

Splitter = Callable[[str], list[str]]


def demanded(regex: re.Pattern[str], words_in: Splitter) -> set[str]:
    """Every match holds at least one of these. None are given if nothing is certain.

    `words_in` picks the usable words from a run of literal text.
    """
    return _best(_parser.parse(regex.pattern, regex.flags), words_in)


def _best(sequence: Any, words_in: Splitter) -> set[str]:
    """The choice whose shortest word is longest, as that is likely to rule out the most."""
    choices = (words for words in _choices(sequence, words_in) if 0 < len(words) <= _MAX_WORDS)
    return max(choices, key=lambda words: (min(map(len, words)), -len(words)), default=set())


def _choices(sequence: Any, words_in: Splitter) -> Iterator[set[str]]:
    for kind, items in groupby(sequence, key=lambda item: item[0].name):
        values = [value for _, value in items]
        if kind == "LITERAL":
            yield from ({word} for word in words_in("".join(map(chr, values))))
        else:
            yield from (_within(kind, value, words_in) for value in values)


def _within(kind: str, value: Any, words_in: Splitter) -> set[str]:
    match kind, value:
        case "SUBPATTERN", (_, 0, 0, inner):  # a group with no flags of its own
            return _best(inner, words_in)
        case "MAX_REPEAT" | "MIN_REPEAT", (least, _, inner) if least:
            return _best(inner, words_in)
        case "BRANCH", (_, branches):
            each = [_best(branch, words_in) for branch in branches]
            return set().union(*each) if all(each) else set()
    return set()
