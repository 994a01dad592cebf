"""Chooses the branch and the work tree in which a run works."""

import re
from itertools import count
from pathlib import Path
from typing import NamedTuple

from gitaudit.git import checkout
from gitaudit.git.operations import operation_under_way
from gitaudit.git.repo import Repo
from gitaudit.history.unreviewed import night_branch
from gitaudit.loop.carry import Carrier, Start, move_to_start
from gitaudit.loop.request import Request
from gitaudit.loop.workspace.journal import read_journal
from gitaudit.loop.workspace.workspace import Workspace
from gitaudit.runs.lock import live_loop
from gitaudit.util.errors import GitauditError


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


class Place(NamedTuple):
    """Where a run with `--worktree` works."""

    root: str
    """In the folder NAME.gitaudit, next to the main work tree."""
    branch: str
    is_listed: bool
    """Git knows this work tree, though its folder may have been removed."""

    @property
    def exists(self) -> bool:
        return self.is_listed and Path(self.root).exists()


class Preview(NamedTuple):
    """What a dry run with `--worktree` shows in place of the user's checkout."""

    place: Place
    start: Start


def open_worktree(repo: Repo, request: Request) -> str:
    """Return the root of the loop's own work tree, and create it unless an earlier run did."""
    place = _place_for(repo, request)
    if not place.exists:
        named = request.branch
        start = named if named and checkout.branch_exists(repo, named) else "HEAD"
        checkout.add_worktree(repo, place.root, place.branch, start, force=place.is_listed)
    return place.root


def preview_worktree(user: Repo, request: Request) -> Preview:
    """Return where and from which commit a real run would start, and change nothing."""
    place = _place_for(user, request)
    named = request.branch and _tip_of(user, request.branch)
    tip = _tip_of(user, place.branch) or named or user.objects.commit("HEAD").id
    return Preview(place, _start_of(user, user, request, place.branch, tip))


def bring_up_to_date(workspace: Workspace, user: Repo, request: Request) -> Start:
    """Move the loop's work tree to where this run starts, and return that."""
    own = workspace.repo
    tip = own.objects.commit("HEAD").id
    if not (branch := own.branch()) or operation_under_way(own):
        return Start(tip)  # the run is about to refuse that
    # A crashed iteration is yet to be recorded, and that needs the commits before it.
    may_drop_commits = not read_journal(workspace.store)
    start = _start_of(own, user, request, branch, tip, may_drop_commits)
    move_to_start(own, start)
    return start


def _start_of(
    repo: Repo, user: Repo, request: Request, branch: str, tip: str, may_drop_commits: bool = True
) -> Start:
    """Return where a run starts. A shared branch, or one that the user chose, gets no merge."""
    named = request.branch
    if not named or (named in (user.branch(), night_branch(user)) and not request.push):
        carrier = Carrier(repo, user, branch, request)
        return carrier.start_from(tip, may_drop_commits=may_drop_commits)
    target = user.resolve(f"refs/heads/{named}")
    return Start(target if target and repo.is_ancestor(tip, target) else tip)


def _tip_of(repo: Repo, branch: str) -> str | None:
    """Return the tip of a local branch, or else of the fetched one that git would check out."""
    fetched = repo.refs(f"refs/remotes/*/{branch}")
    tips = (tip for ref, tip in fetched.items() if ref.endswith(f"/{branch}"))
    return repo.resolve(f"refs/heads/{branch}") or next(tips, None)


def _place_for(repo: Repo, request: Request) -> Place:
    existing = checkout.list_worktrees(repo)
    main_root = Path(next(iter(existing)))
    folder = main_root.with_name(f"{main_root.name}.gitaudit")
    branch = request.branch or night_branch(repo)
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
    return Place(str(root), branch, str(root) in existing)


def _can_run_beside_others(request: Request) -> bool:
    """Return whether the run claims its tasks on a shared branch, or was given its own."""
    return request.push if request.branch else bool(request.names)


def _has_live_loop(root: Path) -> bool:
    return root.exists() and bool(live_loop(Repo.open(root).git_dir))
