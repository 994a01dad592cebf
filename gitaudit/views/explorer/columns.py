"""A table's columns, and the words that filter by them."""

import operator
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from rich.text import Text

from gitaudit.util.errors import GitauditError
from gitaudit.util.text import one_line
from gitaudit.util.times import parse_duration

Row = TypeVar("Row")
_COMPARISONS = {">": operator.gt, "<": operator.lt}


@dataclass
class Column(Generic[Row]):
    title: str
    value: Callable[[Row], Any]
    """For sorting, filtering and export; None if it is not known."""
    show: Callable[[Row], str | Text] | None = None
    unit: str = ""
    """What a number counts, for the CSV's header."""
    number: bool = False
    narrowest: int | None = None
    """How far it may be cut when room is short."""
    optional: bool = False

    def cell(self, row: Row) -> Text:
        value = self.value(row)
        if value is None:
            return Text("–", "dim")
        shown = self.show(row) if self.show else f"{value:,}" if self.number else value
        return shown if isinstance(shown, Text) else Text(one_line(shown))

    def words(self, row: Row) -> str:
        """What a filter looks in: the cell, and the whole of any text that it abridges."""
        value = self.value(row)
        return f"{self.cell(row).plain} {value if isinstance(value, str) else ''}"


def matcher(columns: Sequence[Column[Row]], words: str) -> Callable[[Row], bool]:
    """Whether a row passes every word: `claude`, `-complete`, `agent:codex` or `cost>5`."""
    tests = [_test(columns, word) for word in words.casefold().split()]
    return lambda row: all(test(row) for test in tests)


def _test(columns: Sequence[Column[Row]], word: str) -> Callable[[Row], bool]:
    if re.match("-[^-]", word):
        test = _test(columns, word[1:])
        return lambda row: not test(row)
    if parts := re.fullmatch(r"([a-z/]+)([:<>])(.+)", word):
        name, sign, word = parts.groups()
        named = [column for column in columns if column.title.startswith(name)]
        if not named:
            titles = ", ".join(column.title for column in columns)
            raise GitauditError(f"no column {name!r}", f"Use one of: {titles}.")
        columns = [min(named, key=lambda column: len(column.title))]
        if sign in _COMPARISONS:
            return _comparison(columns[0], sign, word)
    return lambda row: any(word in column.words(row).casefold() for column in columns)


def _comparison(column: Column[Row], sign: str, word: str) -> Callable[[Row], bool]:
    bound: str | float = word.upper()
    if column.unit == "seconds":
        bound = parse_duration(word)
    elif column.number:
        if not re.fullmatch(r"\$?\d{1,15}(\.\d+)?%?", word):
            raise GitauditError(f"{word!r} is not a number", f"Write it like {column.title}>5.")
        bound = float(word.strip("$%"))
    compare = _COMPARISONS[sign]
    return lambda row: (value := column.value(row)) is not None and compare(value, bound)
