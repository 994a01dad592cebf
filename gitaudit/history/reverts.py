"""Says which commits were undone, by `gitaudit revert` or by plain `git revert`."""

import re

from gitaudit.git.log import LoggedCommit, search_commits
from gitaudit.git.repo import Repo
from gitaudit.trailers import parse_records, read_trailers

REVERTS_TRAILER = "Gitaudit-Reverts"
_GIT_WORDS = "This reverts commit"
# `git revert --reference` abbreviates the id.
_GIT_REVERT = re.compile(rf"^{_GIT_WORDS} ([0-9a-f]{{4,64}})\b", re.MULTILINE)


class Reverts:
    """The reverts on one branch. A revert that was itself reverted undoes nothing."""

    def __init__(self, repo: Repo) -> None:
        self._repo = repo
        self._by_target: dict[str, list[LoggedCommit]] = {}

    def add(self, commit: LoggedCommit) -> None:
        """Note what `commit` reverts, if anything."""
        if "reverts" not in commit.message.lower():  # most commits, and quicker than parsing them
            return
        targets = [value for key, value in read_trailers(commit.message) if key == "reverts"]
        targets = targets or _GIT_REVERT.findall(commit.message)
        if not targets or parse_records(commit.message).records:  # an agent may quote a revert
            return
        for target in targets:
            whole_id = target if len(target) == len(commit.id) else self._repo.resolve(target)
            # Only an ancestor can be reverted. This also rules out two reverts of each other.
            if whole_id and (whole_id == target or self._is_older(whole_id, commit.id)):
                self._by_target.setdefault(whole_id, []).append(commit)

    def message_for(self, commit: str) -> str | None:
        """Return the message of the commit that undid `commit`, or None if it still stands."""
        for revert in self._by_target.get(commit, ()):
            if self.message_for(revert.id) is None:
                return revert.message
        return None

    def _is_older(self, commit: str, than: str) -> bool:
        return commit != than and self._repo.is_ancestor(commit, than)


def read_reverts(repo: Repo, tip: str, after: str) -> Reverts:
    """Return the reverts that `tip` reaches and the commit `after` does not."""
    reverts = Reverts(repo)
    texts = [REVERTS_TRAILER, _GIT_WORDS]
    for commit in search_commits(repo, [tip, f"^{after}"], texts, match_any=True):
        reverts.add(commit)
    return reverts
