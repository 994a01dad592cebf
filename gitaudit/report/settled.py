"""Drops the questions, blockers and early ends that the task list has since settled."""

from collections.abc import Iterable
from functools import cache

from gitaudit.git.repo import Repo
from gitaudit.history.committed_tasks import tasks_at
from gitaudit.history.same_task import are_similar, same_tasks
from gitaudit.history.task_history import tasks_with_history_at
from gitaudit.record import NEEDS_A_PERSON
from gitaudit.report.model import Finding, FindingKind, Run
from gitaudit.tasks import TaskList
from gitaudit.util.errors import GitauditError

_ABOUT_TASKS_LEFT = (*NEEDS_A_PERSON, FindingKind.STOPPED, FindingKind.LIMIT)


def without_settled(repo: Repo, findings: list[Finding], runs: Iterable[Run]) -> list[Finding]:
    """Return the findings less those."""
    waiting = [item for item in findings if item.kind in _ABOUT_TASKS_LEFT]
    head = repo.resolve("HEAD") if waiting else None
    if not head:
        return findings
    commits = {item.commit for item in waiting}
    records = {
        (each.commit, each.record.task): each.record
        for run in runs
        for each in run.iterations
        if each.commit in commits
    }
    list_now = cache(lambda path: tasks_with_history_at(repo, head, path)[0])

    def as_it_stands(item: Finding) -> Finding | None:
        record = records.get((item.commit or "", item.task or ""))
        if not (record and record.source and item.commit and repo.is_ancestor(item.commit, head)):
            return item
        now = list_now(record.source)
        if not now.tasks:  # it is gone or broken
            return item
        then = tasks_at(repo, item.commit, record.source)
        if item.kind in NEEDS_A_PERSON:
            return _unless_answered(item, then, now)
        was_held_back = record.stop and record.stop.reason in NEEDS_A_PERSON
        return None if _are_closed(then, now) or (was_held_back and now.next_open()) else item

    try:
        current = {item: as_it_stands(item) for item in waiting}
    except GitauditError:  # a partial clone may lack the list
        return findings
    return list(filter(None, (current.get(item, item) for item in findings)))


def _are_closed(then: TaskList, now: TaskList) -> bool:
    """Return whether each task that was left is now done or skipped."""
    closed = same_tasks(then, now).difference(task.id for task in now.left)
    return bool(then.left) and closed.issuperset(task.id for task in then.left)


def _unless_answered(item: Finding, then: TaskList, now: TaskList) -> Finding | None:
    """Return None if the task was closed or reworded. One that was removed may be forgotten."""
    asked = next((task for task in then.tasks if task.id == item.task), None)
    if not asked:
        return item
    if same := next((task for task in now.tasks if task.id == asked.id), None):
        is_closed = same.state in ("done", "skipped") and same.id in same_tasks(then, now)
        return None if is_closed else item
    # A task with no id of its own gets a new one with its new words.
    old_ids = {task.id for task in then.tasks}
    if any(task.id not in old_ids and are_similar(task.title, asked.title) for task in now.tasks):
        return None
    evidence = f"It is no longer in {now.path}."
    return item._replace(evidence=evidence, command=f"gitaudit show {asked.id}")
