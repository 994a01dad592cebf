"""Looks up paths and globs in trees, without listing a whole tree."""

import re
from collections.abc import Sequence
from functools import lru_cache

from gitaudit.git.diff import TreeEntry, tree_entries
from gitaudit.git.repo import GitError, ObjectReader, Repo
from gitaudit.util.errors import LimitError
from gitaudit.util.globs import fold, literal_prefix, matcher, with_parents

FOLDER_MODE = "40000"

_MOST_PATHSPECS = 1000  # they must fit on git's command line


class TreeReader:
    """Looks up paths. Each `tree` is the id of a tree or of a commit."""

    def __init__(self, objects: ObjectReader) -> None:
        self._objects = objects
        self._listing = lru_cache(maxsize=64)(self._read)

    def entry(self, tree: str, path: str) -> TreeEntry | None:
        found: TreeEntry | None = TreeEntry(FOLDER_MODE, tree)
        for name in path.split("/"):
            if found is None or found.mode != FOLDER_MODE:
                return None
            found = self.children(found.id).get(name)
        return found

    def file(self, tree: str, path: str) -> TreeEntry | None:
        found = self.entry(tree, path)
        return found if found and found.mode != FOLDER_MODE else None

    def children(self, tree: str) -> dict[str, TreeEntry]:
        return self._listing(tree)

    def files_in(self, tree: str, folder: str, depth: int, limit: int) -> dict[str, TreeEntry]:
        """Return the files at most `depth` levels below `folder`, by their path from it."""
        top = self.entry(tree, folder)
        folders = {"": top.id} if top and top.mode == FOLDER_MODE else {}
        files: dict[str, TreeEntry] = {}
        for _ in range(depth):
            level: dict[str, TreeEntry] = {}
            for prefix, folder_id in folders.items():
                level |= {prefix + name: entry for name, entry in self.children(folder_id).items()}
                if len(files) + len(level) > limit:
                    raise LimitError(f"{folder} holds over {limit:,} files", "Remove some.")
            files |= {path: entry for path, entry in level.items() if entry.mode != FOLDER_MODE}
            folders = {f"{path}/": entry.id for path, entry in level.items() if path not in files}
        return files

    def _read(self, tree: str) -> dict[str, TreeEntry]:
        found = self._objects.read(f"{tree}^{{tree}}")
        if found is None:
            raise GitError(f"the files of {tree} are not in this repository", "Run `git fetch`.")
        rows = re.findall(rb"(?s)0*(\d+) ([^\0]*)\0(.{%d})" % (len(found.id) // 2), found.data)
        return {
            name.decode(errors="surrogateescape"): TreeEntry(
                _canonical(mode.decode()), raw_id.hex()
            )
            for mode, name, raw_id in rows
        }


def _canonical(mode: str) -> str:
    """Return a mode as git reads it: old trees hold modes such as 100664, meaning 100644."""
    if mode.startswith("10") and mode != "100644":
        return "100755" if int(mode, 8) & 0o100 else "100644"
    return mode


def matching_entries(repo: Repo, tree: str, globs: Sequence[str]) -> dict[str, TreeEntry]:
    """Return the files of a tree that match any of these globs."""
    prefixes = {fold(literal_prefix(glob)) for glob in globs}
    starts = _spellings(TreeReader(repo.objects), tree, prefixes)
    if "" in prefixes or len(starts) > _MOST_PATHSPECS:
        entries = tree_entries(repo, tree)
    else:
        entries = tree_entries(repo, tree, *starts) if starts else {}
    matches = matcher(globs)
    return {path: entry for path, entry in entries.items() if matches(path)}


def _spellings(trees: TreeReader, tree: str, prefixes: set[str]) -> list[str]:
    """Return the tree's own names for these folded paths, since globs match in any letter case."""
    on_the_way = {path for prefix in prefixes for path in with_parents(prefix)}
    found, folders = [], [("", tree)]
    while folders:
        folder, folder_id = folders.pop()
        for name, entry in trees.children(folder_id).items():
            path = folder + name
            if fold(path) in prefixes:
                found.append(path)
            elif fold(path) in on_the_way and entry.mode == FOLDER_MODE:
                folders.append((f"{path}/", entry.id))
    return found
