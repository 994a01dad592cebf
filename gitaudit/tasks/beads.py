"""The `issues.jsonl` that beads exports: one issue to a line."""

import time
from collections import defaultdict
from typing import Any

from gitaudit.tasks.json_values import format_field, members, parse, text_of
from gitaudit.tasks.model import Mark, Task, ancestors, with_parents_holds, with_status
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
    open_gates = set()
    offset = 0
    for number, line in enumerate(text.split("\n"), 1):
        issue = _read_issue(path, line, number) if line.strip() else None
        if issue and _is_work(issue):
            task = _task(Task("", "", path=path, line=number), issue, now)
            tasks.append(task._replace(marks=_marks(line, offset, now)))
            issues.append(issue)
        elif issue and issue.get("issue_type") == "gate" and issue.get("status") != "closed":
            open_gates.add(text_of(issue["id"]))
        offset += len(line) + 1
    return _linked(tasks, issues, open_gates)


def _read_issue(path: str, line: str, number: int) -> Issue | None:
    issue = parse(path, line, number).value
    if isinstance(issue, dict) and issue.get("_type", "issue") != "issue":
        return None
    if not isinstance(issue, dict) or not (issue.get("id") and issue.get("title")):
        raise GitauditError(
            f"{path}, line {number}: this is not a beads issue, which has an id and a title",
            "Of lists with one JSON object to a line, gitaudit reads only what `bd export` writes.",
        )
    return issue


def _is_work(issue: Issue) -> bool:
    is_aside = issue.get("is_template") or issue.get("ephemeral") or issue.get("pinned")
    if is_aside or issue.get("status") in ("tombstone", "pinned"):
        return False
    return issue.get("issue_type") not in _NOT_WORK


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


def _linked(tasks: list[Task], issues: list[Issue], open_gates: set[str]) -> list[Task]:
    """Add dependencies. A parent waits for its children, and they wait for what blocks it."""
    states = {task.id: task.state for task in tasks}
    blockers = defaultdict(list)
    children = defaultdict(list)
    parents = {}
    for task, issue in zip(tasks, issues, strict=True):
        links = issue.get("dependencies")
        for link in links if isinstance(links, list) else []:
            other = text_of(link.get("depends_on_id")) if isinstance(link, dict) else ""
            if other in states and link.get("type") == "parent-child":
                children[other].append(task.id)
                parents[task.id] = other
            elif (other in states or other in open_gates) and link.get("type") in _BLOCKING:
                blockers[task.id].append(other)
    linked = []
    for task, issue in zip(tasks, issues, strict=True):
        above = list(ancestors(task.id, parents))
        needed = [other for other in blockers[task.id] if other not in above]
        for parent in above:
            # What blocks a parent from inside its own family is only an order among its parts.
            needed += (
                other
                for other in blockers[parent]
                if other not in above and parent not in ancestors(other, parents)
            )
        parts = children[task.id] if issue.get("issue_type") == "epic" else []
        state = task.state
        if state == "open" and parts and all(states[part] == "skipped" for part in parts):
            state = "skipped"
        elif state == "open" and any(states.get(other, "skipped") == "skipped" for other in needed):
            state = (
                "blocked"  # for `bd ready`, a gate or a deferred issue blocks until it is closed
            )
        depends_on = (*(other for other in needed if other in states), *children[task.id])
        linked.append(task._replace(state=state, depends_on=depends_on, parts=tuple(parts)))
    return with_parents_holds(linked, parents)
