"""Recognises the log that a repository keeps already, and which way it grows."""

import posixpath
import re
from pathlib import Path

from gitaudit.config.config_toml import LogConfig
from gitaudit.git.repo import Repo
from gitaudit.log.layout import is_archive
from gitaudit.setup.worktree_file import any_case, is_ignored, present

# Where loops keep their logs, and how each grows unless its dates say otherwise.
_KNOWN = {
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
    """The settings for the log at `named`, else for one in a usual place, else for a new one."""
    found = (any_case(repo, known) for known in _KNOWN)
    path = named or next((path for path in found if _is_log(repo, path)), LogConfig().path)
    text = (present(repo, path) or b"").decode("utf-8-sig", "replace")
    grows = next((way for known, way in _KNOWN.items() if known.lower() == path.lower()), "end")
    headings = list(_DATED_HEADING.finditer(text))
    dates = [tuple(int(part or 0) for part in heading.groups()) for heading in headings]
    if len(set(dates)) > 1 and grows != "anywhere":
        grows = "top" if dates[0] > dates[-1] else "end"
    header = _LOG_HEADING.findall(text[: headings[0].start()] if headings else text)
    header_ends = header[-1].strip() if header else None
    return LogConfig(path, grows, header_ends, archive=_archive(repo, path))


def _is_log(repo: Repo, path: str) -> bool:
    if present(repo, path) is None or Path(repo.root, path).is_symlink():
        return False
    # An ignored file is private, and must not be swept into a commit.
    return not is_ignored(repo, path)


def _archive(repo: Repo, log: str) -> str:
    """A folder beside the log that is not the application's own, as Rails's `log/` is."""
    folder = posixpath.dirname(log)
    usual = any_case(repo, posixpath.join(folder, "archive" if folder else "log"))
    place = Path(repo.root, usual)
    inside = (f"{usual}/{file.name}" for file in place.glob("*"))
    taken = place.is_file() or not all(
        is_archive(path, LogConfig(archive=usual)) for path in inside
    )
    if taken or is_ignored(repo, f"{usual}/2026-01-01-log.md"):
        return posixpath.join(folder, "log-archive")
    return usual
