"""A change: what the rules judge, whether it is staged, pushed or long past."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from gitaudit.gate.blob_cache import BlobCache
from gitaudit.gate.policy import Policy
from gitaudit.gate.violation import Violation
from gitaudit.git.diff import Entry, FileChange
from gitaudit.git.graph import MergeBases

if TYPE_CHECKING:
    from gitaudit.record import ParsedRecords
    from gitaudit.signing.verdict import Verdict

_BOTH_CHANGED = Entry("", "")


class Change(NamedTuple):
    store: BlobCache
    tree: str
    parents: Sequence[str]
    files: list[FileChange]
    """Everything that differs from the first parent."""
    charged: list[FileChange]
    """The guarded paths that this change answers for; a merge does not for what it inherits."""
    bases: Sequence[str] = ()
    commit: str | None = None
    signature: "Verdict | None" = None
    """None for a change that is not committed yet, and where the policy has no keys."""
    role: str | None = None
    """The rights of whoever made it, where they are known."""
    records: "ParsedRecords | None" = None

    def violation(
        self, rule: str, path: str | None, message: str, hint: str, lines: Sequence[str] = ()
    ) -> Violation:
        return Violation(rule, self.commit, path, message, hint, tuple(lines))

    def file_before(self, path: str) -> Entry | None:
        return self.store.trees.file(self.parents[0], path) if self.parents else None

    def file_after(self, path: str) -> Entry | None:
        return self.store.trees.file(self.tree, path)


def make_change(
    store: BlobCache,
    policy: Policy,
    tree: str,
    parents: Sequence[str],
    diffs: Sequence[list[FileChange]],
    merge_bases: MergeBases,
) -> Change:
    """`diffs` holds the files that differ from each parent, or from nothing for a root."""
    concerning = [[file for file in diff if policy.concerns(file.path)] for diff in diffs]
    if len(parents) < 2 or not any(concerning):
        return Change(store, tree, parents, diffs[0], concerning[0])
    bases = merge_bases.of(*([parent] for parent in parents))
    results = {file.path: file.new for diff in concerning for file in diff}
    befores = [{file.path: file.old for file in diff} for diff in concerning]
    charged = []
    for path, result in results.items():
        sides = [before.get(path, result) for before in befores]
        if result != _inherited(store, merge_bases, path, parents, sides):
            charged.append(FileChange(path, sides[0], result))
    return Change(store, tree, parents, diffs[0], charged, bases)


def _inherited(
    store: BlobCache,
    merge_bases: MergeBases,
    path: str,
    commits: Sequence[str],
    entries: Sequence[Entry | None],
) -> Entry | None:
    """What a path holds after a merge of `commits`, if only one side at a time changed it.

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
