"""Compares a run's task list with the user's own, and with what other branches have done."""

import glob
import os
import shutil
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from gitaudit.config.loop_toml import Settings
from gitaudit.git.repo import Repo
from gitaudit.git.status import read_status
from gitaudit.git.worktree import is_ignored
from gitaudit.history.committed_tasks import tasks_at
from gitaudit.history.same_task import same_tasks
from gitaudit.history.unreviewed import find_unreviewed
from gitaudit.tasks import Task, TaskList, load_tasks
from gitaudit.tasks.files import WorkTree
from gitaudit.tasks.task_master import DEFAULT_TAG, named_tag, state_path
from gitaudit.util.errors import GitauditError
from gitaudit.util.text import listed, one_line


def copy_task_list(user: Repo, root: str, tasks: TaskList) -> None:
    """Copy the task list's uncommitted files from the user's checkout to `root`."""
    committed = tasks_at(user, "HEAD", tasks.path)
    for path in {*tasks.paths, *committed.paths}.intersection(read_status(user).dirty):
        if Path(user.root, path).exists():
            Path(root, path).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(Path(user.root, path), Path(root, path))
        else:
            Path(root, path).unlink(missing_ok=True)


def with_users_tag(settings: Settings, repo: Repo, user: Repo, path: str) -> Settings:
    """Return `settings` with Task Master's state in `copy`, if git ignores it."""
    state = state_path(os.path.relpath(os.path.join(user.root, path), user.root))
    if not state or not is_ignored(repo, state) or repo.objects.read(f"HEAD:{state}"):
        return settings
    copy = Path(repo.root, state)
    if copy.parent.resolve() == copy.parent:
        copy.unlink(missing_ok=True)  # an earlier night's, which the user may have deleted since
    return settings._replace(copy=(*settings.copy, glob.escape(state)))


def require_users_tag(repo: Repo, user: Repo, path: str) -> None:
    """Raise if the run's work tree is on another of Task Master's tags than the user's checkout."""
    wanted, found = (named_tag(path, WorkTree(each.root)) or DEFAULT_TAG for each in (user, repo))
    if wanted != found:
        raise GitauditError(
            f"your checkout is on Task Master's tag {one_line(wanted, 40)}, "
            f"and this run would work on {one_line(found, 40)}",
            f"Commit {state_path(path)}, or have git ignore it, then run again.",
        )


def task_list_warnings(user: Repo, tasks: TaskList, branch: str) -> list[str]:
    """Return a warning if the user's task list differs from that in the loop's work tree."""
    if unseen := _unseen_tasks(user, tasks):
        return [
            f"This run does not see {listed(unseen)}, which your {tasks.path} has. "
            f"Merge {branch} into your checkout, then run again."
        ]
    if uncommitted := sorted(set(tasks.paths).intersection(read_status(user).dirty)):
        return [
            f"Your checkout has not committed {listed(uncommitted)}, "
            f"and {branch} has its own copy. "
            "Commit it before you review, or run `git stash --include-untracked` before you merge."
        ]
    return []


def repeat_warnings(repo: Repo, branch: str, tasks: TaskList, to_do: Sequence[Task]) -> list[str]:
    """Return a warning for each other unmerged branch that has done some of these tasks."""
    warnings = []
    for other in find_unreviewed(repo):
        theirs = tasks_at(repo, other.tip, tasks.path)
        done = set(other.done_tasks) & same_tasks(theirs, tasks)
        done -= {task.id for task in theirs.left if task.marks}  # reopened there
        if other.name != branch and (again := [task.id for task in to_do if task.id in done]):
            warnings.append(
                f"This run does {listed(again)} again: {other.name} has that work, "
                "but is not merged. See `gitaudit review`."
            )
    return warnings


def _unseen_tasks(user: Repo, tasks: TaskList) -> list[str]:
    """Return the open tasks of the user's list that the loop's own copy lacks."""
    known = {task.id for task in tasks.tasks}
    with suppress(GitauditError):  # the checkout need not have this list
        return [task.id for task in load_tasks(user.root, tasks.path).left if task.id not in known]
    return []
