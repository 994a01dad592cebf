"""A run's events: one JSON object to a line, written by the loop and read by every observer."""

import fcntl
import json
import os
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import TYPE_CHECKING, Self

from gitaudit.runs.folders import EVENTS_FILE, open_private
from gitaudit.runs.lock import is_held
from gitaudit.runs.progress import Progress, RunEvent
from gitaudit.util.files import write_atomic
from gitaudit.util.text import one_line

if TYPE_CHECKING:
    from gitaudit.record import Record

SCHEMA = 1
# Every event also has `schema`, `seq`, `time` and `kind`. A fact that is None is left out.
# docs/formats.md says what each means. Add kinds and facts; never change or remove one.
KINDS = {
    # `caps` maps a name to its limit, in words: {"iterations": "50", "cost": "$20"}.
    "run_started": ("run", "pid", "root", "branch", "agent", "model", "sandbox", "caps"),
    # The counts, whenever they change. `needs_human` is a subset of `blocked`.
    "tasks": ("task_list", "done", "open", "blocked", "needs_human"),
    "iteration_started": ("iteration", "task", "title", "attempt"),
    # A fallback takes over or, with no `fallback_for`, the run's own agent is back.
    "agent_changed": ("agent", "model", "fallback_for", "reason"),
    "step": ("step",),
    "output": ("text",),
    # What the iteration under way has cost so far.
    "cost": ("cost_usd", "estimated"),
    "stall": ("seconds",),
    "waiting": ("reason", "until"),
    "check": ("command", "passed", "seconds"),
    # `level` is "info" or "warning".
    "notice": ("text", "level"),
    # See `record_facts`.
    "iteration_ended": (
        *("iteration", "task", "status", "reason", "commit"),
        *("seconds", "steps", "cost_usd", "estimated", "partial"),
    ),
    # `state` is a LoopState other than idle, running and crashed. `stop` is a StopReason.
    "run_ended": ("state", "stop", "message", "exit_code"),
}
MAX_PREVIEW_LENGTH = 200
PREVIEWS_PER_SECOND = 20
_FREE_TEXT = ("text", "command", "reason", "message", "title")
_CHECKPOINT_FILE = "progress.json"
_CHECKPOINT_BYTES = 16_384
_TAIL_INTERVAL = 0.05


class EventLog:
    """Writes a run's events, and hands each to `listener`.

    The run is alive to observers for as long as this is open. A step that repeats the last is
    dropped, and so are previews that come faster than anyone could read them.
    """

    def __init__(self, run_folder: str, listener: Callable[[RunEvent], None] | None = None) -> None:
        self.progress = Progress()
        self._folder = run_folder
        self._listener = listener
        self._seq = self._size = self._checkpointed = 0
        self._preview_second = self._previews = 0
        # Locked before it gets its name, so that no observer takes a new run for a crashed one.
        path = os.path.join(run_folder, EVENTS_FILE)
        self._file = open_private(f"{path}.new", os.O_WRONLY | os.O_CREAT | os.O_EXCL)
        fcntl.flock(self._file, fcntl.LOCK_EX)
        os.rename(f"{path}.new", path)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        os.close(self._file)

    def emit(self, kind: str, **facts: object) -> None:
        now = time.time()
        if kind == "step" and facts["step"] == self.progress.step:
            return
        if kind == "output" and not self._has_room_for_preview(now):
            return
        facts = _masked(facts)
        if kind == "output":
            facts["text"] = one_line(str(facts["text"])[:2000], MAX_PREVIEW_LENGTH)
        self._seq += 1
        event: RunEvent = {"schema": SCHEMA, "seq": self._seq, "time": round(now, 3), "kind": kind}
        event |= {name: fact for name, fact in facts.items() if fact is not None}
        self.progress.add(event)
        with suppress(OSError):  # on a full disk, the loop must still be able to say so
            self._write(event)
        if self._listener:
            self._listener(event)

    def _has_room_for_preview(self, now: float) -> bool:
        if int(now) != self._preview_second:
            self._preview_second = int(now)
            self._previews = 0
        self._previews += 1
        return self._previews <= PREVIEWS_PER_SECOND or self.progress.stalled_since is not None

    def _write(self, event: RunEvent) -> None:
        line = json.dumps(event).encode() + b"\n"
        if os.pwrite(self._file, line, self._size) < len(line):
            os.ftruncate(self._file, self._size)
            return
        self._size += len(line)
        if self._size - self._checkpointed >= _CHECKPOINT_BYTES:
            path = os.path.join(self._folder, _CHECKPOINT_FILE)
            write_atomic(path, json.dumps([self._size, vars(self.progress)]).encode(), 0o600)
            self._checkpointed = self._size


