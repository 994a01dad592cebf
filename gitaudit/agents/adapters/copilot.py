"""GitHub Copilot CLI."""

import os
import re
import uuid
from collections.abc import Iterator

from gitaudit.agents.adapter import Adapter, Command, Launch, expand, option, paths_in, repeated
from gitaudit.agents.events import Event
from gitaudit.agents.failures import INTERRUPTED
from gitaudit.agents.fields import Fields, read_json_file
from gitaudit.agents.json_reader import JsonReader
from gitaudit.agents.login import Login, hosts_of, read_text
from gitaudit.agents.session_logs.base import GrowingLog, is_session_id
from gitaudit.agents.usage import read_tokens
from gitaudit.record import Tokens

USAGE_FILE = "copilot-usage.json"
_SESSION_FILE = "copilot-session"
_TOKEN_KEYS = ("inputTokens", "outputTokens", "cacheReadTokens", "cacheWriteTokens")
_HTTP_STATUS = {"authentication": 401, "quota": 402, "rate_limit": 429}


def _command(launch: Launch) -> Command:
    argv = ["copilot", "--output-format", "json", "--no-ask-user", "--no-auto-update"]
    argv += ["--usage-output-file", str(launch.scratch / USAGE_FILE)]
    # Its stream names the session only at its end, too late to follow the session's log.
    session = str(uuid.uuid4())
    (launch.scratch / _SESSION_FILE).write_text(session, encoding="utf-8")
    argv += ["--session-id", session, *option("--model", launch.model)]
    if launch.bypass:
        return Command([*argv, "--allow-all"])
    commands = (f"shell({name})" for name in _command_names(launch))
    argv += repeated("--add-dir", launch.writable)
    return Command([*argv, *repeated("--allow-tool", ["write", *commands])])


def _command_names(launch: Launch) -> list[str]:
    """Return the names by which to allow the commands.

    Copilot judges a command by its program or, for the likes of git and npm, by two words.
    """
    lines = (re.sub(r"^(\w+=\S*\s+|\()*", "", line).split() for line in launch.allowed_commands())
    names = (" ".join(words[:length]) for words in lines for length in (1, 2))
    return [name for name in dict.fromkeys(names) if re.fullmatch(r"[\w./ +-]+", name)]


class CopilotReader(JsonReader):
    session_key = "sessionId"
    _turn: str | None = None
    _log: GrowingLog | None = None

    def __init__(self, launch: Launch | None = None) -> None:
        super().__init__(launch)
        self._subagent_names: dict[str, str] = {}

    def subagent_of(self, event: Fields) -> str:
        if not event.text("agentId") and "parentToolCallId" not in event["data"]:
            return ""
        return self._subagent_names.get(event.text("agentId")) or "subagent"

    def read(self, kind: str, event: Fields) -> Iterator[Event]:
        data = event["data"]
        match kind:
            case "user.message":
                yield Event("prompt", data.text("content"))
            case "subagent.started":
                self._subagent_names[event.text("agentId")] = data.text("agentDisplayName")
            case "assistant.turn_start" if self.subagent_of(event):
                pass
            case "assistant.turn_start" if data.text("turnId") != self._turn:  # else a retry
                self._turn = data.text("turnId")
                self.turns = (self.turns or 0) + 1
            case "assistant.reasoning" if data.text("content"):
                yield Event("thinking", data.text("content"))
            case "assistant.message":
                self.model = data.text("model") or self.model
                yield from self.on_message(data.text("content"))
                if data.objects("toolRequests"):
                    self.final_message = ""
            case "tool.execution_start":
                yield self.on_tool_call(
                    data.text("toolCallId"), data.text("toolName"), data["arguments"]
                )
            case "tool.execution_complete":
                yield self.calls.finish(
                    data.text("toolCallId"),
                    data["result"].text("content") or data["error"].text("message"),
                    failed=not data.flag("success") or data["shellExecution"].count("exitCode") > 0,
                    denied=data["error"].text("code") == "denied",
                )
            case "assistant.turn_retry":
                yield Event("notice", f"retry: {data.text('reason')}", failed=True)
            case "session.error":
                status = data.count("statusCode") or _HTTP_STATUS.get(data.text("errorType"), 0)
                yield self.on_failure(data.text("message"), status)
            case "abort":  # a `result` with exit code 0 may follow
                self.failure = INTERRUPTED
                yield Event("error", self.failure.message, failed=True)
            case "result":
                self.ended = True

    def follow_logs(self, launch: Launch) -> list[Event]:
        """Read the tokens so far, subagents' too. The stream has all the rows."""
        if not self._log:
            session = self.session or read_text(launch.scratch / _SESSION_FILE)
            if not is_session_id(session):
                return []
            self._log = GrowingLog(expand(_HOME) / "session-state" / session / "events.jsonl")
        for entry in self._log.new_entries():
            if entry.text("type") == "session.usage_record":
                usage = entry["data"]["usage"]
                self.add_usage(usage.text("model"), _tokens(usage))
        return []

    def after_exit(self, exit_code: int | None, stderr: str) -> None:
        if self.launch:
            by_model = read_json_file(self.launch.scratch / USAGE_FILE)["modelMetrics"].items()
            reported = {model: _tokens(metrics["usage"]) for model, metrics in by_model}
            self.usage = reported or self.usage


def _tokens(usage: Fields) -> Tokens | None:
    return read_tokens(usage, *_TOKEN_KEYS, input_includes_cache=True)


_HOME = "${COPILOT_HOME:-~/.copilot}"


_GITHUB_TOKENS = ("COPILOT_GITHUB_TOKEN", "GH_TOKEN", "GITHUB_TOKEN")


def _login(model: str | None) -> Login:
    if url := os.environ.get("COPILOT_PROVIDER_BASE_URL"):  # which needs no login to GitHub
        return Login(("COPILOT_PROVIDER_*",), hosts_of([url]))
    tokens = [name for name in _GITHUB_TOKENS if os.environ.get(name)]
    # It uses only the first of them.
    return Login(tuple(tokens[:1]), ("api.github.com", "*.githubcopilot.com"))


def _model_to_price(model: str | None) -> str | None:
    model = model or os.environ.get("COPILOT_MODEL")
    return None if model == "auto" else model


ADAPTER = Adapter(
    name="copilot",
    program="copilot",
    install="npm install -g @github/copilot",
    command=_command,
    reader=CopilotReader,
    state=(_HOME,),
    settings=paths_in(
        _HOME,
        "settings.json mcp-config.json lsp-config.json copilot-instructions.md "
        "hooks agents skills extensions installed-plugins",
    ),
    caches=paths_in(_HOME, "pkg"),
    login=_login,
    model_to_price=_model_to_price,
)
