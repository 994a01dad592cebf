"""Names the step that one event of an agent belongs to."""

import re

from gitaudit.agents.events import Event

_MAX_COMMAND = 2000

# Matched against a tool's name in lower case; the first match wins.
_TOOLS = {
    "Planning": r"todo|plan|intent|^task(create|update|list)",
    "Verifying": r"browser|playwright|puppeteer|screenshot",
    "Web research": r"web|fetch",
    "Waiting": r"ask_?user|^(ask_?)?question|user_?input|wait|sleep|monitor|(bash|task)output"
    r"|read_bash",
    "Typechecking": r"lsp|diagnostics",
    "Linting": r"lint",
    "Implementing": r"write|edit|create|replace|patch|delete|file_change",
    "Reading code": r"read|view|grep|glob|search|list|^ls$|^rg$|^agent$|^task$",
}
_SHELLS = r"(bash|shell|powershell|run_shell_command)$"
_TEST_FILE = (
    r"(^|/)(tests?|specs?|__tests__|e2e)/|(^|/)test_[^/]*$|[._-](test|spec)\.\w+$|Test\.\w+$"
)

_RUN = (
    r"(?:(?:npm|pnpm|yarn|bun|deno|make|just|task|mise|cargo|go|dotnet|mix|mvn|gradlew?) (?:run )?)"
)
# Matched at the start of each part of a command line; the first step that any part shows wins.
_COMMANDS = {
    "Committing": r"git (commit|add|push)",
    "Testing": rf"{_RUN}(test|nextest|e2e)|pytest|unittest|jest|vitest|mocha|rspec|phpunit|tox|nox"
    r"|ctest|playwright test|cypress",
    "Typechecking": rf"{_RUN}type-?check|mypy|pyright|(vue-)?tsc|ty check|cargo check",
    "Linting": rf"{_RUN}(lint|fmt|format|clippy|vet)|ruff|eslint|biome|prettier|flake8|pylint|black"
    r"|rubocop|gofmt|golangci-lint|shellcheck|pre-commit",
    "Installing": r"(npm|pnpm|yarn|bun|pip3?|uv|uv pip|poetry|cargo|go|gem|bundle|brew|apt|apt-get"
    r"|composer) (install|add|ci|i|sync|get)",
    "Debugging": r"pdb|gdb|lldb|strace|git bisect",
    "Waiting": r"sleep|wait",
    "Web research": r"(curl|wget) (?!.*(localhost|127\.0\.0\.1))",
    "Implementing": r"sed -i|cat ?>|tee|apply_patch|patch|mkdir|touch|mv|cp|rm",
    "Reading code": r"cat|ls|rg|grep|find|fd|head|tail|sed|nl|wc|tree"
    r"|git (log|show|diff|status|grep|blame)",
}
# What can come before the program that matters: a variable, a launcher, a folder.
_PREFIX = (
    r"(?:\w+=\S* |sudo |time |timeout \S+ |npx |bunx |uvx |(?:uv|poetry) run |(?:bundle|pnpm) exec "
    r"|(?:\S*/)?python[\d.]* (?:-\w+ )*-\w*m ){0,5}(?:\S*/)?"
)


def step_of(event: Event) -> str | None:
    """Return the step that an event suggests by itself, or None if it suggests none."""
    match event.kind:
        case "tool_call":
            return _step_of_tool(event.tool.lower(), event.text[:_MAX_COMMAND])
        case "tool_result":
            return "Debugging" if event.failed else "Thinking"
        case "thinking" | "model":
            return "Thinking"
        case "notice" if event.failed or event.tool == "wait":
            return "Waiting"
    return None


def step_of_command(command: str) -> str:
    """Return the step that a shell command belongs to."""
    parts = [" ".join(part.split()) for part in re.split(r"[;&|\n(]", command[:_MAX_COMMAND])]
    programs = [re.sub(f"^{_PREFIX}", "", part) for part in parts]
    for step, pattern in _COMMANDS.items():
        if any(re.match(rf"(?:{pattern})(?:\b|(?<=\W))", program) for program in programs):
            return step
    return "Verifying"


def step_of_check(command: str) -> str:
    """Return the step of a check that the loop runs."""
    step = step_of_command(command)
    return step if step in ("Testing", "Linting", "Typechecking") else "Verifying"


def _step_of_tool(tool: str, subject: str) -> str | None:
    if re.match(_SHELLS, tool):
        return step_of_command(subject)
    step = next((step for step, pattern in _TOOLS.items() if re.search(pattern, tool)), None)
    return "Writing tests" if step == "Implementing" and re.search(_TEST_FILE, subject) else step
