"""The journal of the iteration under way: all that is needed to record it after a crash.

It is stored as intent.json, so the names of Journal's fields and the order of Work's are fixed.
"""

from typing import NamedTuple

from gitaudit.agents.events import Outcome
from gitaudit.loop.workspace.git_files import SavedFiles
from gitaudit.loop.workspace.person import Mark
from gitaudit.loop.workspace.refs import SavedRefs
from gitaudit.loop.workspace.store import JOURNAL, StateStore
from gitaudit.loop.workspace.submodule_edits import SavedSubmodules
from gitaudit.record import Cost, Fallback, Retries, Tokens


class Work(NamedTuple):
    """The agent's changes, with its edits to guarded paths undone."""

    base: str
    """The commit that it was made on."""
    tree: str
    appended: str = ""
    """What the agent added to the log."""
    notes: tuple[str, ...] = ()
    """What the loop undid, to be told in the log entry."""
    set_aside: bool = False
    """Whether the undone edits are kept at the attempt ref."""

    def with_notes(self, *notes: str) -> "Work":
        return self._replace(notes=tuple(dict.fromkeys((*self.notes, *notes))))


class EarlierTries(NamedTuple):
    """The starts of an agent in this iteration that a provider failed, before the current one."""

    number: int = 0
    reason: str = ""
    """Why the last of them failed."""
    stream_bytes: int = 0
    """Where the current try begins in the saved stream."""
    spent: Outcome | None = None
    """Their figures, if a model answered in any."""

    @property
    def retries(self) -> Retries | None:
        return Retries(self.number, self.reason) if self.number else None

    @property
    def dollars(self) -> float:
        return self.spent.cost.usd if self.spent and self.spent.cost else 0

    @property
    def scratch(self) -> str:
        """The name of the current try's own folder."""
        return f"scratch-{self.number + 1}" if self.number else "scratch"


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
    """This and `refs` are saved only if the agent can write git's directory."""
    left_at: tuple[str | None, bool] | None = None
    """The commit where the agent left HEAD, and whether it switched branch."""
    work: Work | None = None
    """None until the work has been stored in git."""
    cleared: bool = False
    """Whether recovery has taken the work out of the work tree."""
    landings: tuple[str, ...] = ()
    """The commits made for this iteration. Once one is on the branch, it is recorded."""
    sandbox: str | None = None
    withheld: tuple[str, ...] = ()
    mark: Mark = Mark(confined=False)
    left_alone: bool = False
    """Whether a person has used git since, so that the files are no longer the loop's to reset."""
    stopped: str | None = None
    """What that person did, if the run stopped for it and did not crash."""
    submodules: SavedSubmodules | None = None
    earlier_tries: EarlierTries = EarlierTries()
    fallback: Fallback | None = None

    def ref(self, kind: str = "attempts") -> str:
        """Return the ref that keeps this iteration's work or, with "rescued", later changes."""
        return f"refs/gitaudit/{kind}/{self.run}/{self.iteration}"

    def how_it_ended(self) -> str:
        return f"Run {self.run} {'stopped' if self.stopped else 'died'} on {self.task}"

    def save(self, store: StateStore) -> "Journal":
        """Write the journal to disk, and return it."""
        store.write(JOURNAL, self._asdict())
        return self


def read_journal(store: StateStore) -> Journal | None:
    """Return the journal of an iteration that is not recorded yet, if there is one."""
    if not (fields := store.read(JOURNAL)):
        return None
    fields["refs"] = fields["refs"] and SavedRefs(*fields["refs"])
    fields["work"] = fields["work"] and Work(*fields["work"])
    fields["mark"] = Mark(*fields.get("mark", [False]))
    fields["earlier_tries"] = _earlier_tries(EarlierTries(*fields.get("earlier_tries", [])))
    fields["fallback"] = Fallback(*fields["fallback"]) if fields.get("fallback") else None
    return Journal(**fields)


def _earlier_tries(stored: EarlierTries) -> EarlierTries:
    """Return them with the tuples that JSON has turned into lists."""
    if not stored.spent:
        return stored
    spent = Outcome(*stored.spent)
    tokens = spent.tokens and Tokens(*spent.tokens)
    cost = spent.cost and Cost(*spent.cost)
    return stored._replace(spent=spent._replace(tokens=tokens, cost=cost))


def drop_journal(store: StateStore) -> None:
    store.remove(JOURNAL)
