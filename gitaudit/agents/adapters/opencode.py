"""OpenCode."""

import json
import os
import re
from collections.abc import Iterator

from gitaudit.agents.adapter import MAX_MESSAGE, Adapter, Command, Launch, expand, option, paths_in
from gitaudit.agents.events import Event
from gitaudit.agents.failures import classify
from gitaudit.agents.fields import Fields
from gitaudit.agents.json_reader import CUT_OFF, UNNAMED_MODEL, UNREAD_SUBAGENTS, JsonReader
from gitaudit.agents.login import Login, aws_login, google_login, hosts_of, read_text
from gitaudit.agents.session_logs.opencode import Part, Subagents
from gitaudit.agents.usage import read_tokens, sum_tokens
from gitaudit.record import Tokens

_DENIAL = r"The user (rejected permission|has specified a rule)"
_LOGGED_CAUSE = r' ref={} error="((?:[^"\\]|\\.)*)"'


def _command(launch: Launch) -> Command:
    # It works in $PWD, which a parent that only changes directory leaves as it was.
    argv = ["opencode", "run", "--format", "json", "--dir", str(launch.root)]
    # Given no title, it would ask a model for one, and leave that call out of its cost.
    argv += ["--title", "gitaudit", *option("--model", launch.model)]
    argv += ["--print-logs", "--log-level", "ERROR"]  # only its log tells of retries
    if launch.bypass:
        return Command([*argv, "--auto"])
    # Left to itself it runs any command, even without --auto. The last rule that matches wins.
    permissions = {
        "bash": {"*": "deny"} | {f"{line} *": "allow" for line in launch.allowed_commands()},
        "external_directory": {"*": "deny"} | {f"{path}/*": "allow" for path in launch.writable},
    }
    return Command(argv, {"OPENCODE_PERMISSION": json.dumps(permissions)})


class OpenCodeReader(JsonReader):
    session_key = "sessionID"
    retry_line = r'timestamp=\S+ level=ERROR \S+ message="stream error" .*? error\.error="?(.*?)"?$'

    def __init__(self, launch: Launch | None = None) -> None:
        super().__init__(launch)
        self._subagents: Subagents | None = None
        self._spawned: set[str] = set()
        self._without_cost: dict[str, Tokens | None] = {}
        self._error_ref = ""

    def read(self, kind: str, event: Fields) -> Iterator[Event]:
        part = event["part"]
        match kind:
            case "step_start":
                self.ended = False
                self.failure = None
                self.final_message = ""
            case "text":
                earlier = self.final_message[-MAX_MESSAGE:]
                yield from self.on_message(part.text("text"))
                self.final_message = f"{earlier}\n{part.text('text')}".strip()
            case "reasoning":
                yield Event("thinking", part.text("text"))
            case "tool_use":
                self.final_message = ""
                yield from self._tool(part)
            case "step_finish":
                self.ended = part.text("reason") == "stop"
                self.turns = (self.turns or 0) + 1
                yield self._model_call("", part)
            case "error":
                data = event["error"]["data"]
                message = data.text("message") or event["error"].text("name")
                self._error_ref = data.text("ref")
                yield self.on_failure(message, data.count("statusCode"))

    def follow_logs(self, launch: Launch) -> Iterator[Event]:
        if self.session:
            self._subagents = self._subagents or Subagents(expand(_DATA), self.session)
            for part in self._subagents.follow():
                for event in self._subagents_events(part):
                    yield event._replace(subagent=part.subagent)

    def _subagents_events(self, part: Part) -> Iterator[Event]:
        text = part.fields.text("text")
        match part.fields.text("type"):
            case "text" if text.strip():
                yield Event("model", text)
            case "reasoning" if text.strip():
                yield Event("thinking", text)
            case "tool":
                yield from self._tool(part.fields)
            case "step-finish":
                yield self._model_call(part.model or UNNAMED_MODEL, part.fields)

    def _tool(self, part: Fields) -> Iterator[Event]:
        call_id = part.text("callID")
        state = part["state"]
        if part.text("tool") == "task" and (session := state["metadata"].text("sessionId")):
            self._spawned.add(session)
        yield self.calls.start(call_id, part.text("tool"), state["input"])
        yield self.calls.finish(
            call_id,
            state.text("output") or state.text("error"),
            failed=state.text("status") == "error" or state["metadata"].count("exit") > 0,
            denied=bool(re.match(_DENIAL, state.text("error"))),
        )

    def _model_call(self, model: str, part: Fields) -> Event:
        used = Fields(part["tokens"].raw | part["tokens"]["cache"].raw)
        tokens = read_tokens(used, "input", "output", "read", "write")
        tokens = tokens and tokens._replace(output=tokens.output + used.count("reasoning"))
        self.add_usage(model, tokens)
        cost = part.number("cost") or None  # 0 stands for a model with no known price
        if cost:
            self.cost = (self.cost or 0) + cost
        else:
            earlier = self._without_cost.get(model, Tokens())
            self._without_cost[model] = sum_tokens([tokens, earlier])
        size = f": {tokens.input:,} tokens in, {tokens.output:,} out" if tokens else ""
        return Event("notice", f"model call{size}", cost=cost)

    def usage_to_estimate(self) -> dict[str, Tokens | None]:
        if self.cost is None:
            return self._without_cost
        # A call that failed has no tokens and no cost, and does not make the sum an estimate.
        return {model: used for model, used in self._without_cost.items() if used != Tokens()}

    def after_exit(self, exit_code: int | None, stderr: str) -> None:
        if self.failure and self._error_ref:
            # For its own errors, such as an unknown model, only its log has the cause.
            cause = re.search(_LOGGED_CAUSE.format(re.escape(self._error_ref)), stderr)
            self.failure = classify(cause[1]) if cause else self.failure
        if self._spawned - (self._subagents.found if self._subagents else set()):
            self.uncounted.append(UNREAD_SUBAGENTS)
        if self._subagents and self._subagents.is_calling:
            self.uncounted.append(CUT_OFF)
        if exit_code == 0 and (self.turns or self.final_message):  # it has no closing event
            self.ended = True


