"""A key of the policy, and what a signature proves."""

from typing import NamedTuple

# From the fewest rights to the most: a key that is filed twice has the first of its roles.
ROLES = ("revoked", "agent", "forge", "developer", "maintainer")
SUFFIXES = {"openpgp": ".asc", "ssh": ".pub"}


class Key(NamedTuple):
    role: str
    name: str
    path: str
    """`ROLE/NAME.asc` or `ROLE/NAME.pub`."""
    kind: str
    """`openpgp` or `ssh`."""
    fingerprint: str
    """As gpg or ssh-keygen prints it. Renewing a key does not change it."""
    expires: int | None


class Verdict(NamedTuple):
    state: str
    """`good`, `unsigned`, `unknown`, `bad`, `expired`, `revoked` or `unsupported`."""
    key: Key | None
    """Set for good, expired and revoked. Only `good` proves that this key signed."""
    detail: str


class Standing(NamedTuple):
    """Whether the key or subkey that made a signature still counts."""

    expires: int | None
    revoked: bool


class Malformed(ValueError):
    """A key or a signature cannot be read. The message says why."""


class Unsupported(Malformed):
    """It can be read, but is of a kind that gitaudit does not check."""
