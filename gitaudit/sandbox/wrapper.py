"""The sandbox that agents, checks and generators run in: bubblewrap, srt, a prefix, or none."""

import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Mapping, Sequence
from typing import Literal, NamedTuple

from gitaudit.config.config_toml import Config
from gitaudit.config.loop_toml import SandboxSettings, Settings
from gitaudit.git.lfs import PrivateStorage, private_storage
from gitaudit.git.repo import Repo
from gitaudit.sandbox import srt, tool_settings
from gitaudit.sandbox.bubblewrap import Bubblewrap
from gitaudit.sandbox.caches import pnpm_store, user_cache
from gitaudit.sandbox.mounts import Access, Mounts, mounts_for
from gitaudit.sandbox.paths import path_outside, stop_searching
from gitaudit.sandbox.variables import Secrets, find_secrets
from gitaudit.util.errors import GitauditError
from gitaudit.util.files import AnyPath
from gitaudit.util.text import listed, one_line

SETTINGS_PLACE = "under [sandbox] in .gitaudit/loop.toml"
_SOCKET_VARIABLES = ("SSH_AUTH_SOCK", "SSH_AGENT_PID", "GPG_AGENT_INFO", "TMUX")
_PROBE_SECONDS = 20
_NO_ACCESS = Access()
_NO_SETTINGS = SandboxSettings()


class Sandbox(NamedTuple):
    """`Sandbox()` is no sandbox, and withholds nothing."""

    secrets: Secrets = Secrets()
    prefix: tuple[str, ...] = ()
    mounts: Mounts | None = None
    """The paths, if it is gitaudit that decides them. Git's directory is then read-only."""
    bubblewrap: Bubblewrap | None = None
    runtime: srt.Srt | None = None
    hosts: tuple[str, ...] | None = None
    variables: Mapping[str, str] = {}
    """Those that are set inside."""
    overrides: Mapping[str, str] = {}
    """Those that keep commands to their own checkout. They are set with no sandbox too."""
    lfs: PrivateStorage | None = None
    problem: str | None = None
    """Why there is none, and how to get one."""

    @property
    def kind(self) -> Literal["bubblewrap", "srt", "prefix", "none"]:
        if self.runtime:
            return "srt"
        if self.bubblewrap:
            return "bubblewrap"
        return "prefix" if self.prefix else "none"

    @property
    def confines(self) -> bool:
        """Whether an agent inside may have its permission-bypass flag."""
        return self.kind != "none"

    @property
    def environment(self) -> dict[str, str]:
        """The variables that a command starts with, before any secret is withheld."""
        return {**os.environ, **self.variables, **self.overrides}

    def wrap(
        self,
        argv: Sequence[str],
        writable: Iterable[AnyPath] = (),
        env: Mapping[str, str] | None = None,
        access: Access = _NO_ACCESS,
        *,
        registry_logins: bool = False,
    ) -> list[str]:
        """Return the command that runs `argv` inside, able to write the `writable` folders too.

        Give `env` to the process as well: it is here for prefixes that pass no variables on.
        `registry_logins` shows the user's logins to package registries, so it is only for a
        command and a commit that no agent has changed.
        """
        passed = [*access.variables, *(env or {})]
        if registry_logins:
            passed += self.secrets.for_registries
        withholding = self.secrets.env_arguments(passed)
        if not self.mounts:
            # After the prefix, which may need a secret of its own to start a container.
            given = _assignments(env or {}) if self.prefix else []
            # Before the prefix, since this machine's paths mean nothing in a container.
            overriding = _env(_assignments(self.overrides))
            return [*overriding, *self.prefix, *_env([*withholding, *given]), *argv]

        if self.lfs:
            writable = [*writable, self.lfs.folder]
        access = access._replace(writable=[*access.writable, *writable])
        mounts = self.mounts.for_command(access, registry_logins=registry_logins)
        inside = {name: (env or {}).get(name, value) for name, value in self.variables.items()}
        inside |= self.overrides
        if self.lfs:
            others = (env or {}).get("GIT_CONFIG_PARAMETERS", "")
            inside["GIT_CONFIG_PARAMETERS"] = f"{others} {self.lfs.parameters}".lstrip()
        paths = None
        if not self.bubblewrap:
            paths, redirections = srt.without_mounting(mounts, self.mounts.store)
            inside |= redirections
        command = [*_env(_assignments(inside)), *argv]
        if self.runtime:
            hosts = None if self.hosts is None else [*self.hosts, *access.hosts]
            command = self.runtime.command(command, hosts, paths)
        if self.bubblewrap:
            outer = self.bubblewrap.command(mounts, self.mounts.store, self.mounts.root)
            command = [*outer, *command]
        if self.runtime:
            command = self.runtime.with_log(command)
        # Before bubblewrap starts, since its own environment can be read from inside.
        sockets = [
            word for name in _SOCKET_VARIABLES if name in os.environ for word in ("-u", name)
        ]
        return [*_env([*sockets, *withholding]), *command]

    def take_refused_hosts(self) -> list[str]:
        """Return the hosts that commands could not reach since the last call."""
        return self.runtime.take_refused_hosts() if self.runtime else []

    def advice(self) -> str:
        """Return which settings to try when a command works outside and fails inside."""
        settings = []
        if self.mounts:
            settings.append("`readable` for a path in your home folder")
        if withheld := self.secrets.withheld():
            settings.append(f"`env` for a withheld variable ({listed(withheld)})")
        if self.hosts is not None:
            settings.append("`hosts` for a host")
        if not settings:
            return ""
        return f"If it passes when you run it, set {', or '.join(settings)}, {SETTINGS_PLACE}."

    def shell_command(self) -> list[str]:
        """Return the command for a shell inside."""
        return self.wrap([os.environ.get("SHELL", "sh") if self.mounts else "sh"])


