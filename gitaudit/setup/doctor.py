"""`gitaudit doctor`: checks each part of the set-up, and says how to fix what fails."""

import json
import os
import re
import shlex
import time
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Literal, NamedTuple

from gitaudit.config.config_toml import CONFIG_PATH, KEYS_PATH, LOOP_PATH
from gitaudit.config.loop_toml import SandboxSettings, settings_at, user_settings_path
from gitaudit.gate.policy import Policy, policy_at
from gitaudit.git import config as git_config
from gitaudit.git.default_branch import default_branch, pinned_branch
from gitaudit.git.installation import git_version, hooks_folder
from gitaudit.git.repo import Repo
from gitaudit.git.worktree import attribute
from gitaudit.loop.fallbacks import find_fallbacks
from gitaudit.loop.workspace.unstaged import is_set_aside
from gitaudit.runs.confirmation import require_confirmed
from gitaudit.sandbox.wrapper import SETTINGS_PLACE, open_sandbox
from gitaudit.setup.conventions.offers import offers
from gitaudit.setup.detect_fresh import detect_copy, detect_setup
from gitaudit.setup.hooks import chain, gitolite, merge_driver
from gitaudit.setup.hooks.hosts import HOSTS, detect_host, read_options
from gitaudit.setup.hooks.install import KEY_RULES_OFF
from gitaudit.setup.hooks.policy_branch import REPIN_HINT, head_warning
from gitaudit.setup.hooks.shims import CLONE_HOOKS, check_python, is_shim, python_of
from gitaudit.setup.protected import left_open
from gitaudit.signing.key_store import ANY_AGENT, user_keys
from gitaudit.signing.programs import stop_signing_agents
from gitaudit.signing.signer import agent_signing, enrolled_agent_key, try_signing, user_signing
from gitaudit.signing.verdict import Key
from gitaudit.util.errors import GitauditError
from gitaudit.util.text import counted, listed

OLDEST_GIT = (2, 39)
EXPIRY_WARNING_DAYS = 30

_INSTALL_HINT = "Run `gitaudit install-hooks`."


class Diagnosis(NamedTuple):
    """One line of `gitaudit doctor`."""

    state: Literal["ok", "warning", "fault"]
    message: str
    hint: str = ""


Check = Callable[[Repo], Iterator[Diagnosis]]


