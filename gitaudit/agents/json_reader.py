"""The base reader for agents that print one JSON event to a line."""

import re
from abc import abstractmethod
from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple

from gitaudit.agents.adapter import MAX_MESSAGE, Launch, Reader
from gitaudit.agents.events import Event, Failure, Outcome
from gitaudit.agents.failures import classify, failure_from_exit
from gitaudit.agents.fields import Fields, parse_json
from gitaudit.agents.signal import tags
from gitaudit.agents.usage import cautious_cost, estimate_cost, has_price, sum_tokens
from gitaudit.record import Cost, Tokens
from gitaudit.util.secrets import mask_secrets
from gitaudit.util.text import one_line

CUT_OFF = "any model call that was cut off"
UNREAD_SUBAGENTS = "subagents whose logs could not be read"
UNNAMED_MODEL = "an unnamed model"

_MAX_NAME = 100
_MAX_OPEN = 1000
_MAX_DENIED = 20
_MAX_SUBJECT = 500
_MAX_SUBJECT_SHOWN = 60
_MAX_STDERR_LINE = 10_000
# The arguments that say what a tool call acts on, best first.
_SUBJECT_KEYS = (
    *("command", "file_path", "filePath", "notebook_path", "pattern", "path"),
    *("url", "query", "description"),
)


class _Call(NamedTuple):
    tool: str = ""
    subject: str = ""
    key: str = ""
    """The argument that gave the subject."""


class ToolCalls:
    """Pairs each tool result with its call, and lists the tools that were denied."""

    def __init__(self) -> None:
        self.denied: list[str] = []
        self._open: dict[str, _Call] = {}
        self._last_started: _Call | None = None

    def start(self, call_id: str, tool: str, arguments: Fields) -> Event:
        """Note a call, and return its event."""
        key = next((key for key in _SUBJECT_KEYS if arguments.text(key)), "")
        rest = Fields({name: value for name, value in arguments.raw.items() if name != key})
        tool = tool[:_MAX_NAME]
        subject = arguments.text(key)
        if len(self._open) >= _MAX_OPEN:
            del self._open[next(iter(self._open))]
        self._last_started = _Call(tool, subject[:_MAX_SUBJECT], key)
        self._open[call_id[-_MAX_NAME:]] = self._last_started
        return Event("tool_call", subject, tool, rest.as_text())

    def is_open(self, call_id: str) -> bool:
        return call_id[-_MAX_NAME:] in self._open

    def finish(self, call_id: str, text: str, *, failed: bool, denied: bool = False) -> Event:
        """Close a call, and return the event for its result."""
        if denied:
            self.deny_call(call_id)
        call = self._open.pop(call_id[-_MAX_NAME:], _Call())
        subject = ""
        if call is not self._last_started:  # a result that is apart from its call names it
            subject = _shorten(call.subject, keep_end="path" in call.key.lower())
        self._last_started = None
        return Event("tool_result", text, call.tool, subject, failed=failed or denied)

    def deny_call(self, call_id: str, tool: str = "") -> None:
        """Note that a call was denied. `tool` is used if the call itself was not seen."""
        call = self._open.get(call_id[-_MAX_NAME:], _Call(tool))
        self.deny(call.tool, call.subject if call.key == "command" else "")

    def deny(self, tool: str, command: str) -> None:
        if tool and len(self.denied) < _MAX_DENIED:
            shown = _shorten(command)
            name = one_line(tool[:_MAX_NAME] + (f"({shown})" if shown else ""))
            if name not in self.denied:
                self.denied.append(name)


def _shorten(subject: str, keep_end: bool = False) -> str:
    # Masked before it is cut: half of a secret would not be recognised later.
    line = subject and one_line(mask_secrets(subject[:_MAX_SUBJECT]))
    if keep_end and len(line) > _MAX_SUBJECT_SHOWN:
        return "…" + line[1 - _MAX_SUBJECT_SHOWN :]
    return one_line(line, _MAX_SUBJECT_SHOWN)