def open_sandbox(
    repo: Repo, settings: SandboxSettings = _NO_SETTINGS, commands: Iterable[str] = ()
) -> Sandbox:
    """Return the best sandbox that works here, for the work tree of `repo`.

    It shows the programs that the command lines in `commands` name. For a commit that is not
    trusted, give neither argument: then no secret is passed, and the commit chooses nothing.
    Unless it is a prefix or none, only commands inside then find programs in the work tree.
    """
    outside = path_outside(repo.root)
    files = [*tool_settings.package_settings(outside), *tool_settings.project_settings(repo.root)]
    secrets = find_secrets(settings.env, tool_settings.variables_named_in(files))
    sandbox = Sandbox(secrets, hosts=settings.hosts)
    if settings.prefix:
        return sandbox._replace(prefix=_checked_prefix(settings, repo.root))
    mounts = mounts_for(repo, settings, commands)
    confined = sandbox._replace(
        mounts=mounts, variables=_variables_inside(repo.root, files), lfs=private_storage(repo)
    )
    needs_runtime = settings.hosts is not None or sys.platform != "linux"
    runtime = srt.find_srt(outside, mounts.store) if needs_runtime else None
    if settings.hosts is not None and not runtime:
        raise GitauditError(
            "`hosts` is set, and needs Anthropic's sandbox-runtime, whose `srt` is not on PATH",
            f"{srt.INSTALL} Or remove `hosts` {SETTINGS_PLACE}.",
        )
    found: Sandbox | str = confined
    if sys.platform == "linux":
        found = _with_bubblewrap(confined, outside)
    elif not runtime:
        found = f"Here it takes Anthropic's sandbox-runtime. {srt.INSTALL}"
    if isinstance(found, str):
        if settings.hosts is not None:
            raise GitauditError("`hosts` is set, and there is no sandbox to apply it", found)
        return sandbox._replace(problem=found)
    if runtime:
        found = _with_runtime(found, runtime)
    stop_searching(repo.root)
    return found


def open_project_sandbox(repo: Repo, settings: Settings, config: Config) -> Sandbox:
    """Return the sandbox for the agent, checks, setup and generators that these settings name."""
    generators = [group.command for group in config.generated]
    commands = [settings.command, *settings.checks, *settings.hooks, *settings.setup, *generators]
    return open_sandbox(repo, settings.sandbox, filter(None, commands))


