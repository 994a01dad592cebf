"""The keys of a policy, and the verdict on a commit's signature."""

from collections.abc import Mapping, Sequence
from functools import cached_property, lru_cache
from typing import Any, NamedTuple, Protocol

from gitaudit.git.commit import Commit
from gitaudit.signing.verdict import ROLES, SUFFIXES, Key, Malformed, Standing, Unsupported, Verdict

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
    def standing(self, signature: Any, payload: bytes) -> Standing | None: ...


class _Filed(NamedTuple):
    role: str
    name: str
    path: str
    kind: str
    public: PublicKey

    def key(self) -> Key:
        return Key(*self[:4], self.public.fingerprint, self.public.expires)


class Keyring:
    """`files` maps `ROLE/NAME.asc` or `ROLE/NAME.pub` to bytes. Nothing is read until asked for."""

    def __init__(self, files: Mapping[str, bytes]) -> None:
        self.files = files
        self._good: dict[int, Verdict] = {}

    def __bool__(self) -> bool:
        """Whether the policy has key files, readable or not: a damaged one turns no rule off."""
        return any(not _is_clutter(path) for path in self.files)

    @property
    def keys(self) -> list[Key]:
        return self._survey[0]

    @property
    def problems(self) -> list[tuple[str, str]]:
        """Each file that is at fault, and why."""
        return self._survey[1]

    def check(self, commit: Commit, at: float) -> Verdict:
        """Who signed the commit. `at` is the moment at which expiry is judged."""
        payload, signatures = commit.signed_parts()
        if not signatures:
            return _UNSIGNED
        header, armoured = signatures[0]
        if commit.defect or len(signatures) > 1:
            return Verdict("bad", None, f"it has {commit.defect or 'a second signature'}")
        if header != (b"gpgsig-sha256" if len(commit.id) == 64 else b"gpgsig"):
            return Verdict("bad", None, "its signature is for another kind of repository")
        try:
            signature = _parse_signature(armoured)
        except Unsupported as error:
            return Verdict("unsupported", None, f"its signature cannot be checked: {error}")
        except Malformed as error:
            return Verdict("bad", None, f"its signature is unfit: {error}")
        verdict = None
        for filed in self._index[0].get(signature.issuer, ()):
            try:
                if standing := filed.public.standing(signature, payload):
                    return self._verdict(filed, standing, at)
                verdict = Verdict("bad", None, f"its signature does not verify with {filed.path}")
            except Malformed as error:
                verdict = Verdict("unsupported", None, f"{filed.path} cannot check it: {error}")
        return verdict or Verdict(
            "unknown", None, f"it is signed by {signature.signer}, which is not in the policy"
        )

    def _verdict(self, filed: _Filed, standing: Standing, at: float) -> Verdict:
        if standing.revoked or filed.role == "revoked":
            return Verdict("revoked", filed.key(), f"its key, {filed.path}, is revoked")
        if standing.expires is not None and at >= standing.expires:
            return Verdict("expired", filed.key(), f"its key, {filed.path}, had expired")
        if id(filed) not in self._good:
            self._good[id(filed)] = Verdict("good", filed.key(), f"signed by {filed.path}")
        return self._good[id(filed)]

    @cached_property
    def _index(self) -> tuple[dict[object, list[_Filed]], list[_Filed], list[tuple[str, str]]]:
        """The keys by the names that signatures give them; all the keys; the unreadable files."""
        by_issuer: dict[object, list[_Filed]] = {}
        everything, problems = [], []
        for path in self.files:
            try:
                everything += [] if _is_clutter(path) else _read(path, self.files[path])
            except Malformed as error:
                problems.append((path, str(error)))
        everything.sort(key=lambda filed: (ROLES.index(filed.role), filed.path))
        for filed in everything:
            for issuer in filed.public.issuers:
                by_issuer.setdefault(issuer, []).append(filed)
        return by_issuer, everything, problems

    @cached_property
    def _survey(self) -> tuple[list[Key], list[tuple[str, str]]]:
        by_issuer, everything, unreadable = self._index
        keys, problems = [], list(unreadable)
        for filed in everything:
            try:
                filed.public.check_usable()
            except Malformed as error:
                problems.append((filed.path, str(error)))
                continue
            firsts = (by_issuer[issuer][0] for issuer in filed.public.issuers)
            if other := next((first for first in firsts if first.role != filed.role), None):
                problems.append((filed.path, f"its key is also filed as {other.path}"))
            else:
                keys.append(filed.key())
        return sorted(keys, key=lambda key: (-ROLES.index(key.role), key.name)), sorted(problems)


def public_key(keyring: Keyring, key: Key) -> PublicKey:
    held = parse_key_file(key.kind, keyring.files[key.path])
    return next(public for public in held if public.fingerprint == key.fingerprint)


@lru_cache(maxsize=2048)
def parse_key_file(kind: str, data: bytes) -> tuple[PublicKey, ...]:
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


def _read(path: str, data: bytes) -> list[_Filed]:
    role, _, file = path.partition("/")
    name, kind = file[:-4], _KINDS.get(file[-4:].lower())
    if role.lower() not in ROLES:
        raise Malformed(f"its folder is not one of {', '.join(reversed(ROLES))}")
    if not kind or not name or "/" in name:
        raise Malformed("it is not named ROLE/NAME.asc (OpenPGP) or ROLE/NAME.pub (SSH)")
    return [_Filed(role.lower(), name, path, kind, key) for key in parse_key_file(kind, data)]


def _is_clutter(path: str) -> bool:
    return path.rpartition("/")[2] in (".gitkeep", ".keep", ".DS_Store", "README.md")


def _parse_signature(armoured: bytes) -> Any:
    """An `openpgp.Signature` or an `ssh.Signature`; its issuer finds only keys of its own kind."""
    from gitaudit.signing import openpgp, ssh

    if len(armoured) > MAX_SIGNATURE_BYTES:
        raise Malformed(f"it is larger than {MAX_SIGNATURE_BYTES:,} bytes")
    if armoured.startswith(b"-----BEGIN SSH "):
        return ssh.parse_signature(armoured)
    if armoured.startswith(b"-----BEGIN SIGNED MESSAGE"):
        raise Unsupported("it is an X.509 signature; sign with OpenPGP or SSH")
    return openpgp.parse_signature(armoured)
