"""Finds the commits that ticked or reopened a task, and changed code too."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from gitaudit.config.config_toml import Config
from gitaudit.git.diff import commit_changes
from gitaudit.git.log import LoggedCommit
from gitaudit.git.repo import Repo
from gitaudit.history.committed_tasks import CommittedFiles, tasks_in
from gitaudit.proof.change_digest import own_changes


class TickChange(NamedTuple):
    commit: LoggedCommit
    task: str
    title: str
    is_done: bool
    """Whether the task is done afterwards."""


def tick_changes(
    repo: Repo, config: Config, path: str, commits: Sequence[LoggedCommit]
) -> Iterator[TickChange]:
    """Yield each task of the list at `path` that one of these commits ticked or reopened."""
    commits = [commit for commit in commits if len(commit.parents) == 1]
    pairs = [(commit.id, commit.parents[0]) for commit in commits]
    for commit, changes in zip(commits, list(commit_changes(repo, pairs)), strict=True):
        if not own_changes(changes, config, path):
            continue
        old = CommittedFiles(repo, {file.path: file.old for file in changes if file.old})
        new = CommittedFiles(repo, {file.path: file.new for file in changes if file.new})
        # Ids start again with each list, so the title tells whether it is the same task.
        was_done = {
            (task.id, task.title): task.state == "done" for task in tasks_in(old, path).tasks
        }
        for task in tasks_in(new, path).tasks:
            is_done = task.state == "done"
            if was_done.get((task.id, task.title), is_done) != is_done:
                yield TickChange(commit, task.id, task.title, is_done)
