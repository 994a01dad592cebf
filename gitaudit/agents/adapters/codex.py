"""OpenAI's Codex CLI."""

import os
import re
import shlex
import tomllib
from collections import deque
from collections.abc import Iterator
from contextlib import suppress

from gitaudit.agents.adapter import Adapter, Command, Launch, expand, option, paths_in, repeated
from gitaudit.agents.events import Event
from gitaudit.agents.failures import STOPPED
from gitaudit.agents.fields import Fields, parse_json, read_lines
from gitaudit.agents.json_reader import JsonReader
from gitaudit.agents.login import Login, aws_login, hosts_of, read_text
from gitaudit.agents.usage import read_tokens

_HOME = "${CODEX_HOME:-~/.codex}"
_TOKEN_KEYS = ("input_tokens", "output_tokens", "cached_input_tokens", "cache_write_input_tokens")
_TOOLS = ("command_execution", "file_change", "mcp_tool_call", "web_search", "todo_list")
_MAY_LACK_A_START = ("file_change", "web_search")
# Its sandbox refuses through the kernel, so a denial shows only in the command's output.
_SANDBOX_REFUSAL = r"Read-only file system|Operation not permitted"
_NONZERO_EXIT = r'(exited with code |"exit_code":)[1-9]'
_MAX_OPEN_CALLS = 50
_MAX_UNWRAPPED = 20_000


def _command(launch: Launch) -> Command:
    confined = ["--sandbox", "workspace-write", *repeated("--add-dir", launch.writable)]
    mode = ["--dangerously-bypass-approvals-and-sandbox"] if launch.bypass else confined
    return Command(["codex", "exec", "--json", *mode, *option("--model", launch.model), "-"])


class CodexReader(JsonReader):
    session_key = "thread_id"
    _working = False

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
                self._set_usage(event["usage"])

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
        elif tool == "todo_list":
            arguments = {
                "description": "\n".join(todo.text("text") for todo in item.objects("items"))
            }
        return self.on_tool_call(item.text("id"), tool, Fields(arguments))

    def _completed(self, item: Fields) -> Iterator[Event]:
        kind = item.text("type")
        status = item.text("status")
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
            refused = re.search(_SANDBOX_REFUSAL, text) if text else kind == "file_change"
            yield self.calls.finish(
                item.text("id"),
                text or item["error"].text("message") or status,
                failed=status == "failed",
                denied=status == "declined"
                or (self._confined and status == "failed" and bool(refused)),
            )

    def _set_usage(self, usage: Fields) -> None:
        if usage:
            self.usage = {"": read_tokens(usage, *_TOKEN_KEYS, input_includes_cache=True)}

    def after_exit(self, exit_code: int | None, stderr: str) -> None:
        if self.launch and re.fullmatch(r"[\w-]{1,64}", self.session):
            self._read_session_log()
        if self._working and not self.ended and exit_code == 1:  # as it exits after a signal
            self.failure = STOPPED

    @property
    def _confined(self) -> bool:
        return not (self.launch and self.launch.bypass)

    def _read_session_log(self) -> None:
        """Take from Codex's session log what its stream leaves out.

        That is the model, the tokens after a failure or a signal, and any command that the
        sandbox refused at once.
        """
        has_usage = bool(self.usage)
        commands = deque[tuple[str, str]](maxlen=_MAX_OPEN_CALLS)
        logs = expand(_HOME).glob(f"sessions/*/*/*/rollout-*-{self.session}.jsonl")
        for line in (line for log in logs for line in read_lines(log)):
            entry = Fields(parse_json(line))
            facts = entry["payload"]
            match facts.text("type") or entry.text("type"):
                case "turn_context":
                    self.model = facts.text("model") or self.model
                case "token_count" if not has_usage:
                    self._set_usage(facts["info"]["total_token_usage"])
                case "function_call" | "custom_tool_call":
                    commands.append((facts.text("call_id"), _command_in(facts)))
                case "function_call_output" | "custom_tool_call_output" if self._confined:
                    output = facts.content("output")
                    if re.search(_NONZERO_EXIT, output) and re.search(_SANDBOX_REFUSAL, output):
                        self.calls.deny("shell", dict(commands).get(facts.text("call_id"), ""))


def _command_in(call: Fields) -> str:
    """Return the command in a logged call, which is JSON or, for newer models, JavaScript."""
    quoted = re.search(
        r'cmd"?: ?("(?:\\.|[^"\\]){1,5000}")', call.text("arguments") or call.text("input")
    )
    if not quoted:
        return ""
    return str(parse_json(quoted[1].encode(errors="replace")) or "")


def _unwrap_shell(command: str) -> str:
    """Turn `/bin/bash -lc 'cat x'` into `cat x`."""
    if len(command) < _MAX_UNWRAPPED and re.match(r"\S*sh -l?c ", command):
        with suppress(ValueError):
            return " ".join(shlex.split(command)[2:])
    return command


def _login(model: str | None) -> Login:
    config = Fields()
    with suppress(tomllib.TOMLDecodeError):  # which Codex will report
        config = Fields(tomllib.loads(read_text(expand(f"{_HOME}/config.toml"))))
    profile = config["profiles"][config.text("profile")]
    name = profile.text("model_provider") or config.text("model_provider")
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
)
