"""Markdown checklists, such as tasks.md and fix_plan.md: each `- [ ]` is a task."""

import re
import textwrap
from typing import NamedTuple

from gitaudit.tasks.ids import MadeIds, leading_id
from gitaudit.tasks.markdown import PASTED, Line, dependencies, joined, priority, without_asides
from gitaudit.tasks.model import Mark, Task
from gitaudit.util.errors import GitauditError, LimitError

MAX_DEPTH = 20
_CONTEXT = 200  # how much of a heading or a parent is carried to each item below it
_BOX = re.compile(
    PASTED + r"([\s>]*)(?:(?:[-*+\u2022\u2013\u2014]|\d{1,9}[.)])\s*)?"
    r"\[(\s{0,3}(?:[xX\u2713\u2714\u2705~/>!?-]\ufe0f?\s{0,3})?)\](?![(\[:])(\*(?=\s))?(.*)"
)
_ESCAPED_BOX = re.compile(r"(?:&#?\w+;|[\s\\>*+.\d-])*\\\[[ xX]\\?\] ")
_BOX_STATES = {
    **dict.fromkeys("xX\u2713\u2714\u2705", "done"),
    **dict.fromkeys("!?", "blocked"),
    "-": "skipped",
}
_OPTIONAL = re.compile(
    r"(?i)^\W*(?:(?:optional|future|nice[ -]to[ -]haves?)(?: (?:work|enhancements?|improvements?"
    r"|features?|ideas?|tasks?|items?|plans?|extras?|considerations?))?|someday|out of scope)"
    r"\s*(?:[^\w\s-]|- |$)|\((?:optional|future|nice[ -]to[ -]have)\)"
)
_SECTION_PRIORITY = re.compile(r"(?i)\b(critical|high|medium|low)[ -]priority\b")


class Box(NamedTuple):
    line: Line
    indent: int
    state: str
    mark: Mark
    id: str | None
    title: str
    starred: bool
    """`- [ ]*` is how Kiro writes an optional item."""


def read_box(line: Line) -> Box | None:
    found = None if line.literal else _BOX.match(line.text)
    if not found or not found[4].strip():
        return None
    state = _BOX_STATES.get(found[2].strip()[:1], "open")
    ticked = found[2] if state == "done" else "x"
    mark = Mark(line.start + found.start(2), line.start + found.end(2), ticked, " ")
    task_id, title = leading_id(found[4].strip())
    indent = len(found[1].expandtabs(4))
    return Box(line, indent, state, mark, task_id, title or found[4].strip(), bool(found[3]))


def refuse_escaped_boxes(path: str, lines: list[Line]) -> None:
    """Editors that format Markdown save a typed box so. Passing over it would lose a task."""
    for line in lines:
        if not line.literal and _ESCAPED_BOX.match(line.text):
            raise GitauditError(
                f"{path}, line {line.number}: this box is escaped with a backslash",
                "Write it like `- [ ] Add a login page`, or put an example in a code block.",
            )


class Sections:
    """The headings above a line, and what they say about the tasks below them."""

    def __init__(self, title_line: int) -> None:
        self._title_line = title_line
        self._headings: list[Line] = []
        self.name = ""
        self.optional = False
        self.priority: str | None = None

    def enter(self, heading: Line) -> None:
        self._headings = [above for above in self._headings if above.level < heading.level]
        self.name = heading.heading[:_CONTEXT]
        self._headings.append(heading._replace(heading=self.name))
        # The title of the whole file, such as "Future plans", is no section.
        names = [
            line.heading
            for line in self._headings
            if line.number != self._title_line or line.level > 1
        ]
        self.optional = any(_OPTIONAL.search(name) for name in names)
        priorities = _SECTION_PRIORITY.findall("\n".join(names))
        self.priority = priorities[-1].lower() if priorities else None


class _Item(NamedTuple):
    box: Box
    lines: list[Line]
    children: list["_Item"]


def read_items(path: str, lines: list[Line], sections: Sections, made: MadeIds) -> list[Task]:
    """The tasks in the lines between two headings."""
    return [
        task for item in _outline(path, lines) for task in _tasks(path, item, "", sections, made)
    ]


def _outline(path: str, lines: list[Line]) -> list[_Item]:
    top: list[_Item] = []
    above: list[_Item] = []
    for line in lines:
        box = read_box(line)
        while above and _ends(above[-1], line, box):
            above.pop()
        if box:
            item = _Item(box, [], [])
            (above[-1].children if above else top).append(item)
            above.append(item)
            if len(above) > MAX_DEPTH:
                raise LimitError(
                    f"{path}, line {line.number}: items nest over {MAX_DEPTH} deep",
                    "Flatten the list.",
                )
        if above:
            above[-1].lines.append(line)
    return top


def _ends(item: _Item, line: Line, box: Box | None) -> bool:
    """Whether the line is no part of the item above it."""
    if box:
        return box.indent <= item.box.indent + 1  # one space more is a slip, not nesting
    if not line.text.strip() or (line.literal and line.text[0].isspace()):
        return False
    if line.text[0].isalpha() and item.lines[-1].text.strip():
        return False  # text right below an item goes on with it, indented or not
    expanded = line.text.expandtabs(4)
    return len(expanded) - len(expanded.lstrip()) <= item.box.indent


def _tasks(path: str, item: _Item, parent: str, sections: Sections, made: MadeIds) -> list[Task]:
    """Boxes with no id below an item with one are its steps. Any other box is a task."""
    box, lines, marks = item.box, item.lines[1:], [item.box.mark]
    title = without_asides(box.title)
    below: list[Task] = []
    parts = []
    for child in item.children:
        family = _family(child)
        if box.id and not any(member.box.id for member in family):
            lines += [line for member in family for line in member.lines]
            marks += [member.box.mark for member in family if member.box.state != "skipped"]
        else:
            tasks = _tasks(path, child, title[:_CONTEXT], sections, made)
            below += tasks
            parts += [tasks[0].id] if tasks[0].state != "optional" else []
    optional = sections.optional or box.starred
    task = Task(
        id=box.id or made.make(sections.name, parent, title),
        title=title,
        body="\n\n".join(
            filter(None, [textwrap.dedent(joined(lines)), parent and f"This is part of: {parent}"])
        ),
        state="optional" if optional and box.state == "open" else box.state,
        priority=priority(box.title, lines) or sections.priority,
        depends_on=(*dependencies(box.title, lines), *parts),
        path=path,
        line=box.line.number,
        marks=tuple(marks),
    )
    return [task, *below]


def _family(item: _Item) -> list[_Item]:
    return [item, *(member for child in item.children for member in _family(child))]
