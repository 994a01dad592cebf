"""Which key signs the commits that gitaudit makes."""

import os
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

from gitaudit.git.commit import Commit
from gitaudit.git.diff import empty_tree
from gitaudit.git.repo import Repo
from gitaudit.git.write import Signing
from gitaudit.signing import key_store
from gitaudit.signing.key_store import ANY_AGENT, LocalKey
from gitaudit.signing.keyring import Keyring
from gitaudit.signing.programs import note_user_agent, terminal_for_pinentry
from gitaudit.signing.verdict import Key
from gitaudit.util.errors import GitauditError
from gitaudit.util.shipped import shipped

TRY_SECONDS = 20.0


def agent_signing(repo: Repo, keyring: Keyring, agent: str) -> Signing:
    """Signs with this machine's key for the agent, or else its key for any agent."""
    key = _agent_key(keyring, agent)
    name = key_store.file_name(agent) or ANY_AGENT
    identity = {"NAME": f"{name} (gitaudit)", "EMAIL": f"{name}@{key_store.AGENT_DOMAIN}"}
    # Hosts look for a key under the committer's account, so the user stays the committer.
    nobody = repo.attempt("var", "GIT_COMMITTER_IDENT").returncode
    env = {
        f"GIT_{person}_{part}": value
        for person in (("AUTHOR", "COMMITTER") if nobody else ("AUTHOR",))
        for part, value in identity.items()
    }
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
    """This machine's key for the agent that the policy lists, one in force if there is one."""
    listed = {key.fingerprint: key for key in keyring.keys if key.role == "agent"}
    pairs = [(key, listed[key.fingerprint]) for key in _own(agent) if key.fingerprint in listed]
    return min(pairs, key=lambda pair: _has_expired(pair[1]), default=None)


def user_signing(repo: Repo) -> Signing | None:
    """The user's own way of signing; None if git is not set up to sign."""
    always = repo.answer("config", "--type=bool", "--get", "commit.gpgSign") == "true"
    if not (always or repo.setting("user.signingKey")):
        return None
    if repo.setting("gpg.format") in (None, "openpgp"):
        note_user_agent()
    return Signing(env=terminal_for_pinentry())


def try_signing(repo: Repo, signing: Signing, seconds: float = TRY_SECONDS) -> Commit:
    """Sign a commit that no ref names, or say why that cannot be done unattended."""
    settings = [word for setting in signing.settings for word in ("-c", setting)]
    command = [*settings, "commit-tree", "--gpg-sign", "-m", "Try signing", empty_tree(repo)]
    with repo.spawn(*command, env=signing.env) as git:
        try:
            stdout, stderr = git.communicate(timeout=seconds)
        except subprocess.TimeoutExpired:
            _end_with_children(git.pid)
            raise GitauditError(
                f"signing did not finish in {seconds:g} seconds",
                "If the key wants a passphrase, unlock it first (`ssh-add`, or one signed commit).",
            ) from None
    if git.returncode:
        said = stderr.decode(errors="replace").strip()
        raise GitauditError(f"git cannot sign: {said}", "Run `gitaudit doctor`.")
    return repo.objects.commit(stdout.decode().strip())


def private_paths(repo: Repo | None = None) -> list[str]:
    """What a sandbox must hide: private keys, and the sockets of the agents that hold them."""
    home = Path.home()
    runtime = Path(os.environ.get("XDG_RUNTIME_DIR") or f"/run/user/{os.getuid()}")
    paths = [
        key_store.keys_folder(),
        home / ".gnupg",
        home / ".ssh",
        Path(f"/run/user/{os.getuid()}/gnupg"),
        *(runtime / name for name in ("gnupg", "keyring", "gcr", "openssh_agent")),
        *(Path(os.environ[name]) for name in ("GNUPGHOME", "SSH_AUTH_SOCK") if os.getenv(name)),
    ]
    if repo and (own := repo.answer("config", "--type=path", "--get", "user.signingKey")):
        paths.append(Path(repo.folder, own.removesuffix(".pub")))
    return sorted({os.path.realpath(path) for path in paths if os.path.exists(path)})


def _own(agent: str) -> list[LocalKey]:
    keys = key_store.agent_keys()
    owners = dict.fromkeys((key_store.file_name(agent), ANY_AGENT))
    return [key for owner in owners for key in keys if key.owner == owner]


def _has_expired(key: Key) -> bool:
    return key.expires is not None and key.expires <= time.time()


def _agent_key(keyring: Keyring, agent: str) -> LocalKey:
    if not keyring:
        return next(iter(_own(agent)), None) or key_store.make_agent_key(ANY_AGENT)
    found = enrolled_agent_key(keyring, agent)
    if found is None:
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


def _end_with_children(pid: int) -> None:
    import psutil

    git = psutil.Process(pid)
    for process in [*git.children(recursive=True), git]:
        with suppress(psutil.NoSuchProcess):
            process.kill()
