"""Markdown task lists.

In a checklist, each `- [ ]` is a task. In a plan, a heading such as `### Task 2:` is one task with
several boxes.
"""

import re
import textwrap
from collections.abc import Callable
from typing import NamedTuple

from gitaudit.tasks.ids import IdGenerator, leading_id
from gitaudit.tasks.markdown import (
    INVISIBLE_PREFIX,
    MarkdownLine,
    dependencies,
    field,
    join_lines,
    priority,
    read_lines,
    status_word,
    title_line,
    unclosed_error,
    without_dependencies,
)
from gitaudit.tasks.model import (
    Mark,
    Task,
    TaskState,
    are_done,
    known_state,
    unknown_status,
    with_status,
)
from gitaudit.tasks.sections import MAX_CONTEXT, Sections, names_criteria, state_below
from gitaudit.tasks.table_rows import read_table_rows, with_table_rows
from gitaudit.util.errors import GitauditError, LimitError

MAX_DEPTH = 20
# A heading's task takes the first of these that any of its boxes has.
_STATE_ORDER: tuple[TaskState, ...] = ("blocked", "open", "done", "skipped")
_BOX = re.compile(
    INVISIBLE_PREFIX + r"([\s>]*)(?:(?:[-*+\u2022\u2013\u2014]|\d{1,9}[.)]|#{1,6})\s*)?"
    r"\[(\s{0,3}(?:(?:[xX\u2713\u2714\u2705~/>!?-]|(?<=[-*+] \[)(?:[^\w\s\[\]]|[oO]|WIP|TODO))"
    r"\ufe0f?\s{0,3})?)\](?![(\[:])(\*(?=\s))?(.*)"
)
_ESCAPED_BOX = re.compile(r"(?:&#?\w+;|[\s\\>*+.\d-])*\\\[[ xX]\\?\] ")
_BOX_STATES: dict[str, TaskState] = {
    **dict.fromkeys(("", "~", "/", ">", "WIP", "TODO"), "open"),
    **dict.fromkeys("xX\u2713\u2714\u2705", "done"),
    **dict.fromkeys("!?", "blocked"),
    "-": "skipped",
}
_MILESTONE = re.compile(r"(?i)(?:m|ms|milestone|phase|e|epic|sprint)[-_]?\d")
_LIST_ITEM = re.compile(r"(?:[-*+]|\d+[.)])\s")
_CRITERION = re.compile(r"(?i)(?:ac|sc)[-_]?\d")
_PLACEHOLDER = re.compile(r"(?i)[\W_]*(?:none|nothing|n/a)(?: yet| currently| so far)?[\W_]*")
_HELD_ITEM = re.compile(
    r"(?i:[(\[]\**(blocked|deferred|skipped|on hold|obsolete|won'?t ?(?:do|fix))\**"
    r"(?:[)\]:,]| (?:[-\u2013\u2014]|to|until|on|by) ))"
    r"|(?:^|\s[-\u2013\u2014]\s)\W*(BLOCKED|DEFERRED|SKIPPED)\b"
)
_STRUCK_OUT = re.compile(r"~~[^~]+~~(?:\s*[-\u2013\u2014(].*)?")
_LABEL = re.compile(r"(?:[-*+] )?(?:\*\*[^*]+\*\*:?|[^\W\d][^:]*:)\s*")
_ALTERNATIVES = re.compile(r"\w\W? ?(?:[|/]| or )")
_NUMBERED_TASK = re.compile(r"(?i)(?:task|story|iteration)-?\d")


class Checkbox(NamedTuple):
    line: MarkdownLine
    indent: int
    state: TaskState
    mark: Mark
    id: str | None
    title: str
    starred: bool
    """`- [ ]*` is how Kiro writes an optional item."""
    question: str


