"""How fresh a clone is."""

import os
from collections.abc import Iterator
from contextlib import suppress

from gitaudit.git.repo import Repo
from gitaudit.report.model import Finding


def fetch(repo: Repo) -> Iterator[Finding]:
    """A host that is down must not cost the reader the report."""
    if repo.bare and repo.setting("remote.origin.url") and not repo.setting("remote.origin.fetch"):
        message = "This bare clone is not set up to fetch branches, so it may be out of date"
        command = "git config remote.origin.fetch '+refs/heads/*:refs/remotes/origin/*'"
        yield Finding("fetch-failed", None, message, command)
        return
    done = repo.attempt("fetch", "--all", "--quiet")
    if done.returncode:
        said = done.stderr.decode(errors="replace").strip().partition("\n")[0]
        message = "The fetch failed, so this may not be the whole night"
        yield Finding("fetch-failed", None, message, "git fetch --all", said)


def last_fetched(repo: Repo) -> float | None:
    """A fetch writes FETCH_HEAD, and leaves it empty if it fails. A clone writes neither that nor,
    later, the remote's HEAD."""
    moments = []
    for folder, name in (
        (repo.git_dir, "FETCH_HEAD"),
        (repo.common_dir, "FETCH_HEAD"),
        (repo.common_dir, "refs/remotes/origin/HEAD"),
    ):
        with suppress(OSError):
            if (facts := os.stat(os.path.join(folder, name))).st_size:
                moments.append(facts.st_mtime)
    return max(moments, default=None)
