"""Fetches from remotes and pushes to them."""

import os
import subprocess
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from gitaudit.git import lfs
from gitaudit.git.repo import Repo
from gitaudit.util.errors import GitauditError
from gitaudit.util.text import one_line

TIMEOUT_SECONDS = 600


class Unreachable(GitauditError):
    """The remote did not answer, or denied this user access."""


class Pushed(NamedTuple):
    ok: bool
    message: str
    """What the host printed or, failing that, git's reason for each rejected ref."""


class Remote:
    def __init__(self, repo: Repo, name: str, branch: str, folder: str = ".") -> None:
        """A relative URL is resolved from `folder`, which is the user's own checkout."""
        self.name = name
        self.branch = branch
        self.ref = f"refs/heads/{branch}"
        self._repo = repo
        self._location = ("-C", folder, f"--git-dir={repo.git_dir}")
        self._folder = folder
        self._lfs_settings = lfs.settings_version(repo, folder)

    def __str__(self) -> str:
        return f"{self.name}/{self.branch}"

    def check(self) -> None:
        """Raise Unreachable unless both fetching and pushing can connect."""
        self._run("ls-remote", "--", self.name, self.ref)
        self.push([f"HEAD:{self.ref}"], dry_run=True)  # pushing may use another URL or login

    def fetch(self, *refspecs: str) -> None:
        options = ("--prune", "--no-tags", "--no-recurse-submodules", "--no-write-fetch-head")
        self._run("fetch", "-q", "--no-auto-maintenance", *options, "--", self.name, *refspecs)

    def push(
        self,
        refspecs: Sequence[str],
        leases: Sequence[tuple[str, str]] = (),
        *,
        dry_run: bool = False,
        has_files: bool = True,
    ) -> Pushed:
        """Push all of the refs or none, after their Git LFS objects if the commits have files.

        A lease is a ref and the id that it must have on the remote; "" means no such ref.
        """
        if has_files and not dry_run and (problem := self._upload_lfs(refspecs)):
            return Pushed(False, problem)
        code, stdout, stderr = self._attempt(
            *("push", "--porcelain", "--no-follow-tags", "--recurse-submodules=no"),
            *(["--atomic"] if len(refspecs) > 1 else []),
            *(["--dry-run"] if dry_run else []),
            *(f"--force-with-lease={ref}:{expected}" for ref, expected in leases),
            *("--", self.name, *refspecs),
        )
        lines = stdout.splitlines()
        rejections = [line.rpartition("\t")[2] for line in lines if line.startswith("!")]
        if code and not rejections:
            raise self._unreachable(stderr)
        from_host = [
            line.removeprefix("remote:").strip()
            for line in stderr.splitlines()
            if line.startswith("remote:")
        ]
        return Pushed(not code, "\n".join(filter(None, from_host or rejections)))

    def _upload_lfs(self, refspecs: Sequence[str]) -> str | None:
        """Do what LFS's pre-push hook would. Return why that failed, or None."""
        sources = [refspec.removeprefix("+").partition(":")[0] for refspec in refspecs]
        if not (any(sources) and lfs.has_objects(self._repo)):
            return None
        if lfs.settings_version(self._repo, self._folder) != self._lfs_settings:
            return (
                f"{lfs.SETTINGS_FILE} changed during the run, and it says where Git LFS uploads "
                "go. Look at it, then push yourself or run again."
            )
        code, stdout, stderr = self._attempt("lfs", "push", "--", self.name, *filter(None, sources))
        if not code:
            return None
        self._run("ls-remote", "--", self.name, self.ref)  # raises if the network is to blame
        return f"Git LFS could not upload: {one_line(stderr or stdout, 400)}"

    def _run(self, *arguments: str) -> None:
        code, _, stderr = self._attempt(*arguments)
        if code:
            raise self._unreachable(stderr)

    def _attempt(self, *arguments: str) -> tuple[int, str, str]:
        with self._repo.spawn(*self._location, *arguments) as git:
            try:
                stdout, stderr = git.communicate(timeout=TIMEOUT_SECONDS)
            except subprocess.TimeoutExpired:
                git.kill()
                raise self._unreachable(f"no answer in {TIMEOUT_SECONDS} seconds") from None
        return git.returncode, stdout.decode(errors="replace"), stderr.decode(errors="replace")

    def _unreachable(self, reason: str) -> Unreachable:
        return Unreachable(
            f"cannot reach the remote {self.name}: {one_line(reason, 400)}",
            f"Make `git fetch {self.name}` and `git push {self.name}` work with no prompt.",
        )


def list_remotes(repo: Repo) -> list[str]:
    return repo.text("remote").split()


def fetch_all(repo: Repo) -> str | None:
    """Fetch from every remote. Return the first line of git's error if that fails."""
    done = repo.attempt("fetch", "--all", "--quiet")
    if done.returncode:
        return done.stderr.decode(errors="replace").strip().partition("\n")[0]
    return None


def last_fetched(repo: Repo) -> float | None:
    """Return when this clone last fetched, or else when it was cloned."""
    # A fetch writes FETCH_HEAD, and leaves it empty if it fails. Only a clone writes origin/HEAD.
    paths = (
        os.path.join(repo.git_dir, "FETCH_HEAD"),
        os.path.join(repo.common_dir, "FETCH_HEAD"),
        os.path.join(repo.common_dir, "refs/remotes/origin/HEAD"),
    )
    times = []
    for path in paths:
        with suppress(OSError):
            if (stat := os.stat(path)).st_size:
                times.append(stat.st_mtime)
    return max(times, default=None)
