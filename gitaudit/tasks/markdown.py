"""What the Markdown formats share: lines, headings, and the fields written in a task's text."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from gitaudit.errors import GitauditError
from gitaudit.tasks.ids import ids_in
from gitaudit.tasks.model import rank

_LINE = re.compile(r"([^\r\n]*)(?:\r\n|\r|\n|\Z)")
_FENCE = re.compile(r"\s*(?:[-*+] +|\d+\. +)?(`{3,}(?=[^`]*$)|~{3,})")
_HEADING = re.compile(r" {0,3}(#{1,6})\s+(.*)")
_UNDERLINE = re.compile(r"(={3,}|-{3,})\s*")
_FIELD = r"(?im)^[ \t>*_+-]{{0,12}}(?:{})[*_ ]{{0,4}}:[*_ \t]*"
_DEPENDS = "depends[ _-]?on|blocked[ _-]?by"
_DEPENDS_FIELD = re.compile(
    _FIELD.format(f"{_DEPENDS}|dependencies|depends") + r"(.*(?:\n[ \t]*[-*] (?!\[.?\]).*)*)"
)
_DEPENDS_SECTION = re.compile(
    rf"(?im)^#+ +(?:{_DEPENDS}|dependencies):? *\n+((?:[^#\n].*(?:\n|\Z))+)"
)
_DEPENDS_ASIDE = re.compile(rf"(?i)[(\[](?:{_DEPENDS}|depends|after|needs):? ([^()\[\]]*)[)\]]")
_PRIORITY_FIELD = re.compile(_FIELD.format("priority") + r"[\"'`]?([\w.]+)")
_PRIORITY_ASIDE = re.compile(r"(?i)[(\[]priority:? *(\w+)[)\]]|(?:^|[(\[])\**(P\d)\**[:)\]]")


class Line(NamedTuple):
    number: int
    start: int
    text: str
    literal: bool
    """In a code block or a comment, where a box or a heading is only an example."""
    level: int = 0
    """Of a heading."""
    heading: str = ""


def read_lines(path: str, text: str) -> list[Line]:
    lines: list[Line] = []
    for line in _lines(path, text):
        above = lines[-1] if lines else None
        if not line.literal and (found := _HEADING.match(line.text)):
            line = line._replace(level=len(found[1]), heading=found[2].strip().rstrip("# "))
        elif (
            not line.literal
            and _UNDERLINE.fullmatch(line.text)
            and above
            and above.text[:1].isalpha()
            and not (len(lines) > 1 and lines[-2].text.strip())
        ):
            lines[-1] = above._replace(level=1 + ("-" in line.text), heading=above.text.strip())
        lines.append(line)
    return lines


def _lines(path: str, text: str) -> Iterator[Line]:
    fence, in_comment, opened = "", False, 0
    for number, found in enumerate(_LINE.finditer(text), 1):
        line = found[1]
        literal = bool(fence) or in_comment
        opened = opened if literal else number
        if fence:
            if line.strip().startswith(fence) and not line.strip().strip(fence[0]):
                fence = ""
        elif in_comment or line.lstrip().startswith("<!--"):
            literal, in_comment = True, "-->" not in line
        elif opening := _FENCE.match(line):
            literal, fence = True, opening[1]
        yield Line(number, found.start(), line, literal)
    if fence or in_comment:  # it would hide every task below it
        raise GitauditError(
            f"{path}, line {opened}: this {'code block' if fence else 'comment'} is never closed",
            f"End it with {fence or '-->'}.",
        )


def joined(lines: list[Line]) -> str:
    return "\n".join(line.text for line in lines).strip("\n").rstrip()


def field(name: str, lines: list[Line]) -> Line | None:
    """The value on the first `Name: value` line, with its place in the file."""
    for line in lines:
        if not line.literal and (found := re.match(_FIELD.format(name) + "[\"']?", line.text)):
            value = line.text[found.end() :].rstrip(" \t\"'*")
            return line._replace(start=line.start + found.end(), text=value)
    return None


def dependencies(title: str, lines: list[Line]) -> tuple[str, ...]:
    if not lines and not _DEPENDS_ASIDE.search(title):
        return ()
    body = _prose(lines)
    lists = _DEPENDS_ASIDE.findall(title) + _DEPENDS_SECTION.findall(body)
    for value in _DEPENDS_FIELD.findall(body):
        lists.append(value.partition("\n")[0] or value)
    return tuple(ids_in(re.sub(r"\n[ \t]*(?:[-*] )?|^[-*] ", ",", "\n".join(lists))))


def without_asides(title: str) -> str:
    """A title less its `(after US-01)`, which is no part of what the task is."""
    return _DEPENDS_ASIDE.sub(lambda aside: "" if ids_in(aside[1]) else aside[0], title) or title


def priority(title: str, lines: list[Line]) -> str | None:
    found = _PRIORITY_ASIDE.search(title) or _PRIORITY_FIELD.search(_prose(lines))
    written = found and found[found.lastindex or 0]
    return written if written and rank(written) is not None else None


def _prose(lines: list[Line]) -> str:
    return joined([line for line in lines if not line.literal])
