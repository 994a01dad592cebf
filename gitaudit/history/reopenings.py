"""Finds the commits that took a task's tick away."""

from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import NamedTuple

from gitaudit.git.diff import TreeEntry, commit_changes
from gitaudit.git.log import LoggedCommit
from gitaudit.git.repo import Repo
from gitaudit.history.committed_tasks import CommittedFiles, tasks_in
from gitaudit.util.globs import with_parents


class Reopening(NamedTuple):
    commit: LoggedCommit
    task: str
    title: str


def find_reopenings(
    repo: Repo, path: str, commits: Iterable[LoggedCommit], *, with_code: bool
) -> Iterator[Reopening]:
    """Yield each task of the list at `path` that one of these commits reopened.

    `with_code` skips the commits that change only the list.
    """

    @lru_cache(2)  # one edit's old list is often the next one's new list
    def are_done(files: frozenset[tuple[str, TreeEntry]]) -> dict[tuple[str, str], bool]:
        tasks = tasks_in(CommittedFiles(repo, dict(files)), path).tasks
        # Ids start again with each list, so the title tells whether it is the same task.
        return {(task.id, task.title): task.state == "done" for task in tasks}

    commits = [commit for commit in commits if len(commit.parents) == 1]
    pairs = [(commit.id, commit.parents[0]) for commit in commits]
    for commit, changes in zip(commits, commit_changes(repo, pairs), strict=True):
        files = [file for file in changes if path in (".", *with_parents(file.path))]
        if with_code and len(files) == len(changes) and path != ".":
            continue
        after = are_done(frozenset((file.path, file.new) for file in files if file.new))
        before = are_done(frozenset((file.path, file.old) for file in files if file.old))
        for task, is_done in after.items():
            if before.get(task) and not is_done:
                yield Reopening(commit, *task)
