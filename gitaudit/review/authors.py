"""Identifies the person or agent who gives a comment or a label."""

import os

from gitaudit.git.config import author_identity
from gitaudit.git.repo import Repo
from gitaudit.review.notes import Author
from gitaudit.util.errors import GitauditError
from gitaudit.util.text import one_line

MAX_NAME_LENGTH = 200
# What each agent sets for the commands that it runs.
_MARKERS = {
    "CODEX_THREAD_ID": "codex",
    "COPILOT_CLI": "copilot",
    "GEMINI_CLI": "gemini",
    "OPENCODE": "opencode",
    "CURSOR_AGENT": "cursor",
    "CLAUDECODE": "claude",
    "GITAUDIT_RUN": "loop",
}


def person(repo: Repo) -> Author:
    """Return the user, as git would name them in a commit."""
    return Author("person", author_identity(repo))


def agent(name: str) -> Author:
    if not name.strip():
        raise GitauditError("--agent is empty", "Name the agent or script, as in --agent claude.")
    return Author("agent", one_line(name, MAX_NAME_LENGTH))


def calling_agent() -> Author | None:
    """Return the agent that started this command, so its words are not filed as the user's."""
    markers = dict(_MARKERS)
    if os.isatty(0):  # Claude Code's editor extensions set it in the user's own terminal too
        del markers["CLAUDECODE"]
    names = (name for marker, name in markers.items() if os.environ.get(marker))
    name = next(names, os.environ.get("AI_AGENT", "").strip())
    return agent(name) if name else None
