"""Where a finished review goes: onto the current branch, or onto its own for a pull request."""

from pathlib import Path
from typing import NamedTuple

from gitaudit.commits.user_commit import check_can_commit
from gitaudit.git.checkout import merge_fast_forward
from gitaudit.git.default_branch import default_branch
from gitaudit.git.diff import tree_changes
from gitaudit.git.hooks import without_hooks
from gitaudit.git.refs import branch_checkouts, update_ref
from gitaudit.git.repo import Repo
from gitaudit.git.status import read_status
from gitaudit.loop.review.work import Work
from gitaudit.runs.lock import require_no_loop
from gitaudit.util.errors import GitauditError
from gitaudit.util.globs import with_parents
from gitaudit.util.text import listed


class Destination(NamedTuple):
    branch: str
    """The local branch that moves."""
    old: str | None
    """Where it is now. None if it is yet to be made."""
    checkout: Repo | None
    """The work tree that has it checked out."""
    base: str
    """The commit that the work is merged with."""
    base_name: str

    def require_room_for(self, commit: str) -> None:
        """Raise if moving to `commit` would overwrite uncommitted files. Others may stay."""
        if not self.checkout:
            return
        require_no_loop(self.checkout)
        check_can_commit(self.checkout)
        status = read_status(self.checkout)
        changes = tree_changes(self.checkout, self.old, commit)
        root = self.checkout.root
        touched = {change.path for change in changes}
        in_the_way = {path for path in status.dirty if not touched.isdisjoint(with_parents(path))}
        in_the_way.update(
            path for path, old, _ in changes if not old and Path(root, path).is_file()
        )
        if in_the_way:
            raise GitauditError(
                f"uncommitted work in {root} is in the way: {listed(sorted(in_the_way))}",
                "Commit, stash or move it, then run `gitaudit review` again. Nothing has moved.",
            )

    def move_to(self, repo: Repo, commit: str) -> None:
        self.require_room_for(commit)
        if not self.checkout:
            update_ref(repo, f"refs/heads/{self.branch}", commit, self.old or "", reason="review")
        elif (self.checkout.branch() or "HEAD", self.checkout.resolve("HEAD")) != (
            self.branch,
            self.old,
        ):
            raise GitauditError(f"{self.branch} has just moved", "Run `gitaudit review` again.")
        else:
            merge_fast_forward(self.checkout, commit)


def destination_of(repo: Repo, work: Work, for_pull_request: bool) -> Destination:
    """Return where the review goes. A pull request is merged with what the host last had."""
    current = repo.branch() or "HEAD"
    head = repo.objects.commit("HEAD").id
    if not for_pull_request:
        return Destination(current, head, repo, head, current)
    target = current if work.branch else default_branch(repo).name
    if not work.branch and target == current:
        raise GitauditError(
            f"the work is on {current} already, so there is nothing to pull",
            "Leave out --pr, or first move to a new branch with `git switch -c NAME`.",
        )
    on_host = repo.resolve(f"refs/remotes/origin/{target}")
    base = on_host or repo.resolve(f"refs/heads/{target}") or head
    base_name = f"origin/{target}" if on_host else target
    if not work.branch:
        return Destination(current, head, repo, base, base_name)
    name = work.name.partition("/")[2] if work.branch.is_remote else work.name
    old = repo.resolve(f"refs/heads/{name}")
    if old and not repo.is_ancestor(old, work.tip):
        raise GitauditError(
            f"your branch {name} has commits that {work.name} lacks",
            f"Rename yours with `git branch -m {name} NEW-NAME`, or review it instead.",
        )
    folder = branch_checkouts(repo).get(f"refs/heads/{name}")
    # A hook could run, outside the sandbox, what an agent wrote in its work tree.
    checkout = without_hooks(Repo.open(folder)) if folder and Path(folder).is_dir() else None
    return Destination(name, old, checkout, base, base_name)