_DATA = "${XDG_DATA_HOME:-~/.local/share}/opencode"
_CONFIG = "${XDG_CONFIG_HOME:-~/.config}/opencode"


_PROVIDERS = {
    "opencode": Login(("OPENCODE_API_KEY",), ("opencode.ai",)),
    "anthropic": Login(("ANTHROPIC_API_KEY",), ("api.anthropic.com",)),
    "openai": Login(("OPENAI_API_KEY",), ("api.openai.com", "auth.openai.com", "chatgpt.com")),
    "google": Login(
        ("GEMINI_API_KEY", "GOOGLE_API_KEY", "GOOGLE_GENERATIVE_AI_API_KEY"),
        ("generativelanguage.googleapis.com",),
    ),
    "openrouter": Login(("OPENROUTER_API_KEY",), ("openrouter.ai",)),
    "cerebras": Login(("CEREBRAS_API_KEY",), ("api.cerebras.ai",)),
    "deepseek": Login(("DEEPSEEK_API_KEY",), ("api.deepseek.com",)),
    "groq": Login(("GROQ_API_KEY",), ("api.groq.com",)),
    "mistral": Login(("MISTRAL_API_KEY",), ("api.mistral.ai",)),
    "moonshotai": Login(("MOONSHOT_API_KEY",), ("api.moonshot.ai",)),
    "togetherai": Login(("TOGETHER_API_KEY",), ("api.together.xyz",)),
    "xai": Login(("XAI_API_KEY",), ("api.x.ai",)),
    "zai": Login(("ZHIPU_API_KEY",), ("api.z.ai",)),
}


def _login(model: str | None) -> Login:
    # Its settings may hold comments, so they are not parsed.
    files = [f"{_CONFIG}/{name}" for name in ("opencode.json", "opencode.jsonc", "config.json")]
    config = "".join(read_text(expand(file)) for file in files)
    login = Login(
        variables=("OPENCODE_CONFIG*", *re.findall(r'"apiKey"\s*:\s*"\{env:(\w+)', config)),
        hosts=("models.opencode.ai", *hosts_of(re.findall(r'"baseURL"\s*:\s*"([^"]+)', config))),
    )
    configured = re.findall(r'"(?:small_)?model"\s*:\s*"([^"]+)', config)
    models = [model] if model else configured
    # With no model named, it picks among the providers that it has a key for.
    for provider in [name.partition("/")[0] for name in models] or _PROVIDERS:
        login = login.plus(_provider_login(provider))
    return login


def _provider_login(provider: str) -> Login:
    if provider == "amazon-bedrock":
        return aws_login(os.environ)
    if provider.startswith("google-vertex"):
        return google_login(os.environ)
    if provider == "azure":
        resource = os.environ.get("AZURE_RESOURCE_NAME", "")
        return Login(("AZURE_API_KEY",), hosts_of([f"https://{resource}.openai.azure.com"]))
    if provider == "github-copilot":
        return Login(("GITHUB_TOKEN",), ("api.github.com", "*.githubcopilot.com"))
    company = provider.partition("-")[0]  # as in zai-coding-plan
    return _PROVIDERS.get(company, Login((f"{company.upper()}_API_KEY",)))


ADAPTER = Adapter(
    name="opencode",
    program="opencode",
    install="npm install -g opencode-ai",
    command=_command,
    reader=OpenCodeReader,
    state=(_DATA, "${XDG_STATE_HOME:-~/.local/state}/opencode"),
    settings=paths_in(
        _CONFIG,
        "opencode.json opencode.jsonc config.json AGENTS.md agents commands plugins skills tools",
    ),
    caches=(_CONFIG, *paths_in(_DATA, "bin snapshot")),
    login=_login,
)
