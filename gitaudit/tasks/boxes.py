"""One Markdown box, however it is typed."""

import re
from typing import NamedTuple

from gitaudit.tasks.holds import hold_in_title
from gitaudit.tasks.ids import leading_id
from gitaudit.tasks.markdown import INVISIBLE_PREFIX, MarkdownLine
from gitaudit.tasks.model import Mark, TaskState, unknown_status
from gitaudit.util.errors import GitauditError

_BOX = re.compile(
    INVISIBLE_PREFIX + r"([\s>]*)(?:(?:[-*+\u2022\u2013\u2014]|\d{1,9}[.)]|#{1,6})\s*)?"
    r"\[(\s{0,3}(?:(?:[xX\u2713\u2714\u2705~/>!?-]|(?<=[-*+] \[)(?:[^\w\s\[\]]|[oO]|WIP|TODO))"
    r"\ufe0f?\s{0,3})?)\](?![(\[:])(\\?\*(?=\s)| \\?\*(?= \d))?(.*)"
)
_ESCAPED_BOX = re.compile(r"(?:&#?\w+;|[\s\\>*+.\d-])*\\\[[ xX]\\?\] ")
_BOX_STATES: dict[str, TaskState] = {
    **dict.fromkeys(("", "~", "/", ">", "WIP", "TODO"), "open"),
    **dict.fromkeys("xX\u2713\u2714\u2705", "done"),
    **dict.fromkeys("!?", "blocked"),
    "-": "skipped",
}
_LATER_BOX = re.compile(
    INVISIBLE_PREFIX + r"([\s>]*+)([-*+] |#{1,6} )?([^\[\]]*+)"
    r"\[([ xX~!-])\](?![(\[:])(\\?\*(?= ))?"
)
_NUMBER = re.compile(r"[*_]*(?:(?:[A-Z][a-z]+ )?\d+(?:\.\d+)*[.:)]?|[a-z][.)])[*_:]*")
_PLACEHOLDER = re.compile(r"(?i)[\W_]*(?:none|nothing|n/a)(?: yet| currently| so far)?[\W_]*")


class Checkbox(NamedTuple):
    line: MarkdownLine
    indent: int
    state: TaskState
    mark: Mark
    id: str | None
    title: str
    starred: bool
    """`- [ ]*` is how Kiro writes an optional item. Formatters escape the star."""
    question: str


class _Written(NamedTuple):
    """The parts of a line with a box."""

    indent: str
    start: int
    end: int
    star: str | None
    text: str


def read_box(path: str, line: MarkdownLine) -> Checkbox | None:
    found = None if line.literal else _leading_box(line) or _later_box(line)
    if not found or not found.text or _PLACEHOLDER.fullmatch(found.text):
        return None
    inside = line.text[found.start : found.end]
    sign = inside.strip().removesuffix("\ufe0f")
    state = _BOX_STATES.get(sign, "blocked")
    question = "" if sign in _BOX_STATES else unknown_status(f"[{sign}]")
    task_id, title = leading_id(found.text)
    title = title or found.text
    skipped = None if ".kiro" in path.split("/") else "-"  # there, `[-]` means in progress
    if state == "skipped" and not skipped:
        state = "open"
    if state == "open" and (hold := hold_in_title(title)):
        state, question = hold
    ticked = inside if state == "done" else "x"
    mark = Mark(line.start + found.start, line.start + found.end, ticked, " ", skipped)
    indent = len(found.indent.expandtabs(4))
    return Checkbox(line, indent, state, mark, task_id, title, bool(found.star), question)


def _leading_box(line: MarkdownLine) -> _Written | None:
    found = _BOX.match(line.text)
    return found and _Written(found[1], *found.span(2), found[3], found[4].strip())


def _later_box(line: MarkdownLine) -> _Written | None:
    """Find a box after a number or an id, as in `### 1. [ ] Export`, or at a heading's end."""
    if not (found := _LATER_BOX.match(line.text)):
        return None
    before, after = found[3].strip(), line.text[found.end() :].strip()
    task_id, rest = leading_id(before)
    if not found[3].endswith(" ") or not (after or line.level):
        return None
    if not after:
        text = before
    elif task_id and not rest and (line.level or not task_id.isdigit()):
        text = f"{task_id}: {after}"
    elif _NUMBER.fullmatch(before):
        text = after  # it only counts the items, as in `1. [ ] Export`
    else:
        return None
    return _Written(found[1], *found.span(4), found[5], text)


def refuse_escaped_boxes(path: str, lines: list[MarkdownLine]) -> None:
    """Raise an error for a box that an editor escaped: skipping it would lose a task."""
    for line in lines:
        if not line.literal and _ESCAPED_BOX.match(line.text):
            raise GitauditError(
                f"{path}, line {line.number}: this box is escaped with a backslash",
                "Write it like `- [ ] Add a login page`, or put an example in a code block.",
            )
