"""Sets up a clone's git to sign and to verify signatures, and can undo that."""

import json
import shutil
from collections.abc import Mapping
from pathlib import Path

from gitaudit.git import config
from gitaudit.git.repo import Repo
from gitaudit.signing.key_store import file_name
from gitaudit.signing.keyring import Keyring, public_key
from gitaudit.signing.programs import stop_signing_agents, user_gpg
from gitaudit.util.files import write_atomic

_ALLOWED_SIGNERS = "gpg.ssh.allowedSignersFile"
_POLICY_KEYS = b"# From .gitaudit/keys. `gitaudit key sync` rewrites all below this line.\n"


def change_signing_settings(repo: Repo, settings: Mapping[str, str]) -> None:
    """Apply settings to this clone, and save the old values for `restore_signing_settings`."""
    for key, value in settings.items():
        if repo.setting(key) == value:
            continue
        changes = _saved_changes(repo)
        was = changes[key]["was"] if key in changes else config.get(repo, key, local=True)
        _backup_file(repo).parent.mkdir(mode=0o700, exist_ok=True)
        changes[key] = {"was": was, "now": value}
        write_atomic(_backup_file(repo), json.dumps(changes, indent=2).encode(), 0o600)
        config.set_value(repo, key, value)


def restore_signing_settings(repo: Repo) -> list[str]:
    """Restore the settings that the user has not changed since. Return a line for each."""
    done = []
    for key, change in _saved_changes(repo).items():
        if config.get(repo, key, local=True) != change["now"]:
            done.append(f"Left {key} alone, since it was changed afterwards")
        elif change["was"] is None:
            config.unset(repo, key)
            done.append(f"Unset {key}")
        else:
            config.set_value(repo, key, change["was"])
            done.append(f"Restored {key} to {change['was']}")
    _backup_file(repo).unlink(missing_ok=True)
    return done


def _backup_file(repo: Repo) -> Path:
    return Path(repo.common_dir, "gitaudit", "signing-settings.json")


def _saved_changes(repo: Repo) -> dict[str, dict[str, str | None]]:
    return json.loads(_backup_file(repo).read_bytes()) if _backup_file(repo).exists() else {}


def trust_policy_keys(repo: Repo, keyring: Keyring) -> None:
    """Make the policy's keys known to `git log --show-signature` in this clone."""
    keys = [key for key in keyring.keys if key.role != "revoked"]
    signers = [
        f'{key.role}/{file_name(key.name)} namespaces="git" {public_key(keyring, key).line}\n'
        for key in keys
        if key.kind == "ssh"
    ]
    _write_allowed_signers(repo, "".join(signers))
    armoured = [keyring.files[key.path] for key in keys if key.kind == "openpgp"]
    if armoured and shutil.which("gpg"):
        # They get no owner trust: a trusted key could vouch for any other.
        try:
            user_gpg().import_keys(b"\n".join(armoured))
        finally:
            stop_signing_agents()


def _write_allowed_signers(repo: Repo, signers: str) -> None:
    """Write the allowed signers file. Git reads only one, so the user's lines are copied in."""
    file = Path(repo.common_dir, "gitaudit", "allowed-signers")
    if not signers and not file.exists():
        return
    current = Path(repo.folder, config.get(repo, _ALLOWED_SIGNERS, type="path") or file)
    source = next(filter(Path.is_file, (current, file)), None)  # the clone may have been moved
    kept = source.read_bytes().partition(_POLICY_KEYS)[0] if source else b""
    file.parent.mkdir(mode=0o700, exist_ok=True)
    file.write_bytes((kept.rstrip() + b"\n").lstrip() + _POLICY_KEYS + signers.encode())
    change_signing_settings(repo, {_ALLOWED_SIGNERS: str(file)})
