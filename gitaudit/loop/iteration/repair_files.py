"""Undoes what an agent did to files that the iteration's commit cannot hold."""

from typing import NamedTuple

from gitaudit.loop.result import Result
from gitaudit.loop.workspace.journal import Journal
from gitaudit.loop.workspace.permissions import make_parents_writable
from gitaudit.loop.workspace.submodule_edits import undo_submodule_edits
from gitaudit.loop.workspace.workspace import Workspace
from gitaudit.util.text import listed


class Repair(NamedTuple):
    notes: list[str]
    problem: Result | None
    """Set if what was undone may be part of the task, which is then not done."""


def repair_files(workspace: Workspace, journal: Journal) -> Repair:
    """Put back the user's ignored files, hidden edits and submodules, keeping the agent's edits."""
    repo = workspace.repo
    make_parents_writable(repo.root, [])
    hidden = workspace.backup.changed_hidden_edits()
    if hidden:  # a file that the agent only reset to its committed text holds none of the work
        hidden = sorted(set(hidden).intersection(workspace.tree.hidden_changes()))
    notes = workspace.backup.put_back(settle=False)
    leftovers = workspace.folder(journal, "leftovers")
    inside = undo_submodule_edits(repo, journal.submodules or {}, journal.ref(), leftovers)
    problem = None
    if inside.paths:
        problem = Result(
            "failed",
            f"a commit cannot hold changes inside a submodule: {listed(inside.paths)}",
            advice="Do the task without them. If it needs them, say BLOCKED: a person must commit "
            "and push them in the submodule's own repository.",
        )
    elif hidden:
        problem = Result(
            "failed",
            f"the work changes {listed(hidden)}, where the user has edits that git is told to "
            "overlook and that must not be committed",
            advice="Do the task without that change. If it is needed, say BLOCKED: a person must "
            "first set those edits aside.",
        )
    return Repair([*notes, *inside.notes], problem)
