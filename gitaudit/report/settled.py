"""Drops the questions and blockers of tasks that their list has since marked done or skipped."""

from collections.abc import Iterable
from functools import cache

from gitaudit.git.repo import Repo
from gitaudit.history.committed_tasks import tasks_at
from gitaudit.history.task_history import same_tasks
from gitaudit.record import NEEDS_A_PERSON
from gitaudit.report.model import Finding, Run
from gitaudit.util.errors import GitauditError


def without_settled(repo: Repo, findings: list[Finding], runs: Iterable[Run]) -> list[Finding]:
    """Return the findings less those. A task that was only removed may have been forgotten."""
    asking = {(item.commit, item.task) for item in findings if item.kind in NEEDS_A_PERSON}
    head = repo.resolve("HEAD") if asking else None
    if not head:
        return findings
    list_at = cache(lambda commit, path: tasks_at(repo, commit, path))

    def is_settled(commit: str, path: str, task_id: str) -> bool:
        try:
            now = list_at(head, path)
            closed = {task.id for task in now.tasks if task.state in ("done", "skipped")}
            if task_id not in closed or not repo.is_ancestor(commit, head):
                return False
            return task_id in same_tasks(list_at(commit, path), now)
        except GitauditError:  # the list is gone or broken
            return False

    settled = {
        (each.commit, each.record.task)
        for run in runs
        for each in run.iterations
        if (each.commit, each.record.task) in asking
        and each.record.source
        and is_settled(each.commit, each.record.source, each.record.task)
    }
    return [
        item
        for item in findings
        if not (item.kind in NEEDS_A_PERSON and (item.commit, item.task) in settled)
    ]
