"""Reads a TOML settings file strictly: a wrong key or value is an error that gives its line."""

import re
import tomllib
from collections.abc import Collection, Sequence
from typing import Any, TypeVar

from gitaudit.errors import GitauditError

Default = TypeVar("Default")
# What TOML makes of a Windows path in double quotes, such as "docs\tasks.md".
_PATH_ESCAPE = r"\S[\t\b\f\r]\w"


class Table:
    """One table of a settings file. Keys count in any letter case, with `-` or `_`."""

    def __init__(
        self,
        file: str,
        source: str,
        name: str,
        values: dict[str, Any],
        keys: Collection[str],
        position: int = 0,
        top_keys: Collection[str] = (),
    ) -> None:
        """`position` counts the tables of this name that stand before this one."""
        self._file, self._source, self._name = file, source, name
        self._keys, self._position = keys, position
        self._values: dict[str, Any] = {}
        for written, value in values.items():
            key = written.lower().replace("-", "_")
            if key not in keys:
                misplaced = "Move it above the first [table]." if key in top_keys else ""
                raise self.error(written, "is not a setting", misplaced or _nearest(key, keys))
            if key in self._values:
                raise self.error(written, "is set twice", "Remove one of the two.")
            texts = value if isinstance(value, list) else [value]
            if any(isinstance(text, str) and re.search(_PATH_ESCAPE, text) for text in texts):
                raise self.error(written, "holds a backslash escape", 'Write paths with "/".')
            self._values[key] = value

    @classmethod
    def parse(cls, file: str, data: bytes, keys: Collection[str]) -> "Table":
        try:
            source = data.decode("utf-8-sig")
            return cls(file, source, "", tomllib.loads(source), keys)
        except UnicodeDecodeError:
            raise GitauditError(f"{file} is not UTF-8 text", "Save it as UTF-8.") from None
        except (ValueError, RecursionError) as error:
            raise GitauditError(
                f"{file} is not valid TOML: {error}",
                'Mend that line. Text goes in straight quotes, and paths use "/".',
            ) from None

    def __contains__(self, key: str) -> bool:
        return key in self._values

    def error(self, key: str, problem: str, hint: str = "") -> GitauditError:
        spelling = re.escape(key).replace("_", "[-_]")
        heading = rf"(?im)^[ \t]*\[+[ \t]*{re.escape(self._name)}\b"
        sections = list(re.finditer(heading, self._source))[self._position :] if self._name else []
        start = sections[0].start() if sections else 0
        found = re.compile(rf"(?im)^[^#\n]*?(?<![\w-]){spelling}[\"' \t]*[=\].]").search(
            self._source, start
        )
        line = self._source.count("\n", 0, found.end() if found else start) + 1
        name = f"{self._name}.{key}" if self._name else key
        return GitauditError(f"{self._file}, line {line}: {name} {problem}", hint)

    def value(self, key: str, kinds: tuple[type, ...], described: str, default: Any) -> Any:
        if key in self._values and type(self._values[key]) not in kinds:
            raise self.error(key, f"must be {described}")
        return self._values.get(key, default)

    def text(self, key: str, default: Default) -> str | Default:
        text: str | Default = self.value(key, (str,), "text in quotes", default)
        return text

    def flag(self, key: str, default: bool) -> bool:
        return bool(self.value(key, (bool,), "true or false", default))

    def integer(self, key: str, default: int) -> int:
        return int(self.value(key, (int,), "a whole number", default))

    def number(self, key: str, default: float) -> float:
        return float(self.value(key, (int, float), "a number", default))

    def texts(self, key: str, default: Sequence[str] = ()) -> tuple[str, ...]:
        described = 'a list of text, like ["a", "b"]'
        found = self.value(key, (list, str), described, default)
        items = (found,) if isinstance(found, str) else tuple(found)
        if not all(isinstance(item, str) for item in items):
            raise self.error(key, f"must be {described}")
        return items

    def choice(self, key: str, choices: Sequence[str]) -> str:
        """One of `choices`; the first is the default."""
        chosen = self.text(key, choices[0]).strip().lower()
        if chosen not in choices:
            raise self.error(key, f"cannot be {chosen!r}", _nearest(chosen, choices))
        return chosen

    def table(self, key: str, keys: Collection[str]) -> "Table":
        values = self.value(key, (dict,), f"a table, headed [{key}]", {})
        return Table(self._file, self._source, key, values, keys, 0, self._keys)

    def tables(self, key: str, keys: Collection[str]) -> list["Table"]:
        described = f"a list of tables, each headed [[{key}]]"
        found = self.value(key, (list,), described, [])
        if not all(isinstance(values, dict) for values in found):
            raise self.error(key, f"must be {described}")
        return [
            Table(self._file, self._source, key, values, keys, position, self._keys)
            for position, values in enumerate(found)
        ]


def _nearest(word: str, right: Collection[str]) -> str:
    from difflib import get_close_matches

    near = get_close_matches(word, list(right), n=1)
    return f"Did you mean {near[0]}?" if near else f"Use one of: {', '.join(right)}."
