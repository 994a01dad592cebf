"""OpenPGP keys and signatures, checked in process by Sequoia."""

import math
import re
import time
from base64 import b64encode
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from gitaudit.signing import packets
from gitaudit.signing.packets import Packet
from gitaudit.signing.verdict import Malformed, Unsupported, Validity

if TYPE_CHECKING:
    from pysequoia import Cert, Sig

LINE_PREFIX = "openpgp:"
_CLOCK_SKEW = 30 * 60  # what Sequoia allows
_WEAK_HASHES = (b"\1", b"\2", b"\3")
_KEY_TAGS = (packets.PUBLIC_KEY, packets.PUBLIC_SUBKEY)
_PUBLIC_TAGS = (*_KEY_TAGS, packets.SIGNATURE, packets.USER_ID, packets.USER_ATTRIBUTE)
_OVER_BYTES, _OVER_TEXT, _REVOKES_KEY, _REVOKES_SUBKEY = b"\0", b"\1", b"\x20", b"\x28"
_ARMOUR = re.compile(
    rb"-----BEGIN PGP SIGNATURE-----\n(?:[^\n:]*:[^\n]*\n)*+\n([A-Za-z0-9+/\n]*+=?=?\n?)"
    rb"(?:(?<=\n)(=.{4}\n))?-----END PGP SIGNATURE-----\n+"
)


class Signature(NamedTuple):
    issuer: str
    """The signing key's id."""
    signer: str
    """The signing key as people name it."""
    parsed: "Sig"


def parse_signature(armoured: bytes) -> Signature:
    import pysequoia

    found = _ARMOUR.fullmatch(armoured)
    if not found:
        raise Malformed("it is not one armoured signature")
    data = packets.decode_base64(found[1])
    pieces = packets.split_packets(data)
    first = next(pieces, None)
    if first is None or first.tag != packets.SIGNATURE or next(pieces, None):
        raise Malformed("it is not exactly one signature")
    if found[2] and found[2].decode("latin-1") not in pysequoia.armor(
        data, pysequoia.ArmorKind.Signature
    ):
        raise Malformed("its checksum is wrong")
    if first.body[1:2] == _OVER_TEXT:
        raise Unsupported("it was made in gpg's text mode, which does not cover line endings")
    if first.body[3:4] in _WEAK_HASHES:
        raise Unsupported("it uses MD5, SHA-1 or RIPEMD; sign with SHA-256 or better")
    try:
        parsed = pysequoia.Sig.from_bytes(data)
    except RuntimeError:
        raise Malformed("its packet is damaged") from None
    signer = parsed.issuer_fingerprint or parsed.issuer_key_id
    if first.body[1:2] != _OVER_BYTES or not signer:
        raise Malformed("it is not a signature over a document")
    return Signature(_key_id(signer), signer.upper(), parsed)


def parse_keys(data: bytes) -> list["PublicKey"]:
    return group_keys(packets.key_blocks(data))


def group_keys(binary: bytes) -> list["PublicKey"]:
    """Split packets into public keys, each with its subkeys."""
    groups: list[list[Packet]] = []
    for packet in packets.split_packets(binary):
        if packet.tag == packets.PUBLIC_KEY:
            groups.append([])
        if not groups or packet.tag not in _PUBLIC_TAGS:
            raise Malformed("it holds more than public keys")
        groups[-1].append(packet)
    if not groups:
        raise Malformed("it holds no OpenPGP public key, as `gpg --export --armor` writes one")
    return [PublicKey(group) for group in groups]


class _Component(NamedTuple):
    """A primary key or a subkey, as its self-signatures describe it."""

    validity: Validity
    signs: bool = False
    since: float = math.inf
    """The date of its oldest self-signature."""


