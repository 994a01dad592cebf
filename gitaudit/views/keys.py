"""What `gitaudit key` prints."""

import os
import shlex
from collections.abc import Collection, Sequence
from pathlib import Path

from gitaudit.config.config_toml import KEYS_PATH
from gitaudit.setup.keys.local_keys import NamedKey, PassphraseNotice
from gitaudit.signing.key_store import LocalKey
from gitaudit.signing.keyring import Keyring
from gitaudit.util.text import one_line
from gitaudit.util.times import iso_utc
from gitaudit.views.output import print_json, say

KINDS = {"openpgp": "OpenPGP", "ssh": "SSH"}
_SOON = 30 * 86400


def passphrase_prompt() -> PassphraseNotice | None:
    """Return a function that explains the passphrase prompt, or None without a terminal."""
    if os.isatty(0) and os.isatty(2):
        return lambda: say(
            "Making your signing key. A passphrase keeps agents from signing as you.", err=True
        )
    return None


def show_keys(keyring: Keyring, here: Collection[str], now: float, as_json: bool) -> None:
    if as_json:
        keys = [
            {**key._asdict(), "expires": key.expires and iso_utc(key.expires)}
            | {"path": f"{KEYS_PATH}/{key.path}", "on_this_machine": key.fingerprint in here}
            for key in keyring.keys
        ]
        problems = [
            {"path": f"{KEYS_PATH}/{path}", "message": why} for path, why in keyring.problems
        ]
        print_json({"keys": keys, "problems": problems})
        return
    width = max((len(one_line(key.name)) for key in keyring.keys), default=0)
    for key in keyring.keys:
        notes = [expiry(key.expires, now)] if key.expires else []
        notes += ["here"] if key.fingerprint in here else []
        line = (
            f"{key.role:10}  {one_line(key.name):{width}}  {key.fingerprint:50}  {', '.join(notes)}"
        )
        soon = key.expires and key.expires < now + _SOON
        say(line.rstrip(), "dim" if key.role == "revoked" else "yellow" if soon else None)
    for path, why in keyring.problems:
        say(f"{KEYS_PATH}/{one_line(path)}: {why}", "red")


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


def show_request(named_key: NamedKey, role: str, keyring: Keyring) -> None:
    maintainers = dict.fromkeys(key.name for key in keyring.keys if key.role == "maintainer")
    names = one_line(", ".join(maintainers), 50)
    say(f"To enrol the key, a maintainer ({names}) runs this and pushes; then you pull:\n")
    say(f"  {named_key.enrol_command(role)}\n", "cyan")


def show_own_key(named_key: NamedKey) -> None:
    say("Plain commits in this clone are signed with your key.")
    if named_key.made:
        show_passphrase_advice(named_key.made)


def show_passphrase_advice(key: LocalKey) -> None:
    file, home = shlex.quote(str(key.private)), Path.home()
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
