"""Cursor's agent. This follows its documentation; the program has not been run."""

from collections.abc import Iterator

from gitaudit.agents.adapter import Adapter, Command, Launch, option, paths_in
from gitaudit.agents.events import Event
from gitaudit.agents.fields import Fields, parse_json
from gitaudit.agents.json_reader import JsonReader
from gitaudit.agents.login import Login
from gitaudit.agents.usage import read_tokens

_TOKEN_KEYS = ("inputTokens", "outputTokens", "cacheReadTokens", "cacheWriteTokens")


def _command(launch: Launch) -> Command:
    argv = ["cursor-agent", "-p", "--output-format", "stream-json", "--trust"]
    mode = ["--force"] if launch.bypass else ["--sandbox", "enabled"]
    return Command([*argv, *mode, *option("--model", launch.model)])


class CursorReader(JsonReader):
    def read(self, kind: str, event: Fields) -> Iterator[Event]:
        match kind:
            case "system":
                self.model = event.text("model") or self.model
            case "user":
                yield Event("prompt", event["message"].content("content"))
            case "assistant":
                yield from self.on_message(event["message"].content("content"))
            case "tool_call":
                yield from self._tool(event)
            case "result":  # its text is every message joined, so it is no final message
                self.ended = True
                if event["usage"]:
                    self.usage = {"": read_tokens(event["usage"], *_TOKEN_KEYS)}
                if event.flag("is_error"):
                    yield self.on_failure(event.text("result"))

    def _tool(self, event: Fields) -> Iterator[Event]:
        call_id = event.text("call_id")
        for key, call in event["tool_call"].items():
            if key != "function" and not key.endswith("ToolCall"):
                continue
            if event.text("subtype") == "started":
                written = call.text("arguments").encode(errors="replace")
                tool = call.text("name") or key.removesuffix("ToolCall")
                yield self.on_tool_call(call_id, tool, call["args"] or Fields(parse_json(written)))
            elif event.text("subtype") == "completed":
                result = call["result"]
                success = result["success"]
                output = success.text("content") or success.text("stdout") + success.text("stderr")
                yield self.calls.finish(
                    call_id,
                    output or (success or result).as_text(),
                    failed=(bool(result) and "success" not in result)
                    or success.count("exitCode") > 0,
                    denied="rejected" in result,
                )


ADAPTER = Adapter(
    name="cursor",
    program="cursor-agent",
    install="see https://cursor.com/docs/cli/installation",
    command=_command,
    reader=CursorReader,
    state=("${CURSOR_CONFIG_DIR:-~/.cursor}", "${XDG_CONFIG_HOME:-~/.config}/cursor"),
    settings=paths_in("~/.cursor", "mcp.json hooks.json hooks rules commands extensions"),
    login=lambda model: Login(("CURSOR_API_KEY",), ("*.cursor.sh", "*.cursorapi.com")),
    lists_commands=False,
)
