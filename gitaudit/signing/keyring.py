"""The keys of a policy, and the check of a commit's signature against them."""

import re
from collections.abc import Mapping, Sequence
from functools import cached_property, lru_cache
from typing import Any, NamedTuple, Protocol

from gitaudit.git.commit import Commit
from gitaudit.signing.verdict import (
    ROLES,
    SUFFIXES,
    Key,
    Malformed,
    Role,
    Unsupported,
    Validity,
    Verdict,
)
from gitaudit.util.errors import GitauditError
from gitaudit.util.litter import is_litter

MAX_KEY_FILE_BYTES = 1_000_000
MAX_SIGNATURE_BYTES = 100_000
_KINDS = {suffix: kind for kind, suffix in SUFFIXES.items()}
_UNSIGNED = Verdict("unsigned", None, "it has no signature")


class PublicKey(Protocol):
    """What `openpgp.PublicKey` and `ssh.PublicKey` share."""

    @property
    def issuers(self) -> Sequence[object]: ...
    @property
    def fingerprint(self) -> str: ...
    @property
    def expires(self) -> int | None: ...
    @property
    def line(self) -> str: ...
    def check_usable(self) -> None: ...
    def verify(self, signature: Any, payload: bytes) -> Validity | None: ...


class _KeyInFile(NamedTuple):
    role: Role
    name: str
    path: str
    kind: str
    public: PublicKey

    def key(self) -> Key:
        public = self.public
        return Key(self.role, self.name, self.path, self.kind, public.fingerprint, public.expires)


class _Index(NamedTuple):
    by_issuer: dict[object, list[_KeyInFile]]
    """The keys, under each id by which a signature may name them."""
    keys: list[_KeyInFile]
    unreadable: list[tuple[str, str]]


class _Validated(NamedTuple):
    keys: list[Key]
    problems: list[tuple[str, str]]


class Keyring:
    """`files` maps `ROLE/NAME.asc` or `ROLE/NAME.pub` to bytes. Nothing is read until asked for."""

    def __init__(self, files: Mapping[str, bytes]) -> None:
        self.files = files
        self._good: dict[int, Verdict] = {}

    def __bool__(self) -> bool:
        """Return whether there are key files. A damaged one counts, so it turns no rule off."""
        return any(not _is_ignored(path) for path in self.files)

    @property
    def keys(self) -> list[Key]:
        return self._validated.keys

    @property
    def problems(self) -> list[tuple[str, str]]:
        """Return the path of each unusable key file, with the reason."""
        return self._validated.problems

    def check(self, commit: Commit, at: float) -> Verdict:
        """Verify a commit's signature. Expiry is judged at the time `at`."""
        payload, signatures = commit.signed_parts()
        if not signatures:
            return _UNSIGNED
        header, armoured = signatures[0]
        if commit.defect or len(signatures) > 1:
            return Verdict("bad", None, f"it has {commit.defect or 'a second signature'}")
        if header != (b"gpgsig-sha256" if len(commit.id) == 64 else b"gpgsig"):
            return Verdict("bad", None, "its signature is for another kind of repository")
        return self.check_document(payload, armoured, at, "git")

    def check_document(self, payload: bytes, armoured: bytes, at: float, namespace: str) -> Verdict:
        """Verify a detached signature. An SSH signature must be in this namespace."""
        try:
            signature = _parse_signature(armoured, namespace)
        except Unsupported as error:
            return Verdict("unsupported", None, f"its signature cannot be checked: {error}")
        except Malformed as error:
            return Verdict("bad", None, f"its signature is malformed: {error}")
        verdict = None
        for entry in self._index.by_issuer.get(signature.issuer, ()):
            try:
                if validity := entry.public.verify(signature, payload):
                    return self._verdict(entry, validity, at)
                verdict = Verdict("bad", None, f"its signature does not verify with {entry.path}")
            except Malformed as error:
                verdict = Verdict("unsupported", None, f"{entry.path} cannot check it: {error}")
        return verdict or Verdict(
            "unknown", None, f"it is signed by {signature.signer}, which is not in the policy"
        )

    def _verdict(self, entry: _KeyInFile, validity: Validity, at: float) -> Verdict:
        if validity.revoked or entry.role == "revoked":
            return Verdict("revoked", entry.key(), f"its key, {entry.path}, is revoked")
        if validity.expires is not None and at >= validity.expires:
            return Verdict("expired", entry.key(), f"its key, {entry.path}, had expired")
        if id(entry) not in self._good:
            self._good[id(entry)] = Verdict("good", entry.key(), f"signed by {entry.path}")
        return self._good[id(entry)]

    @cached_property
    def _index(self) -> _Index:
        """Parse every key file, without loading any cryptography yet."""
        by_issuer: dict[object, list[_KeyInFile]] = {}
        everything, problems = [], []
        for path in self.files:
            if _is_ignored(path):
                continue
            try:
                everything += _read_key_file(path, self.files[path])
            except Malformed as error:
                problems.append((path, str(error)))
        everything.sort(key=lambda entry: (ROLES.index(entry.role), entry.path))
        for entry in everything:
            for issuer in entry.public.issuers:
                by_issuer.setdefault(issuer, []).append(entry)
        return _Index(by_issuer, everything, problems)

    @cached_property
    def _validated(self) -> _Validated:
        by_issuer, everything, unreadable = self._index
        keys = []
        problems = list(unreadable)
        for entry in everything:
            try:
                entry.public.check_usable()
            except Malformed as error:
                problems.append((entry.path, str(error)))
                continue
            firsts = (by_issuer[issuer][0] for issuer in entry.public.issuers)
            if other := next((first for first in firsts if first.role != entry.role), None):
                problems.append((entry.path, f"its key is also filed as {other.path}"))
            else:
                keys.append(entry.key())
        keys.sort(key=lambda key: (-ROLES.index(key.role), key.name))
        return _Validated(keys, sorted(problems))


