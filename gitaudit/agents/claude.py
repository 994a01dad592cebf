"""Claude Code."""

import os
from collections.abc import Iterator

from gitaudit.agents.adapter import Adapter, Command, Launch, inside, option, repeated
from gitaudit.agents.events import Event, Failure, FailureKind
from gitaudit.agents.failures import INTERRUPTED, TURN_LIMIT, classify
from gitaudit.agents.fields import Fields
from gitaudit.agents.json_reader import JsonReader
from gitaudit.agents.signal import tags
from gitaudit.agents.usage import tokens_in
from gitaudit.record import Tokens

_TOKENS = ("inputTokens", "outputTokens", "cacheReadInputTokens", "cacheCreationInputTokens")
_ENDINGS: dict[str, Failure] = {
    "error_max_turns": TURN_LIMIT,
    "error_max_budget_usd": Failure("budget", "the agent reached the dollar cap"),
    "aborted_streaming": INTERRUPTED,
    "aborted_tools": INTERRUPTED,
}
_BAD_LOGIN = Failure("auth", "the provider keeps refusing the login (HTTP 401)")
_LOGIN_TRIES = 3
_API_ERRORS: dict[str, FailureKind] = {"billing_error": "credit", "authentication_failed": "auth"}
_EVERYDAY_TOOLS = ("Bash", "Read", "Edit", "Write", "NotebookEdit", "WebFetch", "WebSearch")


def _command(launch: Launch) -> Command:
    argv = ["claude", "-p", "--output-format", "stream-json", "--verbose"]
    argv += option("--model", launch.model)
    if launch.budget is not None:
        argv += ["--max-budget-usd", f"{max(launch.budget, 0.0001):.4f}"]
    if launch.bypass and os.geteuid() != 0:
        return Command([*argv, "--dangerously-skip-permissions"])
    # Claude refuses its bypass flag as root, but takes a list of tools.
    commands = (f"Bash({line}{more})" for line in launch.allowed_commands() for more in ("", " *"))
    argv += ["--permission-mode", "acceptEdits", *repeated("--add-dir", launch.writable)]
    return Command([*argv, "--allowedTools", *(_EVERYDAY_TOOLS if launch.bypass else commands)])


class ClaudeReader(JsonReader):
    _signalled = ""
    _api_error: FailureKind | None = None
    _resets_at: float | None = None

    def read(self, kind: str, event: Fields) -> Iterator[Event]:
        match kind:
            case "system":
                yield from self._system(event)
            case "assistant":
                yield from self._assistant(event)
            case "user":
                yield from self._user(event["message"])
            case "rate_limit_event":
                limit = event["rate_limit_info"]
                rejected = limit.text("status") == "rejected"
                self._resets_at = limit.number("resetsAt") if rejected else None
            case "result":
                yield from self._result(event)

    def _system(self, event: Fields) -> Iterator[Event]:
        match event.text("subtype"):
            case "init":
                self.ended = False
                self.model = event.text("model") or self.model
            case "api_retry":
                # It would retry a bad login for three minutes. A renewed token has helped by now.
                if event.count("error_status") == 401 and event.count("attempt") >= _LOGIN_TRIES:
                    self.ended, self.failure = True, _BAD_LOGIN
                attempt = f"{event.count('attempt')} of {event.count('max_retries')}"
                yield Event("notice", f"retry {attempt}: {event.text('error')}", failed=True)
            case "permission_denied":
                self.calls.deny_call(event.text("tool_use_id"), event.text("tool_name"))
            case "compact_boundary":
                yield Event("notice", "the context was compacted")

    def _assistant(self, event: Fields) -> Iterator[Event]:
        if "error" in event:  # not the model's words; the result repeats them
            self._api_error = _API_ERRORS.get(event.text("error"))
            return
        self.ended, self.failure, self._api_error = False, None, None
        for block in event["message"].each("content"):
            match block.text("type"):
                case "text":
                    yield from self.said(block.text("text"))
                case "thinking" if block.text("thinking"):
                    yield Event("thinking", block.text("thinking"))
                case "tool_use":
                    yield self.called(block.text("id"), block.text("name"), block["input"])

    def _user(self, message: Fields) -> Iterator[Event]:
        if message.text("content"):
            yield Event("prompt", message.text("content"))
        for block in message.each("content"):
            if block.text("type") == "tool_result":
                text, failed = block.content("content"), block.flag("is_error")
                yield self.calls.answered(block.text("tool_use_id"), text, failed=failed)

    def _result(self, result: Fields) -> Iterator[Event]:
        """There may be several: a background command that finishes wakes the agent."""
        login_refused = self.failure is _BAD_LOGIN
        self.ended, self.failure = True, None
        if "num_turns" in result:
            self.turns = (self.turns or 0) + result.count("num_turns")
        # These two are running totals, and include subagents; `usage` is neither.
        if (cost := result.number("total_cost_usd")) is not None:
            self.cost = cost
        if "modelUsage" in result:
            by_model = result["modelUsage"].items()
            self.usage = {name: tokens_in(used, *_TOKENS) for name, used in by_model} or {
                "": Tokens()
            }
        for denial in result.each("permission_denials"):
            self.calls.deny(denial.text("tool_name"), denial["tool_input"].text("command"))
        text = result.text("result")
        if result.flag("is_error") or result.text("subtype").startswith("error"):
            self.failure = _BAD_LOGIN if login_refused and not text else self._failure(result)
            yield Event("error", text or self.failure.message, failed=True)
            return
        if text != self.final_message:
            yield from self.said(text)
        if tags(text):
            self._signalled = text
        self.final_message = self._signalled or text

    def _failure(self, result: Fields) -> Failure:
        for key in ("subtype", "terminal_reason"):
            if ending := _ENDINGS.get(result.text(key)):
                return ending
        text = result.text("result") or Fields({"errors": result.raw.get("errors")}).described()
        failure = classify(text, result.count("api_error_status"))
        if self._resets_at and result.count("api_error_status") in (0, 429):
            return Failure("usage_limit", failure.message, self._resets_at)
        return failure._replace(kind=self._api_error or failure.kind)


_HOME = "${CLAUDE_CONFIG_DIR:-~/.claude}"
ADAPTER = Adapter(
    "claude",
    "claude",
    "npm install -g @anthropic-ai/claude-code",
    _command,
    ClaudeReader,
    state=(_HOME,),
    settings=inside(
        _HOME,
        "settings.json settings.local.json .claude.json .config.json CLAUDE.md rules "
        "hooks scripts plugins skills agents commands output-styles local",
    ),
    caches=inside(_HOME, "shell-snapshots session-env plugins/data"),
)
