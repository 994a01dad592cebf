"""What `gitaudit key` prints."""

import os
import shlex
from collections.abc import Collection, Sequence
from pathlib import Path

from gitaudit.config.config_toml import KEYS_PATH
from gitaudit.setup.keys.local_keys import NamedKey, PassphraseNotice, enrol_command
from gitaudit.signing.key_store import LocalKey
from gitaudit.signing.keyring import Keyring
from gitaudit.signing.verdict import Key
from gitaudit.util.text import one_line
from gitaudit.util.times import iso_utc
from gitaudit.views.formatting import key_json
from gitaudit.views.output import print_json, say
from gitaudit.views.table import Column, aligned

KINDS = {"openpgp": "OpenPGP", "ssh": "SSH"}
_EXPIRY_WARNING_SECONDS = 30 * 86400
# Role, name, fingerprint and notes.
_KEY_COLUMNS = (Column("", min_width=10), Column(""), Column("", min_width=50), Column(""))


def passphrase_prompt() -> PassphraseNotice | None:
    """Return a function that explains the passphrase prompt, or None without a terminal."""
    if os.isatty(0) and os.isatty(2):
        return lambda: say(
            "Making your signing key. A passphrase keeps agents from signing as you.", err=True
        )
    return None


def show_keys(keyring: Keyring, local: Collection[str], now: float, as_json: bool) -> None:
    if as_json:
        keys = [
            key_json(key) | {"on_this_machine": key.fingerprint in local} for key in keyring.keys
        ]
        problems = [
            {"path": f"{KEYS_PATH}/{path}", "message": why} for path, why in keyring.problems
        ]
        print_json({"keys": keys, "problems": problems})
        return
    rows = [
        (key.role, key.name, key.fingerprint, _notes(key.expires, key.fingerprint in local, now))
        for key in keyring.keys
    ]
    for key, line in zip(keyring.keys, aligned(_KEY_COLUMNS, rows), strict=True):
        if key.role == "revoked":
            say(line, "dim")
        elif key.expires and key.expires < now + _EXPIRY_WARNING_SECONDS:
            say(line, "yellow")
        else:
            say(line)
    for path, why in keyring.problems:
        say(f"{KEYS_PATH}/{one_line(path)}: {why}", "red")


def _notes(expires: int | None, is_local: bool, now: float) -> str:
    notes = [expiry(expires, now)] if expires else []
    if is_local:
        notes.append("here")
    return ", ".join(notes)


def expiry(expires: int | None, now: float) -> str:
    if expires is None:
        return "never expires"
    return f"{'expires' if expires > now else 'expired'} {iso_utc(expires)[:10]}"


def show_change(what: str, commit: str, fingerprints: Sequence[str] = ()) -> None:
    say(
        f"{what}, in commit {commit[:7]}. It counts once it is on the default branch.",
        "green",
    )
    for fingerprint in fingerprints:
        say(f"  {fingerprint}", "dim")


def show_enrolled(key: Key) -> None:
    say(f"{key.name} is enrolled as {key.role} already.")


def show_request(named_keys: Sequence[NamedKey], role: str, keyring: Keyring) -> None:
    maintainers = dict.fromkeys(key.name for key in keyring.keys if key.role == "maintainer")
    names = one_line(", ".join(maintainers), 50)
    which = "the key" if len(named_keys) == 1 else "the keys"
    say(f"To enrol {which}, a maintainer ({names}) runs this and pushes; then you pull:\n")
    say(f"  {enrol_command(role, *named_keys)}\n", "cyan")


def show_own_key(named_key: NamedKey) -> None:
    say("Plain commits in this clone are signed with your key.")
    if named_key.made:
        show_passphrase_advice(named_key.made)


def show_passphrase_advice(key: LocalKey) -> None:
    file = shlex.quote(str(key.private))
    home = Path.home()
    if key.private.is_relative_to(home):
        file = f"~/{shlex.quote(str(key.private.relative_to(home)))}"
    if key.has_passphrase:
        show_commands("To type your passphrase once, not for every commit:", f"ssh-add {file}")
    else:
        show_commands("Your key has no passphrase. To give it one:", f"ssh-keygen -p -f {file}")


def show_commands(purpose: str, *commands: str) -> None:
    say(f"\n{purpose}")
    for command in commands:
        say(f"  {command}", "cyan")
