"""Adds, retires and revokes the policy's keys, each in one commit that a maintainer signs."""

from collections.abc import Iterator, Mapping
from difflib import get_close_matches

from gitaudit.commits.unmerged_work import UnmergedWork, find_unmerged_work
from gitaudit.commits.user_commit import commit_as_user, refuse_uncommitted
from gitaudit.config.config_toml import KEYS_PATH
from gitaudit.gate.judge import Judgement
from gitaudit.gate.mainline import mainline_tip, with_landed_keys
from gitaudit.gate.policy import Policy, policy_at
from gitaudit.git.log import mainline_changing
from gitaudit.git.repo import Repo
from gitaudit.setup.keys.git_config import trust_policy_keys
from gitaudit.signing import key_store
from gitaudit.signing.keyring import Keyring, parse_key_file, public_key
from gitaudit.signing.public_keys import KeyBundle, has_user_id
from gitaudit.signing.verdict import SUFFIXES, Key
from gitaudit.util.errors import GitauditError
from gitaudit.util.text import listed

_SHORTEST_FINGERPRINT = 8


def head_keyring(repo: Repo) -> Keyring:
    keyring = policy_at(repo, repo.resolve("HEAD")).keyring
    if not keyring:
        raise GitauditError(
            f"this branch has no keys in {KEYS_PATH}",
            "If your team has adopted gitaudit, pull the default branch and run this there.\n"
            "If not, run `gitaudit init`.",
        )
    return keyring


def landed_keyring(repo: Repo) -> Keyring:
    """Return the keys of this branch and of the default branch, which may have newer ones."""
    policy = branch_policy(repo)
    return policy.keyring if policy.has_keys else head_keyring(repo)


def branch_policy(repo: Repo) -> Policy:
    """Return HEAD's policy with the default branch's keys, or that branch's if HEAD has none."""
    own = policy_at(repo, repo.resolve("HEAD"))
    return with_landed_keys(repo, own) if own.has_keys else policy_at(repo, mainline_tip(repo))


def key_name(typed: str) -> str:
    if name := key_store.file_name(typed):
        return name
    raise GitauditError(f"{typed!r} cannot name a key", "Use letters and digits, like ada-laptop.")


def add_keys(repo: Repo, role: str, offered: Mapping[str, KeyBundle]) -> str | None:
    """Enrol keys by name, update them, or change their role, all in one commit.

    Return the commit, or None if nothing changed.
    """
    keyring = head_keyring(repo)
    changes: dict[str, bytes | None] = {}
    for name, bundle in offered.items():
        changes |= _with_key(keyring, role, name, bundle)
    if not changes:
        return None
    subject = f"Enrol {listed(list(offered), 3)} as {role}"
    if changes.keys() <= keyring.files.keys():
        subject = f"Update the key {listed(list(changes), 3)}"
    fingerprints = [each for bundle in offered.values() for each in bundle.fingerprints]
    return _commit(repo, changes, subject, fingerprints)


def without_agents_keys(offered: KeyBundle) -> KeyBundle:
    """Return a person's keys without their agents', which gpg exports under the same address."""
    own = [key for key in offered.keys if not has_user_id(key, f"({key_store.AGENT_COMMENT})")]
    return offered._replace(keys=own or offered.keys)


def _with_key(
    keyring: Keyring, role: str, name: str, offered: KeyBundle
) -> dict[str, bytes | None]:
    """Return the new content of each file that enrolling a key changes; None deletes the file."""
    same = [key for key in keyring.keys if key.fingerprint in offered.fingerprints]
    if any(key.role == "revoked" for key in same):
        raise GitauditError(
            "that key was revoked here", "Its owner makes another with `gitaudit key make --new`."
        )
    path = f"{role}/{name}{SUFFIXES[offered.kind]}"
    if same and same[0].role == role:
        path = same[0].path
    old_paths = sorted({key.path for key in same})
    if path not in old_paths and path.lower() in map(str.lower, keyring.files):
        raise GitauditError(
            f"{path} holds another key", f"Give this one its own name, like {name}-laptop."
        )
    older = [key for old in old_paths for key in parse_key_file(offered.kind, keyring.files[old])]
    data = offered.file(older)
    if old_paths == [path] and data == KeyBundle(offered.kind, older).file():
        return {}
    return {**dict.fromkeys(old_paths), path: data}


