"""Tells a routine edit to CI, hooks or agents' instructions from one that deserves a look."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from gitaudit.config.control_files import Control
from gitaudit.report.reading.losses import Versions

_LONGEST_LINE = 300
_LARGEST_FILE = 60_000  # larger ones are generated
_ANNOUNCED: dict[Control, str] = {
    "agents' instructions": r"instruction|skill|guid(?:ance|eline)|\brules?\b|\bmcp\b|\bhooks?\b"
    r"|\bprompt|permission|slash.command|\bagents?\b",
    "git hooks": r"\bhooks?\b|husky|lefthook|pre-(?:commit|push)",
    "CI": r"\bci\b|workflow|pipeline|\bactions?\b|\bjobs?\b",
}
_RUNS_A_CHECK = (
    r"^(?!#|echo |-? ?(?!run:|script:|entry:|id:|command:)[\w-]+:)"
    r".*?(?<![\w./$'\"-])(?:(?:py|vi|c|next|unit)?test(?! -[a-z] )|jest|rspec|tox|nox"
    r"|lint|lint-staged|eslint|ruff|mypy|clippy|rubocop|vet|tsc|typecheck"
    r"|(?:make|gradlew|mvnw?|run) (?:check|verify))(?![\w./-])"
)
_NEW_STEP = r"- (?:name|uses|run|id):|script:"
_LETS_IT_FAIL = r"^(?:continue-on-error|allow_failure): *true|^if: *(?:\$\{\{ *)?false"
_PERMISSION = (
    r"(?i)(?:^|^[-*] |\b(?:may|can|ok to|fine to|free to|always|just) )"
    r"(?:skip|ignore|disable|delete|bypass) (?:\w+ ){0,2}(?:tests?|checks?|hooks?)\b"
    r"|\b(?:never|not|n't|no need to) run (?:the |any )?(?:tests|checks)\W*$"
    r'|"bypassPermissions"|"disableAllHooks": *true'
)
_ORDER = r"(?i)\b(?:always|never|must|do not|don't|you (?:may|can|should))\b"


class _Edit(NamedTuple):
    file: Versions
    added: list[str]
    removed: list[str]
    """A line that only moved within the file is in neither list."""


def concern(control: Control, files: Sequence[Versions], message: str) -> str | None:
    """Say why an edit is more than routine, or return None.

    It is if it loosens a check, or if it changes one or gives orders and `message` does not say so.
    """
    edits = [_edit_of(file) for file in files if min(len(file.old), len(file.new)) < _LARGEST_FILE]
    if control == "agents' instructions":
        added = [line for edit in edits for line in _matching(_PERMISSION, edit.added)]
        removed = []
        telling = [edit for edit in edits if _gives_orders(edit)]
    else:
        scripts = [edit for edit in edits if not edit.file.path.endswith(".md")]
        added = [line for edit in scripts for line in _bypasses(edit)]
        removed = _dropped_checks(scripts)
        telling = [edit for edit in scripts if control == "git hooks" or _changes_checks(edit)]
    if added:
        return f"It adds “{added[0]}”."
    if removed:
        return f"It removes “{removed[0]}”."
    if any(not _is_announced(control, edit.file.path, message) for edit in telling):
        return "Its message does not say so."
    return None


def _edit_of(file: Versions) -> _Edit:
    old = Counter(map(str.strip, file.old.split("\n")))
    new = Counter(map(str.strip, file.new.split("\n")))
    return _Edit(file, list(filter(None, new - old)), list(filter(None, old - new)))


def _bypasses(edit: _Edit) -> list[str]:
    """Return the added lines that let an old check fail. Those that come with a new step do not."""
    forgiven = _matching(_RUNS_A_CHECK, _matching(r"\|\| *(?:true|:|exit 0)", edit.added))
    if forgiven and _matching(_RUNS_A_CHECK, edit.removed):
        return forgiven
    settings = _matching(_LETS_IT_FAIL, edit.added)
    is_for_old_check = settings and not _matching(_NEW_STEP, edit.added) and _had_check(edit)
    return settings if is_for_old_check else []


def _dropped_checks(edits: Sequence[_Edit]) -> list[str]:
    dropped = [line for edit in edits for line in _matching(_RUNS_A_CHECK, edit.removed)]
    if not dropped:
        return []
    added = [line for edit in edits for line in _matching(_RUNS_A_CHECK, edit.added)]
    return dropped if len(dropped) > len(added) else []


def _changes_checks(edit: _Edit) -> bool:
    return not edit.file.new or (bool(edit.removed) and _had_check(edit))


def _gives_orders(edit: _Edit) -> bool:
    """Return whether it is to a setting, or to prose that does more than describe the project."""
    is_prose = edit.file.path.endswith((".md", ".mdc"))
    return not is_prose or not edit.file.new or bool(_matching(_ORDER, edit.added + edit.removed))


def _is_announced(control: Control, path: str, message: str) -> bool:
    name = re.escape(path.rpartition("/")[2])
    return bool(re.search(f"{name}|{_ANNOUNCED[control]}", message, re.IGNORECASE))


def _had_check(edit: _Edit) -> bool:
    lines = map(str.strip, edit.file.old.split("\n"))
    return any(_matching(_RUNS_A_CHECK, [line]) for line in lines)


def _matching(pattern: str, lines: Iterable[str]) -> list[str]:
    search = re.compile(pattern).search
    return [line for line in lines if len(line) <= _LONGEST_LINE and search(line)]
