"""Keeps an old test's fakes fit for the interfaces that they stand in for."""

import re
from collections.abc import Collection

from gitaudit.replay.brackets import RUST_TEXT, blanked, end_of
from gitaudit.replay.change import Versions

_OWNER = re.compile(r"(?m)^([ \t]*)(?:class \w+.*[:{]|impl\b.* for .*\{)[ \t]*\r?$")
_METHOD = re.compile(
    r"(?m)^([ \t]+)(?:@.*\n\1)*(?:(?:async )?(def|fn) |async |(?=\w+\(.*\)(?:: .*)? \{))(\w+)\("
)


def with_new_methods(file: Versions, names: Collection[str]) -> str:
    """Return an old test whose classes have those of their new methods that have these names."""
    owners = list(_OWNER.finditer(file.new))
    text = file.old
    for method in _METHOD.finditer(file.new):
        if method[3] not in names or re.search(rf"\b{method[3]}\(", file.old):
            continue
        above = [each for each in owners if each.start() < method.start() and each[1] < method[1]]
        if above and (header := f"{above[-1][0]}\n") in text:
            text = text.replace(header, f"{header}{_text_of(method)}\n", 1)
    return text


def _text_of(method: re.Match[str]) -> str:
    source = method.string
    if method[2] != "def":
        return source[method.start() : end_of(blanked(source, RUST_TEXT), method.end() - 1, "}")]
    body = re.compile(rf".*(?:\n+{method[1]}[ \t)].*)*").match(source, method.end())
    return source[method.start() : body.end() if body else None]