def retire_key(repo: Repo, key: Key) -> tuple[str, UnmergedWork]:
    """Remove a key. Return the commit, and the key's unmerged work, which that keeps good."""
    if key.role == "revoked":
        raise GitauditError(
            f"{key.name} is revoked already", "It stays listed, so that its commits stay tainted."
        )

    def is_signed_by_it(found: Judgement) -> bool:
        verdicts = (found.signature, *(entry.signature for entry in found.entries))
        signers = (signer for state, signer, _ in verdicts if state == "good")
        return any(signer and signer.fingerprint == key.fingerprint for signer in signers)

    changes = _without(repo, key)
    work = find_unmerged_work(repo, is_signed_by_it)
    subject = f"Retire the key {key.path}"
    return _commit(repo, changes, subject, [key.fingerprint], work.trailers), work


def revoke_key(repo: Repo, wanted: str, reason: str = "") -> tuple[Key, str | None]:
    """Revoke a current or retired key. Return it and the commit (None if already revoked)."""
    keyring = head_keyring(repo)
    holding = next((ring for ring in _keyrings(repo) if _matches(ring, wanted)), keyring)
    key = find_key(holding, wanted)
    if any(one.role == "revoked" for one in _matches(keyring, key.fingerprint)):
        return key, None
    file = f"{key.name}{SUFFIXES[key.kind]}"
    if f"revoked/{file}" in keyring.files:
        file = f"{key.name}-{key_store.file_name(key.fingerprint)[-8:]}{SUFFIXES[key.kind]}"
    revoked = KeyBundle(key.kind, [public_key(holding, key)])
    changes = {**_without(repo, key), f"revoked/{file}": revoked.file()}
    subject = f"Revoke the key {key.path}"
    if reason:
        subject += f"\n\n{reason}"
    commit = _commit(repo, changes, subject, [key.fingerprint])
    for local in (*key_store.agent_keys(), *key_store.user_keys()):
        if local.fingerprint == key.fingerprint:
            local.revoked_mark.touch()
    return key, commit


def find_key(keyring: Keyring, wanted: str) -> Key:
    """Return the one key with this name, ROLE/NAME, path, or end of a fingerprint."""
    found = _matches(keyring, wanted)
    found = [key for key in found if key.role != "revoked"] or found
    if len({key.fingerprint for key in found}) == 1:
        return found[0]
    if found:
        choices = "".join(f"\n  {key.fingerprint}  {key.path}" for key in found)
        raise GitauditError(f"{wanted} names several keys:{choices}", "Give one's fingerprint.")
    near = get_close_matches(wanted, [key.name for key in keyring.keys], 1)
    hint = f"Did you mean {near[0]}?" if near else "`gitaudit key list` shows them all."
    raise GitauditError(f"no key is called {wanted}", hint)


def _matches(keyring: Keyring, wanted: str) -> list[Key]:
    word = wanted.strip().lower().removeprefix(f"{KEYS_PATH}/")
    digits = word.replace(" ", "").removeprefix("0x")
    return [
        key
        for key in keyring.keys
        if key.name.lower() in (word, key_store.file_name(word))
        or word in (key.path.lower(), key.path.lower().removesuffix(SUFFIXES[key.kind]))
        or (len(digits) >= _SHORTEST_FINGERPRINT and key.fingerprint.lower().endswith(digits))
    ]


def _keyrings(repo: Repo) -> Iterator[Keyring]:
    """Yield the current keyring, then each earlier one, newest first."""
    yield head_keyring(repo)  # most callers stop here, before the walk through history
    for commit in mainline_changing(repo, "HEAD", KEYS_PATH):
        yield policy_at(repo, commit.id).keyring


def _without(repo: Repo, key: Key) -> dict[str, bytes | None]:
    """Return the new content of each file that holds `key`; None deletes the file."""
    keyring = head_keyring(repo)
    if {one.fingerprint for one in keyring.keys if one.role == "maintainer"} == {key.fingerprint}:
        raise GitauditError(
            f"{key.name} is the only maintainer, and one must remain",
            "Enrol another first: `gitaudit key make --new` does so for you.",
        )
    files: dict[str, bytes | None] = {}
    for path in {one.path for one in keyring.keys if one.fingerprint == key.fingerprint}:
        held = parse_key_file(key.kind, keyring.files[path])
        others = [one for one in held if one.fingerprint != key.fingerprint]
        files[path] = KeyBundle(key.kind, others).file() or None
    return files


def _commit(
    repo: Repo,
    changes: Mapping[str, bytes | None],
    message: str,
    fingerprints: list[str],
    trailers: str = "",
) -> str:
    files = {f"{KEYS_PATH}/{path}": data for path, data in changes.items()}
    refuse_uncommitted(repo, *files)
    named = "".join(f"Key: {fingerprint}\n" for fingerprint in fingerprints)
    commit = commit_as_user(repo, files, f"{message}\n\n{named}{trailers}")
    trust_policy_keys(repo, head_keyring(repo))
    return commit
