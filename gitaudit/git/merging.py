"""Tells a merge driver what git is merging."""

import os

from gitaudit.git.default_branch import default_name, list_branches
from gitaudit.git.repo import Repo

_MERGED = "GITHEAD_"  # `git merge` sets GITHEAD_<id> for each commit that it brings in


def is_merging_default_branch(repo: Repo) -> bool:
    """Return whether `git merge` is bringing the default branch into another branch."""
    merged = [name.removeprefix(_MERGED) for name in os.environ if name.startswith(_MERGED)]
    if not merged:
        return False
    branches = list_branches(repo)
    default = default_name(repo, branches)
    if branches.current in (None, default):
        return False
    tips = [tip for name, tip in branches.remote.items() if name.partition("/")[2] == default]
    tips += [tip for name, tip in branches.local.items() if name == default]
    return any(repo.is_ancestor(commit, tip) for commit in merged for tip in tips)