def _read_box(path: str, line: MarkdownLine) -> Checkbox | None:
    found = None if line.literal else _BOX.match(line.text)
    if not found or not found[4].strip() or _PLACEHOLDER.fullmatch(found[4]):
        return None
    sign = found[2].strip().removesuffix("\ufe0f")
    state = _BOX_STATES.get(sign, "blocked")
    question = "" if sign in _BOX_STATES else unknown_status(f"[{sign}]")
    task_id, title = leading_id(found[4].strip())
    title = title or found[4].strip()
    skipped = None if ".kiro" in path.split("/") else "-"  # there, `[-]` means in progress
    if state == "skipped" and not skipped:
        state = "open"
    if state == "open":
        state = _state_in_title(title)
    ticked = found[2] if state == "done" else "x"
    mark = Mark(line.start + found.start(2), line.start + found.end(2), ticked, " ", skipped)
    # All that follows a box in a heading lies inside it.
    indent = -2 if line.level else len(found[1].expandtabs(4))
    return Checkbox(line, indent, state, mark, task_id, title, bool(found[3]), question)


def _state_in_title(title: str) -> TaskState:
    """Return the state of an unticked box, which a remark such as `(deferred to v2)` holds back."""
    if _STRUCK_OUT.fullmatch(title):
        return "skipped"
    held = _HELD_ITEM.search(title) and _HELD_ITEM.search(without_dependencies(title))
    return (held and known_state(held[1] or held[2])) or "open"


def _refuse_escaped_boxes(path: str, lines: list[MarkdownLine]) -> None:
    """Raise an error for a box that an editor escaped: skipping it would lose a task."""
    for line in lines:
        if not line.literal and _ESCAPED_BOX.match(line.text):
            raise GitauditError(
                f"{path}, line {line.number}: this box is escaped with a backslash",
                "Write it like `- [ ] Add a login page`, or put an example in a code block.",
            )


class _Item(NamedTuple):
    box: Checkbox
    lines: list[MarkdownLine]
    children: list["_Item"]


def _read_items(
    path: str, lines: list[MarkdownLine], sections: Sections, new_ids: IdGenerator
) -> list[Task]:
    """Return the tasks in the lines between two headings."""
    if sections.holds_criteria:
        return []
    return [
        task
        for item in _nest_items(path, lines)
        for task in _tasks(path, item, "", sections, new_ids)
    ]


def _lines_below(lines: list[MarkdownLine], is_label: Callable[[str], object]) -> dict[int, str]:
    """Return, by line number, the label of each list below one such as `Success criteria:`."""
    labels = {}
    label = ""
    label_indent = None
    for line in lines:
        text = line.text.lstrip()
        indent = len(line.text) - len(text)
        is_item = bool(_LIST_ITEM.match(text))
        if not line.literal and is_label(text):
            label = text
            label_indent = indent + 1 if is_item else indent
        elif text and label_indent is not None:
            if indent > label_indent or (indent == label_indent and is_item):
                labels[line.number] = label
            else:
                label_indent = None
    return labels


def _label_state(text: str) -> TaskState | None:
    """Return what a label such as `**Deferred:**` makes of the boxes below it."""
    is_label = len(text) < MAX_CONTEXT and _LABEL.fullmatch(text)
    return state_below(text) if is_label else None


def _nest_items(path: str, lines: list[MarkdownLine]) -> list[_Item]:
    top: list[_Item] = []
    above: list[_Item] = []
    criteria = _lines_below(lines, names_criteria)
    held = _lines_below(lines, _label_state)
    for line in lines:
        box = None if line.number in criteria else _read_box(path, line)
        if box and box.state == "open" and line.number in held:
            box = box._replace(state=_label_state(held[line.number]) or "open")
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
    steps = []
    for child in item.children:
        family = _with_descendants(child)
        if box.id and not any(_names_task(member.box.id, box.id) for member in family):
            lines += [line for member in family for line in member.lines]
            needed = [each.box for each in family if each.box.state not in ("skipped", "optional")]
            marks += [step.mark for step in needed]
            steps += [step.state for step in needed]
        else:
            tasks = _tasks(path, child, title[:MAX_CONTEXT], sections, new_ids)
            below += tasks
            if tasks[0].state != "optional":
                parts.append(tasks[0].id)
    state = box.state
    if state == "open" and are_done(steps) and not parts:
        state = "done"
    elif state == "open" and "blocked" in steps and sections.open_state == "open":
        state = "blocked"
    elif state == "open":
        state = "optional" if box.starred else sections.open_state
    if state in ("blocked", "skipped"):  # what is held back is held back with its parts
        below = [task._replace(state=state) if task.state == "open" else task for task in below]
    body = textwrap.dedent(join_lines(lines))
    if parent:
        body += "\n\n" if body else ""
        body += f"This is part of: {parent}"
    task = Task(
        id=box.id or new_ids.make(sections.name, parent, title),
        title=title,
        body=body,
        state=state,
        question=box.question,
        priority=priority(box.title, lines) or sections.priority,
        depends_on=(*dependencies(box.title, lines), *parts),
        path=path,
        line=box.line.number,
        marks=tuple(marks),
        parts=tuple(parts) if "open" not in steps else (),
    )
    return [_with_written_hold(task, lines), *below]


