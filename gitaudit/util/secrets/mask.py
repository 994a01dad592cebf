"""Masks secrets in text that is about to be stored or shown."""

import os
import re
from collections.abc import Iterable, Iterator

from gitaudit.util.secrets.known import secrets_in_environment
from gitaudit.util.secrets.shapes import find_shapes

MASK = "[masked]"

# Like the environment, these belong to the whole process: any text may come to hold one.
_remembered: set[str] = set()


def mask_from_now_on(values: Iterable[str]) -> None:
    """Have this process mask these values, besides those in its environment."""
    _remembered.update(values)


def mask_secrets(text: str) -> str:
    """Hide what has a credential's shape, and the secret values that this process knows."""
    return _mask(text, keep_lines=False)


def mask_lines(lines: list[str]) -> list[str]:
    """Mask each line of a text. A secret that spans lines is masked on each of them."""
    return _mask("\n".join(lines), keep_lines=True).split("\n") if lines else []


def _mask(text: str, *, keep_lines: bool) -> str:
    parts = []
    position = 0
    for start, end in sorted(_spans(text), key=lambda span: (span[0], -span[1])):
        if start >= position:
            parts += [text[position:start], MASK]
        if keep_lines:
            parts += [f"\n{MASK}"] * text.count("\n", max(start, position), end)
        position = max(position, end)
    return "".join([*parts, text[position:]])


def _spans(text: str) -> Iterator[tuple[int, int]]:
    for value in (*_remembered, *secrets_in_environment(os.environ)):
        if value in text:
            yield from (found.span() for found in re.finditer(re.escape(value), text))
    for shape in find_shapes(text):
        yield shape.start, shape.end
