"""Detects what a project already has: check commands, generated files and a log."""

import json
import posixpath
import re
import shutil
from collections import Counter
from pathlib import Path

from gitaudit.config.config_toml import Config, LogConfig
from gitaudit.git import worktree
from gitaudit.git.repo import Repo
from gitaudit.git.worktree import is_ignored
from gitaudit.log.layout import is_archive
from gitaudit.setup.worktree_file import read_file, spelling_on_disk
from gitaudit.util.globs import matcher, with_parents

_CHECK_TARGETS = ("lint", "typecheck", "type-check", "test")
_RUNNERS = {"Makefile": "make", "makefile": "make", "justfile": "just", "Justfile": "just"}
_NODE_MANAGERS = {
    "pnpm-lock.yaml": "pnpm",
    "yarn.lock": "yarn",
    "bun.lock": "bun",
    "bun.lockb": "bun",
}
_PYTHON_RUNNERS = {"uv.lock": "uv run ", "poetry.lock": "poetry run ", ".venv/bin": ".venv/bin/"}
_CHECKS_BY_FILE = {
    "Cargo.toml": ["cargo test"],
    "go.mod": ["go vet ./...", "go test ./..."],
    "gradlew": ["./gradlew check"],
    "pom.xml": ["mvn --batch-mode test"],
    "mix.exs": ["mix test"],
    ".rspec": ["bundle exec rspec"],
    "Package.swift": ["swift test"],
}
# A script that never ends, rewrites files, or is npm's placeholder.
_NOT_A_CHECK = re.compile(r"--watch(?!\w*=false)|--fix\b|--write\b|no test specified")


def detect_checks(root: Path) -> list[str]:
    """Return the commands that test and lint the project.

    A Makefile's or justfile's test target wins, since it is how the project runs the rest.
    """
    for file, runner in _RUNNERS.items():
        targets = re.findall(r"(?m)^([\w-]+) *:(?!:?=)", _read_text(root / file))
        if "test" in targets:
            return [f"{runner} {target}" for target in _CHECK_TARGETS if target in targets]
    others = [
        check
        for file, checks in _CHECKS_BY_FILE.items()
        if (root / file).exists()
        for check in checks
    ]
    return _node_checks(root) + _python_checks(root) + others


def _node_checks(root: Path) -> list[str]:
    try:
        scripts = dict(json.loads(_read_text(root / "package.json"))["scripts"])
    except (ValueError, KeyError, TypeError):
        return []
    manager = _first(root, _NODE_MANAGERS, "npm")
    return [
        f"{manager} run {name}"
        for name in _CHECK_TARGETS
        if name in scripts and not _NOT_A_CHECK.search(str(scripts[name]))
    ]


def _python_checks(root: Path) -> list[str]:
    project = _read_text(root / "pyproject.toml")
    runner = _first(root, _PYTHON_RUNNERS, "")
    checks = []
    if ("[tool.ruff" in project or (root / "ruff.toml").exists()) and _has_ruff(root):
        checks.append(f"{runner}ruff check")
    tests = ("pytest.ini", "conftest.py", "test_*.py", "test*/conftest.py", "test*/test_*.py")
    if "[tool.pytest" in project or any(any(root.glob(pattern)) for pattern in tests):
        checks.append(f"{runner}pytest")
    return checks


def _has_ruff(root: Path) -> bool:
    """Return whether ruff can be run. Many projects leave installing it to pre-commit."""
    locks = (_read_text(root / lock) for lock in ("uv.lock", "poetry.lock"))
    if any('name = "ruff"' in lock for lock in locks) or (root / ".venv/bin/ruff").exists():
        return True
    return _first(root, _PYTHON_RUNNERS, "") != ".venv/bin/" and bool(shutil.which("ruff"))


def _first(root: Path, by_file: dict[str, str], default: str) -> str:
    """Return the value for the first file in `by_file` that exists."""
    return next((value for file, value in by_file.items() if (root / file).exists()), default)


def _read_text(file: Path) -> str:
    return file.read_text("utf-8-sig", errors="replace") if file.is_file() else ""


