"""This machine's private keys: a folder each, in the user's data folder and never in a repo."""

import os
import re
import shutil
import socket
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from gitaudit.signing.keyring import parse_key_file
from gitaudit.signing.programs import run_program, scratch_gpg
from gitaudit.signing.verdict import SUFFIXES, Malformed
from gitaudit.util.errors import GitauditError

if TYPE_CHECKING:
    from gnupg import GPG

ANY_AGENT = "agent"
"""The owner of the key that signs for every agent without one of its own."""
AGENT_DOMAIN = "gitaudit.invalid"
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
        """Exists once the key was revoked in some repository, so that no other enrols it."""
        return self.private.with_name("revoked")


def keys_folder() -> Path:
    from platformdirs import user_data_path

    return user_data_path("gitaudit") / "keys"


def agent_keys() -> list[LocalKey]:
    """Newest first."""
    return _found("agents")


def user_keys() -> list[LocalKey]:
    """Newest first."""
    return _found("people")


def default_kind() -> str:
    return "openpgp" if shutil.which("gpg") else "ssh"


def file_name(text: str) -> str:
    """A name that is safe in a path and on a command line."""
    return re.sub(r"[\W_]+", "-", text.lower()).strip("-")[:60]


def agent_key_name(agent: str) -> str:
    """What the policy calls this machine's key for an agent."""
    return file_name(f"{agent} {socket.gethostname().partition('.')[0]}")


def make_agent_key(agent: str, kind: str | None = None, expires: str = "0") -> LocalKey:
    """`expires` is as gpg takes it. There is no passphrase, since nobody is there to type one."""
    owner, name, kind = file_name(agent), agent_key_name(agent), kind or default_kind()
    with _new_key("agents", owner, kind) as draft:
        if kind == "ssh":
            _make_ssh(draft, name, passphrase=False)
        else:
            _make_openpgp(draft, name, expires)
    return draft


def make_user_key(email: str, *, passphrase: bool) -> LocalKey:
    """An SSH key, since git signs with one from any folder and with no agent."""
    with _new_key("people", file_name(email), "ssh") as draft:
        _make_ssh(draft, email, passphrase=passphrase)
    return draft


def save_secret(gpg: "GPG", key: LocalKey, fingerprint: str) -> None:
    secret = gpg.export_keys(fingerprint, secret=True, expect_passphrase=False)
    if not secret:
        raise GitauditError("gpg did not export the private key", "Try again with --ssh.")
    with tempfile.NamedTemporaryFile("w", dir=key.private.parent, delete=False) as draft:
        draft.write(secret)
    os.replace(draft.name, key.private)


def _found(shelf: str) -> list[LocalKey]:
    keys = [
        LocalKey(public.parent.name.rpartition(".")[0], kind, public.with_suffix(""))
        for kind, suffix in SUFFIXES.items()
        for public in keys_folder().glob(f"{shelf}/*/key{suffix}")
    ]
    present = [key for key in keys if key.private.is_file()]
    return sorted(present, key=lambda key: -key.private.stat().st_mtime_ns)


@contextmanager
def _new_key(shelf: str, owner: str, kind: str) -> Iterator[LocalKey]:
    parent = keys_folder() / shelf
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
    quiet = () if passphrase else ("-N", "")
    run_program("ssh-keygen", "-q", "-t", "ed25519", "-C", comment, "-f", str(key.private), *quiet)


def _make_openpgp(key: LocalKey, name: str, expires: str) -> None:
    with scratch_gpg() as gpg:
        made = gpg.gen_key(
            gpg.gen_key_input(
                key_type="EDDSA",
                key_curve="ed25519",
                key_usage="sign",
                name_real=name.encode("ascii", "ignore").decode(),
                name_email=f"agent@{AGENT_DOMAIN}",
                expire_date=expires,
                no_protection=True,
            )
        )
        if not made.fingerprint:
            raise GitauditError(f"gpg made no key: {made.stderr.strip()}", "Try again with --ssh.")
        save_secret(gpg, key, made.fingerprint)
        key.public.write_text(gpg.export_keys(made.fingerprint))
