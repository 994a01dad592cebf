"""Tasks in a Markdown table, such as `| US-02 | Take payment | [ ] |`."""

import re
from collections.abc import Iterator

from gitaudit.tasks.ids import leading_id
from gitaudit.tasks.markdown import MarkdownLine
from gitaudit.tasks.model import Mark, Task
from gitaudit.tasks.sections import Sections

_BOX_CELL = re.compile(r"\|[ \t]*(?:[-*] )?\[([ xX])\][ \t]*(?=\|)")


def read_table_rows(path: str, lines: list[MarkdownLine], sections: Sections) -> Iterator[Task]:
    """Yield a task for each row that starts with an id and has one box."""
    if sections.holds_criteria:
        return
    for line in lines:
        is_row = not line.literal and line.text.startswith("|")
        boxes = list(_BOX_CELL.finditer(line.text)) if is_row else []
        if len(boxes) != 1:  # several make a matrix, as of features by platform
            continue
        cells = [cell.strip() for cell in _BOX_CELL.sub("", line.text).split("|") if cell.strip()]
        task_id, title = leading_id(": ".join(cells[:2]))
        if task_id and task_id[0].isalpha() and title:
            [box] = boxes
            is_done = box[1] != " "
            start = line.start + box.start(1)
            yield Task(
                id=task_id,
                title=title,
                body="\n".join(cells[2:]),
                state="done" if is_done else sections.open_state,
                priority=sections.priority,
                path=path,
                line=line.number,
                marks=(Mark(start, start + 1, box[1] if is_done else "x", " ", None),),
            )


def with_table_rows(tasks: list[Task], rows: list[Task]) -> list[Task]:
    """Add the rows that are tasks of their own. Others only sum up a task that is written out."""
    known = {task.id for task in tasks}
    own = {row.id: row for row in reversed(rows) if row.id not in known}
    return sorted([*tasks, *own.values()], key=lambda task: task.line) if own else tasks
