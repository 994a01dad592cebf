"""Teaches this clone's git the policy's keys, so that `git log --show-signature` knows them."""

import shutil
from pathlib import Path

from gitaudit.git.repo import Repo
from gitaudit.setup.keys.git_config import change_signing_settings
from gitaudit.signing.key_store import file_name
from gitaudit.signing.keyring import Keyring, public_key
from gitaudit.signing.programs import stop_signing_agents, user_gpg

_SETTING = "gpg.ssh.allowedSignersFile"
_POLICY_KEYS = b"# From .gitaudit/keys. `gitaudit key sync` rewrites all below this line.\n"


def teach_git(repo: Repo, keyring: Keyring) -> None:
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
    """Git reads one such file, so this one starts as a copy of any that the user had."""
    file = Path(repo.common_dir, "gitaudit", "allowed-signers")
    if not signers and not file.exists():
        return
    current = Path(repo.folder, repo.answer("config", "--type=path", "--get", _SETTING) or file)
    source = next(filter(Path.is_file, (current, file)), None)  # the clone may have been moved
    kept = source.read_bytes().partition(_POLICY_KEYS)[0] if source else b""
    file.parent.mkdir(mode=0o700, exist_ok=True)
    file.write_bytes((kept.rstrip() + b"\n").lstrip() + _POLICY_KEYS + signers.encode())
    change_signing_settings(repo, {_SETTING: str(file)})
