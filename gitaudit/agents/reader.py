"""Turns an agent's stdout into events and an outcome, in bounded memory."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable

from gitaudit.agents.adapter import Launch
from gitaudit.agents.events import Event, Failure, Outcome
from gitaudit.agents.failures import classify, from_exit
from gitaudit.agents.fields import MAX_LINE, Fields, parse_json
from gitaudit.agents.prices import estimate
from gitaudit.ledger.secrets import mask_secrets
from gitaudit.record import Cost, Tokens
from gitaudit.text import one_line

MAX_MESSAGE = 256 * 1024
"""Of a longer final message, the end is kept: the signal stands there."""
_KEPT_OF_LONG_LINE = 2000
_MAX_REMEMBERED = 1000
_MAX_NAME = 100
_MAX_DENIED = 20
_MAX_COMMAND, _MAX_COMMAND_SHOWN = 500, 60
_SUBJECTS = (
    *("command", "file_path", "filePath", "notebook_path", "pattern", "path"),
    *("url", "query", "description"),
)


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


class JsonReader(Reader):
    """For a stream with one JSON event to a line. An adapter fills in the facts as it reads."""

    def __init__(self, launch: Launch | None = None) -> None:
        super().__init__(launch)
        self.final_message = ""
        self.model = launch.model if launch else None
        self.turns: int | None = None
        self.usage: dict[str, Tokens | None] = {}
        """By model, or under "" if the agent names none. None is a count that cannot be read."""
        self.cost: float | None = None
        self.failure: Failure | None = None
        self._denied: dict[str, None] = {}
        self._calls: dict[str, tuple[str, str]] = {}

    @abstractmethod
    def read(self, kind: str, event: Fields) -> Iterable[Event]:
        """Pass over whatever is unknown."""

    def settle(self, exit_code: int | None, stderr: str) -> None:
        """Add the facts that are known only once the agent has exited."""

    def _read_lines(self, lines: bytes) -> list[Event]:
        events = []
        for line in lines.split(b"\n"):
            if not line.strip():
                continue
            event = Fields(parse_json(line))
            try:
                read = list(self.read(kind, event)) if (kind := event.text("type")) else None
            except RecursionError:
                read = None
            if read is None:
                events.append(Event("output", line.decode(errors="replace").rstrip()))
            elif read and (time := event.moment("timestamp")):
                events += [each._replace(time=time) for each in read]
            else:
                events += read
        return events

    def finish(self, exit_code: int | None, stderr: str = "") -> Outcome:
        self.drain()
        self.settle(exit_code, stderr)
        failure = self.failure or from_exit(exit_code, stderr, ended=self.ended)
        usage = {name: tokens for name, tokens in self.usage.items() if tokens}
        model = self.model or max(usage, key=lambda name: sum(usage[name]), default="")
        tokens = total(self.usage.values())
        by_model = [(name or model, used) for name, used in usage.items() if tokens]
        return Outcome(
            final_message="" if failure else self.final_message[-MAX_MESSAGE:],
            model=one_line(model, _MAX_NAME) or None,
            turns=self.turns,
            tokens=tokens,
            cost=estimate(by_model) if self.cost is None else Cost(round(self.cost, 6)),
            failure=failure,
            denied=tuple(self._denied),
        )

    def said(self, text: str) -> list[Event]:
        """A whole message from the model. It is the final one unless a tool call follows."""
        if not text.strip():
            return []
        self.final_message = text
        return [Event("model", text)]

    def called(self, call_id: str, tool: str, arguments: Fields) -> Event:
        self.final_message = ""
        key = next((key for key in _SUBJECTS if arguments.text(key)), "")
        rest = Fields({name: value for name, value in arguments.raw.items() if name != key})
        tool, subject = tool[:_MAX_NAME], arguments.text(key)
        if len(self._calls) >= _MAX_REMEMBERED:
            del self._calls[next(iter(self._calls))]
        self._calls[call_id[-_MAX_NAME:]] = (
            tool,
            subject[:_MAX_COMMAND] if key == "command" else "",
        )
        return Event("tool_call", subject, tool, rest.described())

    def is_open(self, call_id: str) -> bool:
        return call_id[-_MAX_NAME:] in self._calls

    def answered(self, call_id: str, text: str, *, failed: bool, denied: bool = False) -> Event:
        if denied:
            self.deny(call_id)
        tool, _ = self._calls.pop(call_id[-_MAX_NAME:], ("", ""))
        return Event("tool_result", text, tool, failed=failed or denied)

    def deny(self, call_id: str, tool: str = "", command: str = "") -> None:
        tool, command = self._calls.get(call_id[-_MAX_NAME:], (tool[:_MAX_NAME], command))
        if tool and len(self._denied) < _MAX_DENIED:
            # Masked before it is cut: half of a secret would not be recognised later.
            short = one_line(mask_secrets(command[:_MAX_COMMAND]), _MAX_COMMAND_SHOWN)
            self._denied[one_line(f"{tool}({short})" if short else tool)] = None

    def failed(self, message: str, http_status: int = 0) -> Event:
        self.ended = True
        self.failure = classify(message, http_status)
        return Event("error", message or self.failure.message, failed=True)


def total(counts: Collection[Tokens | None]) -> Tokens | None:
    """Unknown if any part is."""
    known = list(filter(None, counts))
    if not known or len(known) < len(counts):
        return None
    return Tokens(*map(sum, zip(*known, strict=True)))


def counts(usage: Fields, *keys: str, with_cache: bool = False) -> Tokens | None:
    """`keys` name the input, output, cache read and cache write counts. The last two may be absent.

    `with_cache` says that the agent's count of input includes the cache.
    """
    if any(usage.number(key) is None for key in keys[:2]):
        return None
    tokens = Tokens(*map(usage.count, keys))
    cached = tokens.cache_read + tokens.cache_write if with_cache else 0
    return tokens._replace(input=max(tokens.input - cached, 0))
