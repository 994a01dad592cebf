"""The types that describe a policy's keys and the result of verifying a signature."""

from typing import Literal, NamedTuple, get_args

# From the fewest rights to the most: a key that is listed twice has the first of its roles.
Role = Literal["revoked", "agent", "forge", "developer", "maintainer"]
ROLES: tuple[Role, ...] = get_args(Role)
SignatureState = Literal["good", "unsigned", "unknown", "bad", "expired", "revoked", "unsupported"]
SUFFIXES = {"openpgp": ".asc", "ssh": ".pub"}


class Key(NamedTuple):
    role: Role
    name: str
    path: str
    """`ROLE/NAME.asc` or `ROLE/NAME.pub`."""
    kind: str
    """`openpgp` or `ssh`."""
    fingerprint: str
    """As gpg or ssh-keygen prints it. Renewing a key does not change it."""
    expires: int | None


class Verdict(NamedTuple):
    state: SignatureState
    key: Key | None
    """Set for good, expired and revoked. Only `good` proves that this key signed."""
    detail: str


class Validity(NamedTuple):
    """When the key or subkey that made a signature expires, and whether it is revoked."""

    expires: int | None
    revoked: bool


class Malformed(ValueError):
    """A key or a signature cannot be read. The message says why."""


class Unsupported(Malformed):
    """It can be read, but is of a kind that gitaudit does not check."""
