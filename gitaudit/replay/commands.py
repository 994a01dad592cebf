"""Reads shell commands well enough to tell which run tests and which run linters."""

import re

from gitaudit.agents.steps import step_of_command

_QUOTED = r"""'[^']*'|"(?:\\.|[^"\\])*"|\\.|\$\([^()]*\)"""
_STATEMENT = re.compile(rf"(?:{_QUOTED}|[^;&\n]|(?<!&)&(?!&))+", re.DOTALL)
_WORD = re.compile(rf"(?:{_QUOTED}|[^\s|()<>])+|\|\|?|[<>]+", re.DOTALL)
_TEST_WORDS = (
    r"(?:py|unit|self|doc|run)?tests?|checks?|ci|verify|validate|specs?|smoke|e2e|unit|integration"
    r"|cov|coverage|qa|harness|grade|suite|regression|acceptance|expected|golden|baseline"
)
_LINT_NAME = re.compile(r"lint|fmt|format|type-?check|types|typing|mypy|ruff|clippy|^vet$|style")
_BUILD_NAME = re.compile(
    r"build|compile|bundle|install|deps|setup|venv|generate|codegen|clean|^(?:all|gen|dist|docs?)$"
)
_OTHER_LINTERS = re.compile(
    r"(?:^|[\s/])(?:isort|stylelint|oxlint|staticcheck|goimports|rustfmt|codespell|lint-imports"
    r"|markdownlint|yamllint|pycodestyle|pyflakes|bandit|git diff)(?:\s|$)"
)
_TASK_RUNNER = re.compile(r"\b(?:make|just|task|run|yarn|pnpm) +([^|<>]*)")


def statements(script: str) -> list[str]:
    """Return the parts of a script between `;`, `&&` and the ends of lines."""
    lines = re.sub(r"(?m)^\s*#.*", "", script).replace("\\\n", " ")
    return [part.strip() for part in _STATEMENT.findall(lines) if part.strip()]


def words(statement: str) -> list[str]:
    """Return a statement's words without their quotes. A pipe or a redirection is a word."""
    return [re.sub("['\"]", "", word) for word in _WORD.findall(statement.lstrip("@+-"))]


def has_test_name(name: str) -> bool:
    """Return whether a script, a target or a variable is named for testing."""
    parts = re.findall(r"[A-Z]?[a-z0-9]+|[A-Z]+", name)
    return any(re.fullmatch(_TEST_WORDS, part.lower()) for part in parts)


def has_lint_name(name: str) -> bool:
    return bool(_LINT_NAME.search(name)) and "test" not in name


def has_build_name(name: str) -> bool:
    return bool(_BUILD_NAME.search(name)) and "test" not in name


def runs_tests(script: str) -> bool:
    """Return whether a script starts a well-known test runner."""
    return any(step_of_command(_plain(part)) == "Testing" for part in statements(script))


def without_linters(script: str) -> str:
    """Return the script with `true` in place of each linter, formatter and type checker."""

    def replace(match: re.Match[str]) -> str:
        statement = match[0].strip()
        if not _is_linter(statement):
            return match[0]
        command = statement.lstrip("@+-")
        # Unless told otherwise, tsc also writes the files that the tests then run.
        compiles = re.search(r"(?:^|[\s/])tsc\b", command) and "--noemit" not in command.lower()
        return match[0].replace(command, f"({command} || true)" if compiles else "true")

    # Comments are passed over, since an apostrophe in one opens no quotation.
    pieces = re.split(r"(?m)(^[ \t]*#.*)", script)
    pieces[::2] = [_STATEMENT.sub(replace, piece) for piece in pieces[::2]]
    return "".join(pieces)


def does_nothing(script: str) -> bool:
    return all(re.fullmatch(r"true|cd \S+", part) for part in statements(script))


def _is_linter(statement: str) -> bool:
    if any(statement.count(left) != statement.count(right) for left, right in ("()", "{}")):
        return False
    plain = _plain(statement)
    if re.match(r"(?:if|elif|while|until|for|then|else|do|echo|\w+=)\b", plain):
        return False
    step = step_of_command(plain)
    if step not in ("Linting", "Typechecking"):
        return step != "Testing" and bool(_OTHER_LINTERS.search(plain))
    tasks = _TASK_RUNNER.match(plain.removeprefix("npm "))
    names = [name for name in tasks[1].split() if name[0] != "-"] if tasks else []
    return not any(has_test_name(name) and not has_lint_name(name) for name in names)


def _plain(statement: str) -> str:
    """Return a statement with a guess for each variable: `$(PYTEST)` is taken for `pytest`."""
    return re.sub(r"\$[({](\w+)[)}]", lambda name: name[1].lower(), statement.lstrip("@+-"))
