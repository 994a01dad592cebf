"""The tasks that a run is to do, and how each last fared."""

from collections.abc import Collection, Sequence
from pathlib import Path

from gitaudit.git.graph import walk
from gitaudit.git.repo import Repo
from gitaudit.history.task_history import done_in_history, load_with_history
from gitaudit.record import Record, parse_records
from gitaudit.tasks import Task, TaskList, load_tasks


class Backlog:
    """With `names`, those tasks in that order; else every open task in the list's own."""

    def __init__(self, repo: Repo, path: str, names: Sequence[str] = ()) -> None:
        self._repo, self._path = repo, path
        self.read_history()
        self.named = list(dict.fromkeys(self.tasks.named(name).id for name in names))

    def read_history(self) -> None:
        """Read the list and what history says of it. Needed only when others have committed."""
        self.tasks, history = load_with_history(self._repo, self._path)
        self._done = done_in_history(history)
        self._read_files()
        self.reverts = {task_id: past.reverted for task_id, past in history.items()}
        self.last_attempts = {
            task_id: past.attempts[0].record for task_id, past in history.items() if past.attempts
        }

    def read_new_commits(self, old: str, new: str) -> None:
        """Take in others' commits. If they are plain iterations, history is not read again."""
        for commit in map(self._repo.objects.commit, walk(self._repo, new, f"^{old}")):
            records = parse_records(commit.message).records
            if commit.parents != (old,) or [each.source for each in records] != [self.tasks.path]:
                return self.read_history()
            self.add_iteration(records[0])
            old = commit.id
        file = Path(self._repo.root, self.tasks.path)
        if not (file.is_file() and self._files == {self.tasks.path: file.read_bytes()}):
            self._reload()
        return None

    def add_iteration(self, record: Record) -> None:
        """Take in an iteration that has landed."""
        if not record.only_closes:
            self.last_attempts[record.task] = record
        if record.status != "done":
            return
        self.reverts.pop(record.task, None)
        self._done.add(record.task)
        task = self.find(record.task)
        ticks = self.tasks.ticked(task) if task else {}
        # A tick that moves no other mark spares a long list from being parsed in each iteration.
        if all(len(text) == len(self._files[path]) for path, text in ticks.items()):
            self._files |= ticks
            self.tasks = self.tasks_after(record)
        else:
            self._reload()

    def tasks_after(self, record: Record) -> TaskList:
        """The list as it will stand when this iteration has landed."""
        if record.status != "done":
            return self.tasks
        tasks = [
            task._replace(state="done") if task.id == record.task else task
            for task in self.tasks.tasks
        ]
        return TaskList(self.tasks.path, tasks, dict(self._files))

    def find(self, task_id: str) -> Task | None:
        return next((task for task in self.tasks.tasks if task.id == task_id), None)

    def remaining(self, tasks: TaskList) -> list[Task]:
        """What keeps this run from being complete."""
        if not self.named:
            return tasks.left
        undone = {task.id: task for task in tasks.tasks if task.state != "done"}
        return [undone[task_id] for task_id in self.named if task_id in undone]

    def next_task(self, tasks: TaskList, skip: Collection[str]) -> Task | None:
        if not self.named:
            return tasks.next_open(skip)
        remaining = self.remaining(tasks)
        ids = {task.id for task in remaining}
        ready = (task for task in remaining if ids.isdisjoint(tasks.waits_for(task)))
        return next((task for task in ready if task.id not in skip), None)

    def _reload(self) -> None:
        self.tasks = load_tasks(self._repo.root, self._path, self._done)
        self._read_files()

    def _read_files(self) -> None:
        self._files = {path: Path(self._repo.root, path).read_bytes() for path in self.tasks.paths}
