"""`gitaudit init`: adopts gitaudit in a repository, or sets up a clone of one that has."""

from typing import NamedTuple

from gitaudit.commits.user_commit import check_can_commit, commit_as_user, refuse_uncommitted
from gitaudit.config.config_toml import KEYS_PATH
from gitaudit.gate.policy import policy_at
from gitaudit.git.default_branch import default_branch
from gitaudit.git.repo import Repo
from gitaudit.git.worktree import conflicted_files
from gitaudit.setup.agents_md import keeping_edits
from gitaudit.setup.detect import looks_generated
from gitaudit.setup.hooks.install import install_hooks
from gitaudit.setup.keys.git_config import restore_signing_settings, trust_policy_keys
from gitaudit.setup.keys.local_keys import (
    NamedKey,
    PassphraseNotice,
    find_or_make_agent_key,
    find_or_make_user_key,
    use_enrolled_key,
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
    """The result of the first `init` in a repository."""

    commit: str
    branch: str
    default_branch: str
    starter: Starter
    user: NamedKey
    agent: NamedKey
    generated: list[str]
    """Paths that look generated."""


class Joined(NamedTuple):
    """The result of `init` in a repository that had already adopted gitaudit."""

    user: Key | None
    agent: NamedKey
    keyring: Keyring


def set_up(
    repo: Repo,
    *,
    ssh: bool = False,
    log: str | None = None,
    announce: PassphraseNotice | None = None,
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


def _adopt(
    repo: Repo, kind: str | None, log: str | None, announce: PassphraseNotice | None
) -> Adopted:
    branch, default = _check_can_adopt(repo)
    starter = starter_files(repo, log)
    no_keys = Keyring({})
    user, use_for_signing = find_or_make_user_key(repo, no_keys, announce)
    agent = find_or_make_agent_key(no_keys, kind=kind)
    try:
        use_for_signing()
        if not announce and not user.made and (signing := user_signing(repo)):
            try_signing(repo, signing)  # with no terminal, a passphrase prompt would never end
        keys = {
            f"{KEYS_PATH}/{role}/{key.name}{SUFFIXES[key.public.kind]}": key.public.file()
            for role, key in (("maintainer", user), ("agent", agent))
        }
        with keeping_edits(repo, starter.directive, starter.config.log.path):
            commit = commit_as_user(repo, starter.files | keys, MESSAGE)
    except BaseException:
        stop_signing_agents()
        restore_signing_settings(repo)
        raise
    trust_policy_keys(repo, policy_at(repo, commit).keyring)
    install_hooks(repo)
    generated = looks_generated(repo, starter.config)
    return Adopted(commit, branch, default, starter, user, agent, generated)


def _join(repo: Repo, keyring: Keyring, kind: str | None) -> Joined:
    agent = find_or_make_agent_key(keyring, kind=kind)
    user = use_enrolled_key(repo, keyring)
    trust_policy_keys(repo, keyring)
    install_hooks(repo)
    return Joined(user, agent, keyring)


def _check_can_adopt(repo: Repo) -> tuple[str, str]:
    """Refuse if the adoption commit cannot be made. Return the current and default branches."""
    check_can_commit(repo)
    refuse_uncommitted(repo, KEYS_PATH)
    if conflicts := conflicted_files(repo):
        raise GitauditError(
            f"{conflicts[0]} has a conflict", "Resolve it and `git add` it, then try again."
        )
    branch = repo.branch()
    default, tip = default_branch(repo)
    if branch is None:
        raise GitauditError("HEAD is detached", f"Run `git switch {default}` first.")
    for name, commit in ((default, tip), ("@{upstream}", repo.resolve("@{upstream}"))):
        if commit and policy_at(repo, commit).keyring:
            raise GitauditError(
                f"{name} has adopted gitaudit, and this checkout is from before that",
                f"Run `git merge {commit[:12]}`, then `gitaudit init` again.",
            )
    return branch, default