def _checked_prefix(settings: SandboxSettings, root: str) -> tuple[str, ...]:
    if settings.hosts is not None:
        raise GitauditError(
            "`hosts` cannot limit the network of a sandbox that `prefix` starts",
            f"Limit it in that sandbox, and remove `hosts` {SETTINGS_PLACE}.",
        )
    prefix = tuple(word.replace("{root}", root) for word in settings.prefix)
    if not shutil.which(prefix[0]):
        raise GitauditError(
            f"the sandbox prefix starts with {prefix[0]}, which is not on PATH",
            f"Install it, or change `prefix` {SETTINGS_PLACE}.",
        )
    return prefix


def _variables_inside(root: str, settings_files: list[str]) -> dict[str, str]:
    variables = {
        "PATH": os.pathsep.join(os.get_exec_path()),  # with the work tree's folders
        "TMPDIR": tempfile.gettempdir(),  # the sandbox-runtime would name a folder that is missing
        # Chromium will not start without a profile to write.
        "CHROME_CONFIG_HOME": str(user_cache() / "gitaudit-chrome"),
    }
    # Pnpm would give up a store that it cannot hard-link from, and then refuse its node_modules.
    if shutil.which("pnpm") and not tool_settings.names_pnpm_store(settings_files):
        variables["pnpm_config_store_dir"] = str(pnpm_store())
        if os.path.exists(os.path.join(root, "pnpm-lock.yaml")):  # npm warns of this older name
            variables["npm_config_store_dir"] = str(pnpm_store())
    return variables


def _with_bubblewrap(sandbox: Sandbox, folders: list[str]) -> Sandbox | str:
    """Return `sandbox` with a bubblewrap that works, or else why there is none."""
    program = shutil.which("bwrap", path=os.pathsep.join(folders))
    if not program:
        return "Bubblewrap is not installed. Its package is called bubblewrap."
    for overlays in (True, False):
        bubblewrap = Bubblewrap(program, overlays, nests=sandbox.hosts is not None)
        sandbox = sandbox._replace(bubblewrap=bubblewrap)
        error = _error_of(sandbox.wrap(["true"]))
        if not error:
            return sandbox
    if _error_of([*bubblewrap.isolation(), "true"]):
        return (
            f"Bubblewrap is installed but cannot work here ({error}). "
            "Allow it to make user namespaces; docs/sandbox.md says how."
        )
    # Bubblewrap works, so carrying on without it would let one bad path switch it off.
    raise GitauditError(
        f"the sandbox cannot be set up: {error}",
        f"Fix that path, or take it out of `writable` or `readable` {SETTINGS_PLACE}.",
    )


def _with_runtime(sandbox: Sandbox, runtime: srt.Srt) -> Sandbox:
    sandbox = sandbox._replace(runtime=runtime)
    if error := _error_of(sandbox.wrap(["true"])):
        raise GitauditError(
            f"the sandbox-runtime cannot start: {error}",
            f"Check `hosts` {SETTINGS_PLACE}. On Linux it needs socat and ripgrep too.",
        )
    return sandbox


def _env(arguments: list[str]) -> list[str]:
    # By its full path, since at first PATH may still lead into the work tree.
    return ["/usr/bin/env", *arguments] if arguments else []


def _assignments(variables: Mapping[str, str]) -> list[str]:
    return [f"{name}={value}" for name, value in variables.items()]


def _error_of(command: list[str]) -> str | None:
    """Run a command, and return why it failed, or None if it did not."""
    try:
        done = subprocess.run(
            command, stdin=subprocess.DEVNULL, capture_output=True, timeout=_PROBE_SECONDS
        )
    except subprocess.TimeoutExpired:
        return f"no answer in {_PROBE_SECONDS} seconds"
    except OSError as error:
        return str(error)
    if not done.returncode:
        return None
    return one_line(done.stderr.decode(errors="replace"), 300) or f"exit {done.returncode}"
