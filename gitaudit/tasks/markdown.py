"""What the Markdown formats share: lines, headings, and the fields written in a task's text."""

import re
from collections.abc import Callable
from typing import NamedTuple, TypeVar

from gitaudit.tasks.ids import ids_in, leading_id
from gitaudit.tasks.model import HOLD_FLAGS, rank
from gitaudit.util.errors import GitauditError
from gitaudit.util.text import printable

INVISIBLE_PREFIX = r"(?:\x1b\[[\d;]*m|[\ufeff\u200b])*"
"""What starts a line after pasting from a terminal, or joining files."""
_ODD_SPACE = re.compile(r"[\xa0\u2000-\u200a\u202f\u3000]")
_LINE = re.compile(r"([^\r\n]*)(?:\r\n|\r|\n|\Z)")
_FENCE = re.compile(r"\s*(?:[-*+] +|\d+\. +)?(`{3,}(?=[^`]*$)|~{3,})")
_NEXT_FENCE = re.compile(r"(?m)^[ \t]*(`{3,}|~{3,})(\w*)")
_HEADING = re.compile(INVISIBLE_PREFIX + r" {0,3}(#{1,6})\s+(.*)")
LIST_ITEM = re.compile(r"\s*(?:[-*+]|\d+[.)])\s")
_LIST_BOX = re.compile(r"\s*(?:[-*+]|\d+[.)]) \[(.)\] ")
_UNDERLINE = re.compile(r"(={3,}|-{3,})\s*")
_FRONT_MATTER = re.compile(r"\s*---[ \t]*\n(?:#.*\n|\n)*[\w-]+:(?s:.*?)\n---")
_FIELD = r"(?im)^[ \t>*_+-]{{0,12}}(?:{})[*_ ]{{0,4}}:[*_ \t]*"
_DEPENDS = "depends[ _-]?on|blocked[ _-]?by"
_DEPENDS_FIELD = re.compile(
    _FIELD.format(f"{_DEPENDS}|dependencies|depends") + r"(.*(?:\n[ \t]*[-*] (?!\[.?\]).*)*)"
)
_DEPENDS_SECTION = re.compile(
    rf"(?im)^#+ +(?:{_DEPENDS}|dependencies):? *\n+((?:[^#\n].*(?:\n|\Z))+)"
)
_DEPENDS_INLINE = re.compile(rf"(?i)[(\[](?:{_DEPENDS}|depends|after|needs):? ([^()\[\]]*)[)\]]")
_PRIORITY_FIELD = re.compile(_FIELD.format("priority") + r"[^\w\n.-]{0,4}([\w.]+)")
_PRIORITY_INLINE = re.compile(r"(?i)[(\[]priority:? *(\w+)[)\]]|(?:^|[(\[])\**(P\d)\**[:)\]]")
_Meaning = TypeVar("_Meaning")


class MarkdownLine(NamedTuple):
    number: int
    start: int
    text: str
    literal: bool
    """In a code block or a comment, where a box or a heading is only an example."""
    level: int = 0
    """The heading's level, or 0 if the line is not one."""
    heading: str = ""


def read_lines(text: str) -> tuple[list[MarkdownLine], list[MarkdownLine]]:
    """Return the lines, and those that open a code block or comment which is never closed.

    Such a block would hide every task below it, so it is taken to end at the next task.
    """
    lines, unclosed = _lines(text, end_at_tasks=False)
    if unclosed and lines[-1].literal:
        lines, unclosed = _lines(text, end_at_tasks=True)
    for index in range(_front_matter_lines(lines), len(lines)):
        line = lines[index]
        if line.literal:
            continue
        if found := _HEADING.match(line.text):
            heading = printable(found[2]).strip().rstrip("# ")
            lines[index] = line._replace(level=len(found[1]), heading=heading)
        elif _UNDERLINE.fullmatch(line.text) and index and _starts_paragraph(lines, index - 1):
            above = lines[index - 1]
            level = 2 if "-" in line.text else 1
            lines[index - 1] = above._replace(level=level, heading=above.text.strip())
    return lines, unclosed


def unclosed_error(path: str, opening: MarkdownLine) -> GitauditError:
    fence = _FENCE.match(opening.text)
    return GitauditError(
        f"{path}, line {opening.number}: this {'code block' if fence else 'comment'} "
        "is never closed",
        f"End it with {fence[1] if fence else '-->'}.",
    )


def title_line(lines: list[MarkdownLine]) -> int:
    """Return the number of the first visible line, where a title would be."""
    shown = lines[_front_matter_lines(lines) :]
    return next((line.number for line in shown if line.text.strip() and not line.literal), 0)


def front_matter(lines: list[MarkdownLine]) -> list[MarkdownLine]:
    return lines[: _front_matter_lines(lines)]


