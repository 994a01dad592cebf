"""Edits a TOML file, keeping its comments, its line endings and its spelling of keys."""

from codecs import BOM_UTF8
from collections.abc import Callable, Mapping
from typing import Any

import tomlkit


def edit_toml(data: bytes, edit: Callable[[Any], None]) -> bytes:
    """Return `data` after `edit` has changed its parsed document."""
    text = data.decode("utf-8-sig").replace("\r\n", "\n")
    document = tomlkit.parse(text if text.endswith("\n") else text + "\n")
    edit(document)
    mark = BOM_UTF8 if data.startswith(BOM_UTF8) else b""
    return mark + with_line_endings_of(data, tomlkit.dumps(document))


def with_line_endings_of(sample: bytes, text: str) -> bytes:
    """Encode `text`, with CRLF line endings if `sample` has them."""
    return (text.replace("\n", "\r\n") if b"\r\n" in sample else text).encode()


def key_as_written(table: Mapping[str, object], key: str) -> str:
    """Return `key` in the letter case that this table uses; settings ignore case."""
    return next((written for written in table if written.lower() == key), key)