def public_key(keyring: Keyring, key: Key) -> PublicKey:
    """Return the parsed public key behind a key of the keyring."""
    held = parse_key_file(key.kind, keyring.files[key.path])
    return next(public for public in held if public.fingerprint == key.fingerprint)


@lru_cache(maxsize=2048)
def parse_key_file(kind: str, data: bytes) -> tuple[PublicKey, ...]:
    """Return the public keys in a file, or raise Malformed."""
    from gitaudit.signing import openpgp, ssh

    if len(data) > MAX_KEY_FILE_BYTES:
        raise Malformed(f"it is larger than {MAX_KEY_FILE_BYTES:,} bytes")
    if b"PRIVATE KEY" in data:
        raise Malformed("it holds a private key, which must never be committed")
    if b"\0" in data:
        raise Malformed("it is not UTF-8 text: save it as that, or export it with `gpg --armor`")
    if b"BEGIN SSH2 PUBLIC KEY" in data:
        raise Malformed("it is in PuTTY's format: convert it with `ssh-keygen -i -f FILE`")
    text = data.removeprefix(b"\xef\xbb\xbf")
    return tuple(ssh.parse_keys(text)) if kind == "ssh" else tuple(openpgp.parse_keys(text))


def _read_key_file(path: str, data: bytes) -> list[_KeyInFile]:
    folder, _, file = path.partition("/")
    role = next((role for role in ROLES if role == folder.lower()), None)
    name, suffix = file[:-4], file[-4:]
    kind = _KINDS.get(suffix.lower())
    if role is None:
        raise Malformed(f"its folder is not one of {', '.join(reversed(ROLES))}")
    if not kind or not name or "/" in name:
        raise Malformed("it is not named ROLE/NAME.asc (OpenPGP) or ROLE/NAME.pub (SSH)")
    return [_KeyInFile(role, name, path, kind, key) for key in parse_key_file(kind, data)]


def _is_ignored(path: str) -> bool:
    return path.rpartition("/")[2] in (".gitkeep", ".keep", "README.md") or is_litter(path)


def _parse_signature(armoured: bytes, namespace: str) -> Any:
    """Return an OpenPGP or an SSH signature. Its issuer matches only keys of its own kind."""
    from gitaudit.signing import openpgp, ssh

    if len(armoured) > MAX_SIGNATURE_BYTES:
        raise Malformed(f"it is larger than {MAX_SIGNATURE_BYTES:,} bytes")
    if armoured.startswith(b"-----BEGIN SSH "):
        return ssh.parse_signature(armoured, namespace)
    if armoured.startswith(b"-----BEGIN SIGNED MESSAGE"):
        raise Unsupported("it is an X.509 signature; sign with OpenPGP or SSH")
    return openpgp.parse_signature(armoured)


def whole_fingerprint(written: str) -> str:
    """Return a typed or pasted fingerprint as `Key.fingerprint` spells it.

    A short key id is refused, since another key can be made to share it.
    """
    word = "".join(written.split())
    if found := re.fullmatch("(?:0x)?([0-9a-f]{40}|[0-9a-f]{64})", word, re.IGNORECASE):
        return found[1].upper()
    if found := re.fullmatch("(?i:SHA256):([A-Za-z0-9+/]{43})=?", word):
        return f"SHA256:{found[1]}"
    raise GitauditError(
        f"the root key {written!r} is not a whole fingerprint",
        "Copy a maintainer's from `gitaudit key list`.",
    )