def _front_matter_lines(lines: list[MarkdownLine]) -> int:
    found = _FRONT_MATTER.match("\n".join(line.text for line in lines))
    return found[0].count("\n") + 1 if found else 0


def _starts_paragraph(lines: list[MarkdownLine], index: int) -> bool:
    return lines[index].text[:1].isalpha() and not (index and lines[index - 1].text.strip())


def _lines(text: str, end_at_tasks: bool) -> tuple[list[MarkdownLine], list[MarkdownLine]]:
    lines: list[MarkdownLine] = []
    unclosed = []
    fence = ""
    in_comment = False
    opened = 0
    is_ticked = False
    for index, found in enumerate(_LINE.finditer(text)):
        is_hidden_task = (fence or in_comment) and _starts_task(found[1])
        if is_hidden_task and (
            end_at_tasks or (fence and is_ticked and _was_left_open(lines[opened].text, found))
        ):
            unclosed.append(lines[opened])
            fence = ""
            in_comment = False
        line = found[1] if fence else _ODD_SPACE.sub(" ", found[1])
        literal = bool(fence) or in_comment
        if not literal:
            opened = index
            if box := _LIST_BOX.match(line):
                is_ticked = box[1] in "xX"
        if fence:
            if line.strip().startswith(fence) and not line.strip().strip(fence[0]):
                fence = ""
        elif in_comment or line.lstrip().startswith("<!--"):
            literal = True
            in_comment = "-->" not in line
        elif opening := _FENCE.match(line):
            literal = True
            fence = opening[1]
        lines.append(MarkdownLine(index + 1, found.start(), line, literal))
    if fence or in_comment:
        unclosed.append(lines[opened])
    return lines, unclosed


def _was_left_open(opening: str, task: re.Match[str]) -> bool:
    """Return whether a code block ends before this task, though a later block's fence closes it."""
    if _indent(task[1]) + 1 < _indent(opening):
        return True  # the list item that holds the block has ended
    following = _NEXT_FENCE.search(task.string, task.end())
    opens_another = following and following[2] and opening.strip().startswith(following[1])
    return bool(opens_another) and not re.search(r"(?i)````|~~~~|markdown|\bmd\b", opening)


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())


def _starts_task(line: str) -> bool:
    heading = _HEADING.match(line)
    return bool(leading_id(heading[2])[0] if heading else _LIST_BOX.match(line))


def join_lines(lines: list[MarkdownLine]) -> str:
    return "\n".join(line.text for line in lines).strip("\n").rstrip()


def lines_below(
    lines: list[MarkdownLine], read_label: Callable[[str], _Meaning | None]
) -> dict[int, _Meaning]:
    """Return, by line number, what a label such as `Success criteria:` says of the list below."""
    meanings = {}
    meaning = None
    label_indent = 0
    for line in lines:
        text = line.text.lstrip()
        indent = _indent(line.text)
        is_item = bool(LIST_ITEM.match(text))
        if not line.literal and (read := read_label(text)):
            meaning = read
            label_indent = indent + 1 if is_item else indent
        elif text and meaning:
            if indent > label_indent or (indent == label_indent and is_item):
                meanings[line.number] = meaning
            else:
                meaning = None
    return meanings


def field(name: str, lines: list[MarkdownLine]) -> MarkdownLine | None:
    """Return the value on the first `Name: value` line, with its place in the file."""
    for line in lines:
        if not line.literal and (found := re.match(_FIELD.format(name) + "[\"']?", line.text)):
            value = line.text[found.end() :].rstrip(" \t\"'*")
            return line._replace(start=line.start + found.end(), text=value)
    return None


def hold_fields(lines: list[MarkdownLine]) -> dict[str, str]:
    """Return the value of each line such as `blocked: true`."""
    return {flag: line.text for flag in HOLD_FLAGS if (line := field(flag, lines))}


def dependencies(title: str, lines: list[MarkdownLine]) -> tuple[str, ...]:
    """Return the ids that a task's title and text say it depends on."""
    body = _prose(lines)
    lists = _DEPENDS_INLINE.findall(title) + _DEPENDS_SECTION.findall(body)
    for value in _DEPENDS_FIELD.findall(body):
        lists.append(value.partition("\n")[0] or value)
    return tuple(ids_in(re.sub(r"\n[ \t]*(?:[-*] )?|^[-*] ", ",", "\n".join(lists))))


def without_dependencies(title: str) -> str:
    """Return a title without its `(after US-01)`."""
    return _DEPENDS_INLINE.sub(lambda aside: "" if ids_in(aside[1]) else aside[0], title) or title


def priority(title: str, lines: list[MarkdownLine]) -> str | None:
    found = _PRIORITY_INLINE.search(title) or _PRIORITY_FIELD.search(_prose(lines))
    written = found and found[found.lastindex or 0]
    return written if written and rank(written) is not None else None


def _prose(lines: list[MarkdownLine]) -> str:
    return join_lines([line for line in lines if not line.literal])
