"""Reads what history says about each task of a list: its attempts, its cost, whether it is done.

Ids start again with each list, so only the records since a task entered its list count.
"""

import posixpath
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from typing import NamedTuple

from gitaudit.config.loop_toml import settings_at
from gitaudit.gate.added_entries import EntryFinder
from gitaudit.gate.blob_cache import BlobCache
from gitaudit.gate.policy import Policies
from gitaudit.git.diff import TreeEntry, removes_files, tree_changes, tree_entries
from gitaudit.git.log import children_first
from gitaudit.git.repo import Repo
from gitaudit.history.committed_tasks import CommittedFiles, edits_of_list, tasks_at
from gitaudit.history.decisions import Decision, Decisions
from gitaudit.history.query import FoundRecord, records_in
from gitaudit.history.undone import Undone
from gitaudit.proof.entry_record import title_in
from gitaudit.record import NEEDS_A_PERSON, Record
from gitaudit.tasks import Task, TaskList, find_tasks, load_tasks
from gitaudit.tasks.load import read_tasks
from gitaudit.util.errors import GitauditError
from gitaudit.util.text import counted

_MIN_SHARED_WORDS = 0.75
_BEFORE_HISTORY = "before history"


class Attempt(NamedTuple):
    commit: str
    record: Record
    reverted: str | None
    """If it was undone, the message or the log entry of the commit that did that."""
    decision: Decision | None = None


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


class TaskOrigins(NamedTuple):
    """Where each task entered its list. Before that commit, its id meant another task."""

    tasks: Mapping[str, list[str]]
    """The ids that each commit added to the list. An uncommitted task appears nowhere."""
    paths: set[str]
    """Every path that the list has had."""


def task_list_path(repo: Repo, asked: str | None = None) -> str:
    """Return the list that was asked for, else the configured one, else the only one there is."""
    return asked or settings_at(repo).tasks or find_tasks(repo.root)


def load_with_history(repo: Repo, path: str) -> tuple[TaskList, dict[str, TaskHistory]]:
    """Return the work tree's list, with the states that history gives, and each task's history."""
    history = read_task_history(repo, load_tasks(repo.root, path))
    return load_tasks(repo.root, path, done_in_history(history), dropped_in(history)), history


def tasks_with_history_at(
    repo: Repo, commit: str, path: str
) -> tuple[TaskList, dict[str, TaskHistory]]:
    """Return what `load_with_history` would in a checkout of `commit`."""
    history = read_task_history(repo, tasks_at(repo, commit, path), commit)
    return tasks_at(repo, commit, path, done_in_history(history), dropped_in(history)), history


def done_in_history(history: dict[str, TaskHistory]) -> set[str]:
    return {task_id for task_id, past in history.items() if past.done_by}


def dropped_in(history: dict[str, TaskHistory]) -> set[str]:
    decisions = (past.decision for past in history.values())
    return {decision.task for decision in decisions if decision and decision.choice == "drop"}


def task_named(repo: Repo, path: str, name: str) -> str:
    """Return the task that `name` names in the list, or that was finished at that address."""
    return task_among(repo, *load_with_history(repo, path), name)


def task_among(repo: Repo, tasks: TaskList, history: Mapping[str, TaskHistory], name: str) -> str:
    """Return what `task_named` does, for a list and a history that are read already."""
    from gitaudit.history.address import UnknownAddress, resolve  # `status` starts quicker without

    try:
        return tasks.named(name).id
    except GitauditError as not_in_the_list:
        try:
            resolved = resolve(repo, name)
        except UnknownAddress:
            raise not_in_the_list from None
    named = {(each.record.run, each.record.iteration) for each in resolved.records}
    finished = [
        task_id
        for task_id, past in history.items()
        if (last := past.finished_by) and (last.record.run, last.record.iteration) in named
    ]
    if len(finished) != 1:
        raise GitauditError(
            f"{name} finished {counted(len(finished), 'task')} of those now done in {tasks.path}",
            f"Name one: {', '.join(finished)}." if finished else "`gitaudit tasks` lists them.",
        )
    return finished[0]


def read_task_history(repo: Repo, tasks: TaskList, tip: str = "HEAD") -> dict[str, TaskHistory]:
    """Return the history of each task in the list."""
    attempts: dict[str, list[Attempt]] = {task.id: [] for task in tasks.tasks}
    head = repo.resolve(tip)
    if head and (found := list(_attempts(repo, head, tasks, find_origins(repo, tasks, head)))):
        decisions = Decisions(repo, [head], since=min(each.record.started for each in found))
        undone = Undone(repo, head, after=found[-1].commit)
        for commit, _, record in found:
            reverted = undone.why(commit, record) if record.status == "done" else None
            attempts[record.task].append(Attempt(commit, record, reverted, decisions.on(record)))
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
        if origin == _BEFORE_HISTORY or record.started > written_at(origin):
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


