"""The sandbox that agents, checks and generators run in: bubblewrap, a prefix, or none."""

import os
import shlex
import shutil
import subprocess
import sys
from collections.abc import Iterable, Mapping, Sequence
from typing import Literal, NamedTuple

from gitaudit.config.loop_toml import SandboxSettings
from gitaudit.git.repo import Repo
from gitaudit.sandbox.caches import user_cache
from gitaudit.sandbox.mounts import AnyPath, Mounts, mounts_for
from gitaudit.sandbox.search_paths import programs_outside, stop_searching
from gitaudit.util.errors import GitauditError
from gitaudit.util.text import one_line

# With a pid namespace of its own, nothing inside outlives its command or the loop.
_ISOLATION = [
    *("--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc"),
    *("--unshare-pid", "--die-with-parent", "--cap-drop", "ALL"),
]
# Root keeps its hold on files, which builds in containers rely on, but cannot mount.
_ROOT_KEEPS = ("CAP_CHOWN", "CAP_DAC_OVERRIDE", "CAP_FOWNER")
_AGENT_VARIABLES = ("SSH_AUTH_SOCK", "SSH_AGENT_PID", "GPG_AGENT_INFO", "TMUX")
_PROBE_SECONDS = 20


class Sandbox(NamedTuple):
    """`Sandbox()` is no sandbox."""

    kind: Literal["bubblewrap", "prefix", "none"] = "none"
    prefix: tuple[str, ...] = ()
    mounts: Mounts | None = None
    problem: str | None = None
    """Why there is none, and how to get one."""

    @property
    def confines(self) -> bool:
        """Whether an agent inside may have its permission-bypass flag."""
        return self.kind != "none"

    def wrap(
        self,
        argv: Sequence[str],
        writable: Iterable[AnyPath] = (),
        env: Mapping[str, str] | None = None,
        read_only: Iterable[AnyPath] = (),
        private: Iterable[AnyPath] = (),
    ) -> list[str]:
        """The command that runs `argv` inside, able to write `writable` besides the work tree.

        `read_only` takes back parts of `writable`, such as an agent's own settings. What is written
        to a `private` folder is seen only inside.
        Give `env` to the process as well: it is here for prefixes that pass no variables on.
        """
        if self.mounts:
            return [*self.prefix, *self.mounts.arguments(writable, read_only, private), "--", *argv]
        if self.prefix and env:
            return [*self.prefix, "env", *(f"{name}={text}" for name, text in env.items()), *argv]
        return [*self.prefix, *argv]

    def shell_command(self) -> str:
        """What a user types for a shell inside."""
        return shlex.join(self.wrap([os.environ.get("SHELL", "sh") if self.mounts else "sh"]))


def open_sandbox(repo: Repo, settings: SandboxSettings) -> Sandbox:
    """The best sandbox that works here, for the work tree of `repo`.

    With bubblewrap, only commands inside then find programs and modules in the work tree.
    """
    if settings.prefix:
        prefix = tuple(word.replace("{root}", repo.root) for word in settings.prefix)
        if not shutil.which(prefix[0]):
            raise GitauditError(
                f"the sandbox prefix starts with {prefix[0]}, which is not on PATH",
                "Install it, or change `prefix` under [sandbox] in .gitaudit/loop.toml.",
            )
        return Sandbox("prefix", prefix)
    if sys.platform != "linux":
        return Sandbox(problem="Bubblewrap needs Linux. Set `prefix` under [sandbox] for another.")
    outside = programs_outside(repo.root)
    if not (program := shutil.which("bwrap", path=os.pathsep.join(outside))):
        return Sandbox(problem="Bubblewrap is not installed. Its package is called bubblewrap.")
    command = [program, *_ISOLATION]
    command += [word for name in _AGENT_VARIABLES for word in ("--unsetenv", name)]
    # Chromium will not start without a profile to write, and the user's own is read-only.
    command += ["--setenv", "CHROME_CONFIG_HOME", os.path.join(user_cache(), "gitaudit-chrome")]
    if os.geteuid() == 0:
        command += [word for name in _ROOT_KEEPS for word in ("--cap-add", name)]
    if outside != os.get_exec_path():
        command += ["--setenv", "PATH", os.environ["PATH"]]
    mounts = mounts_for(repo, settings.writable)
    for caches in (mounts.caches, mounts.caches._replace(layered=False)):
        sandbox = Sandbox("bubblewrap", tuple(command), mounts._replace(caches=caches))
        if not (said := _failure_of(sandbox.wrap(["true"]))):
            stop_searching(repo.root)
            return sandbox
    if _failure_of([*command, "true"]):
        return Sandbox(
            problem=f"Bubblewrap is installed but cannot work here ({said}). "
            "Allow it to make user namespaces; docs/sandbox.md says how."
        )
    # Bubblewrap works, so carrying on without it would let one bad path switch it off.
    raise GitauditError(
        f"the sandbox cannot be set up: {said}",
        "Fix that path, or take it out of `writable` under [sandbox] in .gitaudit/loop.toml.",
    )


def _failure_of(command: list[str]) -> str | None:
    try:
        done = subprocess.run(
            command, stdin=subprocess.DEVNULL, capture_output=True, timeout=_PROBE_SECONDS
        )
    except subprocess.TimeoutExpired:
        return f"no answer in {_PROBE_SECONDS} seconds"
    except OSError as error:
        return str(error)
    said = one_line(done.stderr.decode(errors="replace"), 300)
    return (said or f"exit {done.returncode}") if done.returncode else None
