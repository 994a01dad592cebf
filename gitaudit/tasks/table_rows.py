"""Tasks in a Markdown table, such as `| US-02 | Take payment | [ ] |`."""

import re
from collections import defaultdict
from collections.abc import Iterator

from gitaudit.tasks.holds import hold_in_title
from gitaudit.tasks.ids import CRITERION, MILESTONE, leading_id
from gitaudit.tasks.markdown import MarkdownLine
from gitaudit.tasks.model import Mark, Task, normalise_word, with_hold
from gitaudit.tasks.sections import Sections

_BOX_CELL = re.compile(r"\|[ \t]*(?:[-*] )?\[([ xX])\][ \t]*(?=\|)")
_RULE = re.compile(r"\|[ :|]*-[ :|-]*")
_NOT_WORK = re.compile(r"phase|milestone|sprint|stage|epic|wave|criteri(?:on|a)")
_TITLE_COLUMNS = ("task", "todo")


def read_table_rows(path: str, lines: list[MarkdownLine], sections: Sections) -> Iterator[Task]:
    """Yield a task for each row with one box, and an id or a `Task` column."""
    if sections.holds_criteria:
        return
    columns: list[str] = []
    for index, line in enumerate(lines):
        if line.literal or not line.text.startswith("|"):
            columns = []
            continue
        if index and _RULE.fullmatch(line.text):
            columns = [normalise_word(cell) for cell in lines[index - 1].text.split("|")[1:]]
        boxes = list(_BOX_CELL.finditer(line.text))
        # Several boxes make a matrix, as of features by platform.
        if len(boxes) == 1 and (task := _row_task(line.text, columns)):
            [box] = boxes
            is_done = box[1] != " "
            start = line.start + box.start(1)
            task = task._replace(
                state="done" if is_done else "open",
                priority=sections.priority,
                path=path,
                line=line.number,
                marks=(Mark(start, start + 1, box[1] if is_done else "x", " ", None),),
            )
            yield with_hold(task, hold_in_title(task.title) or sections.hold)


def _row_task(row: str, columns: list[str]) -> Task | None:
    """Return a row's title and text, and its id if it has one."""
    by_column = [cell.strip() for cell in _BOX_CELL.sub("|", row).split("|")[1:]]
    cells = [cell for cell in by_column if cell]
    task_id, title = leading_id(": ".join([cells[0].rstrip("."), *cells[1:2]]) if cells else "")
    if task_id and (MILESTONE.match(task_id) or CRITERION.match(task_id)):
        return None
    if task_id and task_id[0].isalpha():
        return Task(task_id, title, "\n".join(cells[2:])) if title else None
    if any(map(_NOT_WORK.fullmatch, columns[:2])) and not set(_TITLE_COLUMNS) & set(columns):
        return None
    named = zip(columns, by_column, strict=False)
    if written := next((cell for column, cell in named if column in _TITLE_COLUMNS), ""):
        has_number = (
            task_id and columns[0] not in _TITLE_COLUMNS and not _NOT_WORK.match(columns[0])
        )
        body = "\n".join(cell for cell in cells[bool(has_number) :] if cell != written)
        return Task(task_id if task_id and has_number else "", written, body)
    return Task(task_id, title, "\n".join(cells[2:])) if task_id and title else None


def own_rows(rows: list[Task], tasks: list[Task]) -> list[Task]:
    """Return the rows that are tasks of their own. Others only sum up what is written out."""
    ids = {task.id for task in tasks}
    titles = {normalise_word(task.title) for task in tasks}
    groups = {task.id.rpartition(".")[0] for task in tasks}
    words_by_number: dict[str, set[str]] = defaultdict(set)
    for task in tasks:
        words_by_number[re.sub(r"^\D+0*", "", task.id)] |= _words(task.title)
    own = []
    for row in rows:
        if row.id[:1].isalpha():
            is_summary = row.id in ids
            ids.add(row.id)
        else:  # a number alone may be any table's
            is_summary = normalise_word(row.title) in titles or bool(
                row.id and (row.id in groups or _words(row.title) & words_by_number[row.id])
            )
        if not is_summary:
            own.append(row)
    return own


def _words(title: str) -> set[str]:
    """Return a title's words, without short ones such as `add` and `the`."""
    return set(re.findall(r"\w{4,}", title.casefold()))
