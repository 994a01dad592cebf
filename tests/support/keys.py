"""Real keys, made quickly, and a repository that has adopted gitaudit.

team = adopt(clone)                    # plain commits are now the maintainer's
clone.commit({"a": "1"}, "Add a", env=team.developer.env)
clone.commit({"a": "2"}, "Edit a", env=UNSIGNED)
"""

import tempfile
from pathlib import Path
from typing import NamedTuple

from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from gitaudit.config.config_toml import CONFIG_PATH, KEYS_PATH
from gitaudit.git.write import Signing
from gitaudit.signing import key_store
from gitaudit.signing.verdict import SUFFIXES
from tests.support.repos import run


def git_settings(settings):
    """The environment that gives git these settings."""
    env = {"GIT_CONFIG_COUNT": str(len(settings))}
    for number, (key, value) in enumerate(settings.items()):
        env |= {f"GIT_CONFIG_KEY_{number}": key, f"GIT_CONFIG_VALUE_{number}": value}
    return env


UNSIGNED = git_settings({"commit.gpgSign": "false"})


class Signer(NamedTuple):
    name: str
    kind: str
    public: bytes
    signing_key: str
    """What git's user.signingKey takes."""

    @property
    def fingerprint(self):
        return key_store.parse_key_file(self.kind, self.public)[0].fingerprint

    @property
    def settings(self):
        return {
            "gpg.format": self.kind,
            "user.signingKey": self.signing_key,
            "commit.gpgSign": "true",
        }

    @property
    def env(self):
        """For `clone.commit(env=…)`, or any git command that commits."""
        return git_settings(self.settings)

    @property
    def signing(self):
        """For `git.write.commit_tree`."""
        return Signing([f"{key}={value}" for key, value in self.settings.items()])

    def file(self, role):
        """`{path: bytes}` that enrols this key."""
        return {f"{KEYS_PATH}/{role}/{self.name}{SUFFIXES[self.kind]}": self.public}

    def configure(self, clone):
        """Make this the key of the clone's plain commits."""
        section = '[gpg]\nformat = {}\n[user]\nsigningKey = "{}"\n[commit]\ngpgSign = true\n'
        config = clone.git("rev-parse", "--path-format=absolute", "--git-path", "config")
        with open(config, "a") as file:
            file.write(section.format(self.kind, self.signing_key))


class Team(NamedTuple):
    maintainer: Signer
    developer: Signer
    agent: Signer


def ssh_key(name, folder=None):
    """An Ed25519 key."""
    key = Ed25519PrivateKey.generate()
    private = Path(folder or tempfile.mkdtemp(dir=Path.home())) / "key"
    private.touch(0o600)
    private.write_bytes(
        key.private_bytes(
            serialization.Encoding.PEM,
            serialization.PrivateFormat.OpenSSH,
            serialization.NoEncryption(),
        )
    )
    line = key.public_key().public_bytes(
        serialization.Encoding.OpenSSH, serialization.PublicFormat.OpenSSH
    )
    public = line + f" {name}\n".encode()
    private.with_suffix(".pub").write_bytes(public)
    return Signer(name, "ssh", public, str(private))


def gpg(*arguments, at=None, **options):
    """Run gpg on the test's own keyring, as if at the moment `at`."""
    clock = ("--faked-system-time", f"{int(at)}!") if at else ()
    quiet = ("--batch", "--yes", "--pinentry-mode", "loopback", "--passphrase", "")
    return run("gpg", *quiet, *clock, *arguments, **options)


def openpgp_key(name, algorithm="ed25519", expires="never", created=None, usage="sign"):
    """A key in the test's own keyring. `expires` is as gpg takes it: `1d`, `seconds=5`."""
    identity = f"{name} <{name}@example.com>"
    made = gpg("--status-fd=1", "--quick-gen-key", identity, algorithm, usage, expires, at=created)
    fingerprint = made.stdout.partition("KEY_CREATED")[2].split()[1]
    return exported(Signer(name, "openpgp", b"", fingerprint))


def exported(signer):
    """The signer with its public key as gpg has it now."""
    return signer._replace(public=gpg("--armor", "--export", signer.signing_key).stdout.encode())


def agent_key(kind="ssh", agent=key_store.ANY_AGENT):
    """A key in this machine's store, where the loop finds it."""
    if kind == "ssh":
        folder = key_store.keys_folder() / "agents" / f"{agent}.test"
        folder.mkdir(parents=True)
        return ssh_key(agent, folder)
    local = key_store.make_agent_key(agent, kind)
    gpg("--import", local.private)
    return Signer(agent, kind, local.public.read_bytes(), local.fingerprint)


def make_team(kind="ssh"):
    make = ssh_key if kind == "ssh" else openpgp_key
    return Team(make("maintainer"), make("developer"), agent_key(kind))


def adopt(clone, files=None, config="format = 1\n", kind="ssh", team=None):
    """Commit a policy, a log and `files` as the maintainer, who signs plain commits from now on.

    No hook is installed. Pass an earlier `team` to adopt a second repository in one test.
    """
    team = team or make_team(kind)
    team.maintainer.configure(clone)
    policy = {CONFIG_PATH: config}
    if not (clone.path / "log.md").exists():
        policy["log.md"] = "# Log\n"
    for role, signer in team._asdict().items():
        policy |= signer.file(role)
    clone.commit(policy | (files or {}), "Adopt gitaudit")
    return team
