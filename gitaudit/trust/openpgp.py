"""OpenPGP keys and signatures, checked in process by Sequoia."""

import re
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from gitaudit.trust import packets
from gitaudit.trust.packets import Packet
from gitaudit.trust.verdict import Malformed, Standing, Unsupported

if TYPE_CHECKING:
    from pysequoia import Cert, Sig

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
    try:
        parsed = pysequoia.Sig.from_bytes(data)
    except RuntimeError:
        raise Malformed("its packet is damaged") from None
    signer = parsed.issuer_fingerprint or parsed.issuer_key_id
    if first.body[1:2] != _OVER_BYTES or not signer:
        raise Malformed("it is not a signature over a document")
    return Signature(signer[:16] if len(signer) == 64 else signer[-16:], signer.upper(), parsed)


def parse_keys(data: bytes) -> list["PublicKey"]:
    groups: list[list[Packet]] = []
    for packet in packets.split_packets(packets.key_blocks(data)):
        if packet.tag == packets.PUBLIC_KEY:
            groups.append([])
        if not groups or packet.tag not in _PUBLIC_TAGS:
            raise Malformed("it holds more than public keys")
        groups[-1].append(packet)
    if not groups:
        raise Malformed("it holds no OpenPGP public key, as `gpg --export --armor` writes one")
    return [PublicKey(group) for group in groups]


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
        """When the last of its signing keys expires."""
        ends = [self._standings[issuer].expires for issuer in self._signing]
        return None if None in ends else max(filter(None, ends), default=self._primary.expires)

    def check_usable(self) -> None:
        if not self._standings or not self._signing:
            raise Malformed("it holds a key that cannot sign")

    def standing(self, signature: Signature, payload: bytes) -> Standing | None:
        """None unless this key made the signature, or had expired by the date that it claims."""
        import pysequoia

        standing = self._standings.get(signature.issuer)
        try:
            done = pysequoia.verify(payload, lambda _: [self._cert], signature=signature.parsed)
        except RuntimeError:
            # Sequoia does no arithmetic for a signature dated after its key's end.
            made = signature.parsed.created
            late = standing and standing.expires and made and made.timestamp() >= standing.expires
            return standing._replace(expires=0) if standing and late else None
        # A signature can name two issuers: go by the one that Sequoia used.
        used = done.valid_sigs[0].signing_key
        return self._standings.get(used[:16] if len(used) == 64 else used[-16:])

    def armoured_with(self, older: "PublicKey") -> bytes:
        """This key with the self-signatures of an older copy, which its older commits rest on."""
        return str(_load(self._parts).merge(_load(older._parts))).encode()

    @cached_property
    def _cert(self) -> "Cert":
        """Without its revocations, so that a revoked key's signature is told from a forgery."""
        return _load([part for part in self._parts if not _is_revocation(part)])

    @cached_property
    def _primary(self) -> Standing:
        try:
            end = self._cert.expiration
            revoked = any(map(_is_revocation, self._parts)) and _load(self._parts).is_revoked
        except RuntimeError:
            raise Malformed("its self-signature is damaged, or uses SHA-1") from None
        return Standing(int(end.timestamp()) if end else None, revoked)

    @property
    def _standings(self) -> dict[str, Standing]:
        return self._components[0]

    @property
    def _signing(self) -> set[str]:
        return self._components[1]

    @cached_property
    def _components(self) -> tuple[dict[str, Standing], set[str]]:
        """The standing of each key and subkey, and those that may sign."""
        from pysequoia.packet import PacketPile, SignatureType

        primary = self._primary
        standings, signing = {self.issuers[0]: primary}, set()
        issuer, created, newest = self.issuers[0], 0.0, 0.0
        for part in PacketPile.from_bytes(b"".join(part.whole for part in self._parts)):
            if part.key_id and part.key_created:
                issuer, created, newest = part.key_id, part.key_created.timestamp(), 0.0
            if part.key_flags and part.key_flags.signing:
                signing.add(issuer)
            before = standings.setdefault(issuer, primary)
            if part.signature_type == SignatureType.SubkeyRevocation:
                standings[issuer] = before._replace(revoked=True)
            elif part.signature_type == SignatureType.SubkeyBinding and part.signature_created:
                if (bound := part.signature_created.timestamp()) < newest:
                    continue
                newest, life = bound, part.key_validity_period
                ends = (primary.expires, int(created + life.total_seconds()) if life else None)
                standings[issuer] = before._replace(expires=min(filter(None, ends), default=None))
        return standings, signing


def _is_revocation(part: Packet) -> bool:
    return part.tag == packets.SIGNATURE and part.body[1:2] in (_REVOKES_KEY, _REVOKES_SUBKEY)


def _load(parts: list[Packet]) -> "Cert":
    from pysequoia import Cert

    try:
        return Cert.from_bytes(b"".join(part.whole for part in parts))
    except RuntimeError:
        raise Malformed("it holds a damaged key") from None
