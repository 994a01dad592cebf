"""Turns an agent's stdout into events and an outcome, in bounded memory."""

from abc import ABC, abstractmethod

from gitaudit.agents.adapter import Launch
from gitaudit.agents.events import Event, Outcome
from gitaudit.agents.fields import MAX_LINE

MAX_MESSAGE = 256 * 1024
"""Of a longer final message, the end is kept: the signal stands there."""
_KEPT_OF_LONG_LINE = 2000


class Reader(ABC):
    """Feed it the stream in pieces of any size, then call `drain` and `finish`."""

    def __init__(self, launch: Launch | None = None) -> None:
        self.launch = launch
        self.ended = False
        """The agent has printed its closing event, and should now exit."""
        self._partial = bytearray()
        self._skipping = False

    def feed(self, data: bytes) -> list[Event]:
        """The events in the lines that `data` completes."""
        head, newline, rest = data.partition(b"\n")
        events = self._hold(head)
        if newline:
            whole, newline, tail = rest.rpartition(b"\n")
            first = b"" if self._skipping else bytes(self._partial) + b"\n"
            self._partial.clear()
            self._skipping = False
            events += self._read_lines(first + whole + newline)
            events += self._hold(tail)
        return events

    def drain(self) -> list[Event]:
        """The events still held when the stream stops, such as a last line with no newline."""
        return self.feed(b"\n") if self._partial else []

    def _hold(self, piece: bytes) -> list[Event]:
        if self._skipping:
            return []
        self._partial += piece
        if len(self._partial) <= MAX_LINE:
            return []
        start = self._partial[:_KEPT_OF_LONG_LINE].decode(errors="replace")
        self._partial.clear()
        self._skipping = True
        return [Event("output", f"{start}… (a line over 8 MB: the rest is in the raw stream)")]

    @abstractmethod
    def _read_lines(self, lines: bytes) -> list[Event]: ...

    @abstractmethod
    def finish(self, exit_code: int | None, stderr: str = "") -> Outcome:
        """`exit_code` is None if gitaudit ended the agent, or does not know how it ended."""
