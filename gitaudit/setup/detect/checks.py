"""Finds the commands with which a project checks itself."""

import json
import re
from pathlib import Path

_TARGETS = ("lint", "typecheck", "type-check", "test")
_RUNNERS = {"Makefile": "make", "makefile": "make", "justfile": "just", "Justfile": "just"}
_NODE_MANAGERS = {
    "pnpm-lock.yaml": "pnpm",
    "yarn.lock": "yarn",
    "bun.lock": "bun",
    "bun.lockb": "bun",
}
_PYTHON_RUNNERS = {"uv.lock": "uv run ", "poetry.lock": "poetry run ", ".venv/bin": ".venv/bin/"}
_BY_FILE = {
    "Cargo.toml": ["cargo test"],
    "go.mod": ["go vet ./...", "go test ./..."],
    "gradlew": ["./gradlew check"],
    "pom.xml": ["mvn --batch-mode test"],
    "mix.exs": ["mix test"],
    ".rspec": ["bundle exec rspec"],
    "Package.swift": ["swift test"],
}
# A script that never ends, rewrites files, or is npm's placeholder.
_NO_CHECK = re.compile(r"--watch(?!\w*=false)|--fix\b|--write\b|no test specified")


def detect_checks(root: Path) -> list[str]:
    """A Makefile's or justfile's test target wins, since it is how the project runs the rest."""
    for file, runner in _RUNNERS.items():
        targets = re.findall(r"(?m)^([\w-]+) *:(?!:?=)", _text(root / file))
        if "test" in targets:
            return [f"{runner} {target}" for target in _TARGETS if target in targets]
    others = [
        check for file, checks in _BY_FILE.items() if (root / file).exists() for check in checks
    ]
    return _node(root) + _python(root) + others


def _node(root: Path) -> list[str]:
    try:
        scripts = dict(json.loads(_text(root / "package.json"))["scripts"])
    except (ValueError, KeyError, TypeError):
        return []
    manager = _first(root, _NODE_MANAGERS, "npm")
    return [
        f"{manager} run {name}"
        for name in _TARGETS
        if name in scripts and not _NO_CHECK.search(str(scripts[name]))
    ]


def _python(root: Path) -> list[str]:
    project, runner = _text(root / "pyproject.toml"), _first(root, _PYTHON_RUNNERS, "")
    checks = []
    if "[tool.ruff" in project or (root / "ruff.toml").exists():
        checks.append(f"{runner}ruff check")
    tests = ("pytest.ini", "conftest.py", "test_*.py", "test*/conftest.py", "test*/test_*.py")
    if "[tool.pytest" in project or any(any(root.glob(pattern)) for pattern in tests):
        checks.append(f"{runner}pytest")
    return checks


def _first(root: Path, by_file: dict[str, str], default: str) -> str:
    return next((value for file, value in by_file.items() if (root / file).exists()), default)


def _text(file: Path) -> str:
    return file.read_text("utf-8-sig", errors="replace") if file.is_file() else ""
