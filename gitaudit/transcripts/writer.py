"""Keeps what an agent prints in one iteration as a clean transcript, with its digest."""

import hashlib
import os
import time
from collections.abc import Iterable
from pathlib import Path
from typing import Self

from gitaudit.agents.adapter import Launch
from gitaudit.agents.events import Event, Outcome
from gitaudit.agents.registry import adapter
from gitaudit.record import Cost
from gitaudit.runs.folders import open_private
from gitaudit.transcripts.format import (
    STREAM_FILE,
    TRANSCRIPT_FILE,
    cleaned,
    format_moment,
    format_row,
    summary,
)


class TranscriptWriter:
    """Feed it stdout as it comes, `finish` when the agent has exited, then `close`."""

    def __init__(
        self, iteration_folder: str | os.PathLike[str], agent: str, launch: Launch | None = None
    ) -> None:
        self._reader = adapter(agent).reader(launch)
        self._hash = hashlib.sha256()
        self._rows = 0
        self._kinds_seen: set[str] = set()
        # The loop's tee process fills this file, which must be private from its first byte.
        Path(iteration_folder, STREAM_FILE).touch(0o600)
        path = Path(iteration_folder, TRANSCRIPT_FILE)
        self._transcript = open(path, "ab", opener=open_private)  # noqa: SIM115

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        self._transcript.close()

    def start(self, agent: str, launch: Launch) -> None:
        """Read what follows as a new start of an agent. The rows and the digest run on."""
        self._reader = adapter(agent).reader(launch)
        self._kinds_seen.clear()

    @property
    def has_answer(self) -> bool:
        """Whether a model has said or done anything since the agent was started."""
        return bool(self._kinds_seen & {"model", "thinking", "tool_call"})

    @property
    def ended(self) -> bool:
        """Whether the agent has printed its closing event, and should now exit."""
        return self._reader.ended

    @property
    def is_waiting(self) -> bool:
        """Whether it has ended its turn only until its own background command wakes it."""
        return self._reader.is_waiting

    @property
    def is_finishing(self) -> bool:
        """Whether the agent has given its last answer, so that stopping it would save nothing."""
        return self._reader.is_finishing

    def cost_so_far(self) -> Cost | None:
        return self._reader.cost_so_far()

    @property
    def digest(self) -> str:
        """The raw stream's digest, as the record gives it."""
        return f"sha256:{self._hash.hexdigest()}"

    def add(self, event: Event) -> None:
        """Write a row that is not in the stream, such as the prompt or the result of a check."""
        self._write([event])

    def feed(self, data: bytes) -> list[Event]:
        """Take a piece of stdout, and write and return the events in the lines that it ends."""
        self._hash.update(data)
        events = self._reader.feed(data)
        if "prompt" in self._kinds_seen:  # some agents echo it
            events = [event for event in events if event.kind != "prompt" or event.subagent]
        self._write(events)
        return events

    def feed_stderr(self, data: bytes) -> list[Event]:
        """Take a piece of stderr, and write and return the events that only it holds."""
        events = self._reader.feed_stderr(data)
        self._write(events)
        return events

    def poll(self) -> list[Event]:
        """Write and return the new events that only the agent's own logs hold."""
        events = self._reader.poll()
        self._write(events)
        return events

    def finish(self, exit_code: int | None, stderr: str = "") -> Outcome:
        """Write the closing rows, and return the outcome.

        `exit_code` is None if gitaudit ended the agent.
        """
        self.poll()
        self._write(self._reader.drain())
        outcome = self._reader.finish(exit_code, stderr)
        if outcome.failure and stderr.strip():
            self.add(Event("notice", f"stderr: {stderr}"))
        if outcome.failure and "error" not in self._kinds_seen:
            self.add(Event("error", outcome.failure.message, failed=True))
        if closing := summary(outcome):
            self.add(closing)
        return outcome

    def _write(self, events: Iterable[Event]) -> None:
        now = format_moment(time.time())
        for event in events:
            self._kinds_seen.add(event.kind)
            for part in cleaned(event):
                self._rows += 1
                self._transcript.write(format_row(self._rows, now, part).encode())
        self._transcript.flush()
