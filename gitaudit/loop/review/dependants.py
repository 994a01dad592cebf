"""Finds the later tasks that build on one which a review would undo."""

import re
from pathlib import PurePosixPath
from typing import NamedTuple

from gitaudit.gate.policy import policy_at
from gitaudit.git.diff import tree_changes
from gitaudit.git.grep import files_with_word
from gitaudit.git.patch import FilePatch, read_patch
from gitaudit.git.repo import Repo
from gitaudit.history.committed_tasks import tasks_at
from gitaudit.loop.merge import undo_work
from gitaudit.loop.originals import find_own_commit
from gitaudit.loop.review.draft import Draft
from gitaudit.loop.review.work import TaskWork, Work
from gitaudit.proof.change_digest import own_changes
from gitaudit.report.detail import commit_detail
from gitaudit.util.text import listed

_DEFINITION = re.compile(
    r"\b(?:def|class|function|func|fn|const|type|interface|struct|enum|trait)\s+(\w{3,})"
    r"|^\+([A-Z][A-Z0-9_]{2,})\s*[:=]"
)
_MAX_NAMES_SEARCHED = 10


class Dependant(NamedTuple):
    task: TaskWork
    on: TaskWork
    paths: list[str]
    """The files that both changed."""
    inseparable: bool
    """It changed the same lines, so it cannot stay without the other."""
    name: str | None
    """A name that the other task brought into the project, and that this one uses."""

    def __str__(self) -> str:
        if self.inseparable:
            how = f"it changes the same lines of {listed(self.paths)}"
        elif self.name:
            how = f"it uses {self.name}"
        elif self.on.id in self.task.task.depends_on:
            how = "the task list says that it depends on it"
        else:
            how = f"it also changes {listed(self.paths)}"
        return f"{self.task.id} builds on {self.on.id}: {how}"


def kept_dependants(repo: Repo, draft: Draft, task: TaskWork) -> list[Dependant]:
    """Return the tasks that build on `task`, and that the review does not undo."""
    return [
        each
        for each in _dependants_of(repo, draft.work, task)
        if not (made := draft.decision(each.task)) or made.choice == "accept"
    ]


def _dependants_of(repo: Repo, work: Work, task: TaskWork) -> list[Dependant]:
    """Return the landed tasks that depend on `task`, use its names, or changed its files since."""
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
    defined = _defined_names(_patches(repo, done, own))
    # Only code counts: the task list or a plan may well name what is yet to be written.
    suffixes = {PurePosixPath(path).suffix for path in own} - {".md"}

    def is_new(name: str) -> bool:
        holders = set(files_with_word(repo, f"{done}^", name)).difference(task_files)
        return not any(PurePosixPath(path).suffix in suffixes for path in holders)

    found = []
    for later in work.tasks[work.tasks.index(task) + 1 :]:
        if not (commit := own_commit(later)):
            continue
        files = files_of(commit, later.source)
        shared = own & files
        clashing = shared & conflicts
        if clashing:  # a third task may be the one that changed those lines
            clashing &= set(undo_work(repo, config, task_files, done, commit).conflicts)
            clashing -= set(undo_work(repo, config, task_files, done, f"{commit}^").conflicts)
        used = sorted(defined & _used_names(_patches(repo, commit, files)))[:_MAX_NAMES_SEARCHED]
        name = next(filter(is_new, used), None)
        if shared or name or task.id in later.task.depends_on:
            found.append(Dependant(later, task, sorted(clashing or shared), bool(clashing), name))
    return found


def _patches(repo: Repo, commit: str, paths: set[str]) -> list[FilePatch]:
    return [file for file in read_patch(commit_detail(repo, commit).patch) if file.path in paths]


def _added_lines(files: list[FilePatch]) -> list[str]:
    return [line.text for file in files for line in file.lines if line.kind == "added"]


def _defined_names(files: list[FilePatch]) -> set[str]:
    """Return the names of new files, and of the functions, types and constants in added lines."""
    matches = (match for line in _added_lines(files) for match in _DEFINITION.finditer(line))
    return {match[1] or match[2] for match in matches} | {
        PurePosixPath(file.path).stem
        for file in files
        if file.path and any(line.text.startswith("new file mode") for line in file.lines)
    }


def _used_names(files: list[FilePatch]) -> set[str]:
    words = {word for line in _added_lines(files) for word in re.findall(r"\w+", line)}
    return words - _defined_names(files)
