"""Notices conventional commits and sign-offs."""

import re
from typing import NamedTuple

from gitaudit.commits.message import TYPES
from gitaudit.config.loop_toml import CommitSettings
from gitaudit.git.log import search_commits
from gitaudit.setup.conventions.project_files import ProjectFiles

CONVENTIONAL_SUBJECT = "{type}: {title} ({task})"
_COMMITS_READ = 100
_FEWEST_FOR_A_HABIT = 2
_TOOLS = {
    "commitlint": (".commitlintrc*", "commitlint.config.*", ".config/commitlintrc*"),
    "commitizen": (".czrc", ".cz.*", "cz.toml", "cz.json", "cz.yaml"),
    "conventional-pre-commit": (),
}


class CommitStyle(NamedTuple):
    settings: CommitSettings = CommitSettings()
    evidence: str = ""
    """Why the subject is a conventional one, such as `commitlint`."""


def detect_commit_style(files: ProjectFiles) -> CommitStyle:
    messages = _recent_messages(files)
    tools = (name for name, globs in _TOOLS.items() if files.find(*globs) or name in files.tooling)
    evidence = next(tools, "")
    if not evidence and _is_habit(rf"\A(?:{TYPES})(?:\(.+\))?!?: ", messages):
        evidence = "your history"
    subject = CONVENTIONAL_SUBJECT if evidence else CommitSettings().subject
    signoff = _is_habit(r"(?m)^Signed-off-by: ", messages)
    return CommitStyle(CommitSettings(subject, signoff), evidence)


def _recent_messages(files: ProjectFiles) -> list[str]:
    """Return recent messages, without merges, records, or bots', which have their own habits."""
    head = files.repo.resolve("HEAD")
    return [
        commit.message
        for commit in search_commits(files.repo, [head] if head else [], limit=_COMMITS_READ)
        if len(commit.parents) < 2 and "[bot]" not in commit.author_email
        if "\nGitaudit-" not in commit.message
    ]


def _is_habit(pattern: str, messages: list[str]) -> bool:
    matching = sum(bool(re.search(pattern, message)) for message in messages)
    return matching >= _FEWEST_FOR_A_HABIT and matching > len(messages) / 2
