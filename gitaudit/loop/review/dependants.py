"""Finds the later tasks that build on one which a review would undo."""

from typing import NamedTuple

from gitaudit.gate.policy import policy_at
from gitaudit.git.diff import tree_changes
from gitaudit.git.repo import Repo
from gitaudit.history.committed_tasks import tasks_at
from gitaudit.loop.merge import undo_work
from gitaudit.loop.originals import find_own_commit
from gitaudit.loop.review.work import TaskWork, Work
from gitaudit.proof.change_digest import own_changes
from gitaudit.util.text import listed


class Dependant(NamedTuple):
    task: TaskWork
    on: TaskWork
    paths: list[str]
    """The files that both changed."""
    inseparable: bool
    """It changed the same lines, so it cannot stay without the other."""

    def __str__(self) -> str:
        if self.inseparable:
            how = f"it changes the same lines of {listed(self.paths)}"
        elif self.on.id in self.task.task.depends_on:
            how = "the task list says that it depends on it"
        else:
            how = f"it also changes {listed(self.paths)}"
        return f"{self.task.id} builds on {self.on.id}: {how}"


def dependants_of(repo: Repo, work: Work, task: TaskWork) -> list[Dependant]:
    """Return the landed tasks that depend on `task`, or changed its files after it."""
    config = policy_at(repo, "HEAD").config

    def own_commit(each: TaskWork) -> str | None:
        landed = each.landed
        return landed and find_own_commit(repo, config, landed.commit, landed.record)

    if not (done := own_commit(task)):
        return []
    task_files = tasks_at(repo, work.tip, task.source).paths

    def files_of(commit: str, source: str) -> set[str]:
        changes = tree_changes(repo, next(iter(repo.objects.commit(commit).parents), None), commit)
        return {change.path for change in own_changes(changes, config, source)}

    own = files_of(done, task.source)
    conflicts = set(undo_work(repo, config, task_files, done, work.tip).conflicts)
    found = []
    for later in work.tasks[work.tasks.index(task) + 1 :]:
        if not (commit := own_commit(later)):
            continue
        shared = own & files_of(commit, later.source)
        clashing = shared & conflicts
        if clashing:  # a third task may be the one that changed those lines
            clashing &= set(undo_work(repo, config, task_files, done, commit).conflicts)
            clashing -= set(undo_work(repo, config, task_files, done, f"{commit}^").conflicts)
        if shared or task.id in later.task.depends_on:
            found.append(Dependant(later, task, sorted(clashing or shared), bool(clashing)))
    return found
