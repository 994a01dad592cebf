"""Renders agents' Markdown. It can format text, but adds no tag, link or image of its own."""

import re
from collections.abc import Sequence
from functools import cache
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.token import Token
from markupsafe import Markup, escape

from gitaudit.log.entries import LogEntry, parse_entry
from gitaudit.util.secrets.mask import mask_secrets
from gitaudit.util.text import printable


def markdown(text: str) -> Markup:
    text = printable(text)
    parser = _parser(has_tables=not _has_overfull_row(text))
    # The result is cleaned too, since an entity such as `&#x202e;` becomes its character.
    return Markup(printable(parser.render(text)))


def code_spans(text: str) -> Markup:
    """Format only the code in a one-line message, whose `*` and `_` may be part of a path."""
    return Markup(_code_parser().renderInline(printable(text)))


def log_entries(text: str) -> list[LogEntry]:
    """Return the entries that a commit added to the log, with secrets masked."""
    blocks = re.split(r"\n\n(?=### )", mask_secrets(text))
    return [parse_entry(block.encode()) for block in blocks]


def _has_overfull_row(text: str) -> bool:
    """Return whether a table's row has more cells than its header. Markdown drops those."""
    if "|" not in text:
        return False
    lines = text.split("\n")
    tokens = _parser(has_tables=True).parse(text)
    rows = {token.map[0]: "" for token in tokens if token.type == "tr_open" and token.map}
    for token in tokens:
        if token.type == "inline" and token.map and token.map[0] in rows:
            rows[token.map[0]] += token.content
    return any(_letters(lines[number]) != _letters(cells) for number, cells in rows.items())


def _letters(text: str) -> str:
    return re.sub(r"\W", "", text)


@cache
def _parser(*, has_tables: bool) -> MarkdownIt:
    # A reference's definition would be hidden from the reader.
    parser = MarkdownIt("js-default", {"breaks": True}).disable(["image", "reference", "autolink"])
    if not has_tables:
        parser.disable("table")
    parser.add_render_rule("link_open", lambda *_: "")
    parser.add_render_rule("link_close", _link_target)
    # An agent's heading must not pass for one of the page's.
    parser.add_render_rule("heading_open", lambda *_: "<p><strong>")
    parser.add_render_rule("heading_close", lambda *_: "</strong></p>\n")
    return parser


@cache
def _code_parser() -> MarkdownIt:
    return MarkdownIt("zero").enable("backticks")


def _link_target(_renderer: Any, tokens: Sequence[Token], end: int, *_: Any) -> str:
    link = next(token for token in reversed(tokens[:end]) if token.type == "link_open")
    target = " ".join(map(str, link.attrs.values()))
    return f' <span class="faint">({escape(target)})</span>'
