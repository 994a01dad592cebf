"""Where a run works: its work tree, its branch, and the branch that it pushes to."""

import os
import re
import shutil
from contextlib import suppress
from itertools import count
from pathlib import Path

from gitaudit.git.repo import Repo
from gitaudit.git.status import read_status
from gitaudit.loop.request import Request
from gitaudit.runs.lock import live_loop
from gitaudit.tasks import TaskList, load_tasks
from gitaudit.util.errors import GitauditError
from gitaudit.util.text import listed


def check_branch_name(repo: Repo, name: str) -> None:
    wrong = repo.attempt("check-ref-format", f"refs/heads/{name}").returncode
    if wrong or name.startswith("-") or name == "HEAD":
        raise GitauditError(f"{name!r} cannot be a branch's name", "Use one like night/login.")


def switch_to(repo: Repo, branch: str) -> bool:
    """Switch to a branch that is here or was fetched. False if there is no such branch."""
    if repo.branch() == branch:
        return True
    if not _exists(repo, branch):
        return False
    repo.run("switch", "--quiet", "--guess", "--no-overwrite-ignore", branch)
    return True


def open_worktree(repo: Repo, request: Request) -> str:
    """The root of the loop's own work tree, beside the user's. It stays, for the next run."""
    trees = _worktrees(repo)
    home = Path(next(iter(trees)))
    folder = home.with_name(f"{home.name}.gitaudit")
    start = request.branch if request.branch and _exists(repo, request.branch) else "HEAD"
    branch = request.branch or f"gitaudit/{repo.branch() or 'detached'}"
    if any(used == branch and Path(root).parent != folder for root, used in trees.items()):
        branch = f"gitaudit/{branch}"  # a branch can be checked out only once
    name = branch.removeprefix("gitaudit/")
    first = root = folder / re.sub(r"[^\w.-]", "+", name)
    # Loops that claim their tasks, or were given their own, can work side by side.
    for number in count(2) if (request.push if request.branch else request.names) else ():
        if not root.exists() or not live_loop(Repo.open(root).git_dir):
            break
        branch, root = f"gitaudit/{name}-{number}", Path(f"{first}-{number}")
    if str(root) in trees and root.exists():
        return str(root)
    # --force lets a work tree whose folder the user removed be made again.
    force = ["--force"] if str(root) in trees else []
    # A post-checkout hook could run, outside the sandbox, what an earlier night's agent wrote.
    adding = ("-c", f"core.hooksPath={os.devnull}", "worktree", "add", "--quiet", *force)
    if _exists(repo, branch):
        repo.run(*adding, "--", str(root), branch)
    else:
        repo.run(*adding, "--no-track", "-b", branch, "--", str(root), start)
    return str(root)


def follow(own: Repo, user: Repo, named: str | None) -> bool:
    """Bring the loop's work tree up to the branch that it stands for, unless it is ahead.

    Says whether it is then at the user's own commit.
    """
    head, goal = own.resolve("HEAD"), user.resolve(f"refs/heads/{named}" if named else "HEAD")
    if head and goal and head != goal and own.is_ancestor(head, goal):
        own.run("merge", "--quiet", "--ff-only", "--no-verify-signatures", goal)
    return own.resolve("HEAD") == user.resolve("HEAD")


def copy_task_list(user: Repo, root: str, tasks: TaskList) -> None:
    """Copy the files of the list that the user has not committed yet."""
    for path in set(tasks.paths).intersection(read_status(user).dirty):
        Path(root, path).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(Path(user.root, path), Path(root, path))


def task_list_warnings(user: Repo, tasks: TaskList, branch: str) -> list[str]:
    """Where the user's list is not the one that a run in another work tree has."""
    with suppress(GitauditError):  # the checkout need not have this list
        known = {task.id for task in tasks.tasks}
        wanted = load_tasks(user.root, tasks.path).left
        if unseen := [task.id for task in wanted if task.id not in known]:
            return [
                f"This run does not see {listed(unseen)}, which your {tasks.path} has. "
                f"Merge {branch} into your checkout, then run again."
            ]
    if unsaved := sorted(set(tasks.paths).intersection(read_status(user).dirty)):
        return [
            f"Your checkout has not committed {listed(unsaved)}, and {branch} has its own copy. "
            "Run `git stash --include-untracked` before you merge."
        ]
    return []


def _exists(repo: Repo, branch: str) -> bool:
    found = repo.refs(f"refs/heads/{branch}", f"refs/remotes/*/{branch}")
    return any(ref.endswith(f"/{branch}") for ref in found)


def _worktrees(repo: Repo) -> dict[str, str | None]:
    """Each work tree with its branch, the main one first."""
    trees: dict[str, str | None] = {}
    for field in repo.paths("worktree", "list", "--porcelain", "-z"):
        name, _, value = field.partition(" ")
        if name == "worktree":
            trees[root := value] = None
        elif name == "branch":
            trees[root] = value.removeprefix("refs/heads/")
    return trees
