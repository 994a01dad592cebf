"""Markdown plans, where a heading such as `### Task 2:` is one task with several boxes."""

import re

from gitaudit.tasks.checklist import Sections, read_box, read_items, refuse_escaped_boxes
from gitaudit.tasks.ids import MadeIds, leading_id
from gitaudit.tasks.markdown import (
    Line,
    dependencies,
    joined,
    priority,
    read_lines,
    title_line,
    without_asides,
)
from gitaudit.tasks.model import Task

_NUMBERED_TASK = re.compile(r"(?i)(?:task|story|iteration)-?\d")


def read_markdown(path: str, text: str) -> list[Task]:
    """The tasks of a plan, of a checklist, or of a file that mixes the two."""
    lines = read_lines(path, text)
    refuse_escaped_boxes(path, lines)
    sections, made = Sections(title_line(lines)), MadeIds()
    tasks: list[Task] = []
    start = 0
    while start < len(lines):
        heading, task = lines[start], None
        if heading.level:
            sections.enter(heading)
            end = _next_heading(lines, start, heading.level)
            task = _heading_task(path, heading, lines[start + 1 : end], sections)
        if task:
            tasks.append(task)
        else:
            end = _next_heading(lines, start, 6)
            tasks += read_items(path, lines[start:end], sections, made)
        start = end
    return _without_restarting_numbers(tasks, made)


def _without_restarting_numbers(tasks: list[Task], made: MadeIds) -> list[Task]:
    """Items numbered 1, 2, 3 in each section are counted, not named."""
    numbers = [task.id for task in tasks if task.id.isdigit()]
    if len(set(numbers)) == len(numbers):
        return tasks
    return [
        task._replace(id=made.make(task.title)) if task.id.isdigit() else task for task in tasks
    ]


def _next_heading(lines: list[Line], start: int, level: int) -> int:
    later = range(start + 1, len(lines))
    return next((index for index in later if 0 < lines[index].level <= level), len(lines))


def _heading_task(path: str, heading: Line, lines: list[Line], sections: Sections) -> Task | None:
    task_id, title = leading_id(heading.heading)
    if not task_id or not task_id[0].isalpha():
        return None
    boxes = [box for line in lines if (box := read_box(line))]
    inner_ids = [box.id for box in boxes] + [leading_id(line.heading)[0] for line in lines]
    if any(inner and inner[0].isalpha() for inner in inner_ids):
        return None
    if not _NUMBERED_TASK.match(task_id) and (heading.level == 1 or not (boxes or "-" in task_id)):
        return None
    states = {box.state for box in boxes} or {"open"}
    state = next(state for state in ("blocked", "open", "done", "skipped") if state in states)
    return Task(
        id=task_id,
        title=without_asides(title) or heading.heading,
        body=joined(lines),
        state="optional" if sections.optional and state == "open" else state,
        priority=priority(title, lines) or sections.priority,
        depends_on=dependencies(title, lines),
        path=path,
        line=heading.number,
        marks=tuple(box.mark for box in boxes if box.state in (state, "open", "done")),
    )
