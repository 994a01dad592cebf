"""`gitaudit init`: from any repository to a guarded one."""

from typing import NamedTuple

from gitaudit.commits.user_commit import check_can_commit, commit_as_user, refuse_uncommitted
from gitaudit.config.config_toml import KEYS_PATH
from gitaudit.gate.policy import policy_at
from gitaudit.git.graph import default_branch
from gitaudit.git.repo import Repo
from gitaudit.setup.detect.generated import looks_generated
from gitaudit.setup.directive import keeping_edits
from gitaudit.setup.hooks.install import install_hooks
from gitaudit.setup.keys.git_config import restore_signing_settings
from gitaudit.setup.keys.git_trust import teach_git
from gitaudit.setup.keys.local_keys import (
    Announce,
    Holder,
    agent_holder,
    enrolled_user,
    user_holder,
)
from gitaudit.setup.starter_files import Starter, check_log_path, starter_files
from gitaudit.signing.keyring import Keyring
from gitaudit.signing.programs import stop_signing_agents
from gitaudit.signing.signer import try_signing, user_signing
from gitaudit.signing.verdict import SUFFIXES, Key
from gitaudit.util.errors import GitauditError

MESSAGE = """\
Adopt gitaudit

From here on, commits are signed by a key in .gitaudit/keys, and the log only
grows. To get your key enrolled, run `gitaudit key make`.
"""


class Adopted(NamedTuple):
    commit: str
    branch: str
    default_branch: str
    starter: Starter
    user: Holder
    agent: Holder
    generated: list[str]
    """Paths that look generated."""


class Joined(NamedTuple):
    """This clone of a repository that had adopted gitaudit before."""

    user: Key | None
    agent: Holder
    keyring: Keyring


def set_up(
    repo: Repo, *, ssh: bool = False, log: str | None = None, announce: Announce | None = None
) -> Adopted | Joined:
    kind = "ssh" if ssh else None
    if repo.bare:
        raise GitauditError(
            f"{repo.folder} is a bare repository",
            "Run `gitaudit init` in a clone, and `gitaudit install-hooks` here.",
        )
    policy = policy_at(repo, repo.resolve("HEAD"))
    if not policy.keyring:
        return _adopt(repo, kind, log, announce)
    check_log_path(log, policy.config.log)
    return _join(repo, policy.keyring, kind)


def _adopt(repo: Repo, kind: str | None, log: str | None, announce: Announce | None) -> Adopted:
    branch, default = _check_can_adopt(repo)
    starter, nobody = starter_files(repo, log), Keyring({})
    user, sign_with_it = user_holder(repo, nobody, announce)
    agent = agent_holder(nobody, kind=kind)
    try:
        sign_with_it()
        if not announce and not user.made and (signing := user_signing(repo)):
            try_signing(repo, signing)  # with no terminal, a passphrase prompt would never end
        keys = {
            f"{KEYS_PATH}/{role}/{holder.name}{SUFFIXES[holder.public.kind]}": holder.public.file()
            for role, holder in (("maintainer", user), ("agent", agent))
        }
        with keeping_edits(repo, starter.directive, starter.config.log.path):
            commit = commit_as_user(repo, starter.files | keys, MESSAGE)
    except BaseException:
        stop_signing_agents()
        restore_signing_settings(repo)
        raise
    teach_git(repo, policy_at(repo, commit).keyring)
    install_hooks(repo)
    generated = looks_generated(repo, starter.config)
    return Adopted(commit, branch, default, starter, user, agent, generated)


def _join(repo: Repo, keyring: Keyring, kind: str | None) -> Joined:
    agent, user = agent_holder(keyring, kind=kind), enrolled_user(repo, keyring)
    teach_git(repo, keyring)
    install_hooks(repo)
    return Joined(user, agent, keyring)


def _check_can_adopt(repo: Repo) -> tuple[str, str]:
    """This branch, and the default one."""
    check_can_commit(repo)
    refuse_uncommitted(repo, KEYS_PATH)
    if conflicts := repo.paths("diff", "-z", "--name-only", "--diff-filter=U"):
        raise GitauditError(
            f"{conflicts[0]} has a conflict", "Resolve it and `git add` it, then try again."
        )
    branch, (default, tip) = repo.branch(), default_branch(repo)
    if branch is None:
        raise GitauditError("HEAD is on no branch", f"Run `git switch {default}` first.")
    for name, commit in ((default, tip), ("@{upstream}", repo.resolve("@{upstream}"))):
        if commit and policy_at(repo, commit).keyring:
            raise GitauditError(
                f"{name} has adopted gitaudit, and this checkout is from before that",
                f"Run `git merge {commit[:12]}`, then `gitaudit init` again.",
            )
    return branch, default
