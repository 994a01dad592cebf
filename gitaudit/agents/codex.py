"""OpenAI's Codex CLI."""

import re
import shlex
from collections.abc import Iterator

from gitaudit.agents.adapter import Adapter, Command, Launch, expand, option, repeated
from gitaudit.agents.events import Event, Failure
from gitaudit.agents.fields import Fields, parse_json, side_file
from gitaudit.agents.reader import JsonReader, counts, without_cache

_HOME = "${CODEX_HOME:-~/.codex}"
_TOKENS = ("input_tokens", "output_tokens", "cached_input_tokens", "cache_write_input_tokens")
_TOOLS = ("command_execution", "file_change", "mcp_tool_call", "web_search", "todo_list")
# Its sandbox refuses through the kernel, so a denial shows only in the command's own words.
_SANDBOX_REFUSAL = r"Read-only file system|Operation not permitted"
_MAX_UNWRAPPED = 20_000


def _command(launch: Launch) -> Command:
    confined = ["--sandbox", "workspace-write", *repeated("--add-dir", launch.writable)]
    mode = ["--dangerously-bypass-approvals-and-sandbox"] if launch.bypass else confined
    return Command(["codex", "exec", "--json", *mode, *option("--model", launch.model), "-"])


class CodexReader(JsonReader):
    _thread = ""
    _working = False

    def read(self, kind: str, event: Fields) -> Iterator[Event]:
        match kind:
            case "thread.started":
                self._thread = event.text("thread_id")
            case "turn.started":
                self._working = True
            case "item.started" if event["item"].text("type") in _TOOLS:
                yield self._call(event["item"])
            case "item.completed":
                yield from self._completed(event["item"])
            case "error" if event.text("message").startswith("Reconnecting"):
                yield Event("notice", event.text("message"), failed=True)
            case "turn.failed":
                yield self.failed(event["error"].text("message"))
            case "turn.completed":
                self.ended = True
                self._count(event["usage"])

    def _call(self, item: Fields) -> Event:
        tool, arguments = item.text("type"), {"query": item.text("query")}
        if tool == "command_execution":
            tool, arguments = "shell", {"command": _unwrapped(item.text("command"))}
        elif tool == "file_change":
            arguments = {"path": ", ".join(change.text("path") for change in item.each("changes"))}
        elif tool == "mcp_tool_call":
            tool, arguments = f"{item.text('server')}.{item.text('tool')}", item["arguments"].raw
        elif tool == "todo_list":
            arguments = {"description": "\n".join(todo.text("text") for todo in item.each("items"))}
        return self.called(item.text("id"), tool, Fields(arguments))

    def _completed(self, item: Fields) -> Iterator[Event]:
        kind, status = item.text("type"), item.text("status")
        if kind == "agent_message":
            yield from self.said(item.text("text"))
        elif kind == "reasoning":
            yield Event("thinking", item.text("text"))
        elif kind == "error":
            yield Event("notice", item.text("message"))
        elif kind in _TOOLS and kind != "todo_list":  # the list completes after the final message
            if not self.is_open(item.text("id")):
                yield self._call(item)
            text = item.text("aggregated_output") or item["result"].content("content")
            confined = not (self.launch and self.launch.bypass)
            refused = re.search(_SANDBOX_REFUSAL, text) if text else kind == "file_change"
            yield self.answered(
                item.text("id"),
                text or item["error"].text("message") or status,
                failed=status == "failed",
                denied=status == "declined" or (confined and status == "failed" and bool(refused)),
            )

    def _count(self, usage: Fields) -> None:
        if usage:
            self.usage = {"": without_cache(counts(usage, *_TOKENS))}

    def settle(self, exit_code: int | None, stderr: str) -> None:
        if self.launch and re.fullmatch(r"[\w-]{1,64}", self._thread):
            self._read_session_log()
        if self._working and not self.ended and exit_code == 1:  # as it exits after a signal
            self.failure = Failure("interrupted", "the agent was stopped before it ended")

    def _read_session_log(self) -> None:
        """The stream never names the model, and has no tokens after a failure or a signal."""
        counted = bool(self.usage)
        for log in expand(_HOME).glob(f"sessions/*/*/*/rollout-*-{self._thread}.jsonl"):
            for line in side_file(log):
                if b'"turn_context"' in line:
                    self.model = Fields(parse_json(line))["payload"].text("model") or self.model
                elif b'"token_count"' in line and not counted:
                    self._count(Fields(parse_json(line))["payload"]["info"]["total_token_usage"])


def _unwrapped(command: str) -> str:
    """`cat x` from `/bin/bash -lc 'cat x'`."""
    if len(command) < _MAX_UNWRAPPED and re.match(r"\S*sh -l?c ", command):
        try:
            return " ".join(shlex.split(command)[2:])
        except ValueError:
            pass
    return command


ADAPTER = Adapter(
    "codex",
    "codex",
    "npm install -g @openai/codex",
    _command,
    CodexReader,
    state=(_HOME,),
    settings=tuple(
        f"{_HOME}/{name}" for name in ("config.toml", "hooks.json", "AGENTS.md", "rules")
    ),
)
