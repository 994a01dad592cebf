"""Reads a task list as it is in a commit or a tree, with no work tree."""

from collections.abc import Iterator, Mapping

from gitaudit.git.diff import TreeEntry, tree_entries
from gitaudit.git.log import LoggedCommit, commits_changing
from gitaudit.git.repo import Repo
from gitaudit.tasks import Task, TaskList
from gitaudit.tasks.files import Files, WorkTree
from gitaudit.tasks.load import NO_PAST, Past, read_tasks, with_past
from gitaudit.util.errors import GitauditError


class CommittedFiles(Files):
    """The files of a task list, as they are in one commit."""

    def __init__(self, repo: Repo, entries: Mapping[str, TreeEntry]) -> None:
        super().__init__()
        self._repo = repo
        self._entries = entries

    def read(self, path: str) -> bytes | None:
        entry = self._entries.get(path)
        return self._repo.objects.blob(entry.id) if entry else None

    def names_in(self, folder: str) -> list[str]:
        prefix = "" if folder == "." else f"{folder}/"
        below = (path.removeprefix(prefix) for path in self._entries if path.startswith(prefix))
        return sorted({path.partition("/")[0] for path in below})

    def read_setting(self, path: str) -> bytes | None:
        if path in self._entries or self._repo.bare:
            return self.read(path)
        return WorkTree(self._repo.root).read(path)

    def missing_spec(self, task: Task, written: str) -> None:
        """Ignore it: the task is not about to be run."""


def tasks_at(repo: Repo, tree: str, path: str, past: Past = NO_PAST) -> TaskList:
    """Return the list at `path`. It is empty if it is missing there, or cannot be read."""
    return tasks_in(CommittedFiles(repo, tree_entries(repo, tree)), path, past)


def tasks_without_specs(repo: Repo, tree: str, path: str) -> TaskList:
    """Read only the list's own files, which is quicker in a large tree."""
    return tasks_in(CommittedFiles(repo, tree_entries(repo, tree, path)), path)


def tasks_in(files: CommittedFiles, path: str, past: Past = NO_PAST) -> TaskList:
    """Return what `tasks_at` does, from some of a commit's files."""
    try:
        return TaskList(path, with_past(read_tasks(path, files), past), files.seen)
    except GitauditError:
        return TaskList(path, [], {})


def edits_of_list(
    repo: Repo, tip: str, path: str, after: str | None = None
) -> Iterator[LoggedCommit]:
    """Yield each commit that edited the list, newest first. The loop's tick is not an edit."""
    return commits_changing(repo, tip, path, "^Gitaudit-Status: done$", after)
