"""OpenAI's Codex CLI."""

import os
import re
import shlex
import tomllib
from collections.abc import Iterator
from contextlib import suppress

from gitaudit.agents.adapter import Adapter, Command, Launch, expand, option, paths_in, repeated
from gitaudit.agents.events import Event
from gitaudit.agents.failures import STOPPED
from gitaudit.agents.fields import Fields
from gitaudit.agents.json_reader import CUT_OFF, UNNAMED_MODEL, UNREAD_SUBAGENTS, JsonReader
from gitaudit.agents.login import Login, aws_login, hosts_of, read_text
from gitaudit.agents.session_logs.base import ModelCall, is_session_id
from gitaudit.agents.session_logs.codex import SANDBOX_REFUSAL, Threads, tokens_in

_HOME = "${CODEX_HOME:-~/.codex}"
_TOOLS = (
    *("command_execution", "file_change", "mcp_tool_call", "web_search", "todo_list"),
    "collab_tool_call",
)
_MAY_LACK_A_START = ("file_change", "web_search")
_MAX_UNWRAPPED = 20_000
# With no network, a test cannot even listen on loopback. Behind Codex's proxy it can, and reaches
# no host. A Codex that has no proxy would ignore its settings, but refuses to start on `--enable`.
_LOOPBACK_ONLY = (
    *("--enable", "network_proxy"),
    *("-c", "features.network_proxy.enabled=true"),
    *("-c", "features.network_proxy.allow_local_binding=true"),
    *("-c", "sandbox_workspace_write.network_access=true"),
)
# That proxy ends a command that asks for a host, as `npm test` does to look for a newer npm.
_NO_CALLS_HOME = {
    "npm_config_update_notifier": "false",
    "NO_UPDATE_NOTIFIER": "1",
    "PIP_DISABLE_PIP_VERSION_CHECK": "1",
    "DO_NOT_TRACK": "1",
    "NEXT_TELEMETRY_DISABLED": "1",
    "DOTNET_CLI_TELEMETRY_OPTOUT": "1",
}
# These tools fail where they cannot write their cache.
_CACHES = {"UV_CACHE_DIR": "uv", "GOCACHE": "go-build"}


def _command(launch: Launch) -> Command:
    # A login shell may reset PATH, and so lose the virtualenv or toolchain that the checks use.
    argv = ["codex", "exec", "--json", "-c", "allow_login_shell=false"]
    argv += option("--model", launch.model)
    if launch.bypass:
        return Command([*argv, "--dangerously-bypass-approvals-and-sandbox", "-"])
    argv += ["--sandbox", "workspace-write", *repeated("--add-dir", launch.writable)]
    env: dict[str, str] = {}
    if "network_access" not in _config()["sandbox_workspace_write"]:  # the user's choice stands
        argv += _LOOPBACK_ONLY
        env |= _NO_CALLS_HOME
    if launch.cache:
        argv += option("--add-dir", launch.cache)
        env |= {name: str(launch.cache / folder) for name, folder in _CACHES.items()}
    return Command([*argv, "-"], env)


