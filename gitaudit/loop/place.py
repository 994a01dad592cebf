"""Where a run works: its work tree, its branch, and the branch that it pushes to."""

import re
import shutil
from pathlib import Path

from gitaudit.errors import GitauditError
from gitaudit.git.repo import Repo
from gitaudit.loop.work_tree import read_status
from gitaudit.tasks import TaskList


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


def open_worktree(repo: Repo, named: str | None) -> str:
    """The root of the loop's own work tree, beside the user's. It stays, for the next run."""
    trees = _worktrees(repo)
    home = Path(next(iter(trees)))
    folder = home.with_name(f"{home.name}.gitaudit")
    branch = named or f"gitaudit/{repo.branch() or 'detached'}"
    start = "HEAD"
    if any(used == branch and Path(root).parent != folder for root, used in trees.items()):
        branch, start = f"gitaudit/{branch}", branch  # a branch can be checked out only once
    root = folder / re.sub(r"[^\w.-]", "+", branch.removeprefix("gitaudit/"))
    if str(root) in trees and root.exists():
        return str(root)
    # --force lets a work tree whose folder the user removed be made again.
    adding = ("worktree", "add", "--quiet", *["--force"] * (str(root) in trees))
    if _exists(repo, branch):
        repo.run(*adding, "--", str(root), branch)
    else:
        repo.run(*adding, "--no-track", "-b", branch, "--", str(root), start)
    return str(root)


def follow_checkout(own: Repo, user: Repo) -> bool:
    """Bring the loop's work tree up to the user's HEAD, unless it has work that the user lacks."""
    head, theirs = own.resolve("HEAD"), user.resolve("HEAD")
    if not (head and theirs and own.is_ancestor(head, theirs)):
        return False
    own.run("merge", "--quiet", "--ff-only", "--no-verify-signatures", theirs)
    return True


def copy_task_list(user: Repo, root: str, tasks: TaskList) -> None:
    """Copy the files of the list that the user has not committed yet."""
    for path in set(tasks.paths).intersection(read_status(user).dirty):
        Path(root, path).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(Path(user.root, path), Path(root, path))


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
