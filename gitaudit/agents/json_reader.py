"""What the readers of all agents that print one JSON event to a line share."""

from abc import abstractmethod
from collections.abc import Iterable
from contextlib import suppress

from gitaudit.agents.adapter import Launch
from gitaudit.agents.calls import MAX_NAME, ToolCalls
from gitaudit.agents.events import Event, Failure, Outcome
from gitaudit.agents.failures import classify, from_exit
from gitaudit.agents.fields import Fields, parse_json
from gitaudit.agents.prices import estimate
from gitaudit.agents.reader import MAX_MESSAGE, Reader
from gitaudit.agents.usage import total
from gitaudit.record import Cost, Tokens
from gitaudit.util.text import one_line


class JsonReader(Reader):
    """An adapter fills in the facts as it reads."""

    def __init__(self, launch: Launch | None = None) -> None:
        super().__init__(launch)
        self.final_message = ""
        self.model = launch.model if launch else None
        self.turns: int | None = None
        self.usage: dict[str, Tokens | None] = {}
        """By model, or under "" if the agent names none. None is a count that cannot be read."""
        self.cost: float | None = None
        self.failure: Failure | None = None
        self.calls = ToolCalls()

    @abstractmethod
    def read(self, kind: str, event: Fields) -> Iterable[Event]:
        """Pass over whatever is unknown."""

    def settle(self, exit_code: int | None, stderr: str) -> None:
        """Add the facts that are known only once the agent has exited."""

    def _read_lines(self, lines: bytes) -> list[Event]:
        return [event for line in lines.split(b"\n") if line.strip() for event in self._line(line)]

    def _line(self, line: bytes) -> list[Event]:
        fields = Fields(parse_json(line))
        if kind := fields.text("type"):
            with suppress(RecursionError):
                events = list(self.read(kind, fields))
                time = fields.moment("timestamp") if events else None
                return [event._replace(time=time) for event in events] if time else events
        return [Event("output", line.decode(errors="replace").rstrip())]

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
            model=one_line(model, MAX_NAME) or None,
            turns=self.turns,
            tokens=tokens,
            cost=estimate(by_model) if self.cost is None else Cost(round(self.cost, 6)),
            failure=failure,
            denied=tuple(self.calls.denied),
        )

    def said(self, text: str) -> list[Event]:
        """A whole message from the model. It is the final one unless a tool call follows."""
        if not text.strip():
            return []
        self.final_message = text
        return [Event("model", text)]

    def called(self, call_id: str, tool: str, arguments: Fields) -> Event:
        self.final_message = ""
        return self.calls.made(call_id, tool, arguments)

    def failed(self, message: str, http_status: int = 0) -> Event:
        self.ended = True
        self.failure = classify(message, http_status)
        return Event("error", message or self.failure.message, failed=True)
