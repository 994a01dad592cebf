"""Chooses the branch and the work tree in which a run works."""

import re
import shutil
from contextlib import suppress
from itertools import count
from pathlib import Path

from gitaudit.git import checkout
from gitaudit.git.repo import Repo
from gitaudit.git.status import read_status
from gitaudit.loop.request import Request
from gitaudit.runs.lock import live_loop
from gitaudit.tasks import TaskList, load_tasks
from gitaudit.util.errors import GitauditError
from gitaudit.util.text import listed


def check_branch_name(repo: Repo, name: str) -> None:
    if not checkout.is_branch_name(repo, name):
        raise GitauditError(f"{name!r} cannot be a branch's name", "Use one like night/login.")


def switch_if_exists(repo: Repo, branch: str) -> bool:
    """Switch to a local or fetched branch, and return False if there is no such branch."""
    if repo.branch() == branch:
        return True
    if not checkout.branch_exists(repo, branch):
        return False
    checkout.switch_branch(repo, branch)
    return True


def open_worktree(repo: Repo, request: Request) -> str:
    """Return the root of the loop's own work tree, and create it unless an earlier run did.

    It is in the folder NAME.gitaudit, next to the main work tree.
    """
    existing = checkout.list_worktrees(repo)
    main_root = Path(next(iter(existing)))
    folder = main_root.with_name(f"{main_root.name}.gitaudit")
    branch = request.branch or f"gitaudit/{repo.branch() or 'detached'}"
    if any(used == branch and Path(root).parent != folder for root, used in existing.items()):
        branch = f"gitaudit/{branch}"  # a branch can be checked out only once
    name = branch.removeprefix("gitaudit/")
    folder_name = re.sub(r"[^\w.-]", "+", name)
    root = folder / folder_name
    if _can_run_beside_others(request):
        for number in count(2):
            if not _has_live_loop(root):
                break
            branch = f"gitaudit/{name}-{number}"
            root = folder / f"{folder_name}-{number}"
    is_listed = str(root) in existing
    if not (is_listed and root.exists()):
        named = request.branch
        start = named if named and checkout.branch_exists(repo, named) else "HEAD"
        checkout.add_worktree(repo, str(root), branch, start, force=is_listed)
    return str(root)


def follow_checkout(own: Repo, user: Repo, branch: str | None) -> bool:
    """Fast-forward the loop's work tree to `branch`, or else to the user's HEAD, if it is behind.

    Return whether it is then at the same commit as the user's checkout.
    """
    head = own.resolve("HEAD")
    target = user.resolve(f"refs/heads/{branch}" if branch else "HEAD")
    if head and target and head != target and own.is_ancestor(head, target):
        checkout.merge_fast_forward(own, target)
    return own.resolve("HEAD") == user.resolve("HEAD")


def copy_task_list(user: Repo, root: str, tasks: TaskList) -> None:
    """Copy the task list's uncommitted files from the user's checkout to `root`."""
    for path in set(tasks.paths).intersection(read_status(user).dirty):
        Path(root, path).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(Path(user.root, path), Path(root, path))


def task_list_warnings(user: Repo, tasks: TaskList, branch: str) -> list[str]:
    """Return a warning if the user's task list differs from that in the loop's work tree."""
    with suppress(GitauditError):  # the checkout need not have this list
        known = {task.id for task in tasks.tasks}
        users_tasks = load_tasks(user.root, tasks.path).left
        if unseen := [task.id for task in users_tasks if task.id not in known]:
            return [
                f"This run does not see {listed(unseen)}, which your {tasks.path} has. "
                f"Merge {branch} into your checkout, then run again."
            ]
    if uncommitted := sorted(set(tasks.paths).intersection(read_status(user).dirty)):
        return [
            f"Your checkout has not committed {listed(uncommitted)}, "
            f"and {branch} has its own copy. "
            "Run `git stash --include-untracked` before you merge."
        ]
    return []


def _can_run_beside_others(request: Request) -> bool:
    """Return whether the run claims its tasks on a shared branch, or was given its own."""
    return request.push if request.branch else bool(request.names)


def _has_live_loop(root: Path) -> bool:
    return root.exists() and bool(live_loop(Repo.open(root).git_dir))
