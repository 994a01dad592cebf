"""Gemini logs each chat. Its stream has no subagent's rows, and no tokens until its end."""

from collections.abc import Iterator
from pathlib import Path

from gitaudit.agents.events import Event
from gitaudit.agents.fields import Fields
from gitaudit.agents.json_reader import ToolCalls
from gitaudit.agents.session_logs.base import GrowingLog, ModelCall
from gitaudit.agents.usage import read_tokens

_SHORT_ID = 8


class Chats:
    """The logs of one session: the main agent's, and one for each subagent."""

    def __init__(self, home: Path, session: str) -> None:
        self._projects = home / "tmp"
        self._session = session
        self._main: GrowingLog | None = None
        self._subagents: dict[Path, GrowingLog] = {}
        # A message is written again whenever one of its tool calls moves on.
        self._seen: set[tuple[str, str]] = set()

    def follow(self, calls: ToolCalls) -> Iterator[Event | ModelCall]:
        """Yield every new model call, and the subagents' new rows."""
        if not self._main:
            pattern = f"*/chats/session-*-{self._session[:_SHORT_ID]}.jsonl"
            if not (path := max(self._projects.glob(pattern), key=lambda p: p.name, default=None)):
                return
            self._main = GrowingLog(path)
        for path in sorted(self._main.path.parent.glob(f"{self._session}/*.jsonl")):
            self._subagents.setdefault(path, GrowingLog(path))
        for log in (self._main, *self._subagents.values()):
            for message in log.new_entries():
                if message.text("type") != "gemini":
                    continue
                if message["tokens"] and self._is_new("tokens", message):
                    yield _model_call(message)
                if log is not self._main:
                    name = log.path.stem[:_SHORT_ID]
                    yield from (row._replace(subagent=name) for row in self._rows(message, calls))

    def _is_new(self, what: str, item: Fields) -> bool:
        key = (what, item.text("id"))
        is_new = key not in self._seen
        self._seen.add(key)
        return is_new

    def _rows(self, message: Fields, calls: ToolCalls) -> Iterator[Event]:
        if message.content("content") and self._is_new("text", message):
            yield Event("model", message.content("content"))
        for call in message.objects("toolCalls"):
            status = call.text("status")
            if self._is_new("call", call):
                yield calls.start(call.text("id"), call.text("name"), call["args"])
            if status in ("success", "error", "cancelled") and self._is_new("result", call):
                answers = (part["functionResponse"]["response"] for part in call.objects("result"))
                text = "\n".join(each.text("output") or each.text("error") for each in answers)
                yield calls.finish(call.text("id"), text, failed=status != "success")


def _model_call(message: Fields) -> ModelCall:
    used = message["tokens"]
    tokens = read_tokens(used, "input", "output", "cached", input_includes_cache=True)
    tokens = tokens and tokens._replace(output=tokens.output + used.count("thoughts"))
    return ModelCall(message.text("model"), tokens)
