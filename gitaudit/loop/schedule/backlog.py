"""The tasks that a run is to do, and the last attempt at each."""

from collections.abc import Collection, Sequence
from pathlib import Path

from gitaudit.git.log import search_commits
from gitaudit.git.repo import Repo
from gitaudit.history.query import iterations_among, records_in
from gitaudit.history.task_history import (
    load_with_history,
    past_of,
    tasks_with_history_at,
)
from gitaudit.record import NEEDS_A_PERSON, Record
from gitaudit.tasks import Task, TaskList, load_tasks


class Backlog:
    """The tasks in `names` in that order or, with no names, every open task in list order.

    A dry run may read them `at` a commit that is not checked out.
    """

    def __init__(
        self, repo: Repo, path: str, names: Sequence[str] = (), at: str | None = None
    ) -> None:
        self._at = at
        self._repo = repo
        self._path = path
        self.read_history()
        self.named = list(dict.fromkeys(self.tasks.named(name).id for name in names))
        self.out_of_reach: Sequence[str] = ()
        """Why the user's own list is unfinished even when this one is done."""

    def read_history(self) -> None:
        """Read the task list, and each task's attempts and reverts from history."""
        if self._at:
            self.tasks, history = tasks_with_history_at(self._repo, self._at, self._path)
        else:
            self.tasks, history = load_with_history(self._repo, self._path)
            self._read_files()
        self._past = past_of(history)
        self.reverts = {task_id: past.reverted for task_id, past in history.items()}
        self.review_notes: dict[str, str] = {}
        for task_id, past in history.items():
            if past.decision and past.decision.choice != "accept":
                self.review_notes[task_id] = past.decision.note
                # After a squash the review's whole entry stands for the revert, with others' notes.
                undone = next((each.commit for each in past.attempts if each.reverted), "")
                self.reverts[task_id] = past.reverted and (
                    f"A person undid it in review. `git show {undone[:12]}` has its code."
                )
        self.attempts = {
            task_id: [attempt.record for attempt in past.attempts]
            for task_id, past in history.items()
            if past.attempts
        }
        """Each task's attempts, newest first."""
        self.held_up = {task_id for task_id, past in history.items() if past.held_up_by}
        """The tasks whose latest attempt waits for a person."""
        self.last_attempts = {task_id: records[0] for task_id, records in self.attempts.items()}

    def read_new_commits(self, old: str, new: str) -> None:
        """Update from others' commits. If all are iterations on this list, skip the history."""
        commits = search_commits(self._repo, [new, f"^{old}"])
        for commit, found in reversed(list(records_in(self._repo, commits, with_closing=True))):
            records = [each.record for each in found]
            if commit.parents != [old] or [each.source for each in records] != [self.tasks.path]:
                self.read_history()
                return
            self.add_iteration(records[0])
            old = commit.id
        file = Path(self._repo.root, self.tasks.path)
        if not (file.is_file() and self._files == {self.tasks.path: file.read_bytes()}):
            self._reload()

    def add_iteration(self, record: Record) -> None:
        """Update from an iteration that has landed."""
        for attempt in iterations_among([record]):
            self.last_attempts[attempt.task] = attempt
            self.attempts.setdefault(attempt.task, []).insert(0, attempt)
            self.held_up.discard(attempt.task)
            if attempt.status in NEEDS_A_PERSON:
                self.held_up.add(attempt.task)
        if record.status != "done":
            return
        self.reverts.pop(record.task, None)
        self.review_notes.pop(record.task, None)
        self._past = self._past.finishing(record.task)
        task = self.find(record.task)
        ticks = self.tasks.ticked(task) if task else {}
        # If the tick moves no other checkbox, a long list need not be parsed again.
        if all(len(text) == len(self._files[path]) for path, text in ticks.items()):
            self._files |= ticks
            self.tasks = self.tasks_after(record)
        else:
            self._reload()

    def tasks_after(self, record: Record) -> TaskList:
        """Return the list as it will be when this iteration has landed."""
        if record.status != "done":
            return self.tasks
        tasks = [
            task._replace(state="done", dropped=False) if task.id == record.task else task
            for task in self.tasks.tasks
        ]
        return TaskList(self.tasks.path, tasks, dict(self._files))

    def find(self, task_id: str) -> Task | None:
        return self.tasks.find(task_id)

    def remaining(self, tasks: TaskList) -> list[Task]:
        """Return the tasks that must be done before this run is complete."""
        if not self.named:
            return tasks.left
        undone = {task.id: task for task in tasks.tasks if task.state != "done"}
        return [undone[task_id] for task_id in self.named if task_id in undone]

    def next_task(self, tasks: TaskList, skip: Collection[str]) -> Task | None:
        """Return the first task that can start, and whose id is not in `skip`."""
        if not self.named:
            return tasks.next_open(skip)
        remaining = self.remaining(tasks)
        ids = {task.id for task in remaining}
        ready = (task for task in remaining if ids.isdisjoint(tasks.waits_for(task)))
        return next((task for task in ready if task.id not in skip), None)

    def _reload(self) -> None:
        self.tasks = load_tasks(self._repo.root, self._path, self._past)
        self._read_files()

    def _read_files(self) -> None:
        self._files = {path: Path(self._repo.root, path).read_bytes() for path in self.tasks.paths}