class JsonReader(Reader):
    """A subclass implements `read`, and sets the attributes that make up the outcome."""

    session_key = "session_id"
    """The field in which the agent's events name their session. The first to do so counts."""
    retry_line = ""
    """For a stream that hides failed model calls: matches the words for one in a line of stderr."""

    def __init__(self, launch: Launch | None = None) -> None:
        super().__init__(launch)
        self.final_message = ""
        self.model = launch.model if launch else None
        self.turns: int | None = None
        self.usage: dict[str, Tokens | None] = {}
        """By model, or under "" if the agent names none. None is a count that cannot be read."""
        self.cost: float | None = None
        """The dollars that the agent reports."""
        self.uncounted: list[str] = []
        """What the cost is known to leave out, in words."""
        self.failure: Failure | None = None
        self.calls = ToolCalls()
        self.session = ""
        self._stderr_line = b""

    @abstractmethod
    def read(self, kind: str, event: Fields) -> Iterable[Event]:
        """Yield the events for one JSON line of type `kind`. Ignore whatever is unknown."""

    def subagent_of(self, event: Fields) -> str:
        """Return the name of the subagent that a line comes from, if it comes from one."""
        return ""

    def follow_logs(self, launch: Launch) -> Iterable[Event]:
        """Read what is new in the agent's own logs, and yield the rows that its stream lacks."""
        return ()

    def feed_stderr(self, data: bytes) -> list[Event]:
        if not self.retry_line:
            return []
        *lines, rest = (self._stderr_line + data).split(b"\n")
        self._stderr_line = rest[:_MAX_STDERR_LINE]
        texts = (line[:_MAX_STDERR_LINE].decode(errors="replace") for line in lines)
        matches = (re.match(self.retry_line, text) for text in texts)
        return [Event("notice", found[1], failed=True) for found in matches if found]

    def poll(self) -> list[Event]:
        with suppress(RecursionError):
            return list(self.follow_logs(self.launch)) if self.launch else []
        return []

    @property
    def is_finishing(self) -> bool:
        return super().is_finishing or bool(tags(self.final_message[-MAX_MESSAGE:]))

    def add_usage(self, model: str, tokens: Tokens | None) -> None:
        self.usage[model] = sum_tokens([tokens, self.usage.get(model, Tokens())])

    def usage_to_estimate(self) -> dict[str, Tokens | None]:
        """Return the tokens that the reported cost leaves out."""
        return self.usage if self.cost is None else {}

    def cost_so_far(self) -> Cost | None:
        usage = self._to_estimate()
        if not usage:
            return None if self.cost is None else Cost(round(self.cost, 6))
        if not self.launch and self.cost is None:  # a stream from elsewhere has no cap to keep
            return estimate_cost(usage)
        usd = (self.cost or 0) + sum(cautious_cost(model, tokens) for model, tokens in usage)
        return Cost(round(usd, 6), estimated=True, cautious=bool(self._unpriced()))

    def _unpriced(self) -> tuple[str, ...]:
        models = (
            one_line(model, _MAX_NAME) or UNNAMED_MODEL
            for model, tokens in self._to_estimate()
            if any(tokens) and not has_price(model)
        )
        return tuple(dict.fromkeys(models))

    def _to_estimate(self) -> list[tuple[str, Tokens]]:
        usage = self.usage_to_estimate()
        return [(name or self._main_model(), used) for name, used in usage.items() if used]

    def _main_model(self) -> str:
        usage = {name: tokens for name, tokens in self.usage.items() if tokens}
        if self.model or "" in usage:
            return self.model or ""
        return max(usage, key=lambda name: sum(usage[name]), default="")

    def after_exit(self, exit_code: int | None, stderr: str) -> None:
        """Add the facts that are known only once the agent has exited."""

    def _read_lines(self, lines: bytes) -> list[Event]:
        return [
            event for line in lines.split(b"\n") if line.strip() for event in self._read_line(line)
        ]

    def _read_line(self, line: bytes) -> list[Event]:
        fields = Fields(parse_json(line))
        if kind := fields.text("type"):
            self.session = self.session or fields.text(self.session_key)
            with suppress(RecursionError):
                events = self._read_event(kind, fields)
                time = fields.timestamp("timestamp") if events else None
                return [event._replace(time=time) for event in events] if time else events
        return [Event("output", line.decode(errors="replace").rstrip())]

    def _read_event(self, kind: str, fields: Fields) -> list[Event]:
        subagent = self.subagent_of(fields)
        if not subagent:
            return list(self.read(kind, fields))
        # A subagent's answer, failure or end is not the main agent's.
        main = (self.final_message, self.failure, self.ended, self.model, self.turns)
        events = [event._replace(subagent=subagent) for event in self.read(kind, fields)]
        self.final_message, self.failure, self.ended, self.model, self.turns = main
        return events

    def finish(self, exit_code: int | None, stderr: str = "") -> Outcome:
        self.drain()
        self.poll()
        self.after_exit(exit_code, stderr)
        failure = self.failure or failure_from_exit(exit_code, stderr, ended=self.ended)
        cost = self.cost_so_far()
        uncounted = list(self.uncounted)
        if not self.ended or (failure and failure.kind == "interrupted"):
            uncounted.append(CUT_OFF)
        if None in self.usage_to_estimate().values():
            uncounted.append("tokens that could not be read")
        return Outcome(
            final_message="" if failure else self.final_message[-MAX_MESSAGE:],
            model=one_line(self._main_model(), _MAX_NAME) or None,
            turns=self.turns,
            tokens=sum_tokens(self.usage.values()),
            cost=cost and cost._replace(partial=bool(uncounted)),
            uncounted=tuple(dict.fromkeys(uncounted)) if cost else (),
            unpriced=self._unpriced() if cost else (),
            failure=failure,
            denied=tuple(self.calls.denied),
            session=one_line(self.session, _MAX_NAME) or None,
        )

    def on_message(self, text: str) -> list[Event]:
        """Return the event for a model's message, which is final unless a tool call follows."""
        if not text.strip():
            return []
        self.final_message = text
        return [Event("model", text)]

    def on_tool_call(self, call_id: str, tool: str, arguments: Fields) -> Event:
        self.final_message = ""
        return self.calls.start(call_id, tool, arguments)

    def on_failure(self, message: str, http_status: int = 0) -> Event:
        """Note that the agent ended with an error, and return its event."""
        self.ended = True
        self.failure = classify(message, http_status)
        return Event("error", message or self.failure.message, failed=True)