def find_origins(repo: Repo, tasks: TaskList, tip: str) -> TaskOrigins:
    """Return the commit that added each task, following the list through renames."""
    path: str | None = tasks.path
    origins: dict[str, list[str]] = defaultdict(list)
    paths = {tasks.path}
    committed = _read_list(repo, tasks.path, tree_entries(repo, tip, tasks.path))
    without_origin = {task.id for task in tasks.tasks}
    if committed is not None:
        without_origin -= _new_task_ids(committed, tasks.tasks, tasks.path)
    while path and without_origin:
        here = path
        path = None  # set again if the list had another path before this one
        for edit in edits_of_list(repo, tip, here):
            commit, parent = edit.id, next(iter(edit.parents), None)
            old = tree_entries(repo, parent, here) if parent else {}
            new = tree_entries(repo, commit, here)
            if parent and not old and (path := _moved_from(repo, parent, commit, here)):
                old, tip = tree_entries(repo, parent, path), parent
                paths.add(path)
            before = _read_list(repo, path or here, dict(old.items() - new.items()))
            after = _read_list(repo, here, dict(new.items() - old.items()))
            if before is not None:
                # After an edit that broke the list, all that it held is still there.
                origins[commit] += without_origin & _new_task_ids(before, after or [], here)
                without_origin.difference_update(origins[commit])
            if path or not without_origin:
                break
    origins[_BEFORE_HISTORY] += without_origin
    return TaskOrigins(origins, paths)


def _moved_from(repo: Repo, parent: str, commit: str, path: str) -> str | None:
    if not removes_files(repo, parent, commit):  # spares reading a large import
        return None
    changes = tree_changes(repo, parent, commit)
    removed = {change.old: change.path for change in changes if not change.new}
    for change in changes:
        if change.new in removed and posixpath.dirname(change.path) == path:
            return posixpath.dirname(removed[change.new]) or "."
        if change.new in removed and change.path == path:
            return removed[change.new]
    return None


def _read_list(repo: Repo, path: str, entries: Mapping[str, TreeEntry]) -> list[Task] | None:
    try:
        return read_tasks(path, CommittedFiles(repo, entries))
    except GitauditError:
        return None


def same_tasks(one: TaskList, other: TaskList) -> set[str]:
    """Return the ids that name the same task in two versions of a list."""
    titles = {task.id: task.title for task in one.tasks}
    taken = set(titles.values())  # an id that only counts lines may now be another task's
    new = _new_task_ids(one.tasks, other.tasks, other.path)
    return {
        task.id
        for task in other.tasks
        if task.id not in new and (task.title == titles[task.id] or task.title not in taken)
    }


def _new_task_ids(before: list[Task], after: list[Task], path: str) -> set[str]:
    """Return the ids that name a new task after an edit. A reworded task is not new."""
    earlier = {task.id: task for task in before}
    pairs = [(earlier[task.id], task) for task in after if task.id in earlier]
    if any(task.path == path for task in after):
        replaced = _replaced_unmarked(pairs, before, after)
        alike = sum(
            are_similar(old.title, new.title) if new.marks else new.id not in replaced
            for old, new in pairs
        )
        # With most tasks alike it is the same list. Otherwise a new one took its place.
        kept = [(old, new) for old, new in pairs if new.id not in replaced]
        same = kept if 2 * alike >= len(pairs) else []
    else:
        same = [
            (old, new)
            for old, new in pairs
            if are_similar(old.title, new.title)
            or (old.path == new.path and are_similar(old.body, new.body))
        ]
    return {task.id for task in after} - {new.id for _, new in same}


def _replaced_unmarked(
    pairs: list[tuple[Task, Task]], before: list[Task], after: list[Task]
) -> set[str]:
    """Return the ids that a task with no mark took from another, whose `done` it would inherit."""
    retitled = [(old, new) for old, new in pairs if not new.marks and old.title != new.title]
    if not retitled:
        return set()
    old_titles, new_titles = ({task.title for task in tasks} for tasks in (before, after))
    old_texts, new_texts = _own_texts(before), _own_texts(after)

    def is_reworded(old: Task, new: Task) -> bool:
        if old.title in new_titles or new.title in old_titles:
            return False  # the tasks were renumbered
        texts = (old_texts[old.id], new_texts[new.id])
        return are_similar(old.title, new.title) or (all(texts) and are_similar(*texts))

    return {new.id for old, new in retitled if not is_reworded(old, new)}


def _own_texts(tasks: list[Task]) -> dict[str, str]:
    """Return each task's text, without lines such as `Status: pending` that others have too."""
    uses = Counter(line for task in tasks for line in set(task.body.splitlines()))
    return {
        task.id: " ".join(line for line in task.body.splitlines() if uses[line] == 1).strip()
        for task in tasks
    }


def are_similar(old: str, new: str) -> bool:
    """Return whether one text could be a rewording of the other."""
    if old == new:
        return True
    old_words = set(old.casefold().split())
    new_words = set(new.casefold().split())
    return len(old_words & new_words) >= _MIN_SHARED_WORDS * min(len(old_words), len(new_words))
