"""`gitaudit doctor`: tries each part of the set-up, and says how to mend what fails."""

import re
import time
from collections import Counter
from collections.abc import Callable, Iterator

from gitaudit.config.config_toml import CONFIG_PATH, KEYS_PATH
from gitaudit.config.loop_toml import settings_at
from gitaudit.gate.policy import Policy, policy_at
from gitaudit.git.graph import default_branch
from gitaudit.git.repo import Repo
from gitaudit.sandbox.wrapper import open_sandbox
from gitaudit.setup.diagnosis import Diagnosis
from gitaudit.setup.hooks.check import check_hooks, check_merge_driver
from gitaudit.setup.hooks.notices import RULES_OFF
from gitaudit.signing.key_store import ANY_AGENT, user_keys
from gitaudit.signing.programs import stop_signing_agents
from gitaudit.signing.signer import agent_signing, enrolled_agent_key, try_signing, user_signing
from gitaudit.util.errors import GitauditError
from gitaudit.util.text import counted

OLDEST_GIT = (2, 39)
EXPIRY_WARNING_DAYS = 30

Check = Callable[[Repo], Iterator[Diagnosis]]


def examine(repo: Repo) -> Iterator[tuple[str, Diagnosis]]:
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
                    yield topic, Diagnosis("warning", "not checked, because of the fault above")
                else:
                    yield topic, Diagnosis("fault", error.message, error.hint)
                errors.add(error.message)
    finally:
        stop_signing_agents()


def _in_force(repo: Repo) -> Policy:
    """The default branch's policy, or this branch's while the adoption has yet to land."""
    policy = policy_at(repo, default_branch(repo)[1])
    return policy if policy.adopted else policy_at(repo, "HEAD")


def _git(repo: Repo) -> Iterator[Diagnosis]:
    version = repo.text("version").removeprefix("git ")
    if tuple(map(int, re.findall(r"\d+", version)[:2])) < OLDEST_GIT:
        yield Diagnosis("fault", f"{version} is too old", "Install git 2.39 or later.")
    else:
        yield Diagnosis("ok", version)
    if repo.shallow:
        yield Diagnosis(
            "warning", "a shallow clone proves no history", "Run `git fetch --unshallow`."
        )


def _policy(repo: Repo) -> Iterator[Diagnosis]:
    policy = _in_force(repo)
    config = policy.config
    groups = counted(len(config.generated), "generated group")
    protected = counted(len(config.protected), "protected path")
    if policy.adopted:
        yield Diagnosis("ok", f"guards {config.log.path}, {groups} and {protected}")
    else:
        message = f"no {CONFIG_PATH}, so only {config.log.path} is guarded"
        yield Diagnosis("warning", message, "Run `gitaudit init` in a clone.")
    if config.allow_unsigned:
        hint = f"Once everyone has a key, remove `unsigned` from {CONFIG_PATH}."
        yield Diagnosis("warning", "unsigned commits are accepted", hint)
    name, tip = default_branch(repo)
    if policy.adopted and not policy_at(repo, tip).adopted:
        yield Diagnosis("warning", f"it counts only once it is on {name}", "Merge this branch.")


def _keys(repo: Repo) -> Iterator[Diagnosis]:
    keyring = _in_force(repo).keyring
    if not keyring:
        yield Diagnosis("warning", f"none, so {RULES_OFF}", "Run `gitaudit init` in a clone.")
        return
    roles = Counter(key.role for key in keyring.keys)
    listing = ", ".join(f"{number} {role}" for role, number in roles.items())
    if roles["maintainer"]:
        yield Diagnosis("ok", listing)
    else:
        hint = 'Without one the policy cannot change: see "A lost key" in docs/keys.md.'
        yield Diagnosis("fault", "no maintainer's key can be used", hint)
    for path, problem in keyring.problems:
        yield Diagnosis("fault", f"{path}: {problem}", f"Mend or remove it in {KEYS_PATH}.")
    for key in keyring.keys:
        if key.expires is None or key.role == "revoked":
            continue
        days = (key.expires - time.time()) / 86_400
        hint = f"Run `gitaudit key renew {key.name}` on the machine that holds it."
        if days <= 0:
            yield Diagnosis("warning", f"{key.path} has expired", hint)
        elif days < EXPIRY_WARNING_DAYS:
            yield Diagnosis(
                "warning", f"{key.path} expires in {counted(int(days) + 1, 'day')}", hint
            )


def _signing(repo: Repo) -> Iterator[Diagnosis]:
    policy = _in_force(repo)
    if not policy.keyed:
        return
    get_in = "Run `gitaudit key make`, have a maintainer run the command that it prints, and pull."
    signing = user_signing(repo)
    if signing is None:
        agents_only = not user_keys() and enrolled_agent_key(policy.keyring, _agent(repo))
        harmless = agents_only or policy.config.allow_unsigned
        yield Diagnosis(
            "warning" if harmless else "fault", "your own commits are not signed", get_in
        )
        return
    try:
        verdict = policy.keyring.check(try_signing(repo, signing), time.time())
    except GitauditError as error:
        hint = (
            "Unlock the key if it has a passphrase; else check `git config user.signingKey`.\n"
            "If the key is lost, run `gitaudit key make --new`."
        )
        yield Diagnosis("fault", error.message, hint)
        return
    if verdict.key and verdict.state == "expired":
        yield Diagnosis("fault", verdict.detail, f"Run `gitaudit key renew {verdict.key.name}`.")
    elif verdict.state != "good" or not verdict.key or verdict.key.role == "agent":
        yield Diagnosis("fault", f"a commit of yours would be refused: {verdict.detail}", get_in)
    elif repo.answer("config", "--type=bool", "--get", "commit.gpgSign") != "true":
        hint = "Run `git config commit.gpgSign true`."
        yield Diagnosis("fault", "a plain `git commit` is not signed", hint)
    else:
        yield Diagnosis("ok", f"you sign as {verdict.key.role} {verdict.key.name}")


def _agent_signing(repo: Repo) -> Iterator[Diagnosis]:
    keyring = _in_force(repo).keyring
    if not keyring:
        return
    try:
        signing = agent_signing(repo, keyring, _agent(repo))
    except GitauditError as error:  # a clone that runs no loop needs none
        yield Diagnosis("warning", error.message, error.hint)
        return
    verdict = keyring.check(try_signing(repo, signing), time.time())
    if verdict.state == "good" and verdict.key:
        yield Diagnosis("ok", f"signs unattended as {verdict.key.path}")
    else:
        yield Diagnosis("fault", verdict.detail, "Run `gitaudit init` for a new one.")


def _agent(repo: Repo) -> str:
    return settings_at(repo).agent or ANY_AGENT


def _sandbox(repo: Repo) -> Iterator[Diagnosis]:
    sandbox = open_sandbox(repo, settings_at(repo).sandbox)
    if sandbox.confines:
        yield Diagnosis("ok", f"{sandbox.kind}; for a shell inside:", sandbox.shell_command())
    else:
        yield Diagnosis("warning", "none, so an agent can read your keys", sandbox.problem or "")
