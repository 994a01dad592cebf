"""Google's Gemini CLI."""

import json
import os
import re
from collections.abc import Iterator

from gitaudit.agents.adapter import (
    MAX_MESSAGE,
    Adapter,
    Command,
    Launch,
    expand,
    option,
    paths_in,
    repeated,
)
from gitaudit.agents.events import Event
from gitaudit.agents.failures import TURN_LIMIT, classify, stderr_tail
from gitaudit.agents.fields import Fields
from gitaudit.agents.json_reader import JsonReader
from gitaudit.agents.login import Login, google_login, hosts_of, is_on, read_text
from gitaudit.agents.session_logs.base import ModelCall, is_session_id
from gitaudit.agents.session_logs.gemini import Chats
from gitaudit.agents.signal import tags
from gitaudit.agents.usage import read_tokens
from gitaudit.record import Tokens

# After an API error its exit code is the HTTP status modulo 256.
_HTTP_STATUS = {status % 256: status for status in (400, 401, 402, 403, 429, 500, 502, 503, 504)}
_EXIT_NO_LOGIN = 41
_DENIALS = ("tool_not_registered", "policy_violation")
_ALIASES = r"auto(-.*)?|pro|flash(-lite)?"
_OUTSIDE = "Path not in workspace"


def _command(launch: Launch) -> Command:
    argv = ["gemini", "--output-format", "stream-json", "--skip-trust"]
    argv += [*option("--model", launch.model), *repeated("--include-directories", launch.writable)]
    if launch.bypass:
        return Command([*argv, "--approval-mode", "yolo"])
    policy = launch.scratch / "gemini-policy.toml"
    policy.write_text(
        '[[rule]]\ntoolName = "run_shell_command"\ndecision = "allow"\npriority = 100\n'
        f"commandPrefix = {json.dumps(launch.allowed_commands(), ensure_ascii=False)}\n",
        encoding="utf-8",
    )
    return Command([*argv, "--approval-mode", "auto_edit", "--policy", str(policy)])


class GeminiReader(JsonReader):
    retry_line = r"(Attempt \d+ failed.*)"
    _fragments = ""
    _error = ""
    _chats: Chats | None = None
    _has_reported = False

    def read(self, kind: str, event: Fields) -> Iterator[Event]:
        if kind == "message" and event.text("role") == "assistant":
            self._fragments += event.text("content")
            if len(self._fragments) > MAX_MESSAGE:
                # Cut between lines, so that a tag stays whole.
                whole_lines, _, rest = self._fragments.rpartition("\n")
                self._fragments = rest if whole_lines else ""
                yield from self.on_message(whole_lines or rest)
            return
        if kind in ("tool_use", "tool_result", "result"):
            yield from self._flush_message()
        match kind:
            case "init":
                self.model = event.text("model")
            case "message":
                yield Event("prompt", event.text("content"))
            case "tool_use":
                yield self.on_tool_call(
                    event.text("tool_id"), event.text("tool_name"), event["parameters"]
                )
            case "tool_result":
                error = event["error"]
                yield self.calls.finish(
                    event.text("tool_id"),
                    event.text("output") or error.text("message"),
                    failed=event.text("status") == "error",
                    denied=error.text("type") in _DENIALS or _OUTSIDE in error.text("message"),
                )
            case "error":
                yield Event("notice", event.text("message"))
            case "result":
                yield from self._result(event)

    def follow_logs(self, launch: Launch) -> Iterator[Event]:
        if not is_session_id(self.session):
            return
        self._chats = self._chats or Chats(expand(_HOME), self.session)
        for found in self._chats.follow(self.calls):
            if not isinstance(found, ModelCall):
                yield found
            elif not self._has_reported:
                self.add_usage(found.model, found.tokens)

    @property
    def is_finishing(self) -> bool:
        return super().is_finishing or bool(tags(self._fragments))

    def drain(self) -> list[Event]:
        return super().drain() + self._flush_message()

    def _flush_message(self) -> list[Event]:
        text = self._fragments
        self._fragments = ""
        return self.on_message(text)

    def _result(self, result: Fields) -> Iterator[Event]:
        self.ended = True
        stats = result["stats"]
        error = result["error"]
        if stats:  # these include subagents, and the calls that choose a model
            self._has_reported = True
            by_model = stats["models"].items() or [("", stats)]
            self.usage = {model: _tokens(used) for model, used in by_model}
        if any(self.usage):
            self.model = None  # `init` may say just "auto"
        if result.text("status") == "error":
            yield self.on_failure(error.text("message"))
            if error.text("type") == "FatalTurnLimitedError":
                self.failure = TURN_LIMIT
            else:
                self._error = error.text("message")

    def after_exit(self, exit_code: int | None, stderr: str) -> None:
        if self.model == "auto":
            self.model = None
        if exit_code in _HTTP_STATUS:
            self.failure = classify(self._error or stderr_tail(stderr), _HTTP_STATUS[exit_code])
        elif exit_code == _EXIT_NO_LOGIN:
            self.failure = classify(self._error or stderr_tail(stderr))._replace(kind="auth")


def _tokens(used: Fields) -> Tokens | None:
    """Read one model's tokens. Thinking is billed as output, but shows only in the total."""
    tokens = read_tokens(used, "input_tokens", "output_tokens", "cached", input_includes_cache=True)
    output = used.count("total_tokens") - used.count("input_tokens")
    return tokens and tokens._replace(output=max(tokens.output, output))


_HOME = "${GEMINI_CLI_HOME:-~}/.gemini"


def _login(model: str | None) -> Login:
    dotenv = read_text(expand(f"{_HOME}/.env"))
    environ = dict(re.findall(r"""(?m)^(?:export )?(\w+) *= *["']?([^"'\s]*)""", dotenv))
    environ |= os.environ
    urls = ("GOOGLE_GEMINI_BASE_URL", "GOOGLE_VERTEX_BASE_URL", "CODE_ASSIST_ENDPOINT")
    services = ("generativelanguage", "cloudcode-pa", "oauth2")
    login = Login(
        variables=(
            *("GEMINI_API_KEY*", "GEMINI_CLI_CUSTOM_HEADERS"),
            *("GOOGLE_API_KEY", "GOOGLE_CLOUD_ACCESS_TOKEN"),
        ),
        hosts=(*(f"{each}.googleapis.com" for each in services), *hosts_of(map(environ.get, urls))),
    )
    # Its settings may hold comments, so they are not parsed.
    uses_vertex = re.search(r'Type"\s*:\s*"vertex-ai"', read_text(expand(f"{_HOME}/settings.json")))
    if uses_vertex or is_on(environ, "GOOGLE_GENAI_USE_VERTEXAI"):
        return login.plus(google_login(environ))
    return login


def _model_to_price(model: str | None) -> str | None:
    model = model or os.environ.get("GEMINI_MODEL", "")
    return None if re.fullmatch(_ALIASES, model) else model


ADAPTER = Adapter(
    name="gemini",
    program="gemini",
    install="npm install -g @google/gemini-cli",
    command=_command,
    reader=GeminiReader,
    state=(_HOME, f"{_HOME}/tmp"),
    settings=paths_in(
        _HOME,
        "settings.json .env trustedFolders.json GEMINI.md "
        "hooks extensions policies commands skills agents",
    ),
    caches=paths_in(_HOME, "tmp/bin"),
    login=_login,
    reads_git_folder=False,
    model_to_price=_model_to_price,
)