def _names_task(inner_id: str | None, outer_id: str) -> bool:
    """Return whether an id below another is a task's, and not a criterion's such as `AC-1`."""
    return bool(inner_id and (_CRITERION.match(outer_id) or not _CRITERION.match(inner_id)))


def _with_written_hold(task: Task, lines: list[MarkdownLine]) -> Task:
    """Return the open task in the state that a line such as `Status: deferred` gives it."""
    line = field("status", lines) if task.state == "open" else None
    word = line and status_word(line)
    if not line or not word or _ALTERNATIVES.search(line.text):
        return task
    written = with_status(task, word[0])
    # Further down, `status:` is as likely to describe a field of the product.
    first = next(each for each in lines if each.text.strip())
    is_first = line.number == first.number and not _LIST_ITEM.match(first.text.lstrip())
    if written.state == "done":
        mark = Mark(line.start + word.start(), line.start + word.end(), word[0], "open")
        return written._replace(marks=(mark,)) if is_first and not task.marks else task
    return task if written.question and not is_first else written


def _with_descendants(item: _Item) -> list[_Item]:
    return [item, *(member for child in item.children for member in _with_descendants(child))]


def read_markdown(path: str, text: str) -> list[Task]:
    """Return the tasks of a plan, of a checklist, or of a file that mixes the two."""
    lines, unclosed = read_lines(text)
    _refuse_escaped_boxes(path, lines)
    sections = Sections(title_line(lines))
    new_ids = IdGenerator()
    tasks: list[Task] = []
    rows: list[Task] = []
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
            rows += read_table_rows(path, lines[start:end], sections)
        start = end
    rows = [row for row in rows if not (_MILESTONE.match(row.id) or _CRITERION.match(row.id))]
    tasks = with_table_rows(tasks, rows)
    for opening in unclosed:
        above = [task for task in tasks if task.line < opening.number]
        if not above or above[-1].state != "done":
            raise unclosed_error(path, opening)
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
    boxes = [box for line in lines if (box := _read_box(path, line))]
    criteria = _lines_below(lines, names_criteria)
    inner_ids = [box.id for box in boxes if box.id and box.line.number not in criteria]
    if inner_ids and _MILESTONE.match(task_id):
        return None
    inner_ids += filter(None, (leading_id(line.heading)[0] for line in lines))
    if any(inner[0].isalpha() and _names_task(inner, task_id) for inner in inner_ids):
        return None
    if not _NUMBERED_TASK.match(task_id) and (heading.level == 1 or not (boxes or "-" in task_id)):
        return None
    states = {box.state for box in boxes} or {"open"}
    state = next(state for state in _STATE_ORDER if state in states)
    task = Task(
        id=task_id,
        title=without_dependencies(title) or heading.heading,
        body=join_lines(lines),
        state=sections.open_state if state == "open" else state,
        question=next((box.question for box in boxes if box.question), ""),
        priority=priority(title, lines) or sections.priority,
        depends_on=dependencies(title, lines),
        path=path,
        line=heading.number,
        marks=tuple(box.mark for box in boxes if box.state in (state, "open", "done")),
    )
    return _with_written_hold(task, lines)
