"""The settings in `.gitaudit/loop.toml`: tasks, agent, checks and caps."""

import os
import shlex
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


class PushSettings(NamedTuple):
    remote: str = "origin"
    kept: bool = False
    """Push the work that did not land, too."""
    claim_expires: float = 600
    """Seconds after which a claim that was not renewed passes for a dead loop's."""


class Settings(NamedTuple):
    tasks: str | None = None
    agent: str | None = None
    model: str | None = None
    command: str | None = None
    checks: tuple[str, ...] = ()
    notify: str | None = None
    keep_going: bool = False
    caps: Caps = Caps()
    sandbox: SandboxSettings = SandboxSettings()
    push: PushSettings = PushSettings()


_TABLES = {"caps": Caps._fields, "sandbox": SandboxSettings._fields, "push": PushSettings._fields}


def settings_at(repo: Repo, revision: str = "HEAD") -> Settings:
    """The settings as committed, so that no edit in the work tree can loosen them."""
    return parse_settings(repo.objects.blob(f"{revision}:{LOOP_PATH}"))


def parse_settings(data: bytes | None, file: str = LOOP_PATH) -> Settings:
    """The settings in `data`, or the defaults if there is no file."""
    top = Table.parse(file, data or b"", Settings._fields, _TABLES)
    tasks, agent = _words(top, "tasks"), _words(top, "agent")
    if tasks and not tasks.isprintable():  # TOML reads the \t of docs\tasks.md as a tab
        raise top.error("tasks", f"holds {tasks!r}, which is no path", 'Paths use "/".')
    push, default = top.table("push"), PushSettings()
    return Settings(
        tasks=tasks and tasks.replace("\\", "/"),
        agent=agent and agent.lower(),
        model=_words(top, "model"),
        command=_words(top, "command"),
        checks=tuple(check.strip() for check in top.texts("checks") if check.strip()),
        notify=_words(top, "notify"),
        keep_going=top.flag("keep_going", False),
        caps=_caps(top.table("caps")),
        sandbox=_sandbox(top.table("sandbox")),
        push=PushSettings(
            remote=_words(push, "remote") or default.remote,
            kept=push.flag("kept", default.kept),
            claim_expires=_duration(push, "claim_expires", default.claim_expires),
        ),
    )


def is_cap(amount: float) -> bool:
    return 0 < amount <= MAX_CAP


def _words(table: Table, key: str) -> str | None:
    return table.text(key, "").strip() or None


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
    return SandboxSettings(prefix, tuple(map(os.path.expanduser, table.texts("writable"))))
