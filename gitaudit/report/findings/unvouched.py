"""Finds changes that are closed to agents, where nothing shows that a person made them."""

from collections.abc import Iterator

from gitaudit.config.config_toml import FOLDER
from gitaudit.gate.judge import Judgement, Unvouched
from gitaudit.report.model import Finding, FindingKind
from gitaudit.util.globs import fold
from gitaudit.util.text import listed


class UnvouchedChanges:
    """Gathers them by cause: gitaudit's settings, the protected paths, or one generated group."""

    def __init__(self) -> None:
        self._paths: dict[str, dict[str, None]] = {}
        self._authors: dict[str, dict[str, str]] = {}

    def add(self, judgement: Judgement) -> None:
        already_raised = {violation.path for violation in judgement.violations}
        commit = judgement.commit
        for change in judgement.unvouched:
            if change.path not in already_raised:
                cause = _cause(change)
                self._paths.setdefault(cause, {})[change.path] = None
                self._authors.setdefault(cause, {})[commit.id] = commit.author.name

    def findings(self) -> Iterator[Finding]:
        for cause, authors in self._authors.items():
            commits = list(reversed(authors))
            paths = listed(list(self._paths[cause]), 3)
            origins = listed([f"{commit[:8]} ({authors[commit]})" for commit in commits], 3)
            yield Finding(
                FindingKind.UNSIGNED_CHANGE,
                commits[0],
                f"No enrolled person signed a change to {cause}: {paths}",
                f"git show {' '.join(commit[:8] for commit in commits)}",
                f"In {origins}. An author line proves nothing: an agent could have written it.",
            )


def _cause(change: Unvouched) -> str:
    if change.group:
        return f"the generated group {change.group}"
    is_setting = fold(change.path).partition("/")[0] == FOLDER
    return "gitaudit's settings" if is_setting else "protected paths"
