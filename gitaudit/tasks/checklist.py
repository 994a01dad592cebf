"""Markdown task lists.

In a checklist, each `- [ ]` is a task. In a plan, a heading such as `### Task 2:` is one task with
several boxes.
"""

import re
import textwrap
from typing import NamedTuple

from gitaudit.tasks.ids import IdGenerator, leading_id
from gitaudit.tasks.markdown import (
    INVISIBLE_PREFIX,
    MarkdownLine,
    dependencies,
    join_lines,
    priority,
    read_lines,
    title_line,
    without_dependencies,
)
from gitaudit.tasks.model import Mark, Task, TaskState
from gitaudit.util.errors import GitauditError, LimitError

MAX_DEPTH = 20
# A heading's task takes the first of these that any of its boxes has.
_STATE_ORDER: tuple[TaskState, ...] = ("blocked", "open", "done", "skipped")
_CONTEXT = 200  # how much of a heading or a parent is carried to each item below it
_BOX = re.compile(
    INVISIBLE_PREFIX + r"([\s>]*)(?:(?:[-*+\u2022\u2013\u2014]|\d{1,9}[.)])\s*)?"
    r"\[(\s{0,3}(?:[xX\u2713\u2714\u2705~/>!?-]\ufe0f?\s{0,3})?)\](?![(\[:])(\*(?=\s))?(.*)"
)
_ESCAPED_BOX = re.compile(r"(?:&#?\w+;|[\s\\>*+.\d-])*\\\[[ xX]\\?\] ")
_BOX_STATES: dict[str, TaskState] = {
    **dict.fromkeys("xX\u2713\u2714\u2705", "done"),
    **dict.fromkeys("!?", "blocked"),
    "-": "skipped",
}
_OPTIONAL = re.compile(
    r"(?i)^\W*(?:(?:optional|future|nice[ -]to[ -]haves?)(?: (?:work|enhancements?|improvements?"
    r"|features?|ideas?|tasks?|items?|plans?|extras?|considerations?))?|someday|out of scope)"
    r"\s*(?:[^\w\s-]|- |$)|\((?:optional|future|nice[ -]to[ -]have)\)"
)
_NUMBERED_TASK = re.compile(r"(?i)(?:task|story|iteration)-?\d")

_SECTION_PRIORITY = re.compile(r"(?i)\b(critical|high|medium|low)[ -]priority\b")


class Checkbox(NamedTuple):
    line: MarkdownLine
    indent: int
    state: TaskState
    mark: Mark
    id: str | None
    title: str
    starred: bool
    """`- [ ]*` is how Kiro writes an optional item."""


def _read_box(line: MarkdownLine) -> Checkbox | None:
    found = None if line.literal else _BOX.match(line.text)
    if not found or not found[4].strip():
        return None
    state = _BOX_STATES.get(found[2].strip()[:1], "open")
    ticked = found[2] if state == "done" else "x"
    mark = Mark(line.start + found.start(2), line.start + found.end(2), ticked, " ")
    task_id, title = leading_id(found[4].strip())
    indent = len(found[1].expandtabs(4))
    return Checkbox(line, indent, state, mark, task_id, title or found[4].strip(), bool(found[3]))


def _refuse_escaped_boxes(path: str, lines: list[MarkdownLine]) -> None:
    """Raise an error for a box that an editor escaped: skipping it would lose a task."""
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
        self._headings: list[MarkdownLine] = []
        self.name = ""
        self.optional = False
        self.priority: str | None = None

    def enter(self, heading: MarkdownLine) -> None:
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
    box: Checkbox
    lines: list[MarkdownLine]
    children: list["_Item"]


def _read_items(
    path: str, lines: list[MarkdownLine], sections: Sections, new_ids: IdGenerator
) -> list[Task]:
    """Return the tasks in the lines between two headings."""
    return [
        task
        for item in _nest_items(path, lines)
        for task in _tasks(path, item, "", sections, new_ids)
    ]


def _nest_items(path: str, lines: list[MarkdownLine]) -> list[_Item]:
    top: list[_Item] = []
    above: list[_Item] = []
    for line in lines:
        box = _read_box(line)
        while above and _ends_item(above[-1], line, box):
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


