"""Codex keeps a log for each thread. A subagent is a thread, and its stream shows none of them."""

import re
from collections import deque
from collections.abc import Iterator
from pathlib import Path

from gitaudit.agents.events import Event
from gitaudit.agents.fields import Fields, parse_json
from gitaudit.agents.json_reader import ToolCalls
from gitaudit.agents.session_logs.base import GrowingLog, ModelCall
from gitaudit.agents.usage import read_tokens
from gitaudit.record import Tokens

# Its sandbox refuses through the kernel, so a denial shows only in the command's output.
SANDBOX_REFUSAL = r"(?i)read-only file system|operation not permitted|access to \S+ was blocked"
_NONZERO_EXIT = r'(exited with code |"exit_code":)[1-9]'
_TOKEN_KEYS = ("input_tokens", "output_tokens", "cached_input_tokens", "cache_write_input_tokens")
_MAX_OPEN_CALLS = 50
_ID_LENGTH = 36


def tokens_in(usage: Fields) -> Tokens | None:
    return read_tokens(usage, *_TOKEN_KEYS, input_includes_cache=True)


class Thread:
    """One thread's log: the main agent's, or that of the subagent with this name."""

    def __init__(self, log: GrowingLog, thread_id: str, subagent: str = "") -> None:
        self.id = thread_id
        self.subagent = subagent
        self.model = ""
        self.total = Fields()
        """The main thread's tokens so far."""
        self.is_working = False
        self.has_calls = False
        self._log = log
        self._commands = deque[tuple[str, str]](maxlen=_MAX_OPEN_CALLS)

    def follow(self, calls: ToolCalls, *, confined: bool) -> Iterator[Event | ModelCall]:
        """Yield a subagent's new rows and model calls, and note what the sandbox refused."""
        for entry in self._log.new_entries():
            facts = entry["payload"]
            # A subagent's log may begin with a copy of its parent's.
            is_subagents_own = self.subagent and facts.text("thread_id") == self.id
            match facts.text("type") or entry.text("type"):
                case "turn_context":
                    self.model = facts.text("model") or self.model
                case "task_started":
                    self.is_working = True
                case "task_complete":
                    self.is_working = False
                case "token_count":
                    self.total = facts["info"]["total_token_usage"] or self.total
                case "token_usage_record" if is_subagents_own:
                    self.has_calls = True
                    yield ModelCall(facts.text("model") or self.model, tokens_in(facts["usage"]))
                case "item_completed" if is_subagents_own:
                    for event in _events(facts["item"], calls):
                        yield event._replace(subagent=self.subagent)
                case "function_call" | "custom_tool_call":
                    self._commands.append((facts.text("call_id"), _command_in(facts)))
                case "function_call_output" | "custom_tool_call_output" if confined:
                    output = facts.content("output")
                    if re.search(_NONZERO_EXIT, output) and re.search(SANDBOX_REFUSAL, output):
                        calls.deny("shell", dict(self._commands).get(facts.text("call_id"), ""))


class Threads:
    """Finds the logs of one session: the main thread's, then those of all its descendants."""

    def __init__(self, home: Path, session: str) -> None:
        self.main: Thread | None = None
        self.subagents: dict[str, Thread] = {}
        self._sessions = home / "sessions"
        self._session = session
        self._first_day = self._sessions
        self._seen: set[Path] = set()

    def find(self) -> list[Thread]:
        """Return the threads, with any that have started since the last call."""
        if not self.main:
            path = next(self._sessions.glob(f"*/*/*/rollout-*-{self._session}.jsonl"), None)
            if not path:
                return []
            self.main = Thread(GrowingLog(path), self._session)
            self._first_day = path.parent
        days = (day for day in self._sessions.glob("*/*/*") if day >= self._first_day)
        logs = {path for day in days for path in day.glob("rollout-*.jsonl")} - self._seen
        # Ids sort by time, so a parent comes before its children.
        for path in sorted(logs, key=lambda path: path.stem[-_ID_LENGTH:]):
            self._adopt(path)
        return [self.main, *self.subagents.values()]

    def _adopt(self, path: Path) -> None:
        log = GrowingLog(path)
        opening = next(log.new_entries(), None)
        if opening is None:
            return
        self._seen.add(path)
        facts = opening["payload"]
        thread_id = facts.text("id")
        spawn = facts["source"]["subagent"]["thread_spawn"]
        parent = facts.text("parent_thread_id") or spawn.text("parent_thread_id")
        is_ours = self._session in (facts.text("session_id"), parent) or parent in self.subagents
        if is_ours and thread_id != self._session:
            name = facts.text("agent_path").removeprefix("/root/") or facts.text("agent_nickname")
            self.subagents[thread_id] = Thread(log, thread_id, name or "subagent")


def _events(item: Fields, calls: ToolCalls) -> Iterator[Event]:
    """Yield the rows for a finished item. The log spells items differently from the stream."""
    match item.text("type"):
        case "AgentMessage":
            yield Event("model", item.content("content"))
            return
        case "CommandExecution":
            words = item.raw.get("command")
            tool = "shell"
            arguments = {"command": words[-1] if isinstance(words, list) and words else words}
        case "FileChange":
            tool = "file_change"
            arguments = {"path": ", ".join(item["changes"].raw)}
        case "McpToolCall":
            tool = f"{item.text('server')}.{item.text('tool')}"
            arguments = item["arguments"].raw
        case "WebSearch":
            tool = "web_search"
            arguments = {"query": item.text("query")}
        case _:
            return
    status = item.text("status")
    output = item.text("aggregated_output") or item["result"].content("content")
    yield calls.start(item.text("id"), tool, Fields(arguments))
    yield calls.finish(item.text("id"), output or status, failed=status in ("failed", "declined"))


def _command_in(call: Fields) -> str:
    """Return the command in a logged call, which is JSON or, for newer models, JavaScript."""
    quoted = re.search(
        r'cmd"?: ?("(?:\\.|[^"\\]){1,5000}")', call.text("arguments") or call.text("input")
    )
    if not quoted:
        return ""
    return str(parse_json(quoted[1].encode(errors="replace")) or "")
