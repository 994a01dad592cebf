"""Reads what history says about each task of a list: its attempts, its cost, whether it is done.

Ids start again with each list, so only the records since a task entered its list count.
"""

from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from typing import NamedTuple

from gitaudit.config.loop_toml import settings_at
from gitaudit.gate.added_entries import EntryFinder
from gitaudit.gate.blob_cache import BlobCache
from gitaudit.gate.policy import Policies
from gitaudit.git.log import children_first
from gitaudit.git.repo import Repo
from gitaudit.history.committed_tasks import tasks_at
from gitaudit.history.decisions import Decision, Decisions
from gitaudit.history.query import FoundRecord, records_in
from gitaudit.history.same_task import are_similar, same_tasks
from gitaudit.history.task_origins import BEFORE_HISTORY, TaskOrigins, find_origins
from gitaudit.history.undone import Undone
from gitaudit.proof.entry_record import title_in
from gitaudit.record import NEEDS_A_PERSON, Record
from gitaudit.tasks import TaskList, find_tasks, load_tasks
from gitaudit.tasks.load import Past


class Attempt(NamedTuple):
    commit: str
    record: Record
    reverted: str | None
    """If it was undone, the message or the log entry of the commit that did that."""
    decision: Decision | None = None
    left_its_tick: bool = False
    """It was reverted, and its tick stayed in the list."""


class TaskHistory(NamedTuple):
    attempts: Sequence[Attempt] = ()
    """Every iteration on the task, newest first."""
    unverified: int = 0
    """How many more were left out, since no trusted key signed them."""

    @property
    def finished_by(self) -> Attempt | None:
        """The attempt that finished the task, unless it was reverted."""
        done = (attempt for attempt in self.attempts if attempt.record.status == "done")
        return next((attempt for attempt in done if not attempt.reverted), None)

    @property
    def done_by(self) -> str | None:
        """The commit of `finished_by`."""
        return self.finished_by.commit if self.finished_by else None

    @property
    def reverted(self) -> str | None:
        """The message that undid the task, if nothing has finished it since."""
        done = (attempt for attempt in self.attempts if attempt.record.status == "done")
        return next((attempt.reverted for attempt in done), None)

    @property
    def has_stale_tick(self) -> bool:
        """Whether its tick stands only for work that was reverted."""
        done = [attempt for attempt in self.attempts if attempt.record.status == "done"]
        return bool(done) and done[0].left_its_tick and not self.finished_by

    @property
    def held_up_by(self) -> Attempt | None:
        """The latest attempt, if it asked or was blocked, and no person has decided on it."""
        last = next(iter(self.attempts), None)
        if not last or (last.decision and last.decision.signed):
            return None
        return last if last.record.status in NEEDS_A_PERSON else None

    @property
    def decision(self) -> Decision | None:
        """The newest decision of a review, unless the task has been finished again since."""
        for attempt in self.attempts:
            if attempt.decision or attempt.record.status == "done":
                return attempt.decision
        return None


def task_list_path(repo: Repo, asked: str | None = None) -> str:
    """Return the list that was asked for, else the configured one, else the only one there is."""
    return asked or settings_at(repo).tasks or find_tasks(repo.root)


def load_with_history(repo: Repo, path: str) -> tuple[TaskList, dict[str, TaskHistory]]:
    """Return the work tree's list, with the states that history gives, and each task's history."""
    history = read_task_history(repo, load_tasks(repo.root, path))
    return load_tasks(repo.root, path, past_of(history)), history


def tasks_with_history_at(
    repo: Repo, commit: str, path: str
) -> tuple[TaskList, dict[str, TaskHistory]]:
    """Return what `load_with_history` would in a checkout of `commit`."""
    history = read_task_history(repo, tasks_at(repo, commit, path), commit)
    return tasks_at(repo, commit, path, past_of(history)), history


def past_of(history: Mapping[str, TaskHistory]) -> Past:
    decisions = (past.decision for past in history.values())
    return Past(
        done=frozenset(task_id for task_id, past in history.items() if past.done_by),
        dropped=frozenset(each.task for each in decisions if each and each.choice == "drop"),
        undone=frozenset(task_id for task_id, past in history.items() if past.has_stale_tick),
    )


def read_task_history(
    repo: Repo, tasks: TaskList, tip: str = "HEAD", listed_at: str | None = None
) -> dict[str, TaskHistory]:
    """Return the history of each task in the list.

    For the list of an earlier commit, pass that as `listed_at`. Later reverts still count.
    """
    attempts: dict[str, list[Attempt]] = {task.id: [] for task in tasks.tasks}
    head = repo.resolve(tip)
    last = listed_at or head
    found = list(_attempts(repo, last, tasks, find_origins(repo, tasks, last))) if last else []
    if head and found:
        decisions = Decisions(repo, [head], since=min(each.record.started for each in found))
        undone = Undone(repo, head, after=found[-1].commit)
        for commit, _, record in found:
            reverted = undone.why(commit, record) if record.status == "done" else None
            left_its_tick = bool(reverted) and undone.left_its_tick(commit, record)
            attempt = Attempt(commit, record, reverted, decisions.on(record), left_its_tick)
            attempts[record.task].append(attempt)
    return {task_id: TaskHistory(found) for task_id, found in attempts.items()}


def _attempts(repo: Repo, tip: str, tasks: TaskList, origins: TaskOrigins) -> Iterator[FoundRecord]:
    """Yield the attempts, newest first, until all that is left is older than every task."""
    origin_of = {task_id: commit for commit, ids in origins.tasks.items() for task_id in ids}
    every_origin = frozenset(origin_of.values())
    passed: set[str] = set()
    # Each commit that the walk has yet to reach, with the origins that descend from it.
    ahead: dict[str, frozenset[str]] = {tip: frozenset()}
    titles = {task.id: task.title for task in tasks.tasks}
    store = BlobCache(repo)
    entries = EntryFinder(store)
    written_at = cache(lambda commit: repo.objects.commit(commit).author.time)
    seen: set[str] = set()

    def is_attempt(record: Record, commit: str, later_origins: frozenset[str]) -> bool:
        origin = origin_of.get(record.task)
        if not origin or origin in later_origins:
            return False
        if record.source is not None and record.source not in origins.paths:
            return False
        # On a branch beside its origin: a night may take a task before the user commits it.
        if origin in passed:
            return record.task in same_tasks(tasks_at(repo, commit, tasks.path), tasks)
        return not is_from_an_older_list(record, commit, origin)

    def is_from_an_older_list(record: Record, commit: str, origin: str) -> bool:
        """Return whether a squash or a rebase put the record after a new task that took its id."""
        if origin == BEFORE_HISTORY or record.started > written_at(origin):
            return False
        entry = entries.entry_of(commit, record, Policies(store).at(commit).config.log)
        worked_on = title_in(entry, record)
        if not worked_on or are_similar(worked_on, titles[record.task]):
            return False
        then = (task for task in tasks_at(repo, commit, tasks.path).tasks if task.id == record.task)
        return not any(are_similar(worked_on, task.title) for task in then)

    for commit, records in records_in(repo, children_first(repo, tip)):
        if all(each == every_origin for each in ahead.values()):
            return
        later = ahead.pop(commit.id, frozenset())
        for found in records:
            if found.record.address not in seen and is_attempt(found.record, commit.id, later):
                seen.add(found.record.address)
                yield found
        if commit.id in every_origin:
            passed.add(commit.id)
            later |= {commit.id}
        for parent in commit.parents:
            ahead[parent] = ahead[parent] | later if parent in ahead else later
