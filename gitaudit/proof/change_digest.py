"""The digest of a task's own change, which a clean rebase or cherry-pick leaves the same.

`git patch-id` will not do: it misses a change of indentation, and depends on the context.
"""

import hashlib
import json
import posixpath
from collections.abc import Iterable, Mapping

from gitaudit.config.config_toml import LOCK_PATH, Config
from gitaudit.git.diff import FileChange, tree_changes
from gitaudit.git.edited_lines import BlobPair, hash_edits
from gitaudit.git.repo import Repo
from gitaudit.log.layout import is_log_file
from gitaudit.util.globs import matcher


def change_digest(repo: Repo, config: Config, task_list: str | None, base: str, tree: str) -> str:
    """Return the digest of the change from the commit `base` to `tree`."""
    before = repo.objects.commit(base).tree
    changes = own_changes(tree_changes(repo, before, tree), config, task_list)
    has_edits = any(change.old and change.new for change in changes)
    edits = hash_edits(repo, [(before, tree)], [config.log.path]) if has_edits else {}
    return digest_of(changes, edits)


def own_changes(
    changes: Iterable[FileChange], config: Config, task_list: str | None
) -> list[FileChange]:
    """Return the changes outside the log, the task list and generated files."""
    is_generated = matcher([LOCK_PATH, *(glob for each in config.generated for glob in each.paths)])
    return [
        change
        for change in changes
        if not is_log_file(change.path, config.log)
        and not is_generated(change.path)
        and not _is_in_task_list(change.path, task_list)
    ]


def digest_of(changes: Iterable[FileChange], edits: Mapping[BlobPair, str]) -> str:
    """Return the digest of these changes, given the hashes of their edits to text files."""
    described = sorted(_describe(change, edits) for change in changes)
    return f"sha256:{hashlib.sha256(json.dumps(described).encode()).hexdigest()}"


def _describe(change: FileChange, edits: Mapping[BlobPair, str]) -> tuple[str, str, str]:
    """Return a file's path, its change of mode, and its change of content.

    Blob ids stand for a binary file, and for all the lines of one that is added or removed.
    """
    old_mode, old_id = change.old or ("", "")
    new_mode, new_id = change.new or ("", "")
    modes = "" if old_mode == new_mode else f"{old_mode}..{new_mode}"
    content = "" if old_id == new_id else edits.get((old_id, new_id), f"{old_id}..{new_id}")
    return change.path, modes, content


def _is_in_task_list(path: str, task_list: str | None) -> bool:
    """Return whether a file is the list, or a ticket in the folder that is the list."""
    is_ticket = path.lower().endswith((".md", ".markdown"))
    return path == task_list or (is_ticket and (posixpath.dirname(path) or ".") == task_list)
