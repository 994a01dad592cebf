"""Switches and fast-forwards branches, and lists and adds linked work trees."""

from gitaudit.git.hooks import without_hooks
from gitaudit.git.repo import Repo
from gitaudit.git.worktree import refresh_index


def is_branch_name(repo: Repo, name: str) -> bool:
    if name.startswith("-") or name == "HEAD":  # valid as refs, but `git branch` refuses them
        return False
    return repo.attempt("check-ref-format", f"refs/heads/{name}").returncode == 0


def branch_exists(repo: Repo, branch: str) -> bool:
    """Return whether the branch is here, or has been fetched from some remote."""
    found = repo.refs(f"refs/heads/{branch}", f"refs/remotes/*/{branch}")
    return any(ref.endswith(f"/{branch}") for ref in found)  # a pattern matches BRANCH/x too


def switch_branch(repo: Repo, branch: str) -> None:
    """Switch to a branch that exists, and refuse to overwrite an ignored file."""
    repo.run("switch", "--quiet", "--guess", "--no-overwrite-ignore", branch)


def create_branch(repo: Repo, branch: str) -> None:
    """Create a branch at HEAD, and switch to it."""
    repo.run("switch", "--quiet", "--create", branch)


def merge_fast_forward(repo: Repo, commit: str) -> None:
    """Move the current branch and the files to `commit`, a descendant of HEAD."""
    repo.run("merge", "--quiet", "--ff-only", "--no-verify-signatures", commit)


def move_branch_and_files(repo: Repo, commit: str) -> None:
    """Move the current branch and the files to any commit, and refuse to lose uncommitted work."""
    refresh_index(repo)  # unlike a merge, `reset --keep` takes a touched file for an edited one
    repo.run("reset", "--quiet", "--keep", commit)


def list_worktrees(repo: Repo) -> dict[str, str | None]:
    """Return the root of each work tree with its branch, the main work tree first."""
    worktrees: dict[str, str | None] = {}
    root = ""
    for field in repo.paths("worktree", "list", "--porcelain", "-z"):
        name, _, value = field.partition(" ")
        if name == "worktree":
            root = value
            worktrees[root] = None
        elif name == "branch":
            worktrees[root] = value.removeprefix("refs/heads/")
    return worktrees


def add_worktree(repo: Repo, root: str, branch: str, start: str, *, force: bool = False) -> None:
    """Check out `branch` in a new work tree, and create it at `start` if it does not exist.

    `force` allows a root that git still lists, though its folder was removed.
    """
    # A post-checkout hook could run, outside the sandbox, what an earlier run's agent wrote.
    repo = without_hooks(repo)
    command = ["worktree", "add", "--quiet"]
    if force:
        command.append("--force")
    if branch_exists(repo, branch):
        repo.run(*command, "--", root, branch)
    else:
        repo.run(*command, "--no-track", "-b", branch, "--", root, start)
