"""The work tree that a loop owns, with its repository, stored state and steering."""

import os
from collections.abc import Mapping
from subprocess import CompletedProcess

from gitaudit.git.hooks import without_hooks
from gitaudit.git.repo import Repo, environment_outside_git, failure
from gitaudit.loop.workspace.backup import Backup
from gitaudit.loop.workspace.git_files import GitFiles
from gitaudit.loop.workspace.journal import Journal
from gitaudit.loop.workspace.person import Watch
from gitaudit.loop.workspace.pipes import freed_from_pipes
from gitaudit.loop.workspace.steering import Steering
from gitaudit.loop.workspace.store import StateStore
from gitaudit.loop.workspace.work_tree import WorkTree
from gitaudit.runs.folders import iteration_folder
from gitaudit.util.text import listed


class _LoopRepo(Repo):
    @property
    def temporary_root(self) -> str:
        return self._environment["TMPDIR"]

    def attempt(
        self, *arguments: str, input: bytes = b"", env: Mapping[str, str] | None = None
    ) -> CompletedProcess[bytes]:
        """Run git, and raise if a signal such as Ctrl-C killed it: that is not a "no"."""
        with freed_from_pipes(self.folder):
            done = super().attempt(*arguments, input=input, env=env)
        if done.returncode < 0:
            raise failure(arguments, f"it was ended by signal {-done.returncode}".encode())
        return done


class Workspace:
    def __init__(self, root: str) -> None:
        environment = environment_outside_git()
        self.store = StateStore(Repo(root, environment).git_dir)
        # A kill leaves temporary files, git's and ours. Here, the next run finds them.
        environment["TMPDIR"] = str(self.store.temporary)
        # An agent can write the files that hooks run. The loop's own git runs outside the sandbox,
        # within reach of the keys, so it runs no hook; the loop calls the gate itself.
        self.repo = without_hooks(_LoopRepo(root, environment))
        self.tree = WorkTree(self.repo, self.store)
        self.backup = Backup(self.repo, self.store)
        self.steering = Steering(self.repo, self.store)
        self.git_files = GitFiles(self.repo)
        self.unlogged: list[str] = []
        """Notes from between two iterations, for the next log entry."""

    def folder(self, journal: Journal, *below: str) -> str:
        """Return the iteration's private folder, or a path below it."""
        folder = iteration_folder(self.repo.common_dir, journal.run, journal.iteration)
        return os.path.join(folder, *below)

    def watch(self, journal: Journal) -> Watch:
        """Return what tells whether a person has used git here since the iteration began."""
        return Watch(self.repo, journal.branch, journal.base, journal.mark)

    def put_back_files(self) -> list[str]:
        """Put back what was deleted outside an iteration. Return notes, which are logged later."""
        self.backup.not_restored.clear()  # the last iteration's record names those
        notes = self.backup.put_back()
        self.unlogged += notes
        return notes

    def keep_late_changes(self, journal: Journal) -> list[str]:
        """Keep at a ref any change since the last snapshot, and return a note if there was one."""
        self.steering.collect_file(journal.base)
        ref = journal.ref("rescued")
        if not self.tree.keep_changes(journal.base, ref):
            return []
        return [f"Files changed after the agent had ended. They did not land, and are at {ref}."]

    def move_leftovers(self, run: str, iteration: int) -> list[str]:
        """Move out the untracked files that a restore left, and return a note if there were any."""
        folder = os.path.join(iteration_folder(self.repo.common_dir, run, iteration), "leftovers")
        moved = self.tree.move_untracked(folder)
        return [f"Moved {listed(moved)} to {folder}."] if moved else []
