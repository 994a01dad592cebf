"""Changes a few paths of a tree, at a cost that follows those paths and not the whole tree."""

from collections import defaultdict
from collections.abc import Mapping

from gitaudit.git.diff import SUBMODULE_MODE, TreeEntry, empty_tree
from gitaudit.git.repo import Repo
from gitaudit.git.trees import FOLDER_MODE, TreeReader
from gitaudit.git.write import nul_list

_KINDS = {FOLDER_MODE: "tree", SUBMODULE_MODE: "commit"}


def with_entries(repo: Repo, tree: str, entries: Mapping[str, TreeEntry | None]) -> str:
    """Return the tree or commit `tree` with these files set; None removes a file."""
    if not entries:
        return tree
    return _edited(repo, tree, entries) or empty_tree(repo)


def _edited(repo: Repo, tree: str | None, entries: Mapping[str, TreeEntry | None]) -> str | None:
    """Return the edited tree, or None if it is empty: git stores no empty folder."""
    children = dict(TreeReader(repo.objects).children(tree)) if tree else {}
    files: dict[str, TreeEntry] = {}
    below: dict[str, dict[str, TreeEntry | None]] = defaultdict(dict)
    for path, entry in entries.items():
        name, _, rest = path.partition("/")
        if rest:
            below[name][rest] = entry
        elif entry:
            files[name] = entry
        elif name in children and children[name].mode != FOLDER_MODE:
            del children[name]
    for name, inner in below.items():
        old = children.get(name)
        folder = old.id if old and old.mode == FOLDER_MODE else None
        if edited := _edited(repo, folder, inner):
            children[name] = TreeEntry(FOLDER_MODE, edited)
        elif folder:
            del children[name]
    rows = [
        f"{entry.mode} {_KINDS.get(entry.mode, 'blob')} {entry.id}\t{name}"
        for name, entry in (children | files).items()
    ]
    # --missing, since a partial clone would fetch each blob to see that it exists.
    return repo.text("mktree", "-z", "--missing", input=nul_list(rows)) if rows else None
