"""Which git this is, and where it looks for hooks."""

import os

from gitaudit.git.repo import Repo


def git_version(repo: Repo) -> str:
    """Return git's own words, such as `version 2.39.5 (Apple Git-154)`."""
    return repo.text("version").removeprefix("git ")


def hooks_folder(repo: Repo) -> str:
    """Return the folder whose hooks git runs, which `core.hooksPath` can change."""
    return os.path.join(repo.folder, repo.text("rev-parse", "--git-path", "hooks"))
