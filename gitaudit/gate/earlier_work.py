"""Commits that were on unmerged branches when a maintainer retired a key or guarded a path.

A date cannot show that a commit is older than a change of policy, so the commit that makes the
change names them. It names each one, since a clone may lack the tip that would lead to it.
"""

from collections.abc import Iterable, Iterator
from functools import cache, cached_property

from gitaudit.config.config_toml import FOLDER
from gitaudit.gate.judge import Judge
from gitaudit.gate.policy import Policy
from gitaudit.git.commit import Commit
from gitaudit.git.log import mainline_changing, search_commits
from gitaudit.signing.keyring import Keyring, public_key
from gitaudit.trailers import read_trailers

TRAILER = "Gitaudit-Earlier"


class EarlierWork:
    """The commits that one mainline's changes of policy name. Nothing is read until asked for."""

    def __init__(self, judge: Judge, tip: str | None) -> None:
        self._judge = judge
        self._repo = judge.store.repo
        self._tip = tip
        self._with_keys_of = cache(_with_keys_of)

    def policies_for(self, commit: str) -> list[Policy]:
        """Return the policy that was in force before each change that names a commit."""
        return self._named.get(commit, [])

    def with_retired_keys(self, policy: Policy, earlier: Iterable[Policy]) -> Policy:
        """Return a policy with the keys that it has lost, none of them a maintainer's any more."""
        for old in earlier:
            policy = self._with_keys_of(policy, old)
        return policy

    @cached_property
    def _named(self) -> dict[str, list[Policy]]:
        named: dict[str, list[Policy]] = {}
        at = self._judge.policies.at
        for landed in mainline_changing(self._repo, self._tip, FOLDER) if self._tip else ():
            before = at(next(iter(landed.parents), None))
            if not before.has_keys:
                break
            if before is not at(landed.id):
                for commit in self._named_in([landed.id, f"^{landed.parents[0]}"], before):
                    named.setdefault(commit, []).append(before)
        return named

    def _named_in(self, revisions: list[str], policy: Policy) -> Iterator[str]:
        """Yield the ids that a mainline commit names, or a commit that it merges."""
        for found in list(search_commits(self._repo, revisions, [f"{TRAILER}:"])):
            commit = self._repo.objects.commit(found.id)
            if len(found.parents) == 1 and self._is_maintainers_change(commit, policy):
                yield from (text for key, text in read_trailers(found.message) if key == "earlier")

    def _is_maintainers_change(self, commit: Commit, policy: Policy) -> bool:
        at = self._judge.policies.at
        state, key, _ = policy.keyring.check(commit, commit.committer.time)
        return (
            state == "good"
            and key is not None
            and key.role == "maintainer"
            and at(self._tip).keyring.check(commit, commit.committer.time).state != "revoked"
            and at(commit.tree) is not at(commit.parents[0])
        )


def _with_keys_of(policy: Policy, old: Policy) -> Policy:
    from gitaudit.signing.public_keys import KeyBundle  # hooks start quicker without

    # A revoked key is still listed, and so is not among the lost.
    listed = {key.fingerprint for key in policy.keyring.keys}
    files = dict(policy.keyring.files)
    for key in old.keyring.keys:
        if key.fingerprint not in listed:
            role = "developer" if key.role == "maintainer" else key.role
            name = key.path.partition("/")[2]
            data = KeyBundle(key.kind, [public_key(old.keyring, key)]).file()
            while files.setdefault(f"{role}/{name}", data) != data:  # a successor took its name
                name = f"retired-{name}"
    return policy if files == policy.keyring.files else policy.with_keys(Keyring(files))
