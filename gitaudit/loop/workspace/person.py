"""Notices a person who uses git in a run's work tree, so that the run stops and undoes nothing.

Where the sandbox keeps git's directory read-only, every change there is a person's. Elsewhere, only
the committer in the reflog can tell.
"""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

from gitaudit.git.index import index_holds, locked_index
from gitaudit.git.operations import operation_under_way
from gitaudit.git.refs import OWN_MOVE, Head, ReflogEntry, read_head, read_reflog
from gitaudit.git.repo import GitError, Repo
from gitaudit.loop.workspace.refs import AGENT_EMAIL, MAX_MOVES, STASH, tip_before_agent
from gitaudit.util.errors import GitauditError

_MOVES_IN_MARK = 3  # one would not do: a command repeated within a second leaves equal entries
_COMMANDS = ("checkout", "commit", "pull", "reset", "merge", "rebase", "cherry-pick", "revert")


class PersonAtWork(GitauditError):
    """Someone other than the agent has used git in the work tree."""

    def __init__(self, action: str) -> None:
        super().__init__(
            f"someone {action} in the run's work tree",
            "To use git beside a run, start it with `gitaudit run --worktree`.",
        )


class Mark(NamedTuple):
    """Git's state before the agent or a check starts. Journals store it in this order."""

    confined: bool
    """Whether the agent and the checks are unable to write git's directory."""
    last_moves: tuple[str, ...] | None = None
    """The newest entries in HEAD's reflog. A journal from 0.2.0 has None."""
    stash: tuple[str, ...] = ()
    staged: tuple[str, ...] = ()
    """The trees that the loop itself has put in git's index since."""


def take_mark(repo: Repo, branch: str, *, confined: bool) -> Mark:
    newest = read_reflog(repo, "HEAD", _MOVES_IN_MARK)
    stash = _stash_of(repo, branch) if confined else ()
    return Mark(confined, _identify(newest), stash)


class Watch(NamedTuple):
    """Compares git's state with a mark that was taken while `branch` was checked out at `base`."""

    repo: Repo
    branch: str
    base: str
    mark: Mark

    def persons_action(self) -> str | None:
        """Return what a person has done since the mark, such as "ran `git pull`", or None."""
        repo = self.repo
        ref = f"refs/heads/{self.branch}"
        if self.mark.confined:
            if operation := operation_under_way(repo):
                return f"began a {operation}"
            if _stash_of(repo, self.branch) != tuple(self.mark.stash):
                return "ran `git stash`"
        if moves := self._persons_moves():
            named = (name for name in _COMMANDS if moves[-1].message.startswith(name))
            return next((f"ran `git {name}`" for name in named), "moved HEAD")
        if read_head(repo) != Head(self.base, ref):
            # From another work tree, a branch is moved with no entry in this HEAD's reflog.
            by_person = read_reflog(repo, ref, limit=1) and (
                tip_before_agent(repo, ref) not in (self.base, None)
            )
            return "moved HEAD" if self.mark.confined or by_person else None
        return "staged changes" if self._has_staged(self.base) else None

    def check(self) -> None:
        """Raise PersonAtWork if a person has used git since the mark."""
        if action := self.persons_action():
            raise PersonAtWork(action)

    @contextmanager
    def exclusively(self) -> Iterator[None]:
        """Do as `check`, and keep a person's git from changing the files during the block."""
        with locked_index(self.repo):
            self.check()
            yield

    def may_have_changed_files(self, tip: str) -> bool:
        """Return whether a person's git may have left uncommitted changes, with HEAD at `tip`.

        Commits on top of `base` leave none. A reset, a popped stash or a squash merge can.
        """
        if not self.repo.is_ancestor(self.base, tip):
            return True
        if any(move.message.startswith(("reset", "checkout")) for move in self._persons_moves()):
            return True
        popped = set(self.mark.stash).difference(_stash_of(self.repo, self.branch))
        return bool(popped) or self._has_staged(tip)

    def _persons_moves(self) -> list[ReflogEntry]:
        """Return the entries that a person has added to HEAD's reflog, newest first."""
        if self.mark.last_moves is None:
            return []
        marked = tuple(self.mark.last_moves)
        if _identify(read_reflog(self.repo, "HEAD", _MOVES_IN_MARK)) == marked:
            return []
        moves = read_reflog(self.repo, "HEAD", MAX_MOVES)
        new = takewhile(lambda index: _identify(moves[index:]) != marked, range(len(moves)))
        return [moves[index] for index in new if _is_by_person(moves[index])]

    def _has_staged(self, head: str) -> bool:
        trees = [*reversed(self.mark.staged), head]
        return self.mark.confined and not any(index_holds(self.repo, tree) for tree in trees)


class Lookout:
    """A `should_stop` for a command: true once a person has used git. It is cheap to ask often."""

    def __init__(self, current_watch: Callable[[], Watch]) -> None:
        self._current_watch = current_watch
        self._looked_at = self._changed_at()
        self._action: str | None = None

    def __call__(self) -> bool:
        watch = self._current_watch()
        # After an agent that can write git's config, that must be restored before git is run.
        if watch.mark.confined and not self._action and self._changed_at() != self._looked_at:
            self._looked_at = self._changed_at()
            with suppress(GitError):  # Ctrl-C reaches git too; the next `check` has the last word
                self._action = watch.persons_action()
        return self._action is not None

    def check(self) -> None:
        """Raise PersonAtWork if it stopped the command, even if that action was undone since."""
        if self._action:
            watch = self._current_watch()
            with locked_index(watch.repo):  # the person's command may not have ended
                raise PersonAtWork(watch.persons_action() or self._action)

    def _changed_at(self) -> int:
        """Return when git's directory last changed, as it does with every lock that git takes."""
        return os.stat(self._current_watch().repo.git_dir).st_mtime_ns


def _identify(moves: list[ReflogEntry]) -> tuple[str, ...]:
    return tuple(" ".join(move) for move in moves[:_MOVES_IN_MARK])


def _is_by_person(move: ReflogEntry) -> bool:
    return move.email != AGENT_EMAIL and not move.message.startswith(OWN_MOVE)


def _stash_of(repo: Repo, branch: str) -> tuple[str, ...]:
    """Return the stash's commits or, since work trees share it, only those made on `branch`."""
    if not repo.objects.read(STASH):  # the usual case, answered without starting git
        return ()
    is_shared = any(Path(repo.common_dir).glob("worktrees/*"))
    made_here = (f"WIP on {branch}: ", f"On {branch}: ")
    entries = read_reflog(repo, STASH)
    return tuple(
        entry.commit for entry in entries if not is_shared or entry.message.startswith(made_here)
    )
