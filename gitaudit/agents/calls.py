"""Pairs each tool result with its call, and keeps the names of the tools that were refused."""

from typing import NamedTuple

from gitaudit.agents.events import Event
from gitaudit.agents.fields import Fields
from gitaudit.util.secrets import mask_secrets
from gitaudit.util.text import one_line

MAX_NAME = 100
_MAX_OPEN = 1000
_MAX_DENIED = 20
_MAX_SUBJECT, _MAX_SUBJECT_SHOWN = 500, 60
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
    def __init__(self) -> None:
        self.denied: list[str] = []
        self._open: dict[str, _Call] = {}
        self._just_made: _Call | None = None

    def made(self, call_id: str, tool: str, arguments: Fields) -> Event:
        key = next((key for key in _SUBJECT_KEYS if arguments.text(key)), "")
        rest = Fields({name: value for name, value in arguments.raw.items() if name != key})
        tool, subject = tool[:MAX_NAME], arguments.text(key)
        if len(self._open) >= _MAX_OPEN:
            del self._open[next(iter(self._open))]
        self._just_made = _Call(tool, subject[:_MAX_SUBJECT], key)
        self._open[call_id[-MAX_NAME:]] = self._just_made
        return Event("tool_call", subject, tool, rest.described())

    def is_open(self, call_id: str) -> bool:
        return call_id[-MAX_NAME:] in self._open

    def answered(self, call_id: str, text: str, *, failed: bool, denied: bool = False) -> Event:
        if denied:
            self.deny_call(call_id)
        call = self._open.pop(call_id[-MAX_NAME:], _Call())
        subject = (
            "" if call is self._just_made else _shown(call.subject, "path" in call.key.lower())
        )
        self._just_made = None
        return Event("tool_result", text, call.tool, subject, failed=failed or denied)

    def deny_call(self, call_id: str, tool: str = "") -> None:
        """`tool` serves if the call itself was not seen."""
        call = self._open.get(call_id[-MAX_NAME:], _Call(tool))
        self.deny(call.tool, call.subject if call.key == "command" else "")

    def deny(self, tool: str, command: str) -> None:
        if tool and len(self.denied) < _MAX_DENIED:
            shown = _shown(command)
            name = one_line(tool[:MAX_NAME] + (f"({shown})" if shown else ""))
            if name not in self.denied:
                self.denied.append(name)


def _shown(subject: str, keep_end: bool = False) -> str:
    # Masked before it is cut: half of a secret would not be recognised later.
    line = subject and one_line(mask_secrets(subject[:_MAX_SUBJECT]))
    if keep_end and len(line) > _MAX_SUBJECT_SHOWN:
        return "…" + line[1 - _MAX_SUBJECT_SHOWN :]
    return one_line(line, _MAX_SUBJECT_SHOWN)
