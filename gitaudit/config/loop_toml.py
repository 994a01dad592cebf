"""The settings in `.gitaudit/loop.toml`: tasks, agent, checks and caps."""

import os
import re
import shlex
from pathlib import Path
from typing import NamedTuple

from gitaudit.config.config_toml import LOOP_PATH
from gitaudit.config.toml_table import Table
from gitaudit.git.repo import Repo
from gitaudit.util.errors import GitauditError
from gitaudit.util.times import parse_duration

MAX_CAP = 1_000_000_000


class Caps(NamedTuple):
    """What ends a run, or one iteration. Durations are seconds."""

    iterations: int = 50
    attempts: int = 3
    """For each task."""
    failures: int = 5
    """Iterations in a row that made no progress."""
    dollars: float = 50
    hours: float = 12
    timeout: float = 3600
    """For the agent, in one iteration."""
    check_timeout: float = 1200
    """For each check or generator."""
    stall: float = 300
    """The silence that raises a warning."""


class SandboxSettings(NamedTuple):
    prefix: tuple[str, ...] = ()
    """A command that runs its arguments in a sandbox, in place of bubblewrap."""
    writable: tuple[str, ...] = ()
    """Folders outside the work tree that may be written, such as a package cache."""
    readable: tuple[str, ...] = ()
    """Paths in the home folder to show, besides those that the sandbox shows by itself."""
    env: tuple[str, ...] = ()
    """The names of secret variables to pass in."""
    hosts: tuple[str, ...] | None = None
    """The hosts that can be reached, besides the agent's provider. None leaves the network open."""


class PushSettings(NamedTuple):
    remote: str = "origin"
    kept: bool = False
    """Push the work that did not land, too."""
    claim_expires: float = 600
    """Seconds after which a claim that was not renewed counts as abandoned."""


class CommitSettings(NamedTuple):
    subject: str = "{task}: {title}"
    """Of a done commit. If it is a conventional one, so is every other commit's."""
    signoff: bool = False


class Settings(NamedTuple):
    tasks: str | None = None
    agent: str | None = None
    model: str | None = None
    command: str | None = None
    fallback: tuple[str, ...] = ()
    """Each `AGENT` or `AGENT:MODEL` that may carry on while the agent's provider is away."""
    checks: tuple[str, ...] = ()
    hooks: tuple[str, ...] = ()
    """The project's pre-commit checks, which run with a task's files staged, and may fix them."""
    setup: tuple[str, ...] = ()
    """The commands that make a fresh checkout ready, such as `npm ci`."""
    copy: tuple[str, ...] = ()
    """Ignored files of this repository that a fresh checkout needs, such as `.env`."""
    tests: tuple[str, ...] = ()
    """Globs of tests and their harness, besides those that are detected."""
    notify: str | None = None
    keep_going: bool = False
    caps: Caps = Caps()
    commit: CommitSettings = CommitSettings()
    sandbox: SandboxSettings = SandboxSettings()
    push: PushSettings = PushSettings()


_TABLES = {
    "caps": Caps._fields,
    "sandbox": SandboxSettings._fields,
    "push": PushSettings._fields,
    "commit": CommitSettings._fields,
}


def settings_at(repo: Repo, revision: str = "HEAD") -> Settings:
    """Return the committed settings, with this user's own additions.

    The work tree's copy is not read, so that no edit there can loosen them.
    """
    settings = parse_settings(repo.objects.blob(f"{revision}:{LOOP_PATH}"))
    return settings._replace(sandbox=_with_user_settings(settings.sandbox))


def user_settings_path() -> Path:
    """Return the file in which one user adds to `readable` and `env`, for every repository."""
    folder = os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config")
    return Path(folder, "gitaudit", "loop.toml")


def _with_user_settings(sandbox: SandboxSettings) -> SandboxSettings:
    file = user_settings_path()
    if not file.is_file():
        return sandbox
    top = Table.parse(str(file), file.read_bytes(), (), {"sandbox": ("readable", "env")})
    own = _sandbox(top.table("sandbox"))
    return sandbox._replace(readable=sandbox.readable + own.readable, env=sandbox.env + own.env)


