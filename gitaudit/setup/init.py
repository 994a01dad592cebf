"""`gitaudit init`: adopts gitaudit in a repository, or sets up a clone of one that has."""

from collections.abc import Callable
from typing import NamedTuple

from gitaudit.commits.user_commit import check_can_commit, commit_as_user, refuse_uncommitted
from gitaudit.config.config_toml import CONFIG_PATH, KEYS_PATH
from gitaudit.gate.policy import Policy, policy_at
from gitaudit.git.default_branch import default_branch
from gitaudit.git.repo import Repo
from gitaudit.git.worktree import conflicted_files
from gitaudit.setup.agents_md import keeping_edits
from gitaudit.setup.detect import looks_generated
from gitaudit.setup.hooks.install import install_hooks
from gitaudit.setup.key_policy import KeyPolicy, choose_key_policy, with_key_policy
from gitaudit.setup.keys.changes import branch_policy, head_keyring
from gitaudit.setup.keys.git_config import restore_signing_settings, trust_policy_keys
from gitaudit.setup.keys.local_keys import (
    NamedKey,
    PassphraseNotice,
    find_or_make_agent_keys,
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
KEYLESS_MESSAGE = """\
Adopt gitaudit

From here on, agents sign their work and the log only grows. People and bots
commit as before. To run agents yourself, run `gitaudit init`.
"""


class Adopted(NamedTuple):
    """The result of the first `init` in a repository."""

    commit: str
    branch: str
    default_branch: str
    starter: Starter
    user: NamedKey
    agents: list[NamedKey]
    key_policy: KeyPolicy
    generated: list[str]
    """Paths that look generated."""


class Joined(NamedTuple):
    """The result of `init` in a repository that had already adopted gitaudit."""

    user: Key | None
    agents: list[NamedKey]
    keyring: Keyring
    require_keys: bool
    commit: str | None
    """The commit that changed whether keys are required, if that was asked for."""
    merge_first: str | None
    """The default branch, if this branch is from before the adoption."""


def set_up(
    repo: Repo,
    *,
    ssh: bool = False,
    log: str | None = None,
    announce: PassphraseNotice | None = None,
    require_keys: bool | None = None,
    started: Callable[[str], object] = lambda command: None,
) -> Adopted | Joined:
    kind = "ssh" if ssh else None
    if repo.bare:
        raise GitauditError(
            f"{repo.folder} is a bare repository",
            "Run `gitaudit init` in a clone, and `gitaudit install-hooks` here.",
        )
    policy = branch_policy(repo)
    if not policy.keyring:
        return _adopt(repo, kind, log, announce, require_keys, started)
    check_log_path(log, policy.config.log)
    return _join(repo, policy, kind, require_keys)


def _adopt(
    repo: Repo,
    kind: str | None,
    log: str | None,
    announce: PassphraseNotice | None,
    require_keys: bool | None,
    started: Callable[[str], object],
) -> Adopted:
    branch, default = _check_can_adopt(repo)
    starter = starter_files(repo, log, started)
    key_policy = choose_key_policy(repo, require_keys)
    config = {CONFIG_PATH: with_key_policy(starter.files[CONFIG_PATH], key_policy.require_keys)}
    message = MESSAGE if key_policy.require_keys else KEYLESS_MESSAGE
    no_keys = Keyring({})
    user, use_for_signing = find_or_make_user_key(repo, no_keys, announce)
    agents = find_or_make_agent_keys(repo, no_keys, kind)
    try:
        use_for_signing()
        if not announce and not user.made and (signing := user_signing(repo)):
            try_signing(repo, signing)  # with no terminal, a passphrase prompt would never end
        keys = {
            f"{KEYS_PATH}/{role}/{key.name}{SUFFIXES[key.public.kind]}": key.public.file()
            for role, key in [("maintainer", user), *(("agent", agent) for agent in agents)]
        }
        with keeping_edits(repo, starter.directive, starter.config.log.path):
            commit = commit_as_user(repo, starter.files | config | keys, message)
    except BaseException:
        stop_signing_agents()
        restore_signing_settings(repo)
        raise
    trust_policy_keys(repo, policy_at(repo, commit).keyring)
    install_hooks(repo)
    generated = looks_generated(repo, starter.config)
    return Adopted(commit, branch, default, starter, user, agents, key_policy, generated)


def _join(repo: Repo, policy: Policy, kind: str | None, require_keys: bool | None) -> Joined:
    keyring = policy.keyring
    user = use_enrolled_key(repo, keyring)
    is_strict = not policy.config.allow_unsigned
    commit = None
    if require_keys is not None and require_keys != is_strict:
        commit = _change_key_policy(repo, require_keys)
        is_strict = require_keys
    agents = find_or_make_agent_keys(repo, keyring, kind)
    trust_policy_keys(repo, keyring)
    install_hooks(repo)
    is_older = not policy_at(repo, repo.resolve("HEAD")).has_keys
    default = default_branch(repo).name
    if repo.resolve(f"refs/remotes/origin/{default}"):
        default = f"origin/{default}"
    merge_first = default if is_older else None
    return Joined(user, agents, keyring, is_strict, commit, merge_first)


def _change_key_policy(repo: Repo, require_keys: bool) -> str:
    head_keyring(repo)  # raises on a branch from before the adoption
    refuse_uncommitted(repo, CONFIG_PATH)
    config = with_key_policy(repo.objects.blob(f"HEAD:{CONFIG_PATH}") or b"", require_keys)
    subject = "Require a key for every commit" if require_keys else "Let people commit with no key"
    return commit_as_user(repo, {CONFIG_PATH: config}, f"{subject}\n")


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
