"""Tells when a check may have failed on gitaudit's own text, which nobody is allowed to fix."""

import posixpath
import re

from gitaudit.config.config_toml import CONFIG_PATH, LOOP_PATH
from gitaudit.gate.policy import policy_at
from gitaudit.git.diff import REGULAR_MODES, TreeEntry, tree_entries
from gitaudit.git.repo import Repo
from gitaudit.git.write import write_blob
from gitaudit.log.layout import is_log_file
from gitaudit.sandbox.process import Finished
from gitaudit.util.text import printable

_OWN_FOLDER = posixpath.dirname(CONFIG_PATH)
_LINTER = r"prettier|dprint|lint|spell|typos|format|fmt"
_BLAND_TEXT = b"# Log\n"


def own_files(repo: Repo) -> dict[str, TreeEntry]:
    """Return HEAD's log, its archives, and what is in .gitaudit apart from the settings."""
    log = policy_at(repo, "HEAD").config.log
    return {
        path: entry
        for path, entry in tree_entries(repo, "HEAD", log.path, log.archive, _OWN_FOLDER).items()
        if is_log_file(path, log) or path.startswith(f"{_OWN_FOLDER}/")
        if entry.mode in REGULAR_MODES and path not in (CONFIG_PATH, LOOP_PATH)
    }


def may_blame_own_text(repo: Repo, command: str, finished: Finished) -> bool:
    """Return whether a check failed, and named one of those files or is a silent linter."""
    if finished.ok or finished.ending in ("stopped", "timeout"):
        return False
    if not finished.stdout.strip():
        return bool(re.search(_LINTER, command))
    names = {re.escape(posixpath.basename(path)) for path in own_files(repo)}
    pattern = rf"(?<![\w.-])(?:{'|'.join(names)})(?!\w)"
    return bool(names) and bool(re.search(pattern, printable(finished.stdout)))


def stand_ins(repo: Repo) -> dict[str, TreeEntry]:
    """Return a text for each of those files that any linter passes, so that links still work."""
    text = write_blob(repo, _BLAND_TEXT)
    empty = write_blob(repo, b"")
    return {path: text if path.endswith(".md") else empty for path in own_files(repo)}
