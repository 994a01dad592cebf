"""This machine's private keys: a folder each, in the user's data folder and never in a repo."""

import re
import shutil
import socket
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from gitaudit.record import AGENT_DOMAIN
from gitaudit.signing.keyring import parse_key_file
from gitaudit.signing.programs import run_program, scratch_gpg
from gitaudit.signing.verdict import SUFFIXES, Malformed
from gitaudit.util.errors import GitauditError
from gitaudit.util.files import write_atomic

if TYPE_CHECKING:
    from gnupg import GPG

ANY_AGENT = "agent"
"""The owner of the key that signs for every agent without one of its own."""
AGENT_COMMENT = "gitaudit agent"
"""Tells an agent's OpenPGP key from its user's, which has the same address."""
_SSH_WITH_NO_CIPHER = b"\nb3BlbnNzaC1rZXktdjEAAAAABG5vbmU"  # "openssh-key-v1", then "none"


class LocalKey(NamedTuple):
    owner: str
    kind: str
    private: Path

    @property
    def public(self) -> Path:
        return self.private.with_suffix(SUFFIXES[self.kind])

    @property
    def fingerprint(self) -> str:
        try:
            return parse_key_file(self.kind, self.public.read_bytes())[0].fingerprint
        except Malformed as error:
            raise GitauditError(
                f"{self.public} is damaged: {error}",
                "Copy it back from .gitaudit/keys/, or move its folder away and make a new key.",
            ) from None

    @property
    def has_passphrase(self) -> bool:
        return self.kind == "ssh" and _SSH_WITH_NO_CIPHER not in self.private.read_bytes()

    @property
    def revoked_mark(self) -> Path:
        """Return the file that marks the key as revoked, so that no other repository enrols it."""
        return self.private.with_name("revoked")


def keys_folder() -> Path:
    from platformdirs import user_data_path

    return user_data_path("gitaudit") / "keys"


def agent_keys() -> list[LocalKey]:
    """Return this machine's agent keys, newest first."""
    return _list_keys("agents")


def user_keys() -> list[LocalKey]:
    """Return the keys that gitaudit made for the user, newest first."""
    return _list_keys("people")


def default_kind() -> str:
    return "openpgp" if shutil.which("gpg") else "ssh"


def file_name(text: str) -> str:
    """Return a form of `text` that is safe in a path and on a command line."""
    return re.sub(r"[\W_]+", "-", text.lower()).strip("-")[:60]


def agent_key_name(agent: str) -> str:
    """Return the name under which a policy lists this machine's key for an agent."""
    return file_name(f"{agent} {socket.gethostname().partition('.')[0]}")


def make_agent_key(
    agent: str, kind: str | None = None, expires: str = "0", email: str | None = None
) -> LocalKey:
    """Make and store a key for an agent. `expires` is in gpg's syntax.

    It has no passphrase, since nobody is there to type one. `email` is the committer's: a host
    shows an OpenPGP signature as verified only if the key has that address.
    """
    name = agent_key_name(agent)
    kind = kind or default_kind()
    with _new_key("agents", file_name(agent), kind) as key:
        if kind == "ssh":
            _make_ssh(key, name, passphrase=False)
        else:
            _make_openpgp(key, name, email or f"agent@{AGENT_DOMAIN}", expires)
    return key


def make_user_key(email: str, *, passphrase: bool) -> LocalKey:
    """Make and store an SSH key, which git can sign with from any folder and with no agent."""
    with _new_key("people", file_name(email), "ssh") as key:
        _make_ssh(key, email, passphrase=passphrase)
    return key


def save_secret(gpg: "GPG", key: LocalKey, fingerprint: str) -> None:
    """Export a private key from gpg into the key store."""
    secret = gpg.export_keys(fingerprint, secret=True, expect_passphrase=False)
    if not secret:
        raise GitauditError("gpg did not export the private key", "Try again with --ssh.")
    write_atomic(key.private, secret.encode(), 0o600)


def _list_keys(subfolder: str) -> list[LocalKey]:
    keys = [
        LocalKey(public.parent.name.rpartition(".")[0], kind, public.with_suffix(""))
        for kind, suffix in SUFFIXES.items()
        for public in keys_folder().glob(f"{subfolder}/*/key{suffix}")
    ]
    present = [key for key in keys if key.private.is_file()]
    return sorted(present, key=lambda key: -key.private.stat().st_mtime_ns)


@contextmanager
def _new_key(subfolder: str, owner: str, kind: str) -> Iterator[LocalKey]:
    parent = keys_folder() / subfolder
    parent.mkdir(parents=True, exist_ok=True)
    keys_folder().chmod(0o700)
    folder = Path(tempfile.mkdtemp(prefix=f"{owner}.", dir=parent))
    try:
        yield LocalKey(owner, kind, folder / "key")
    except BaseException:
        shutil.rmtree(folder)
        raise


def _make_ssh(key: LocalKey, comment: str, *, passphrase: bool) -> None:
    # Without -N, ssh-keygen asks on the terminal itself, so the passphrase never passes through us.
    no_prompt = () if passphrase else ("-N", "")
    run_program(
        "ssh-keygen", "-q", "-t", "ed25519", "-C", comment, "-f", str(key.private), *no_prompt
    )


def _make_openpgp(key: LocalKey, name: str, email: str, expires: str) -> None:
    with scratch_gpg() as gpg:
        made = gpg.gen_key(
            gpg.gen_key_input(
                key_type="EDDSA",
                key_curve="ed25519",
                key_usage="sign",
                name_real=name.encode("ascii", "ignore").decode(),
                name_comment=AGENT_COMMENT,
                name_email=email,
                expire_date=expires,
                no_protection=True,
            )
        )
        if not made.fingerprint:
            raise GitauditError(f"gpg made no key: {made.stderr.strip()}", "Try again with --ssh.")
        save_secret(gpg, key, made.fingerprint)
        key.public.write_text(gpg.export_keys(made.fingerprint))
