"""JSON values with their places in the text, so that one can change while the layout stays."""

import json
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from gitaudit.util.errors import GitauditError, LimitError

_BETWEEN_VALUES = re.compile(r"[ \t\r\n,:]*")
_DECODER = json.JSONDecoder(strict=False)


class JsonValue(NamedTuple):
    start: int
    end: int
    value: Any


def parse(path: str, text: str, first_line: int = 1) -> JsonValue:
    try:
        value = _DECODER.decode(text)
    except json.JSONDecodeError as error:
        raise GitauditError(
            f"{path}, line {first_line + error.lineno - 1}: this is not valid JSON: {error.msg}",
            "Fix that line. JSON has straight quotes, no comments, and no comma before ] or }.",
        ) from None
    except (RecursionError, ValueError):
        raise LimitError(
            f"{path} nests too deep, or holds too long a number", "Simplify it."
        ) from None
    return JsonValue(len(text) - len(text.lstrip()), len(text.rstrip()), value)


def elements(text: str, container: JsonValue) -> Iterator[JsonValue]:
    """Yield the items of an array, or the keys and values of an object in turn."""
    position = container.start + 1
    while between := _BETWEEN_VALUES.match(text, position):
        if between.end() == container.end - 1:
            return
        value, position = _DECODER.raw_decode(text, between.end())
        yield JsonValue(between.end(), position, value)


def members(text: str, container: JsonValue) -> dict[str, JsonValue]:
    spans = elements(text, container)
    return {key.value: value for key, value in zip(spans, spans, strict=True)}


def text_of(value: object) -> str:
    if value is None:
        return ""
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    return text.encode(errors="replace").decode().strip()  # JSON can spell half a character


def format_field(key: str, value: object) -> str:
    """Format a field for the prompt: its key as a label, and an array as a Markdown list."""
    label = re.sub(r"(?<=[a-z])(?=[A-Z])|_", " ", text_of(key)).capitalize()
    if isinstance(value, list):
        return "\n".join([f"{label}:", *(f"- {text_of(item)}" for item in value)])
    return text_of(value) if label == "Description" else f"{label}: {text_of(value)}"
