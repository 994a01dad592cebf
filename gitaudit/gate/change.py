"""What the rules judge: a staged change, or a commit."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from gitaudit.gate.blob_cache import BlobCache
from gitaudit.gate.policy import Policy
from gitaudit.gate.violation import Rule, Violation
from gitaudit.git.diff import FileChange, TreeEntry
from gitaudit.git.graph import MergeBases

if TYPE_CHECKING:
    from gitaudit.signing.verdict import Role, Verdict
    from gitaudit.trailers import ParsedRecords

_BOTH_CHANGED = TreeEntry("", "")


class Change(NamedTuple):
    store: BlobCache
    tree: str
    parents: Sequence[str]
    files: list[FileChange]
    """Everything that differs from the first parent."""
    guarded: list[FileChange]
    """The guarded files that it changes itself: for a merge, not those taken from one side."""
    bases: Sequence[str] = ()
    commit: str | None = None
    signature: "Verdict | None" = None
    """None for a change that is not committed yet, and where the policy has no keys."""
    role: "Role | None" = None
    """The role of whoever made it, if that is known."""
    records: "ParsedRecords | None" = None

    def violation(
        self, rule: Rule, path: str | None, message: str, hint: str, lines: Sequence[str] = ()
    ) -> Violation:
        return Violation(rule, self.commit, path, message, hint, tuple(lines))

    def file_before(self, path: str) -> TreeEntry | None:
        return self.store.trees.file(self.parents[0], path) if self.parents else None

    def file_after(self, path: str) -> TreeEntry | None:
        return self.store.trees.file(self.tree, path)


def make_change(
    store: BlobCache,
    policy: Policy,
    tree: str,
    parents: Sequence[str],
    diffs: Sequence[list[FileChange]],
    merge_bases: MergeBases,
) -> Change:
    """Build a change from its diffs: one from each parent, or one from nothing for a root."""
    guarded = [[file for file in diff if policy.concerns(file.path)] for diff in diffs]
    if len(parents) < 2 or not any(guarded):
        return Change(store, tree, parents, diffs[0], guarded[0])
    bases = merge_bases.of(*([parent] for parent in parents))
    results = {file.path: file.new for diff in guarded for file in diff}
    in_parents = [{file.path: file.old for file in diff} for diff in guarded]
    own = []
    for path, result in results.items():
        sides = [entries.get(path, result) for entries in in_parents]
        if result != _inherited(store, merge_bases, path, parents, sides):
            own.append(FileChange(path, sides[0], result))
    return Change(store, tree, parents, diffs[0], own, bases)


def _inherited(
    store: BlobCache,
    merge_bases: MergeBases,
    path: str,
    commits: Sequence[str],
    entries: Sequence[TreeEntry | None],
) -> TreeEntry | None:
    """Return what a path holds after merging `commits`, if only one side at a time changed it.

    Sides join one by one, as in git. Against one base for all, an ancient third parent would make
    a long-retired key look like the second parent's new one.
    """
    merged = entries[0] if entries else None
    for count, entry in enumerate(entries[1:], 1):
        if entry != merged:
            bases = merge_bases.of(commits[:count], [commits[count]])
            in_bases = [store.trees.file(base, path) for base in bases]
            base = _inherited(store, merge_bases, path, bases, in_bases)
            if base not in (merged, entry):
                return _BOTH_CHANGED
            merged = entry if merged == base else merged
    return merged
