"""An iteration that was cut short before its agent began. It cost nothing, and counts as none."""

from pathlib import Path

from gitaudit.agents.registry import PLAIN
from gitaudit.loop.workspace.journal import Journal
from gitaudit.loop.workspace.workspace import Workspace
from gitaudit.runs.folders import SCREENSHOTS
from gitaudit.transcripts.format import STREAM_FILE


def receipt(workspace: Workspace) -> Path:
    """Where the relay says whether the agent read its prompt."""
    return workspace.store.folder / "prompted"


def is_false_start(workspace: Workspace, journal: Journal) -> bool:
    """No agent read the prompt, printed anything or changed anything. `intent.work` is set."""
    work = journal.work
    if not work or work.appended or work.notes or work.set_aside:
        return False
    # A plain command need not read its stdin, so it counts from the moment that it is started.
    prompted = (
        receipt(workspace).exists()
        if journal.agent == PLAIN
        else _holds_anything(receipt(workspace))
    )
    untouched = work.tree in (journal.resumed, workspace.repo.objects.commit(work.base).tree)
    printed = _holds_anything(Path(workspace.folder(journal, STREAM_FILE)))
    pictured = any(Path(workspace.folder(journal, SCREENSHOTS)).glob("*"))
    return untouched and not (prompted or printed or pictured)


def _holds_anything(file: Path) -> bool:
    return file.exists() and file.stat().st_size > 0
