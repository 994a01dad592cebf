"""Fetching and pushing for a run."""

import subprocess
from collections.abc import Sequence
from typing import NamedTuple

from gitaudit.git.repo import Repo
from gitaudit.util.errors import GitauditError
from gitaudit.util.text import one_line

TIMEOUT_SECONDS = 600


class Unreachable(GitauditError):
    """The remote did not answer, or would not let this user in."""


class Pushed(NamedTuple):
    ok: bool
    message: str
    """The host's words, and git's."""


class Remote:
    def __init__(self, repo: Repo, name: str, branch: str, folder: str = ".") -> None:
        """A relative URL is read from `folder`, which is the user's own checkout."""
        self.name, self.branch = name, branch
        self.ref = f"refs/heads/{branch}"
        self._repo, self._place = repo, ("-C", folder, f"--git-dir={repo.git_dir}")

    def __str__(self) -> str:
        return f"{self.name}/{self.branch}"

    def check(self) -> None:
        self._ask("ls-remote", "--", self.name, self.ref)
        self.push([f"HEAD:{self.ref}"], dry_run=True)  # pushing may take another URL, or login

    def fetch(self, *refspecs: str) -> None:
        options = ("--prune", "--no-tags", "--no-recurse-submodules", "--no-write-fetch-head")
        self._ask("fetch", "-q", "--no-auto-maintenance", *options, "--", self.name, *refspecs)

    def push(
        self,
        refspecs: Sequence[str],
        leases: Sequence[tuple[str, str]] = (),
        *,
        dry_run: bool = False,
    ) -> Pushed:
        """Move all of the refs or none. A lease is a ref with the id that it must have, or ""."""
        code, stdout, stderr = self._talk(
            *("push", "--porcelain", "--no-follow-tags", "--recurse-submodules=no"),
            *(["--atomic"] if len(refspecs) > 1 else []),
            *(["--dry-run"] if dry_run else []),
            *(f"--force-with-lease={ref}:{expected}" for ref, expected in leases),
            *("--", self.name, *refspecs),
        )
        refusals = [line.rpartition("\t")[2] for line in stdout.splitlines() if line[:1] == "!"]
        if code and not refusals:
            raise self._unreachable(stderr)
        host = [line[7:].strip() for line in stderr.splitlines() if line.startswith("remote:")]
        return Pushed(not code, "\n".join(filter(None, host or refusals)))

    def _ask(self, *arguments: str) -> None:
        code, _, stderr = self._talk(*arguments)
        if code:
            raise self._unreachable(stderr)

    def _talk(self, *arguments: str) -> tuple[int, str, str]:
        with self._repo.spawn(*self._place, *arguments) as git:
            try:
                stdout, stderr = git.communicate(timeout=TIMEOUT_SECONDS)
            except subprocess.TimeoutExpired:
                git.kill()
                raise self._unreachable(f"no answer in {TIMEOUT_SECONDS} seconds") from None
        return git.returncode, stdout.decode(errors="replace"), stderr.decode(errors="replace")

    def _unreachable(self, said: str) -> Unreachable:
        return Unreachable(
            f"cannot reach the remote {self.name}: {one_line(said, 400)}",
            f"Make `git fetch {self.name}` and `git push {self.name}` work with no prompt.",
        )
