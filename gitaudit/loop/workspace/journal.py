"""The iteration under way, as it stands on disk: all that is needed to record it after a crash."""

from typing import NamedTuple

from gitaudit.loop.workspace.git_files import SavedFiles
from gitaudit.loop.workspace.refs import SavedRefs
from gitaudit.loop.workspace.store import StateStore

_NAME = "intent"


class Work(NamedTuple):
    """What an agent left, with its edits to guarded paths undone."""

    base: str
    """The commit that it was made on."""
    tree: str
    appended: str = ""
    """What the agent added to the log."""
    notes: tuple[str, ...] = ()
    """What the loop undid, for the entry."""
    set_aside: bool = False
    """What was undone is at the attempt ref."""

    def with_notes(self, *notes: str) -> "Work":
        return self._replace(notes=tuple(dict.fromkeys((*self.notes, *notes))))


class Journal(NamedTuple):
    run: str
    iteration: int
    task: str
    title: str
    task_list: str
    task_files: tuple[str, ...]
    tasks_left: int
    agent: str
    model: str | None
    started: float
    branch: str
    base: str
    resumed: str = ""
    """The tree that the agent starts from: the base's, or that with the last attempt's work."""
    ignored: tuple[str, ...] = ()
    steering: tuple[str, ...] = ()
    refs: SavedRefs | None = None
    git_files: SavedFiles | None = None
    """This and `refs` are saved only while an agent can write git's directory."""
    left_at: tuple[str | None, bool] | None = None
    """Where the agent left HEAD, and whether on another branch. Saved before that is undone."""
    work: Work | None = None
    """None while the work is in the files alone."""
    cleared: bool = False
    """Recovery has taken the work out of the files."""
    landings: tuple[str, ...] = ()
    """The commits made for this iteration. If one is on the branch, it is on the record."""

    def ref(self, kind: str = "attempts") -> str:
        return f"refs/gitaudit/{kind}/{self.run}/{self.iteration}"

    def save(self, state: StateStore) -> "Journal":
        state.write(_NAME, self._asdict())
        return self


def read_journal(state: StateStore) -> Journal | None:
    if not (fields := state.read(_NAME)):
        return None
    fields["refs"] = fields["refs"] and SavedRefs(*fields["refs"])
    fields["work"] = fields["work"] and Work(*fields["work"])
    return Journal(**fields)


def drop_journal(state: StateStore) -> None:
    state.remove(_NAME)
