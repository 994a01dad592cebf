"""Says which commits were undone, going by the messages of `gitaudit revert` and `git revert`."""

import re
from collections.abc import Iterator
from contextlib import closing

from gitaudit.git.diff import commit_changes
from gitaudit.git.graph import commits_touching, walk
from gitaudit.git.log import LoggedCommit, search_commits
from gitaudit.git.repo import Repo
from gitaudit.trailers import parse_records, quotes_records, read_trailers

REVERTS_TRAILER = "Gitaudit-Reverts"
_GIT_WORDS = "This reverts commit"
# `git revert --reference` abbreviates the id. For a merge, git adds the parent that it keeps.
_GIT_REVERT = re.compile(
    rf"(?m)^{_GIT_WORDS} ([0-9a-f]{{4,64}})\b(?:.*, reversing\s+changes made to ([0-9a-f]+))?"
)
_REBASED_WITHIN = 500
"""How many commits before a rebased revert are searched for the copy of what it undid."""


class Reverts:
    """The reverts on one branch. A revert that was itself reverted undoes nothing."""

    def __init__(self, repo: Repo) -> None:
        self._repo = repo
        self._by_target: dict[str, list[LoggedCommit]] = {}
        self.targets: dict[str, list[str]] = {}
        """The commits of this branch that each revert undoes."""
        self.of_other_branches: list[LoggedCommit] = []
        """Each `git revert` of a commit that this branch lacks."""
        self.in_squashes: list[LoggedCommit] = []
        """Each squash of agents' work that lists a revert too. Its message cannot be followed."""

    def add(self, commit: LoggedCommit) -> None:
        """Note what `commit` reverts, if anything."""
        message = commit.message
        if parse_records(message).records:  # an agent may quote a revert
            if quotes_records(message, commit.parents):
                self.in_squashes.append(commit)
            return
        named = [(value, "") for key, value in read_trailers(message) if key == "reverts"]
        for target, kept in named or _GIT_REVERT.findall(message):
            for undone in self._undone_by(commit, target, kept):
                self._by_target.setdefault(undone, []).append(commit)
        if commit.id not in self.targets and message.startswith('Revert "'):
            self.of_other_branches.append(commit)

    def revert_of(self, commit: str) -> LoggedCommit | None:
        """Return the commit that undid `commit`, or None if it still stands."""
        reverts = self._by_target.get(commit, ())
        return next((revert for revert in reverts if not self.revert_of(revert.id)), None)

    def is_restored(self, commit: str) -> bool:
        """Return whether `commit` was reverted, and each such revert was undone in turn."""
        return commit in self._by_target and not self.revert_of(commit)

    def perhaps_also_undone(self, since: str) -> dict[str, list[LoggedCommit]]:
        """Return, by commit, the standing reverts that change its files and do not name it.

        After `git revert --no-commit A B`, git's message names only B.
        """
        reverts = {
            revert.id: revert
            for target, reverts in self._by_target.items()
            for revert in reverts
            if self.targets.get(revert.id) == [target] and _GIT_WORDS in revert.message
        }
        ids = [each for revert in reverts for each in (revert, *self.targets[revert])]
        changes = commit_changes(self._repo, [(each, None) for each in ids])
        paths = {
            each: {file.path for file in files} for each, files in zip(ids, changes, strict=True)
        }
        found: dict[str, list[LoggedCommit]] = {}
        for revert in reverts.values():
            others = sorted(paths[revert.id] - paths[self.targets[revert.id][0]])
            if others and not self.revert_of(revert.id):
                older = filter(self._repo.objects.read, self._repo.objects.commit(since).parents)
                earlier = [*revert.parents, *(f"^{each}" for each in older)]
                for commit in commits_touching(self._repo, earlier, others):
                    found.setdefault(commit, []).append(revert)
        return found

    def _undone_by(self, revert: LoggedCommit, target: str, kept: str) -> Iterator[str]:
        """Yield the commit that a revert names, and all that it brought in if it is a merge."""
        found = self._repo.objects.read(f"{target}^{{commit}}") if _is_id(target) else None
        # Only an ancestor can be reverted. This also rules out two reverts of each other.
        if found and found.id != revert.id and self._repo.is_ancestor(found.id, revert.id):
            undone: str | None = found.id
        else:
            undone = self._rebased_copy(revert)
            if len(target) == len(revert.id):  # no commit can name a descendant's whole id
                yield target
        if undone:
            parents = self._repo.objects.commit(undone).parents
            targets = [undone]
            if len(parents) > 1:
                base = next((each for each in parents if each.startswith(kept)), parents[0])
                targets = list(walk(self._repo, undone, f"^{base}"))
            self.targets.setdefault(revert.id, []).extend(targets)
            yield from targets

    def _rebased_copy(self, revert: LoggedCommit) -> str | None:
        """Return the nearest ancestor with the subject that a revert quotes in its own."""
        quoted = re.match(r'(Revert|Reapply) "(.*)"', revert.message)
        if not quoted:
            return None
        subject = quoted[2] if quoted[1] == "Revert" else f'Revert "{quoted[2]}"'
        with closing(search_commits(self._repo, revert.parents, limit=_REBASED_WITHIN)) as earlier:
            alike = (each.id for each in earlier if each.message.partition("\n")[0] == subject)
            return next(alike, None)


def _is_id(text: str) -> bool:
    return bool(re.fullmatch("[0-9a-f]{4,64}", text))


def read_reverts(repo: Repo, tip: str, after: str) -> Reverts:
    """Return the reverts that `tip` reaches and the commit `after` does not."""
    reverts = Reverts(repo)
    texts = [REVERTS_TRAILER, _GIT_WORDS]
    for commit in search_commits(repo, [tip, f"^{after}"], texts, match_any=True):
        reverts.add(commit)
    return reverts
