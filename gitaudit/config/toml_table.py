"""Reads a TOML settings file strictly: a wrong key or value is an error that gives its line."""

import posixpath
import re
import tomllib
from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple, TypeVar

from gitaudit.util.errors import GitauditError
from gitaudit.util.text import file_text

Default = TypeVar("Default")
# What TOML makes of a Windows path in double quotes, such as "docs\tasks.md".
_PATH_ESCAPE = r"\S[\t\b\f\r]\w"


class _Document(NamedTuple):
    file: str
    source: str
    keys: dict[str, Collection[str]]
    """The keys of each table, by its name. The top level is ""."""


class Table:
    """One table of a settings file. Keys match in any letter case, with `-` or `_`."""

    def __init__(
        self, document: _Document, name: str, values: dict[str, Any], position: int = 0
    ) -> None:
        """`position` is this table's index in an array of tables, such as [[generated]]."""
        self._document = document
        self._name = name
        self._position = position
        self._values: dict[str, Any] = {}
        self._written = {_normalised(written): written for written in values}
        for written, value in values.items():
            key = _normalised(written)
            if key not in document.keys[name]:
                raise self.error(written, "is not a setting", self._advice(key))
            if key in self._values:
                raise self.error(written, "is set twice", "Remove one of the two.")
            texts = value if isinstance(value, list) else [value]
            if any(isinstance(text, str) and re.search(_PATH_ESCAPE, text) for text in texts):
                raise self.error(written, "holds a backslash escape", 'Write paths with "/".')
            self._values[key] = value

    @classmethod
    def parse(
        cls,
        file: str,
        data: bytes,
        keys: Collection[str],
        tables: Mapping[str, Collection[str]],
    ) -> "Table":
        """Parse a file. `keys` are the allowed top-level keys; `tables` has each table's keys."""
        source = file_text(file, data)
        try:
            values = tomllib.loads(source)
        except (ValueError, RecursionError) as error:
            raise GitauditError(
                f"{file} is not valid TOML: {error}",
                'Fix that line. Text goes in straight quotes, and paths use "/".',
            ) from None
        top_keys = dict.fromkeys([*keys, *tables])
        return cls(_Document(file, source, {"": top_keys, **tables}), "", values)

    def error(self, key: str, problem: str, hint: str = "") -> GitauditError:
        name = f"{self._name}.{key}" if self._name else key
        place = f"{self._document.file}, line {self._line_of(key)}"
        return GitauditError(f"{place}: {name} {problem}", hint)

    def _line_of(self, key: str) -> int:
        """Return the line that sets `key`, else that of the table's heading. tomllib keeps none."""
        source = self._document.source
        start = 0
        if self._name:
            starts = [found.start() for found in _setting(self._name).finditer(source)]
            start = (starts[self._position :] or starts or [0])[0]
        written = self._written.get(_normalised(key))
        found = written and _setting(written).search(source, start)
        return source.count("\n", 0, found.start() if found else start) + 1

    def _advice(self, key: str) -> str:
        """Return a hint for an unknown key: the most similar valid key, in any table."""
        own = self._document.keys[self._name]
        homes = {known: table for table, keys in self._document.keys.items() for known in keys}
        near = _nearest(key, homes)
        if near is None or near in own:
            return _suggestion(key, own)
        place = f"under [{homes[near]}]" if homes[near] else "above the first [table]"
        if near != key:
            return f"Did you mean {near}, {place}?"
        here = _nearest(key, own)
        return f"Did you mean {here}? If not, move it {place}." if here else f"Move it {place}."

    def value(self, key: str, kinds: tuple[type, ...], expected: str, default: Any) -> Any:
        if key in self._values and type(self._values[key]) not in kinds:
            raise self.error(key, f"must be {expected}")
        return self._values.get(key, default)

    def text(self, key: str, default: Default) -> str | Default:
        text: str | Default = self.value(key, (str,), "text in quotes", default)
        return text

    def flag(self, key: str, default: bool) -> bool:
        return bool(self.value(key, (bool,), "true or false", default))

    def integer(self, key: str, default: int) -> int:
        return int(self.value(key, (int,), "a whole number", default))

    def texts(self, key: str, default: Sequence[str] = ()) -> tuple[str, ...]:
        expected = 'a list of text, like ["a", "b"]'
        found = self.value(key, (list, str), expected, default)
        items = (found,) if isinstance(found, str) else tuple(found)
        if not all(isinstance(item, str) for item in items):
            raise self.error(key, f"must be {expected}")
        return items

    def path(self, key: str, default: str) -> str:
        """Return a path in the repository, from its root."""
        return self._repository_path(key, self.text(key, default))

    def paths(self, key: str, default: Sequence[str] = ()) -> tuple[str, ...]:
        """Return a list of paths or globs in the repository, from its root."""
        return tuple(self._repository_path(key, written) for written in self.texts(key, default))

    def _repository_path(self, key: str, written: str) -> str:
        path = posixpath.normpath(written.strip().replace("\\", "/").lstrip("/"))
        if path.split("/")[0].lower() in (".", "..", ".git") or not path.isprintable():
            problem = f"holds {written!r}, which is not a path in the repository"
            raise self.error(key, problem, "Write it from the root.")
        return path

    def choice(self, key: str, choices: Sequence[str]) -> str:
        """Return the value, which must be one of `choices`. The first is the default."""
        chosen = self.text(key, choices[0]).strip().lower()
        if chosen not in choices:
            raise self.error(key, f"cannot be {chosen!r}", _suggestion(chosen, choices))
        return chosen

    def table(self, key: str) -> "Table":
        values = self.value(key, (dict,), f"a table, headed [{key}]", {})
        return Table(self._document, key, values)

    def tables(self, key: str) -> list["Table"]:
        expected = f"a list of tables, each headed [[{key}]]"
        found = self.value(key, (list,), expected, [])
        if not all(isinstance(values, dict) for values in found):
            raise self.error(key, f"must be {expected}")
        return [Table(self._document, key, values, number) for number, values in enumerate(found)]


def _normalised(key: str) -> str:
    return key.lower().replace("-", "_")


def _setting(key: str) -> re.Pattern[str]:
    """Return a pattern for a line that sets `key`, not one that only mentions it."""
    name = r"(?:[\w-]+\.)?(?:{0}|\"{0}\"|'{0}')[ \t]*".format(re.escape(key))
    heading = rf"\[+[ \t]*{name}[.\]]"
    assignment = rf"(?:[^#\n]*[{{,][ \t]*)?{name}[.=]"
    return re.compile(rf"(?im)^[ \t]*+(?:{heading}|{assignment})")


def _nearest(word: str, right: Collection[str]) -> str | None:
    from difflib import get_close_matches

    return next(iter(get_close_matches(word, list(right), n=1)), None)


def _suggestion(word: str, right: Collection[str]) -> str:
    near = _nearest(word, right)
    return f"Did you mean {near}?" if near else f"Use one of: {', '.join(right)}."
