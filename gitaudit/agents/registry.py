"""Finds an agent's adapter by name, and recognises an agent by its stream."""

from collections.abc import Iterable
from importlib import import_module

from gitaudit.agents.adapter import Adapter
from gitaudit.agents.fields import Fields, parse_json
from gitaudit.util.errors import GitauditError

NAMES = ("claude", "codex", "gemini", "opencode", "copilot", "cursor")
PLAIN = "command"
_ALIASES = {"claude-code": "claude", "gemini-cli": "gemini", "cursor-agent": "cursor"}
_EVENT_PREFIXES = {
    "codex": ("thread.", "turn.", "item."),
    "copilot": ("session.", "user.", "assistant.", "tool."),
}


def adapter(name: str) -> Adapter:
    """Return the adapter with this name or alias. Only its own module is imported."""
    known = _ALIASES.get(name.lower(), name.lower())
    if known not in (*NAMES, PLAIN):
        raise GitauditError(
            f"no agent is called {name!r}",
            f"Choose one of {', '.join(NAMES)}, or run any other with --command.",
        )
    module = "plain" if known == PLAIN else known
    found: Adapter = import_module(f"gitaudit.agents.adapters.{module}").ADAPTER
    return found


def recognise(lines: Iterable[bytes]) -> str:
    """Return the name of the agent that printed a stream, from its first lines."""
    guess = PLAIN
    for line in lines:
        event = Fields(parse_json(line))
        kind = event.text("type")
        for name, prefixes in _EVENT_PREFIXES.items():
            if kind.startswith(prefixes):
                return name
        if "sessionID" in event or kind in ("step_start", "step_finish"):
            return "opencode"
        if (
            (kind in ("init", "message") and _has_gemini_fields(event))
            or "tool_id" in event
            or "stats" in event
        ):
            return "gemini"
        if "claude_code_version" in event or "total_cost_usd" in event or "id" in event["message"]:
            return "claude"
        if "call_id" in event and "tool_call" in event:
            return "cursor"
        if kind == "result" and "request_id" in event:
            return "cursor"
        if kind in ("system", "assistant", "user", "result") and _has_claude_fields(event):
            guess = "claude"
    return guess


def _has_gemini_fields(event: Fields) -> bool:
    return "session_id" in event or bool(event.text("role") and event.text("content"))


def _has_claude_fields(event: Fields) -> bool:
    return "subtype" in event or "result" in event or "content" in event["message"]
