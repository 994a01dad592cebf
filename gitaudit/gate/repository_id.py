"""Names a repository, so that an entry which was signed for one proves nothing in another.

The id is a hash of the first keys and the root commit. The keys alone would not do: a person's
repositories all have the same ones.
"""

import hashlib
from bisect import bisect_left
from collections.abc import Iterator
from weakref import WeakKeyDictionary

from gitaudit.config.config_toml import KEYS_PATH
from gitaudit.gate.blob_cache import BlobCache
from gitaudit.gate.policy import Policies, Policy
from gitaudit.git.first_parents import first_parents, roots
from gitaudit.git.graph import commits_touching
from gitaudit.git.repo import Repo

_ID_LENGTH = 12
_UNKNOWN_ROOT = ""
_SIGNING_IDS: "WeakKeyDictionary[Repo, str]" = WeakKeyDictionary()


def id_for_signing(repo: Repo, tip: str) -> str:
    """Return the id to sign an entry for, in a commit on top of `tip`."""
    if repo not in _SIGNING_IDS:
        _SIGNING_IDS[repo] = _first_id(repo, Policies(BlobCache(repo)), tip)
    return _SIGNING_IDS[repo]


class RepositoryIds:
    """The ids that mean this repository. History is walked only for one that is new."""

    def __init__(self, repo: Repo, policies: Policies) -> None:
        self._repo = repo
        self._policies = policies
        self._known: set[str] = set()
        self._searched: str | None = None

    def includes(self, wanted: str, tip: str) -> bool:
        """Return whether `wanted` names the repository of `tip`. A shallow clone cannot deny it."""
        if wanted in self._known or self._repo.shallow:
            return True
        if tip != self._searched:
            self._known.add(_first_id(self._repo, self._policies, tip))
            if wanted not in self._known:
                self._known.update(self._other_ids(tip))
                self._searched = tip
        return wanted in self._known

    def _other_ids(self, tip: str) -> Iterator[str]:
        """Yield the ids that a signer who saw another part of this history would have used.

        A shallow clone knows no root and takes later keys for the first, and a merge can change
        which line is the first-parent line.
        """
        repo = self._repo
        key_changes = [None, *commits_touching(repo, [tip], [KEYS_PATH])]
        for root in (_UNKNOWN_ROOT, *roots(repo, tip)):
            yield from (_hash(root, self._policies.at(commit)) for commit in key_changes)


def _first_id(repo: Repo, policies: Policies, tip: str) -> str:
    line = first_parents(repo, tip)
    adoption = bisect_left(line, True, key=lambda commit: policies.at(commit).has_keys)
    policy = policies.at(line[adoption] if adoption < len(line) else None)
    return _hash(_UNKNOWN_ROOT if repo.shallow else line[0], policy)


def _hash(root: str, policy: Policy) -> str:
    fingerprints = sorted(key.fingerprint for key in policy.keyring.keys)
    return hashlib.sha256(" ".join([root, *fingerprints]).encode()).hexdigest()[:_ID_LENGTH]