class CodexReader(JsonReader):
    session_key = "thread_id"
    _working = False
    _has_reported = False
    _threads: Threads | None = None
    _spawned: frozenset[str] = frozenset()

    def read(self, kind: str, event: Fields) -> Iterator[Event]:
        match kind:
            case "turn.started":
                self._working = True
            case "item.started" if event["item"].text("type") in _TOOLS:
                yield self._call(event["item"])
            case "item.completed":
                yield from self._completed(event["item"])
            case "error" if event.text("message").startswith("Reconnecting"):
                yield Event("notice", event.text("message"), failed=True)
            case "turn.failed":
                yield self.on_failure(event["error"].text("message"))
            case "turn.completed":
                self.ended = True
                if event["usage"]:  # the main thread's alone
                    self._has_reported = True
                    self.usage[""] = tokens_in(event["usage"])

    def _call(self, item: Fields) -> Event:
        tool = item.text("type")
        arguments = {"query": item.text("query")}
        if tool == "command_execution":
            tool = "shell"
            arguments = {"command": _unwrap_shell(item.text("command"))}
        elif tool == "file_change":
            arguments = {
                "path": ", ".join(change.text("path") for change in item.objects("changes"))
            }
        elif tool == "mcp_tool_call":
            tool = f"{item.text('server')}.{item.text('tool')}"
            arguments = item["arguments"].raw
        elif tool == "collab_tool_call":
            tool = item.text("tool")
            arguments = {"description": item.text("prompt")} if item.text("prompt") else {}
        elif tool == "todo_list":
            arguments = {
                "description": "\n".join(todo.text("text") for todo in item.objects("items"))
            }
        return self.on_tool_call(item.text("id"), tool, Fields(arguments))

    def _completed(self, item: Fields) -> Iterator[Event]:
        kind = item.text("type")
        status = item.text("status")
        if item.text("tool") == "spawn_agent" and status == "completed":
            threads = item.raw.get("receiver_thread_ids")
            self._spawned |= set(map(str, threads if isinstance(threads, list) else []))
        if kind == "agent_message":
            yield from self.on_message(item.text("text"))
        elif kind == "reasoning":
            yield Event("thinking", item.text("text"))
        elif kind == "error":
            yield Event("notice", item.text("message"))
        elif kind in _TOOLS and kind != "todo_list":  # the list completes after the final message
            if kind in _MAY_LACK_A_START and not self.calls.is_open(item.text("id")):
                yield self._call(item)
            text = item.text("aggregated_output") or item["result"].content("content")
            refused = re.search(SANDBOX_REFUSAL, text) if text else kind == "file_change"
            yield self.calls.finish(
                item.text("id"),
                text or item["error"].text("message") or status,
                failed=status == "failed",
                denied=status == "declined"
                or (self._confined and status == "failed" and bool(refused)),
            )

    def follow_logs(self, launch: Launch) -> Iterator[Event]:
        """Read subagents, the model, the tokens so far, and commands that were refused at once."""
        if not is_session_id(self.session):
            return
        self._threads = self._threads or Threads(expand(_HOME), self.session)
        for thread in self._threads.find():
            for found in thread.follow(self.calls, confined=self._confined):
                if isinstance(found, ModelCall):
                    self.add_usage(found.model or UNNAMED_MODEL, found.tokens)
                else:
                    yield found
        if main := self._threads.main:
            self.model = main.model or self.model
            if main.total and not self._has_reported:
                self.usage[""] = tokens_in(main.total)

    def after_exit(self, exit_code: int | None, stderr: str) -> None:
        if self._working and not self.ended and exit_code == 1:  # as it exits after a signal
            self.failure = STOPPED
        subagents = self._threads.subagents if self._threads else {}
        unread = (thread.total and not thread.has_calls for thread in subagents.values())
        if self._spawned - subagents.keys() or any(unread):
            self.uncounted.append(UNREAD_SUBAGENTS)
        if any(thread.is_working for thread in subagents.values()):
            self.uncounted.append(CUT_OFF)

    @property
    def _confined(self) -> bool:
        return not (self.launch and self.launch.bypass)


def _unwrap_shell(command: str) -> str:
    """Turn `/bin/bash -lc 'cat x'` into `cat x`."""
    if len(command) < _MAX_UNWRAPPED and re.match(r"\S*sh -l?c ", command):
        with suppress(ValueError):
            return " ".join(shlex.split(command)[2:])
    return command


def _config() -> Fields:
    try:
        return Fields(tomllib.loads(read_text(expand(f"{_HOME}/config.toml"))))
    except tomllib.TOMLDecodeError:  # which Codex will report
        return Fields()


def _setting(name: str) -> str:
    config = _config()
    return config["profiles"][config.text("profile")].text(name) or config.text(name)


def _login(model: str | None) -> Login:
    config = _config()
    name = _setting("model_provider")
    provider = config["model_providers"][name]
    variables = [provider.text("env_key"), *map(str, provider["env_http_headers"].raw.values())]
    urls = [provider.text("base_url"), os.environ.get("OPENAI_BASE_URL")]
    urls += [config.text("openai_base_url"), config.text("chatgpt_base_url")]
    login = Login(
        variables=(
            *("OPENAI_API_KEY", "OPENAI_IDENTITY_TOKEN_FILE", "CODEX_API_KEY"),
            *("CODEX_ACCESS_TOKEN", "CODEX_CA_CERTIFICATE", "CODEX_*_URL_OVERRIDE"),
            *filter(None, variables),
        ),
        hosts=("api.openai.com", "auth.openai.com", "chatgpt.com", *hosts_of(urls)),
    )
    if name.startswith("amazon-bedrock"):
        region = provider["aws"].text("region")
        return login.plus(aws_login({**os.environ, "CODEX_AWS_REGION": region}))
    return login


ADAPTER = Adapter(
    name="codex",
    program="codex",
    install="npm install -g @openai/codex",
    command=_command,
    reader=CodexReader,
    state=(_HOME,),
    settings=paths_in(
        _HOME,
        "config.toml .env hooks.json AGENTS.md AGENTS.override.md "
        "hooks rules prompts skills plugins packages",
    ),
    caches=paths_in(_HOME, "shell_snapshots tmp .tmp skills/.system"),
    login=_login,
    lists_commands=False,
    model_to_price=lambda model: model or _setting("model"),
)
