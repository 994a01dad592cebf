"""Reads a Markdown list: a checklist, a plan, a table of tasks, or a file that mixes them."""

from collections import Counter

from gitaudit.tasks.boxes import read_box, refuse_escaped_boxes
from gitaudit.tasks.checklist import read_items
from gitaudit.tasks.holds import blockers_in
from gitaudit.tasks.ids import IdGenerator, normalise_id
from gitaudit.tasks.markdown import MarkdownLine, read_lines, title_line, unclosed_error
from gitaudit.tasks.model import Task
from gitaudit.tasks.plan import read_plan_task, section_task
from gitaudit.tasks.sections import Section, Sections
from gitaudit.tasks.table_rows import own_rows, read_table_rows


def read_markdown(path: str, text: str) -> list[Task]:
    lines, unclosed = read_lines(text)
    refuse_escaped_boxes(path, lines)
    sections = Sections(title_line(lines))
    new_ids = IdGenerator()
    tasks: list[Task] = []
    rows: list[Task] = []
    boxed_headings: list[tuple[Task, int]] = []
    start = 0
    while start < len(lines):
        if lines[start].level:
            section = _section(path, lines, start)
            sections.enter(section)
            start += 1
            if task := read_plan_task(path, section, sections):
                tasks.append(task)
                start += len(section.lines)
                continue
            if (box := section.box) and not sections.holds_criteria:
                task = section_task(path, section, box.id or "", box.title, sections)
                boxed_headings.append((task, start + len(section.lines)))
        end = _next_heading(lines, start, 6)
        tasks += read_items(path, lines[start:end], sections, new_ids)
        rows += read_table_rows(path, lines[start:end], sections)
        start = end
    headings = _own_headings(boxed_headings, [*tasks, *rows])
    others = [*headings, *own_rows(rows, [*tasks, *headings])]
    tasks = _without_restarting_numbers(tasks, new_ids)
    tasks = sorted([*tasks, *_with_free_ids(others, tasks, new_ids)], key=lambda task: task.line)
    for opening in unclosed:
        above = [task for task in tasks if task.line < opening.number]
        if not above or above[-1].state != "done":
            raise unclosed_error(path, opening)
    return _with_named_blockers(tasks)


def _section(path: str, lines: list[MarkdownLine], start: int) -> Section:
    heading = lines[start]
    below = lines[start + 1 : _next_heading(lines, start + 1, heading.level)]
    return Section(heading, read_box(path, heading), below)


def _next_heading(lines: list[MarkdownLine], start: int, level: int) -> int:
    later = range(start, len(lines))
    return next((index for index in later if 0 < lines[index].level <= level), len(lines))


def _own_headings(headings: list[tuple[Task, int]], tasks: list[Task]) -> list[Task]:
    """Return the headings whose box does not only sum up tasks, given each one's last line."""
    every = [*tasks, *(heading for heading, _ in headings)]
    work = {task.line for task in every if task.state in ("open", "blocked", "done")}
    return [task for task, last in headings if work.isdisjoint(range(task.line + 1, last + 1))]


def _without_restarting_numbers(tasks: list[Task], new_ids: IdGenerator) -> list[Task]:
    """Replace numeric ids if they repeat: items numbered 1, 2, 3 in each section have none."""
    numbers = [task.id for task in tasks if task.id.isdigit()]
    if len(set(numbers)) == len(numbers):
        return tasks
    return [
        task._replace(id=new_ids.make(task.title)) if task.id.isdigit() else task for task in tasks
    ]


def _with_free_ids(others: list[Task], tasks: list[Task], new_ids: IdGenerator) -> list[Task]:
    """Make an id for each heading or row that has none, or whose number is not its alone."""
    uses = Counter(task.id for task in (*tasks, *others))
    return [
        task._replace(id=new_ids.make(task.title))
        if not task.id or (task.id[0].isdigit() and uses[task.id] > 1)
        else task
        for task in others
    ]


def _with_named_blockers(tasks: list[Task]) -> list[Task]:
    """Make a remark such as `blocked by US-01` a dependency, if it names tasks of this list."""
    known = {normalise_id(task.id) for task in tasks}

    def resolved(task: Task) -> Task:
        names = blockers_in(task.title)
        if not names or task.state != "open":
            return task
        if known.issuperset(map(normalise_id, names)):
            return task._replace(depends_on=(*task.depends_on, *names))
        return task._replace(state="blocked")

    return [resolved(task) for task in tasks]