def examine(repo: Repo) -> Iterator[tuple[str, Diagnosis]]:
    """Yield (topic, diagnosis) pairs. A fault in one topic does not stop the others."""
    checks: dict[str, Check] = {"git": _git, "hooks": _hooks, "policy": _policy, "keys": _keys}
    if not repo.bare:
        checks |= {
            "merge driver": _merge_driver,
            "signing": _signing,
            "agent's key": _agent_signing,
            "sandbox": _sandbox,
            "fallback": _fallback,
            "new checkout": _fresh_checkout,
            "conventions": _conventions,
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


def _current_policy(repo: Repo) -> Policy:
    """Return the default branch's policy, or this branch's if the adoption is not merged yet."""
    policy = policy_at(repo, default_branch(repo)[1])
    return policy if policy.adopted else policy_at(repo, "HEAD")


def _git(repo: Repo) -> Iterator[Diagnosis]:
    version = git_version(repo)
    if tuple(map(int, re.findall(r"\d+", version)[:2])) < OLDEST_GIT:
        yield Diagnosis("fault", f"{version} is too old", "Install git 2.39 or later.")
    else:
        yield Diagnosis("ok", version)
    if not repo.bare and is_set_aside(repo):
        yield Diagnosis(
            "warning",
            "`gitaudit commit --staged` has set your unstaged files aside",
            "If it is no longer running, the next `gitaudit commit` or `run` puts them back.",
        )
    if repo.shallow:
        yield Diagnosis(
            "warning", "a shallow clone cannot be verified", "Run `git fetch --unshallow`."
        )


def _policy(repo: Repo) -> Iterator[Diagnosis]:
    policy = _current_policy(repo)
    config = policy.config
    groups = counted(len(config.generated), "generated group")
    protected = counted(len(config.protected), "protected path")
    if policy.adopted:
        yield Diagnosis("ok", f"guards {config.log.path}, {groups} and {protected}")
    else:
        message = f"no {CONFIG_PATH}, so only {config.log.path} is guarded"
        yield Diagnosis("warning", message, "Run `gitaudit init` in a clone.")
    if policy.adopted and not repo.bare and (paths := left_open(repo, policy)):
        hint = f"Add them to `protected` in {CONFIG_PATH}. Until then, the report raises each edit."
        yield Diagnosis("warning", f"agents may change {listed(paths)}", hint)
    if config.allow_unsigned:
        yield Diagnosis("ok", "only agents need keys: an unsigned one passes for a person")
    name, tip = default_branch(repo)
    if policy.adopted and not policy_at(repo, tip).adopted:
        yield Diagnosis("warning", f"it takes effect once it is on {name}", "Merge this branch.")


def _keys(repo: Repo) -> Iterator[Diagnosis]:
    keyring = _current_policy(repo).keyring
    if not keyring:
        yield Diagnosis("warning", f"none, so {KEY_RULES_OFF}", "Run `gitaudit init` in a clone.")
        return
    roles = Counter(key.role for key in keyring.keys)
    listing = ", ".join(f"{number} {role}" for role, number in roles.items())
    if roles["maintainer"]:
        yield Diagnosis("ok", listing)
    else:
        hint = 'Without one the policy cannot change: see "A lost key" in docs/keys.md.'
        yield Diagnosis("fault", "no maintainer's key can be used", hint)
    for path, problem in keyring.problems:
        yield Diagnosis("fault", f"{path}: {problem}", f"Fix or remove it in {KEYS_PATH}.")
    yield from _forge_keys([key for key in keyring.keys if key.role == "forge"])
    for key in keyring.keys:
        if key.expires is None or key.role in ("revoked", "forge"):
            continue
        days = (key.expires - time.time()) / 86_400
        hint = f"Run `gitaudit key renew {key.name}` on the machine that holds it."
        if days <= 0:
            yield Diagnosis("warning", f"{key.path} has expired", hint)
        elif days < EXPIRY_WARNING_DAYS:
            yield Diagnosis(
                "warning", f"{key.path} expires in {counted(int(days) + 1, 'day')}", hint
            )


def _forge_keys(keys: list[Key]) -> Iterator[Diagnosis]:
    """Warn only if a host has no key left. It retires its own, and older merges still need them."""
    soon = time.time() + EXPIRY_WARNING_DAYS * 86_400
    if keys and all(key.expires is not None and key.expires < soon for key in keys):
        hint = "Enrol the host's current key: `gitaudit key add forge NAME FILE`. Keep the old one."
        yield Diagnosis("warning", "every forge key has expired, or soon will", hint)


def _signing(repo: Repo) -> Iterator[Diagnosis]:
    policy = _current_policy(repo)
    if not policy.has_keys:
        return
    enrol_hint = (
        "Run `gitaudit key make`, have a maintainer run the command that it prints, and pull."
    )
    signing = user_signing(repo)
    keyless = Diagnosis("ok", "you have no enrolled key, and need none")
    if signing is None and policy.config.allow_unsigned:
        yield keyless
        return
    if signing is None:
        agents_only = not user_keys() and enrolled_agent_key(policy.keyring, _agent(repo))
        yield Diagnosis(
            "warning" if agents_only else "fault", "your own commits are not signed", enrol_hint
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
    elif verdict.state in ("unknown", "unsupported") and policy.config.allow_unsigned:
        yield keyless
    elif verdict.state != "good" or not verdict.key or verdict.key.role == "agent":
        yield Diagnosis(
            "fault", f"a commit of yours would be refused: {verdict.detail}", enrol_hint
        )
    elif not git_config.is_true(repo, "commit.gpgSign"):
        hint = "Run `git config commit.gpgSign true`."
        yield Diagnosis("fault", "a plain `git commit` is not signed", hint)
    else:
        yield Diagnosis("ok", f"you sign as {verdict.key.role} {verdict.key.name}")


def _agent_signing(repo: Repo) -> Iterator[Diagnosis]:
    keyring = _current_policy(repo).keyring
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


def sandbox_shell(repo: Repo) -> list[str]:
    """Return the command for a shell in the sandbox that the checks get."""
    if repo.bare:
        raise GitauditError("a bare repository has no sandbox", "Run this in a clone.")
    sandbox = open_sandbox(repo, _sandbox_settings(repo))
    if not sandbox.confines:
        raise GitauditError("there is no sandbox to open a shell in", sandbox.problem or "")
    return sandbox.shell_command()


def _sandbox_settings(repo: Repo) -> SandboxSettings:
    if repo.resolve("HEAD"):
        require_confirmed(repo, "HEAD")
    return settings_at(repo).sandbox


def _sandbox(repo: Repo) -> Iterator[Diagnosis]:
    settings = _sandbox_settings(repo)
    sandbox = open_sandbox(repo, settings)
    if sandbox.confines:
        yield Diagnosis("ok", f"{sandbox.kind}; for a shell inside, run `gitaudit doctor --shell`")
    else:
        yield Diagnosis("warning", "none, so an agent can read your keys", sandbox.problem or "")
    if sandbox.hosts is not None:
        hosts = ", ".join([*sandbox.hosts, "the agent's provider"])
        yield Diagnosis("ok", f"the network is limited to {hosts}")
    if withheld := sandbox.secrets.withheld():
        yield Diagnosis("ok", f"withholds {', '.join(withheld)}, apart from the agent's own login")
    for path in settings.readable:
        if not os.path.exists(os.path.join(repo.root, path)):
            hint = f"Correct `readable` {SETTINGS_PLACE}, or in {user_settings_path()}."
            yield Diagnosis("warning", f"cannot show {path}, which does not exist", hint)


def _fallback(repo: Repo) -> Iterator[Diagnosis]:
    fallbacks = find_fallbacks(repo, policy_at(repo, "HEAD"), settings_at(repo))
    for agent in fallbacks.ready:
        yield Diagnosis("ok", f"{agent.label} is installed and can sign; its login was not tried")
    for entry, error in fallbacks.unfit.items():
        yield Diagnosis("warning", f"{entry} would be left out: {error.message}", error.hint)


def _fresh_checkout(repo: Repo) -> Iterator[Diagnosis]:
    settings = settings_at(repo)
    if settings.setup:
        yield Diagnosis("ok", f"is set up by {', '.join(settings.setup)}")
    elif setup := detect_setup(repo):
        yield Diagnosis("warning", "gets none of your packages", _offer("setup", setup))
    if settings.copy:
        yield Diagnosis("ok", f"gets a copy of {', '.join(settings.copy)}")
    elif copy := detect_copy(repo):
        yield Diagnosis("warning", f"does not get {listed(copy)}", _offer("copy", copy))


def _conventions(repo: Repo) -> Iterator[Diagnosis]:
    policy = policy_at(repo, "HEAD")
    if policy.adopted:
        yield from (Diagnosis("warning", *offer) for offer in offers(repo, policy.config.log))
        if hooks := settings_at(repo).hooks:
            yield Diagnosis("ok", f"each task's files go through {', '.join(hooks)}")


def _offer(key: str, values: list[str]) -> str:
    line = f"{key} = {json.dumps(values, ensure_ascii=False)}"
    return f"If the checks need that, set this above the tables in {LOOP_PATH}, and commit:\n{line}"


def _hooks(repo: Repo) -> Iterator[Diagnosis]:
    files = {"pre-receive": _host_shim(repo)} if repo.bare else _hook_files(repo, *CLONE_HOOKS)
    missing = [
        hook for hook, file in files.items() if not (is_shim(file) and os.access(file, os.X_OK))
    ]
    folder = os.path.relpath(next(iter(files.values())).parent, repo.folder)
    if missing:
        yield Diagnosis(
            "fault", f"gitaudit's {', '.join(missing)} will not run from {folder}", _INSTALL_HINT
        )
        return
    for python in {python_of(file) for file in files.values()}:
        check_python(python)
    yield Diagnosis("ok", f"{', '.join(files)} in {folder}")
    if repo.bare:
        yield from _host(repo)


def _merge_driver(repo: Repo) -> Iterator[Diagnosis]:
    log = policy_at(repo, "HEAD").config.log.path
    driver = attribute(repo, log, "merge")
    command = repo.setting(merge_driver.SETTING)
    if driver != merge_driver.DRIVER or not command:
        yield Diagnosis("fault", f"git would merge {log} line by line", _INSTALL_HINT)
    else:
        check_python(shlex.split(command)[0].replace("%%", "%"))
        yield Diagnosis("ok", f"{log} merges by whole entries")


def _host(repo: Repo) -> Iterator[Diagnosis]:
    name = detect_host(repo)
    options = read_options(repo)
    pinned = f"root key {', '.join(options.root_keys)}" if options.root_keys else "no root key"
    yield Diagnosis("ok", f"this is {HOSTS[name].title}, with {pinned} pinned")
    if branch := pinned_branch(repo):
        warning = head_warning(repo)
        yield Diagnosis("ok", f"the policy comes from {branch}, which is pinned")
        if warning:
            yield Diagnosis("warning", warning, REPIN_HINT)
    elif _current_policy(repo).adopted:
        message = "no branch is pinned, so moving HEAD would bring an older policy back"
        yield Diagnosis("warning", message, "Run `gitaudit install-hooks --branch NAME`.")
    if options.warn:
        yield Diagnosis("warning", "violations are reported but accepted (--warn)", _INSTALL_HINT)
    if name == "gitolite" and not gitolite.listed_shim(repo):
        yield Diagnosis("warning", gitolite.UNLISTED_WARNING, gitolite.LIST_HINT)


def _hook_files(repo: Repo, *hooks: str) -> dict[str, Path]:
    """Return the file that must be gitaudit's shim, for each hook."""
    folder = Path(hooks_folder(repo))
    return {hook: chain.shim_path(folder, hook) for hook in hooks}


def _host_shim(repo: Repo) -> Path:
    if drop_in := HOSTS[detect_host(repo)].drop_in:
        return Path(repo.common_dir, drop_in)
    return gitolite.listed_shim(repo) or _hook_files(repo, "pre-receive")["pre-receive"]