_GENERATED_MARKER = (
    r"@generated|generated.*do not (edit|modify)|auto-?generated (by|from|file|code)"
)
_MARKER_WITHIN_LINES = 8
_GENERATED_NAME = re.compile(
    r"(^|/)(generated|__generated__)/|[._](gen|generated|pb|pb2|pb2_grpc)\.\w+$"
    r"|\.(g|freezed)\.dart$|(^|/)database\.types\.ts$"
)
# Lock files and snapshots say "generated" too, and change all day.
_NEVER_SUGGESTED = re.compile(
    r"[.-]lock(\.\w+|b|file)?$|\.snap$|(^|/)(go\.sum|requirements[^/]*\.txt)$"
    r"|(^|/)(vendor|node_modules|third_party|migrations|\.gitaudit)/"
)


def looks_generated(repo: Repo, config: Config) -> list[str]:
    """Return tracked files that look generated and are not guarded yet, as suggestions.

    A folder is returned in place of its files if all of them look generated.
    """
    tracked = worktree.tracked_files(repo)
    guarded = matcher(
        [config.log.path, *(glob for group in config.generated for glob in group.paths)]
    )
    candidates = [
        *filter(_GENERATED_NAME.search, tracked),
        *_files_with_marker(repo),
        *worktree.files_with_attribute(repo, "linguist-generated"),
    ]
    found = {
        path
        for path in candidates
        if not _NEVER_SUGGESTED.search(path) and not guarded(path) and path.isprintable()
    }
    inside = Counter(folder for path in found for folder in with_parents(path))
    total = Counter(folder for path in tracked for folder in with_parents(path) if folder in inside)
    return sorted(
        {
            next((up for up in with_parents(path) if 1 < inside[up] == total[up]), path)
            for path in found
        }
    )


def _files_with_marker(repo: Repo) -> list[str]:
    matches = worktree.first_matching_lines(repo, _GENERATED_MARKER)
    return [path for path, line in matches.items() if line <= _MARKER_WITHIN_LINES]


# Where loops keep their logs, and how each grows unless its dates say otherwise.
_KNOWN_LOGS = {
    ".agent/logs/LOG.md": "top",
    "log.md": "end",
    "scripts/ralph/progress.txt": "anywhere",
    ".ralph/progress.md": "anywhere",
    "progress.txt": "anywhere",
}
_DATED_HEADING = re.compile(
    r"(?m)^#+ [\[( ]*(\d{4})[-/.](\d\d?)[-/.](\d\d?)(?:[T ](\d\d?):(\d\d))?"
)
_LOG_HEADING = re.compile(r"(?im)^##+ [^\d\n]*\blog[ \t\r]*$")


def detect_log(repo: Repo, named: str | None = None) -> LogConfig:
    """Return the settings for the log at `named`, else one in a usual place, else a new one."""
    found = (spelling_on_disk(repo, known) for known in _KNOWN_LOGS)
    path = named or next((path for path in found if _is_log(repo, path)), LogConfig().path)
    text = (read_file(repo, path) or b"").decode("utf-8-sig", "replace")
    grows = next(
        (way for known, way in _KNOWN_LOGS.items() if known.lower() == path.lower()), "end"
    )
    headings = list(_DATED_HEADING.finditer(text))
    dates = [tuple(int(part or 0) for part in heading.groups()) for heading in headings]
    if len(set(dates)) > 1 and grows != "anywhere":
        grows = "top" if dates[0] > dates[-1] else "end"
    header = _LOG_HEADING.findall(text[: headings[0].start()] if headings else text)
    header_ends = header[-1].strip() if header else None
    return LogConfig(path, grows, header_ends, archive=_archive_folder(repo, path))


def _is_log(repo: Repo, path: str) -> bool:
    if read_file(repo, path) is None or Path(repo.root, path).is_symlink():
        return False
    # An ignored file is private, and must not be swept into a commit.
    return not is_ignored(repo, path)


def _archive_folder(repo: Repo, log: str) -> str:
    """Return an archive folder next to the log. Rails's `log/`, for one, is already in use."""
    folder = posixpath.dirname(log)
    usual = spelling_on_disk(repo, posixpath.join(folder, "archive" if folder else "log"))
    place = Path(repo.root, usual)
    inside = (f"{usual}/{file.name}" for file in place.glob("*"))
    taken = place.is_file() or not all(
        is_archive(path, LogConfig(archive=usual)) for path in inside
    )
    if taken or is_ignored(repo, f"{usual}/2026-01-01-log.md"):
        return posixpath.join(folder, "log-archive")
    return usual
