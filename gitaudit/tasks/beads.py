"""The `issues.jsonl` that beads exports: one issue to a line."""

import time
from collections import defaultdict
from typing import Any

from gitaudit.tasks.json_values import format_field, members, parse, text_of
from gitaudit.tasks.model import Mark, Task, with_status
from gitaudit.util.errors import GitauditError
from gitaudit.util.times import iso_utc

Issue = dict[str, Any]
_FOR_THE_AGENT = ("description", "design", "acceptance_criteria", "notes")
_BLOCKING = ("blocks", "conditional-blocks", "waits-for")
_NOT_WORK = ("gate", "message", "molecule", "agent", "role", "rig", "merge-request")


def read_beads(path: str, text: str) -> list[Task]:
    """Return the issues that are work. An epic is made up of its children."""
    now = iso_utc(time.time())
    tasks = []
    issues: list[Issue] = []
    offset = 0
    for number, line in enumerate(text.split("\n"), 1):
        if line.strip() and (issue := _read_issue(path, line, number)):
            task = _task(Task("", "", path=path, line=number), issue, now)
            tasks.append(task._replace(marks=_marks(line, offset, now)))
            issues.append(issue)
        offset += len(line) + 1
    return _linked(tasks, issues)


def _read_issue(path: str, line: str, number: int) -> Issue | None:
    issue = parse(path, line, number).value
    if isinstance(issue, dict) and issue.get("_type", "issue") != "issue":
        return None
    if not isinstance(issue, dict) or not (issue.get("id") and issue.get("title")):
        raise GitauditError(
            f"{path}, line {number}: this is not a beads issue, which has an id and a title",
            "Of lists with one JSON object to a line, gitaudit reads only what `bd export` writes.",
        )
    is_aside = issue.get("is_template") or issue.get("ephemeral") or issue.get("pinned")
    if is_aside or issue.get("status") in ("tombstone", "pinned"):
        return None
    return None if issue.get("issue_type") in _NOT_WORK else issue


def _task(base: Task, issue: Issue, now: str) -> Task:
    task = with_status(base, text_of(issue.get("status")))._replace(
        id=text_of(issue["id"]),
        title=text_of(issue["title"]),
        body="\n\n".join(format_field(key, issue[key]) for key in _FOR_THE_AGENT if issue.get(key)),
        priority=text_of(issue.get("priority")) or None,
    )
    if task.state == "open" and text_of(issue.get("defer_until")) > now:
        return task._replace(state="skipped")
    return task


def _marks(line: str, offset: int, now: str) -> tuple[Mark, ...]:
    """Return what `bd close` changes. An import takes an issue only if it is newer."""
    spans = members(line, parse("", line))
    end = offset + max(span.end for span in spans.values())
    moment = f'"{now}"'
    values = {
        "status": ('"closed"', '"open"'),
        "updated_at": (moment, moment),
        "closed_at": (moment, "null"),
    }
    marks = []
    for key, (closed, opened) in values.items():
        if span := spans.get(key):
            marks.append(Mark(offset + span.start, offset + span.end, closed, opened))
        else:
            marks.append(Mark(end, end, f',"{key}":{closed}', ""))
    return tuple(marks)


def _linked(tasks: list[Task], issues: list[Issue]) -> list[Task]:
    """Add dependencies. A parent waits for its children, and they wait for what blocks it."""
    known = {task.id for task in tasks}
    blockers = defaultdict(list)
    children = defaultdict(list)
    parents = {}
    for task, issue in zip(tasks, issues, strict=True):
        links = issue.get("dependencies")
        for link in links if isinstance(links, list) else []:
            other = text_of(link.get("depends_on_id")) if isinstance(link, dict) else ""
            if other in known and link.get("type") == "parent-child":
                children[other].append(task.id)
                parents[task.id] = other
            elif other in known and link.get("type") in _BLOCKING:
                blockers[task.id].append(other)
    linked = []
    for task, issue in zip(tasks, issues, strict=True):
        parent = parents.get(task.id, "")
        inherited = [other for other in blockers[parent] if other not in children[parent]]
        linked.append(
            task._replace(
                depends_on=(*blockers[task.id], *inherited, *children[task.id]),
                parts=tuple(children[task.id]) if issue.get("issue_type") == "epic" else (),
            )
        )
    return linked