def _masked(facts: dict[str, object]) -> dict[str, object]:
    from gitaudit.util.secrets import mask_secrets  # here, because `status` imports this module

    return {
        name: mask_secrets(fact) if name in _FREE_TEXT and isinstance(fact, str) else fact
        for name, fact in facts.items()
    }


def record_facts(record: "Record", commit: str | None) -> dict[str, object]:
    """Return the fields of an `iteration_ended` event."""
    return {
        "iteration": record.iteration,
        "task": record.task,
        "status": record.status,
        "reason": record.reason,
        "commit": commit,
        "seconds": round(record.duration, 3),
        "steps": record.steps and {step: round(spent, 3) for step, spent in record.steps.items()},
        "cost_usd": record.cost.usd if record.cost else None,
        "estimated": record.cost.estimated if record.cost else None,
        "partial": True if record.cost and record.cost.partial else None,
    }


def is_alive(run_folder: str) -> bool:
    """Return whether the loop that writes this run's events is still running."""
    try:
        with open(os.path.join(run_folder, EVENTS_FILE), "rb") as file:
            return is_held(file.fileno())
    except FileNotFoundError:
        return False


def read_events(run_folder: str, offset: int = 0, *, tail: bool = False) -> Iterator[RunEvent]:
    """Yield the events from byte `offset` on; with `tail`, until the loop has ended or died.

    A half-written line is waited for, and a broken one is skipped.
    """
    with open(os.path.join(run_folder, EVENTS_FILE), "rb") as file:
        while True:
            more_to_come = tail and is_held(file.fileno())
            file.seek(offset)
            for line in file:
                if not line.endswith(b"\n"):
                    break
                offset += len(line)
                if event := _parse(line):
                    yield event
            if not more_to_come:
                return
            time.sleep(_TAIL_INTERVAL)


def read_progress(run_folder: str) -> Progress:
    """Return a run's progress, from its last checkpoint and the few events since."""
    progress = Progress()
    offset = 0
    path = os.path.join(run_folder, _CHECKPOINT_FILE)
    with suppress(FileNotFoundError, ValueError), open(path, "rb") as file:
        offset, saved = json.load(file)
        vars(progress).update(saved)
    for event in read_events(run_folder, offset):
        progress.add(event)
    return progress


def iteration_facts(run_folder: str) -> dict[int, RunEvent]:
    """Return each iteration's task, title, agent, status and time, as far as the events say."""
    facts: dict[int, RunEvent] = {}
    current: RunEvent = {}
    agent = None
    alive = is_alive(run_folder)
    with suppress(FileNotFoundError):
        for event in read_events(run_folder):
            if event["kind"] == "run_started":
                agent = event.get("agent")
            elif event["kind"] == "agent_changed":
                agent = current["agent"] = event.get("agent")
            elif event["kind"] in ("iteration_started", "iteration_ended"):
                current = facts.setdefault(event.get("iteration", 0), {"agent": agent})
                current.update(event)
    if not alive:  # as the next run records one that a crash cut off
        for known in facts.values():
            known.setdefault("status", "interrupted")
    return facts


def _parse(line: bytes) -> RunEvent | None:
    try:
        event = json.loads(line)
    except ValueError:
        return None
    return event if isinstance(event, dict) and "kind" in event and "time" in event else None
