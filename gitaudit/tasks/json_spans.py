"""Finds where values stand in JSON text, so that one can change while the layout stays."""

import json
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from gitaudit.util.errors import GitauditError, LimitError

_BETWEEN_VALUES = re.compile(r"[ \t\r\n,:]*")
_DECODER = json.JSONDecoder(strict=False)


class Span(NamedTuple):
    start: int
    end: int
    value: Any


def parse(path: str, text: str) -> Span:
    try:
        value = _DECODER.decode(text)
    except json.JSONDecodeError as error:
        raise GitauditError(
            f"{path}, line {error.lineno}: this is not valid JSON: {error.msg}",
            "Mend that line. JSON has straight quotes, no comments, and no comma before ] or }.",
        ) from None
    except (RecursionError, ValueError):
        raise LimitError(
            f"{path} nests too deep, or holds too long a number", "Simplify it."
        ) from None
    return Span(len(text) - len(text.lstrip()), len(text.rstrip()), value)


def elements(text: str, container: Span) -> Iterator[Span]:
    """The items of an array, or the keys and values of an object by turns."""
    position = container.start + 1
    while between := _BETWEEN_VALUES.match(text, position):
        if between.end() == container.end - 1:
            return
        value, position = _DECODER.raw_decode(text, between.end())
        yield Span(between.end(), position, value)


def members(text: str, container: Span) -> dict[str, Span]:
    spans = elements(text, container)
    return {key.value: value for key, value in zip(spans, spans, strict=True)}
