"""Whether git really reaches gitaudit's hooks and merge driver."""

import os
import shlex
from collections.abc import Iterator
from pathlib import Path

from gitaudit.gate.policy import policy_at
from gitaudit.git.repo import Repo
from gitaudit.setup.diagnosis import Diagnosis
from gitaudit.setup.hooks import chain, gitolite, merge_driver
from gitaudit.setup.hooks.host_options import read_options
from gitaudit.setup.hooks.hosts import HOSTS, detect_host
from gitaudit.setup.hooks.shims import CLONE_HOOKS, is_shim, python_of, try_python

INSTALL = "Run `gitaudit install-hooks`."


def check_hooks(repo: Repo) -> Iterator[Diagnosis]:
    files = {"pre-receive": _host_shim(repo)} if repo.bare else _reached(repo, *CLONE_HOOKS)
    off = [hook for hook, file in files.items() if not (is_shim(file) and os.access(file, os.X_OK))]
    folder = os.path.relpath(next(iter(files.values())).parent, repo.folder)
    if off:
        yield Diagnosis("fault", f"gitaudit's {', '.join(off)} will not run from {folder}", INSTALL)
        return
    for python in {python_of(file) for file in files.values()}:
        try_python(python)
    yield Diagnosis("ok", f"{', '.join(files)} in {folder}")
    if repo.bare:
        yield from _check_host(repo)


def check_merge_driver(repo: Repo) -> Iterator[Diagnosis]:
    log = policy_at(repo, "HEAD").config.log.path
    driver = repo.paths("check-attr", "-z", "merge", "--", log)[2]
    command = repo.setting(merge_driver.SETTING)
    if driver != merge_driver.DRIVER or not command:
        yield Diagnosis("fault", f"git would merge {log} line by line", INSTALL)
    else:
        try_python(shlex.split(command)[0].replace("%%", "%"))
        yield Diagnosis("ok", f"{log} merges by whole entries")


def _check_host(repo: Repo) -> Iterator[Diagnosis]:
    name, options = detect_host(repo), read_options(repo)
    pinned = f"root key {', '.join(options.root_keys)}" if options.root_keys else "no root key"
    yield Diagnosis("ok", f"this is {HOSTS[name].title}, with {pinned} pinned")
    if options.warn:
        yield Diagnosis("warning", "violations are reported but accepted (--warn)", INSTALL)
    if name == "gitolite" and not gitolite.listed_shim(repo):
        yield Diagnosis("warning", gitolite.UNLISTED, gitolite.LIST_IT)


def _reached(repo: Repo, *hooks: str) -> dict[str, Path]:
    folder = Path(repo.folder, repo.text("rev-parse", "--git-path", "hooks"))
    return {hook: chain.slot(folder, hook) for hook in hooks}


def _host_shim(repo: Repo) -> Path:
    if drop_in := HOSTS[detect_host(repo)].drop_in:
        return Path(repo.common_dir, drop_in)
    return gitolite.listed_shim(repo) or _reached(repo, "pre-receive")["pre-receive"]
