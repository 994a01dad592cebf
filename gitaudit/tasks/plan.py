"""Markdown plans, in which a heading such as `### Task 2:` is one task with all below it."""

import re
from collections.abc import Sequence

from gitaudit.tasks.boxes import Checkbox, read_box
from gitaudit.tasks.ids import MILESTONE, leading_id, names_task
from gitaudit.tasks.markdown import (
    dependencies,
    field,
    join_lines,
    lines_below,
    priority,
    without_dependencies,
)
from gitaudit.tasks.model import Mark, Task, TaskState, with_hold
from gitaudit.tasks.sections import Section, Sections, names_criteria
from gitaudit.tasks.status_lines import with_written_state

# A heading's task takes the first of these that any of its boxes has.
_STATE_ORDER: tuple[TaskState, ...] = ("blocked", "open", "done", "skipped")
_NUMBERED_TASK = re.compile(r"(?i)(?:task|story|iteration)-?\d")
_TICK = re.compile(
    r"(?i)(?<! a)(?<! the)(?<! with)(?<! as) [\u2705\u2713\u2714]\ufe0f?"
    r"(?: (?:done|completed?))?(?=\s*$)"
)


def read_plan_task(path: str, section: Section, sections: Sections) -> Task | None:
    """Return the task that a heading names, or None if it only opens a section."""
    heading, own, lines = section
    task_id, title = (own.id, own.title) if own else leading_id(heading.heading)
    if not task_id or not task_id[0].isalpha():
        return None
    boxes = [box for line in lines if (box := read_box(path, line))]
    criteria = lines_below(lines, names_criteria)
    inner_ids = [box.id for box in boxes if box.id and box.line.number not in criteria]
    if inner_ids and MILESTONE.match(task_id):
        return None
    inner_ids += filter(None, (leading_id(line.heading)[0] for line in lines))
    if any(inner[0].isalpha() and names_task(inner, task_id) for inner in inner_ids):
        return None
    is_plain_task = own or _NUMBERED_TASK.match(task_id)
    if not is_plain_task and (heading.level == 1 or not (boxes or "-" in task_id)):
        return None
    task = section_task(path, section, task_id, title or heading.heading, sections, boxes)
    tick = _TICK.search(heading.text)
    if tick and task.state == "open" and not (task.marks or field("status", lines)):
        mark = Mark(heading.start + tick.start(), heading.start + tick.end(), tick[0], "")
        return task._replace(state="done", marks=(mark,))
    return task


def section_task(
    path: str,
    section: Section,
    task_id: str,
    title: str,
    sections: Sections,
    boxes: Sequence[Checkbox] = (),
) -> Task:
    """Return a section as one task. Its `boxes` outweigh the heading's own."""
    heading, own, lines = section
    every = [own, *boxes] if own else boxes
    states = {box.state for box in boxes or every} or {"open"}
    state = next(state for state in _STATE_ORDER if state in states)
    task = Task(
        id=task_id,
        title=without_dependencies(title),
        body=join_lines(lines),
        state=state,
        question=next((box.question for box in every if box.question), ""),
        priority=priority(title, lines) or sections.priority,
        depends_on=dependencies(title, lines),
        path=path,
        line=heading.number,
        marks=tuple(box.mark for box in every if box.state in (state, "open", "done")),
    )
    return with_written_state(with_hold(task, sections.hold), lines)
