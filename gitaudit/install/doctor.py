"""`gitaudit doctor`: tries each part of the set-up, and says how to mend what fails."""

import re
import time
from collections import Counter
from collections.abc import Callable, Iterator

from gitaudit.config import CONFIG_PATH, KEYS_PATH
from gitaudit.errors import GitauditError
from gitaudit.gate.policy import Policy, policy_at
from gitaudit.git.graph import default_branch
from gitaudit.git.repo import Repo
from gitaudit.install.check_hooks import check_hooks, check_merge_driver
from gitaudit.install.finding import Finding
from gitaudit.install.notices import RULES_OFF
from gitaudit.loop.sandbox import open_sandbox
from gitaudit.loop.settings import settings_at
from gitaudit.text import counted
from gitaudit.trust.programs import stop_signing_agents
from gitaudit.trust.signer import agent_signing, enrolled_agent_key, try_signing, user_signing
from gitaudit.trust.store import ANY_AGENT, user_keys

OLDEST_GIT = (2, 39)
EXPIRY_WARNING_DAYS = 30

Check = Callable[[Repo], Iterator[Finding]]


def examine(repo: Repo) -> Iterator[tuple[str, Finding]]:
    """Each topic's findings, as they come. A fault in one topic hides no other."""
    checks: dict[str, Check] = {"git": _git, "hooks": check_hooks, "policy": _policy, "keys": _keys}
    if not repo.bare:
        checks |= {
            "merge driver": check_merge_driver,
            "signing": _signing,
            "agent's key": _agent_signing,
            "sandbox": _sandbox,
        }
    errors = set()
    try:
        for topic, check in checks.items():
            try:
                for finding in check(repo):
                    yield topic, finding
            except GitauditError as error:
                if error.message in errors:
                    yield topic, Finding("warning", "not checked, because of the fault above")
                else:
                    yield topic, Finding("fault", error.message, error.hint)
                errors.add(error.message)
    finally:
        stop_signing_agents()


def _in_force(repo: Repo) -> Policy:
    """The default branch's policy, or this branch's while the adoption has yet to land."""
    policy = policy_at(repo, default_branch(repo)[1])
    return policy if policy.adopted else policy_at(repo, "HEAD")


def _git(repo: Repo) -> Iterator[Finding]:
    version = repo.text("version").removeprefix("git ")
    if tuple(map(int, re.findall(r"\d+", version)[:2])) < OLDEST_GIT:
        yield Finding("fault", f"{version} is too old", "Install git 2.39 or later.")
    else:
        yield Finding("ok", version)
    if repo.shallow:
        yield Finding(
            "warning", "a shallow clone proves no history", "Run `git fetch --unshallow`."
        )


def _policy(repo: Repo) -> Iterator[Finding]:
    policy = _in_force(repo)
    config = policy.config
    groups = counted(len(config.generated), "generated group")
    protected = counted(len(config.protected), "protected path")
    if policy.adopted:
        yield Finding("ok", f"guards {config.log.path}, {groups} and {protected}")
    else:
        message = f"no {CONFIG_PATH}, so only {config.log.path} is guarded"
        yield Finding("warning", message, "Run `gitaudit init` in a clone.")
    if config.allow_unsigned:
        mend = f"Once everyone has a key, remove `unsigned` from {CONFIG_PATH}."
        yield Finding("warning", "unsigned commits are accepted", mend)
    name, tip = default_branch(repo)
    if policy.adopted and not policy_at(repo, tip).adopted:
        yield Finding("warning", f"it counts only once it is on {name}", "Merge this branch.")


def _keys(repo: Repo) -> Iterator[Finding]:
    keyring = _in_force(repo).keyring
    if not keyring:
        yield Finding("warning", f"none, so {RULES_OFF}", "Run `gitaudit init` in a clone.")
        return
    roles = Counter(key.role for key in keyring.keys)
    listing = ", ".join(f"{number} {role}" for role, number in roles.items())
    if roles["maintainer"]:
        yield Finding("ok", listing)
    else:
        mend = 'Without one the policy cannot change: see "A lost key" in docs/keys.md.'
        yield Finding("fault", "no maintainer's key can be used", mend)
    for path, problem in keyring.problems:
        yield Finding("fault", f"{path}: {problem}", f"Mend or remove it in {KEYS_PATH}.")
    for key in keyring.keys:
        if key.expires is None or key.role == "revoked":
            continue
        days = (key.expires - time.time()) / 86_400
        mend = f"Run `gitaudit key renew {key.name}` on the machine that holds it."
        if days <= 0:
            yield Finding("warning", f"{key.path} has expired", mend)
        elif days < EXPIRY_WARNING_DAYS:
            yield Finding("warning", f"{key.path} expires in {counted(int(days) + 1, 'day')}", mend)


def _signing(repo: Repo) -> Iterator[Finding]:
    policy = _in_force(repo)
    if not policy.keyed:
        return
    get_in = "Run `gitaudit key make`, have a maintainer run the command that it prints, and pull."
    signing = user_signing(repo)
    if signing is None:
        agents_only = not user_keys() and enrolled_agent_key(policy.keyring, _agent(repo))
        harmless = agents_only or policy.config.allow_unsigned
        yield Finding("warning" if harmless else "fault", "your own commits are not signed", get_in)
        return
    try:
        verdict = policy.keyring.check(try_signing(repo, signing), time.time())
    except GitauditError as error:
        mend = (
            "Unlock the key if it has a passphrase; else check `git config user.signingKey`.\n"
            "If the key is lost, run `gitaudit key make --new`."
        )
        yield Finding("fault", error.message, mend)
        return
    if verdict.key and verdict.state == "expired":
        yield Finding("fault", verdict.detail, f"Run `gitaudit key renew {verdict.key.name}`.")
    elif verdict.state != "good" or not verdict.key or verdict.key.role == "agent":
        yield Finding("fault", f"a commit of yours would be refused: {verdict.detail}", get_in)
    elif repo.answer("config", "--type=bool", "--get", "commit.gpgSign") != "true":
        mend = "Run `git config commit.gpgSign true`."
        yield Finding("fault", "a plain `git commit` is not signed", mend)
    else:
        yield Finding("ok", f"you sign as {verdict.key.role} {verdict.key.name}")


def _agent_signing(repo: Repo) -> Iterator[Finding]:
    keyring = _in_force(repo).keyring
    if not keyring:
        return
    try:
        signing = agent_signing(repo, keyring, _agent(repo))
    except GitauditError as error:  # a clone that runs no loop needs none
        yield Finding("warning", error.message, error.hint)
        return
    verdict = keyring.check(try_signing(repo, signing), time.time())
    if verdict.state == "good" and verdict.key:
        yield Finding("ok", f"signs unattended as {verdict.key.path}")
    else:
        yield Finding("fault", verdict.detail, "Run `gitaudit init` for a new one.")


def _agent(repo: Repo) -> str:
    return settings_at(repo).agent or ANY_AGENT


def _sandbox(repo: Repo) -> Iterator[Finding]:
    sandbox = open_sandbox(repo, settings_at(repo).sandbox)
    if sandbox.confines:
        yield Finding("ok", f"{sandbox.kind}; for a shell inside:", sandbox.shell_command())
    else:
        yield Finding("warning", "none, so an agent can read your keys", sandbox.problem or "")