def parse_settings(data: bytes | None, file: str = LOOP_PATH) -> Settings:
    """Return the settings in `data`, or the defaults if there is no file."""
    top = Table.parse(file, data or b"", Settings._fields, _TABLES)
    tasks = _text(top, "tasks")
    agent = _text(top, "agent")
    if tasks and not tasks.isprintable():  # TOML reads the \t of docs\tasks.md as a tab
        raise top.error("tasks", f"holds {tasks!r}, which is no path", 'Paths use "/".')
    push = top.table("push")
    default = PushSettings()
    return Settings(
        tasks=tasks and tasks.replace("\\", "/"),
        agent=agent and agent.lower(),
        model=_text(top, "model"),
        command=_text(top, "command"),
        fallback=_texts(top, "fallback"),
        checks=_texts(top, "checks"),
        hooks=_texts(top, "hooks"),
        setup=_texts(top, "setup"),
        copy=top.paths("copy"),
        tests=top.paths("tests"),
        notify=_text(top, "notify"),
        keep_going=top.flag("keep_going", False),
        caps=_caps(top.table("caps")),
        commit=_commit(top.table("commit")),
        sandbox=_sandbox(top.table("sandbox")),
        push=PushSettings(
            remote=_text(push, "remote") or default.remote,
            kept=push.flag("kept", default.kept),
            claim_expires=_duration(push, "claim_expires", default.claim_expires),
        ),
    )


def is_cap(amount: float) -> bool:
    return 0 < amount <= MAX_CAP


def _text(table: Table, key: str) -> str | None:
    return table.text(key, "").strip() or None


def _texts(table: Table, key: str) -> tuple[str, ...]:
    return tuple(text.strip() for text in table.texts(key) if text.strip())


def _caps(table: Table) -> Caps:
    default = Caps()
    caps = Caps(
        iterations=table.integer("iterations", default.iterations),
        attempts=table.integer("attempts", default.attempts),
        failures=table.integer("failures", default.failures),
        dollars=table.value("dollars", (int, float), "a number", default.dollars),
        hours=table.value("hours", (int, float), "a number", default.hours),
        timeout=_duration(table, "timeout", default.timeout),
        check_timeout=_duration(table, "check_timeout", default.check_timeout),
        stall=_duration(table, "stall", default.stall),
    )
    for key, amount in caps._asdict().items():
        if not is_cap(amount):
            raise table.error(key, f"must be above 0 and at most {MAX_CAP:,}", "No cap can be off.")
    return caps


def _commit(table: Table) -> CommitSettings:
    subject = _text(table, "subject") or CommitSettings().subject
    names = set(re.findall(r"\{(\w*)\}", subject))
    if not subject.isprintable() or not names or names - {"task", "title", "type"}:
        raise table.error(
            "subject",
            "must be one line that uses {task}, {title} or {type}, and no other name",
            'For example, subject = "{type}: {title} ({task})".',
        )
    return CommitSettings(subject, table.flag("signoff", False))


def _duration(table: Table, key: str, default: float) -> float:
    described = 'a duration with its unit, like "30m"'
    written = table.value(key, (str,), described, None)
    try:
        seconds = default if written is None else parse_duration(written)
    except GitauditError as error:
        raise table.error(key, f"must be {described}", error.hint) from None
    if not is_cap(seconds):
        raise table.error(key, f"must be above 0 and at most {MAX_CAP:,} seconds")
    return seconds


def _sandbox(table: Table) -> SandboxSettings:
    written = table.value("prefix", (str, list), "a command, or a list of its words", ())
    try:
        prefix = tuple(shlex.split(written)) if isinstance(written, str) else table.texts("prefix")
    except ValueError:
        raise table.error("prefix", "has a quote that is not closed") from None
    has_hosts = table.value("hosts", (list, str), "a list of host names", None) is not None
    return SandboxSettings(
        prefix=prefix,
        writable=tuple(map(os.path.expanduser, _texts(table, "writable"))),
        readable=tuple(map(os.path.expanduser, _texts(table, "readable"))),
        env=_texts(table, "env"),
        hosts=tuple(host.lower() for host in _texts(table, "hosts")) if has_hosts else None,
    )
