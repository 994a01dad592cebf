"""Says whether one commit undoes or repeats another's code, whatever their messages say."""

from collections.abc import Set
from contextlib import suppress
from typing import NamedTuple, Self

from gitaudit.config.config_toml import Config
from gitaudit.git.diff import FileChange, tree_changes
from gitaudit.git.repo import GitError, Repo
from gitaudit.proof.change_digest import own_changes

_PATCH_BYTES = 4_000_000
_Line = tuple[str | None, str]
"""A file's path, and the text of one of its lines."""


class CodeChange(NamedTuple):
    """What a commit did outside the log, the task list and generated files."""

    files: Set[FileChange] = frozenset()
    added: Set[_Line] = frozenset()
    removed: Set[_Line] = frozenset()

    def repeats(self, other: Self) -> bool:
        """Return whether both change a file alike, or share most of the smaller one's lines.

        The smaller one decides, since either may be a squash of many tasks.
        """
        shared = len(self.added & other.added) + len(self.removed & other.removed)
        smaller = min(len(each.added) + len(each.removed) for each in (self, other))
        return bool(self.files & other.files) or 2 * shared > smaller

    def undoes(self, other: Self) -> bool:
        files = {FileChange(file.path, file.new, file.old) for file in other.files}
        return self.repeats(other._replace(files=files, added=other.removed, removed=other.added))


def read_code_change(repo: Repo, config: Config, task_list: str, commit: str) -> CodeChange:
    """Return a commit's change to its first parent, or as much of it as this clone has."""
    from gitaudit.git.patch import patch_between, read_patch

    parents = repo.objects.commit(commit).parents
    if not parents or not repo.objects.read(parents[0]):  # a shallow clone just ends
        return CodeChange()
    files = own_changes(tree_changes(repo, parents[0], commit), config, task_list)
    patch = b""
    with suppress(GitError):  # a blob may be missing
        patch = patch_between(repo, parents[0], commit, [config.log.path], _PATCH_BYTES)
    paths = {file.path for file in files}
    lines = [
        (line.kind, (file.path, line.text[1:].strip()))
        for file in read_patch(patch.rpartition(b"\n")[0].decode(errors="replace"))
        if file.path in paths
        for line in file.lines
    ]
    added = {line for kind, line in lines if kind == "added"}
    removed = {line for kind, line in lines if kind == "removed"}
    return CodeChange(set(files), added - removed, removed - added)
