"""The files of a tree that match globs, at a cost that follows those files and not the tree."""

from collections.abc import Sequence

from gitaudit.git.diff import Entry, tree_entries
from gitaudit.git.repo import Repo
from gitaudit.git.trees import FOLDER_MODE, TreeReader
from gitaudit.util.globs import fold, literal_prefix, matcher, with_parents

_MOST_PATHSPECS = 1000  # they must fit on git's command line


def matching_entries(repo: Repo, tree: str, globs: Sequence[str]) -> dict[str, Entry]:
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