class PublicKey:
    """A primary key with its subkeys. Sequoia reads it only when it is needed."""

    def __init__(self, parts: list[Packet]) -> None:
        self._parts = parts
        self.issuers = [part.key_id for part in parts if part.tag in _KEY_TAGS]

    @cached_property
    def fingerprint(self) -> str:
        return self._cert.fingerprint.upper()

    @cached_property
    def expires(self) -> int | None:
        """Return the time at which the last of its signing keys expires."""
        ends = [part.validity.expires for part in self._components.values() if part.signs]
        return None if None in ends else max(filter(None, ends), default=None)

    @property
    def user_ids(self) -> list[str]:
        names = (part.body for part in self._parts if part.tag == packets.USER_ID)
        return [name.decode(errors="replace") for name in names]

    def check_usable(self) -> None:
        if not any(part.signs for part in self._components.values()):
            raise Malformed("it holds a key that cannot sign")

    def verify(self, signature: Signature, payload: bytes) -> Validity | None:
        """Verify a signature. Return the key's validity, or None if this key did not make it.

        A signature that is dated after the key's expiry counts as expired, unverified.
        """
        import pysequoia

        components = self._components
        cert = self._cert
        try:
            done = pysequoia.verify(payload, lambda _: [cert], signature=signature.parsed)
        except RuntimeError:
            return self._judge_dates(signature)
        # A signature can name two issuers, and must not borrow the validity of the other.
        used = _key_id(done.valid_sigs[0].signing_key)
        return components[used].validity if used == signature.issuer else None

    def armoured(self, *older: "PublicKey") -> bytes:
        """Return the key as text, with older copies' self-signatures, which older commits need."""
        cert = _load(self._parts)
        for copy in older:
            cert = cert.merge(_load(copy._parts))
        return str(cert).encode()

    @property
    def line(self) -> str:
        """Return the whole key as one word, to pass on a command line."""
        return LINE_PREFIX + b64encode(b"".join(part.whole for part in self._parts)).decode()

    def _judge_dates(self, signature: Signature) -> Validity | None:
        """Tell a signature with an invalid date from a forgery; Sequoia gives no reason."""
        component = self._components[signature.issuer]
        made = signature.parsed.created
        if made is None:
            return None
        if component.validity.expires and made.timestamp() >= component.validity.expires:
            return component.validity._replace(expires=0)
        if made.timestamp() > time.time() + _CLOCK_SKEW:
            raise Unsupported("the signature is dated in the future; fix the clock and sign again")
        if made.timestamp() < max(component.since, self._components[self.issuers[0]].since):
            raise Unsupported(
                "the signature is older than this copy of the key; sign again, or "
                "`gitaudit key add` a copy from before it was renewed"
            )
        return None

    @cached_property
    def _cert(self) -> "Cert":
        """Return the key without revocations, to tell a revoked key's signature from a forgery."""
        return _load([part for part in self._parts if not _is_revocation(part)])

    @cached_property
    def _components(self) -> dict[str, _Component]:
        try:
            end = self._cert.expiration
            revoked = any(map(_is_revocation, self._parts)) and _load(self._parts).is_revoked
            primary = Validity(int(end.timestamp()) if end else None, revoked)
            return _read_components(self._parts, primary)
        except RuntimeError:
            raise Malformed("it is damaged, or its self-signature uses SHA-1") from None


def _read_components(parts: list[Packet], primary: Validity) -> dict[str, _Component]:
    from pysequoia.packet import PacketPile, SignatureType

    components = {part.key_id: _Component(primary) for part in parts if part.tag in _KEY_TAGS}
    owner = current = parts[0].key_id
    created = newest = 0.0
    for part in PacketPile.from_bytes(b"".join(part.whole for part in parts)):
        if part.key_id and part.key_created:
            current = part.key_id
            created = part.key_created.timestamp()
            newest = 0.0
        maker = part.issuer_fingerprint or part.issuer_key_id
        if current not in components or not part.signature_created or _key_id(maker or "") != owner:
            continue
        made = part.signature_created.timestamp()
        validity, signs, since = components[current]
        if part.signature_type == SignatureType.SubkeyRevocation:
            validity = validity._replace(revoked=True)
        elif part.signature_type == SignatureType.SubkeyBinding and made >= newest:
            newest = made
            life = part.key_validity_period
            ends = (primary.expires, int(created + life.total_seconds()) if life else None)
            validity = validity._replace(expires=min(filter(None, ends), default=None))
        signs = signs or bool(part.key_flags and part.key_flags.signing)
        components[current] = _Component(validity, signs, min(since, made))
    return components


def _key_id(fingerprint: str) -> str:
    return fingerprint[:16] if len(fingerprint) == 64 else fingerprint[-16:]


def _is_revocation(part: Packet) -> bool:
    return part.tag == packets.SIGNATURE and part.body[1:2] in (_REVOKES_KEY, _REVOKES_SUBKEY)


def _load(parts: list[Packet]) -> "Cert":
    from pysequoia import Cert

    try:
        return Cert.from_bytes(b"".join(part.whole for part in parts))
    except RuntimeError:
        raise Malformed("it holds a damaged key") from None
