"""Starts a `--worktree` run from today's branch and task list, with unreviewed work carried on."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from gitaudit.commits.user_commit import create_user_commit
from gitaudit.gate.policy import policy_at
from gitaudit.git.checkout import move_branch_and_files
from gitaudit.git.cherry_pick import unsigned_commit
from gitaudit.git.diff import tree_changes, tree_entries
from gitaudit.git.edit_tree import with_entries
from gitaudit.git.refs import MERGED_REFS, update_ref
from gitaudit.git.repo import Repo
from gitaudit.git.status import read_status
from gitaudit.history.task_history import task_list_path
from gitaudit.history.unreviewed import UnreviewedBranch, beyond_head
from gitaudit.loop.merge import Merged, merge_work, require_rules_kept, with_generated
from gitaudit.loop.request import Request
from gitaudit.loop.todays_list import TodaysList
from gitaudit.signing.signer import user_signing
from gitaudit.tasks import TaskList, load_tasks
from gitaudit.util.errors import GitauditError
from gitaudit.util.text import listed


class Start(NamedTuple):
    """Where a run in its own work tree begins."""

    commit: str
    notes: Sequence[str] = ()
    warnings: Sequence[str] = ()
    out_of_reach: Sequence[str] = ()
    """Why the run cannot finish the user's list, even if it finishes its own."""


class Carrier:
    """Makes the commits that bring the night's branch up to date. It moves no ref.

    In a dry run they are unsigned stand-ins, so that nobody is asked for a passphrase.
    """

    def __init__(self, repo: Repo, user: Repo, branch: str, request: Request) -> None:
        self._repo = repo
        self._user = user
        self._branch = branch
        self._request = request
        self._head = user.objects.commit("HEAD").id
        self._name = user.branch() or "your checkout"

    def start_from(self, tip: str, *, may_drop_commits: bool = True) -> Start:
        """Return the start of a run whose branch is now at `tip`."""
        if self._repo.is_ancestor(tip, self._head):
            return Start(self._head)
        written = self._users_tasks()
        night = beyond_head(self._user, self._branch, tip)
        today = TodaysList(self._user, written, night) if written else None
        try:
            start = self._on_todays_branch(night, today, may_drop_commits)
        except GitauditError as error:
            warning = (
                f"{self._branch} stays on its old base, so this run does not see what is new on "
                f"{self._name}: {error.message}\n"
                f"Run `gitaudit review`, or merge {self._name} into {self._branch} by hand."
            )
            start = Start(tip, warnings=[warning])
        if not today or start.commit == self._head:  # the list is copied, as on a first night
            return start
        try:
            commit, unseen = self._with_list(start.commit, today), []
        except GitauditError as error:  # there is no key at hand
            commit, unseen = start.commit, today.unseen_from(start.commit, error)
        out_of_reach = () if self._request.names else today.out_of_reach(commit, unseen)
        return Start(commit, start.notes, [*start.warnings, *today.repeat_warnings()], out_of_reach)

    def _on_todays_branch(
        self, night: UnreviewedBranch, today: TodaysList | None, may_drop_commits: bool
    ) -> Start:
        tip = night.tip
        repo = self._repo
        head = self._head
        if repo.is_ancestor(head, tip):
            return Start(tip)
        config = policy_at(repo, head).config
        paths = {each.record.source for each in night.iterations} | {today.path if today else None}
        merged = merge_work(repo, config, filter(None, paths), head, tip)
        if today and (in_the_list := today.paths.intersection(merged.conflicts)):
            mine = tree_entries(repo, head, *in_the_list)  # the next commit brings back the ticks
            tree = with_entries(repo, merged.tree, {path: mine.get(path) for path in in_the_list})
            merged = Merged(tree, sorted(set(merged.conflicts) - in_the_list), merged.stale)
        if merged.conflicts:
            raise GitauditError(f"they conflict in {listed(merged.conflicts)}.")
        if may_drop_commits and merged.tree == repo.objects.commit(head).tree:
            note = f"{self._name} has all the work of {self._branch}, which starts again from it."
            return Start(head, [note])
        if policy_at(repo, head).keyring and not user_signing(self._user):
            raise GitauditError("git has no key of yours with which to sign the merge.")
        tree = with_generated(repo, config, merged, head)
        # The user's branch is the first parent: its policy judges the merge, and when that branch
        # is later fast-forwarded, its first-parent line and its log only grow.
        message = f"Carry {self._branch} onto {self._name}\n"
        commit = self._commit(tree, head, message, merged=tip)
        require_rules_kept(repo, tip if self._request.dry_run else commit, head)
        note = f"Carries the unmerged work of {self._branch} onto today's {self._name}."
        return Start(commit, [note])

    def _users_tasks(self) -> TaskList | None:
        """Return the list in the user's checkout, or None if only the night's branch has one."""
        try:
            path = task_list_path(self._user, self._request.settings.get("tasks"))
        except GitauditError:
            return None
        return load_tasks(self._user.root, path) if Path(self._user.root, path).exists() else None

    def _with_list(self, commit: str, today: TodaysList) -> str:
        """Return `commit` if it holds today's list, and else a new commit that does."""
        tree = with_entries(self._repo, commit, today.entries())
        if tree == self._repo.objects.commit(commit).tree:
            return commit
        return self._commit(tree, commit, "Edit the task list\n")

    def _commit(self, tree: str, parent: str, message: str, merged: str | None = None) -> str:
        if self._request.dry_run:
            return unsigned_commit(self._repo, tree, [parent, merged or parent], message)
        unattended = not os.isatty(0)
        return create_user_commit(
            self._repo, tree, parent, message, unattended=unattended, merged=merged
        )


def move_to_start(repo: Repo, start: Start) -> None:
    """Move the run's branch and files. Commits that it leaves behind are kept at a ref.

    After a squash, only those can tell one task's change from another's.
    """
    tip = repo.objects.commit("HEAD").id
    if tip == start.commit:
        return
    changed = {change.path for change in tree_changes(repo, tip, start.commit)}
    if in_the_way := sorted(changed.intersection(read_status(repo).dirty)):
        raise GitauditError(
            f"uncommitted work in {repo.root} is in the way: {listed(in_the_way)}",
            "That is the loop's own work tree. Commit the work there or undo it, then run again.",
        )
    if not repo.is_ancestor(tip, start.commit):
        update_ref(repo, f"{MERGED_REFS}/{tip[:12]}", tip)
    move_branch_and_files(repo, start.commit)
