"""Chooses the key that signs the commits that gitaudit makes."""

import os
import sys
import time
from pathlib import Path

from gitaudit.git import config
from gitaudit.git.commit import Commit
from gitaudit.git.repo import Repo
from gitaudit.git.write import Signing, trial_commit
from gitaudit.record import AGENT_DOMAIN
from gitaudit.signing import key_store
from gitaudit.signing.key_store import ANY_AGENT, LocalKey
from gitaudit.signing.keyring import Keyring
from gitaudit.signing.programs import note_user_agent, terminal_for_pinentry
from gitaudit.signing.verdict import Key
from gitaudit.util.errors import GitauditError
from gitaudit.util.files import saved_files_folder
from gitaudit.util.shipped import shipped

TRY_SECONDS = 20.0


def agent_signing(repo: Repo, keyring: Keyring, agent: str) -> Signing:
    """Return how to sign with this machine's key for the agent, or else its key for any agent."""
    key = _agent_key(keyring, agent)
    name = key_store.file_name(agent) or ANY_AGENT
    identity = {"NAME": f"{name} (gitaudit)", "EMAIL": f"{name}@{AGENT_DOMAIN}"}
    # Hosts look for a key under the committer's account, so the user stays the committer.
    people = ["AUTHOR"] if config.committer(repo) else ["AUTHOR", "COMMITTER"]
    env = {f"GIT_{person}_{part}": value for person in people for part, value in identity.items()}
    program = "ssh-keygen" if key.kind == "ssh" else shipped("hooks/sign")
    return Signing(
        (
            f"gpg.format={key.kind}",
            f"gpg.{key.kind}.program={program}",
            f"user.signingKey={key.private}",
        ),
        {**env, "GITAUDIT_PYTHON": sys.executable, "SSH_AUTH_SOCK": ""},
    )


def enrolled_agent_key(keyring: Keyring, agent: str) -> tuple[LocalKey, Key] | None:
    """Return this machine's key for the agent that the policy lists, preferring a valid one."""
    listed = {key.fingerprint: key for key in keyring.keys if key.role == "agent"}
    pairs = [
        (key, listed[key.fingerprint])
        for key in _local_keys_for(agent)
        if key.fingerprint in listed
    ]
    return min(pairs, key=lambda pair: _has_expired(pair[1]), default=None)


def user_signing(repo: Repo) -> Signing | None:
    """Return how the user signs, or None if git is not set up to sign."""
    if not (config.is_true(repo, "commit.gpgSign") or repo.setting("user.signingKey")):
        return None
    if repo.setting("gpg.format") in (None, "openpgp"):
        note_user_agent()
    return Signing(env=terminal_for_pinentry())


def try_signing(repo: Repo, signing: Signing, seconds: float = TRY_SECONDS) -> Commit:
    """Sign a throwaway commit. Raise an error if that cannot be done unattended."""
    return repo.objects.commit(trial_commit(repo, signing, seconds))


def private_paths(repo: Repo | None = None) -> list[str]:
    """Return what a sandbox must hide: private keys, key agents' sockets, and saved files."""
    home = Path.home()
    runtime = Path(os.environ.get("XDG_RUNTIME_DIR") or f"/run/user/{os.getuid()}")
    paths = [
        key_store.keys_folder(),
        Path(saved_files_folder()),
        home / ".gnupg",
        home / ".ssh",
        Path(f"/run/user/{os.getuid()}/gnupg"),
        *(runtime / name for name in ("gnupg", "keyring", "gcr", "openssh_agent")),
        *(Path(os.environ[name]) for name in ("GNUPGHOME", "SSH_AUTH_SOCK") if os.getenv(name)),
    ]
    if repo and (own := config.get(repo, "user.signingKey", type="path")):
        paths.append(Path(repo.folder, own.removesuffix(".pub")))
    return sorted({os.path.realpath(path) for path in paths if os.path.exists(path)})


def _local_keys_for(agent: str) -> list[LocalKey]:
    keys = key_store.agent_keys()
    owners = dict.fromkeys((key_store.file_name(agent), ANY_AGENT))
    return [key for owner in owners for key in keys if key.owner == owner]


def _has_expired(key: Key) -> bool:
    return key.expires is not None and key.expires <= time.time()


def _stands_in_for_revoked(key: LocalKey, keyring: Keyring, agent: str) -> bool:
    """Return whether it is the machine's shared key, and the agent's own one was revoked."""
    owner = key_store.file_name(agent)
    own = {each.fingerprint for each in _local_keys_for(agent) if each.owner == owner}
    revoked = {each.fingerprint for each in keyring.keys if each.role == "revoked"}
    return key.owner != owner and not own.isdisjoint(revoked)


def _agent_key(keyring: Keyring, agent: str) -> LocalKey:
    if not keyring:
        return next(iter(_local_keys_for(agent)), None) or key_store.make_agent_key(ANY_AGENT)
    found = enrolled_agent_key(keyring, agent)
    if found is None or _stands_in_for_revoked(found[0], keyring, agent):
        wanted = "agent key" if agent == ANY_AGENT else f"key for {agent}"
        raise GitauditError(
            f"this machine has no {wanted} that the policy lists",
            "Run `gitaudit init` here for the command that enrols one. If it was run, pull.",
        )
    local, listed = found
    if _has_expired(listed):
        raise GitauditError(
            f"the agent's key, {listed.path}, has expired",
            f"Run `gitaudit key renew {listed.name}`.",
        )
    return local