def _ends_item(item: _Item, line: MarkdownLine, box: Checkbox | None) -> bool:
    """Return whether the line is outside the item above it."""
    if box:
        return box.indent <= item.box.indent + 1  # one space more is a slip, not nesting
    if not line.text.strip() or (line.literal and line.text[0].isspace()):
        return False
    if line.text[0].isalpha() and item.lines[-1].text.strip():
        return False  # text right below an item goes on with it, indented or not
    expanded = line.text.expandtabs(4)
    return len(expanded) - len(expanded.lstrip()) <= item.box.indent


def _tasks(
    path: str, item: _Item, parent: str, sections: Sections, new_ids: IdGenerator
) -> list[Task]:
    """Return an item's task, then the tasks nested in it.

    Boxes with no id below an item with one are its steps. Any other box is a task.
    """
    box = item.box
    lines = item.lines[1:]
    marks = [box.mark]
    title = without_dependencies(box.title)
    below: list[Task] = []
    parts = []
    for child in item.children:
        family = _with_descendants(child)
        if box.id and not any(member.box.id for member in family):
            lines += [line for member in family for line in member.lines]
            marks += [member.box.mark for member in family if member.box.state != "skipped"]
        else:
            tasks = _tasks(path, child, title[:_CONTEXT], sections, new_ids)
            below += tasks
            if tasks[0].state != "optional":
                parts.append(tasks[0].id)
    optional = sections.optional or box.starred
    body = textwrap.dedent(join_lines(lines))
    if parent:
        body += "\n\n" if body else ""
        body += f"This is part of: {parent}"
    task = Task(
        id=box.id or new_ids.make(sections.name, parent, title),
        title=title,
        body=body,
        state="optional" if optional and box.state == "open" else box.state,
        priority=priority(box.title, lines) or sections.priority,
        depends_on=(*dependencies(box.title, lines), *parts),
        path=path,
        line=box.line.number,
        marks=tuple(marks),
    )
    return [task, *below]


def _with_descendants(item: _Item) -> list[_Item]:
    return [item, *(member for child in item.children for member in _with_descendants(child))]


def read_markdown(path: str, text: str) -> list[Task]:
    """Return the tasks of a plan, of a checklist, or of a file that mixes the two."""
    lines = read_lines(path, text)
    _refuse_escaped_boxes(path, lines)
    sections = Sections(title_line(lines))
    new_ids = IdGenerator()
    tasks: list[Task] = []
    start = 0
    while start < len(lines):
        heading = lines[start]
        task = None
        if heading.level:
            sections.enter(heading)
            end = _next_heading(lines, start, heading.level)
            task = _heading_task(path, heading, lines[start + 1 : end], sections)
        if task:
            tasks.append(task)
        else:
            end = _next_heading(lines, start, 6)
            tasks += _read_items(path, lines[start:end], sections, new_ids)
        start = end
    return _without_restarting_numbers(tasks, new_ids)


def _without_restarting_numbers(tasks: list[Task], new_ids: IdGenerator) -> list[Task]:
    """Replace numeric ids if they repeat: items numbered 1, 2, 3 in each section have none."""
    numbers = [task.id for task in tasks if task.id.isdigit()]
    if len(set(numbers)) == len(numbers):
        return tasks
    return [
        task._replace(id=new_ids.make(task.title)) if task.id.isdigit() else task for task in tasks
    ]


def _next_heading(lines: list[MarkdownLine], start: int, level: int) -> int:
    later = range(start + 1, len(lines))
    return next((index for index in later if 0 < lines[index].level <= level), len(lines))


def _heading_task(
    path: str, heading: MarkdownLine, lines: list[MarkdownLine], sections: Sections
) -> Task | None:
    """Return the task that a heading names, or None if it only opens a section."""
    task_id, title = leading_id(heading.heading)
    if not task_id or not task_id[0].isalpha():
        return None
    boxes = [box for line in lines if (box := _read_box(line))]
    inner_ids = [box.id for box in boxes] + [leading_id(line.heading)[0] for line in lines]
    if any(inner and inner[0].isalpha() for inner in inner_ids):
        return None
    if not _NUMBERED_TASK.match(task_id) and (heading.level == 1 or not (boxes or "-" in task_id)):
        return None
    states = {box.state for box in boxes} or {"open"}
    state = next(state for state in _STATE_ORDER if state in states)
    return Task(
        id=task_id,
        title=without_dependencies(title) or heading.heading,
        body=join_lines(lines),
        state="optional" if sections.optional and state == "open" else state,
        priority=priority(title, lines) or sections.priority,
        depends_on=dependencies(title, lines),
        path=path,
        line=heading.number,
        marks=tuple(box.mark for box in boxes if box.state in (state, "open", "done")),
    )
