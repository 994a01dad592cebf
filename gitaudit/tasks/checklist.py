"""Markdown checklists, in which each `- [ ]` is a task or one of its steps."""

import textwrap
from typing import NamedTuple

from gitaudit.tasks.boxes import Checkbox, read_box
from gitaudit.tasks.holds import hold_below_label
from gitaudit.tasks.ids import IdGenerator, names_task
from gitaudit.tasks.markdown import (
    MarkdownLine,
    dependencies,
    join_lines,
    lines_below,
    priority,
    without_dependencies,
)
from gitaudit.tasks.model import Task, are_done
from gitaudit.tasks.sections import MAX_CONTEXT, Sections, names_criteria
from gitaudit.tasks.status_lines import with_written_state
from gitaudit.util.errors import LimitError
from gitaudit.util.text import counted

MAX_DEPTH = 20


class _Item(NamedTuple):
    box: Checkbox
    lines: list[MarkdownLine]
    children: list["_Item"]


def read_items(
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


def _nest_items(path: str, lines: list[MarkdownLine]) -> list[_Item]:
    top: list[_Item] = []
    above: list[_Item] = []
    criteria = lines_below(lines, names_criteria)
    held = lines_below(lines, hold_below_label)
    for line in lines:
        box = None if line.number in criteria else read_box(path, line)
        if box and box.state == "open" and (hold := held.get(line.number)):
            box = box._replace(state=hold.state, question=hold.question)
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
    title = without_dependencies(box.title)
    below: list[Task] = []
    parts = []
    steps: list[Checkbox] = []
    for child in item.children:
        family = _with_descendants(child)
        if box.id and not any(names_task(member.box.id, box.id) for member in family):
            lines += [line for member in family for line in member.lines]
            steps += (each.box for each in family if each.box.state not in ("skipped", "optional"))
        else:
            tasks = _tasks(path, child, title[:MAX_CONTEXT], sections, new_ids)
            below += tasks
            if tasks[0].state != "optional":
                parts.append(tasks[0].id)
    state, question = box.state, box.question
    step_states = [step.state for step in steps]
    if state == "open" and are_done(step_states) and not parts:
        state = "done"
    elif state == "open" and "blocked" in step_states and not sections.hold:
        state = "blocked"
        question = next((step.question for step in steps if step.question), "")
    elif state == "open" and box.starred:
        state = "optional"
    elif state == "open" and sections.hold:
        state, question = sections.hold
    if state not in ("open", "done"):  # what is held back is held back with its parts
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
        question=question,
        priority=priority(box.title, lines) or sections.priority,
        depends_on=(*dependencies(box.title, lines), *parts),
        path=path,
        line=box.line.number,
        marks=(box.mark, *(step.mark for step in steps)),
        parts=tuple(parts) if "open" not in step_states else (),
    )
    if box.state == "done" and not sections.hold:
        return [_with_open_steps(task, steps), *below]
    return [with_written_state(task, lines), *below]


def _with_open_steps(ticked: Task, steps: list[Checkbox]) -> Task:
    """Return a ticked task, as a question if only some of its steps are ticked.

    With none ticked, it is kept by a person or a tool that ticks only whole tasks.
    """
    count = sum(step.state != "done" and not step.starred for step in steps)
    if count and any(step.state == "done" for step in steps):
        question = f"is it done? It is ticked, with {counted(count, 'step')} still open"
        return ticked._replace(state="blocked", question=question)
    return ticked._replace(open_steps=count)


def _with_descendants(item: _Item) -> list[_Item]:
    return [item, *(member for child in item.children for member in _with_descendants(child))]
