"""Claude Code."""

import os
import re
from collections.abc import Iterator

from gitaudit.agents.adapter import Adapter, Command, Launch, expand, option, paths_in, repeated
from gitaudit.agents.events import Event, Failure, FailureKind
from gitaudit.agents.failures import INTERRUPTED, TURN_LIMIT, classify
from gitaudit.agents.fields import Fields, read_json_file
from gitaudit.agents.json_reader import JsonReader
from gitaudit.agents.login import Login, aws_login, azure_login, google_login, hosts_of, is_on
from gitaudit.agents.signal import tags
from gitaudit.agents.usage import read_tokens
from gitaudit.record import Tokens

_TOKEN_KEYS = ("inputTokens", "outputTokens", "cacheReadInputTokens", "cacheCreationInputTokens")
_FAILURE_BY_SUBTYPE: dict[str, Failure] = {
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
    _last_signal_message = ""
    _api_error: FailureKind | None = None
    _resets_at: float | None = None
    _has_background_work = False
    _spent_since_result = False

    def subagent_of(self, event: Fields) -> str:
        if not event.text("parent_tool_use_id"):
            return ""
        return event.text("task_description") or event.text("subagent_type") or "subagent"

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
                    self.ended = True
                    self.is_waiting = False
                    self.failure = _BAD_LOGIN
                attempt = f"{event.count('attempt')} of {event.count('max_retries')}"
                yield Event("notice", f"retry {attempt}: {event.text('error')}", failed=True)
            case "background_tasks_changed":
                self._has_background_work = bool(event.objects("tasks"))
                self.is_waiting &= self._has_background_work
            case "permission_denied":
                self.calls.deny_call(event.text("tool_use_id"), event.text("tool_name"))
            case "compact_boundary":
                yield Event("notice", "the context was compacted")

    def _assistant(self, event: Fields) -> Iterator[Event]:
        if "error" in event:  # not the model's words; the result repeats them
            self._api_error = _API_ERRORS.get(event.text("error"))
            return
        self.ended = False
        self.failure = None
        self._api_error = None
        self._spent_since_result = True
        for block in event["message"].objects("content"):
            match block.text("type"):
                case "text":
                    yield from self.on_message(block.text("text"))
                case "thinking" if block.text("thinking"):
                    yield Event("thinking", block.text("thinking"))
                case "tool_use":
                    yield self.on_tool_call(block.text("id"), block.text("name"), block["input"])

    def _user(self, message: Fields) -> Iterator[Event]:
        if message.text("content"):
            yield Event("prompt", message.text("content"))
        for block in message.objects("content"):
            if block.text("type") == "tool_result":
                text = block.content("content")
                failed = block.flag("is_error")
                yield self.calls.finish(block.text("tool_use_id"), text, failed=failed)

    def _result(self, result: Fields) -> Iterator[Event]:
        """Read a result. There may be several: a finished background command wakes the agent."""
        login_refused = self.failure is _BAD_LOGIN
        self.ended = True
        self.is_waiting = False
        self.failure = None
        self._spent_since_result = False
        if "num_turns" in result:
            self.turns = (self.turns or 0) + result.count("num_turns")
        # These two are running totals, and include subagents; `usage` is neither.
        if (cost := result.number("total_cost_usd")) is not None:
            self.cost = cost
        if "modelUsage" in result:
            by_model = result["modelUsage"].items()
            usage = {name: read_tokens(used, *_TOKEN_KEYS) for name, used in by_model}
            self.usage = usage or {"": Tokens()}
        for denial in result.objects("permission_denials"):
            self.calls.deny(denial.text("tool_name"), denial["tool_input"].text("command"))
        text = result.text("result")
        if result.flag("is_error") or result.text("subtype").startswith("error"):
            self.failure = _BAD_LOGIN if login_refused and not text else self._failure(result)
            yield Event("error", text or self.failure.message, failed=True)
            return
        if text != self.final_message:
            yield from self.on_message(text)
        if tags(text):
            self._last_signal_message = text
        self.final_message = self._last_signal_message or text
        # After a signal, what still runs is a server or a watcher that it forgot.
        self.is_waiting = self._has_background_work and not self._last_signal_message
        if self.is_waiting:
            yield Event("notice", "waiting for its background command", tool="wait")

    def after_exit(self, exit_code: int | None, stderr: str) -> None:
        if self._spent_since_result:
            self.uncounted.append("the model calls after Claude's last report")

    def _failure(self, result: Fields) -> Failure:
        for key in ("subtype", "terminal_reason"):
            if known := _FAILURE_BY_SUBTYPE.get(result.text(key)):
                return known
        text = result.text("result") or Fields({"errors": result.raw.get("errors")}).as_text()
        failure = classify(text, result.count("api_error_status"))
        if self._resets_at and result.count("api_error_status") in (0, 429):
            return Failure("usage_limit", failure.message, self._resets_at)
        return failure._replace(kind=self._api_error or failure.kind)


_HOME = "${CLAUDE_CONFIG_DIR:-~/.claude}"


# A project's settings are not read: an agent could edit them, to be given a cloud's login.
_SETTINGS_FILES = (
    f"{_HOME}/settings.json",
    "/etc/claude-code/managed-settings.json",
    "/Library/Application Support/ClaudeCode/managed-settings.json",
)


def _login(model: str | None) -> Login:
    environ = dict(os.environ)
    for file in _SETTINGS_FILES:
        added = read_json_file(expand(file))["env"].raw
        environ |= {name: str(value) for name, value in added.items()}
    urls = [url for name, url in environ.items() if re.fullmatch("ANTHROPIC_.*BASE_URL", name)]
    login = Login(
        variables=(
            *("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_CUSTOM_HEADERS"),
            *("ANTHROPIC_*BASE_URL", "ANTHROPIC_IDENTITY_TOKEN*", "ANTHROPIC_FOUNDRY_*"),
            *("ANTHROPIC_AWS_*", "CLAUDE_CODE_OAUTH_*", "CLAUDE_CODE_CLIENT_*"),
        ),
        hosts=("api.anthropic.com", "platform.claude.com", *hosts_of(urls)),
        readable=("~/.claude.json",),
    )
    if any(is_on(environ, f"CLAUDE_CODE_USE_{name}") for name in ("BEDROCK", "ANTHROPIC_AWS")):
        return login.plus(aws_login(environ))
    if is_on(environ, "CLAUDE_CODE_USE_VERTEX"):
        return login.plus(google_login(environ))
    if is_on(environ, "CLAUDE_CODE_USE_FOUNDRY"):
        resource = environ.get("ANTHROPIC_FOUNDRY_RESOURCE", "")
        login = login.plus(Login(hosts=hosts_of([f"https://{resource}.services.ai.azure.com"])))
        return login if environ.get("ANTHROPIC_FOUNDRY_API_KEY") else login.plus(azure_login())
    return login


ADAPTER = Adapter(
    name="claude",
    program="claude",
    install="npm install -g @anthropic-ai/claude-code",
    command=_command,
    reader=ClaudeReader,
    state=(_HOME,),
    settings=paths_in(
        _HOME,
        "settings.json settings.local.json .claude.json .config.json CLAUDE.md rules "
        "hooks scripts plugins skills agents commands output-styles local",
    ),
    caches=paths_in(_HOME, "shell-snapshots session-env plugins/data"),
    login=_login,
    model_to_price=lambda model: None,
)
