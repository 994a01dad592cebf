"""A list of tasks: which comes next, which one a name means, and how to tick it."""

import posixpath
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from functools import cached_property
from graphlib import CycleError, TopologicalSorter

from gitaudit.tasks.ids import loosely
from gitaudit.tasks.model import Task, letters, rank
from gitaudit.util.errors import GitauditError
from gitaudit.util.text import one_line


class TaskList:
    """`path` is the file or folder, and `paths` every file that was read; all from the root."""

    def __init__(self, path: str, tasks: list[Task], files: Mapping[str, bytes]) -> None:
        self.path = path
        self.paths = tuple(files)
        self._files = files
        self._by_id: dict[str, Task] = {}
        for task in tasks:
            self._add(task)
        self.tasks = [
            task._replace(depends_on=self._dependencies(task)) if task.depends_on else task
            for task in tasks
        ]
        self._by_id = {task.id: task for task in self.tasks}
        self._refuse_cycles()

    @property
    def left(self) -> list[Task]:
        """The tasks that hold up completion, whether or not one can start now."""
        return [task for task in self.tasks if task.state in ("open", "blocked")]

    def waits_for(self, task: Task) -> list[str]:
        """The ids of the unfinished tasks that this one depends on."""
        states = ((other, self._by_id[other].state) for other in task.depends_on)
        return [other for other, state in states if state not in ("done", "skipped")]

    def next_open(self, skip: Collection[str] = ()) -> Task | None:
        """The open task that waits for none, by priority and then in the order written."""
        ready = (
            task
            for task in self.tasks
            if task.state == "open" and task.id not in skip and not self.waits_for(task)
        )
        return min(ready, key=lambda task: rank(task.priority) or 0, default=None)

    def named(self, name: str) -> Task:
        """The task with this id, file name or title. Part of one is never enough."""
        matches = self._matching(name) or [
            task.id for task in self.tasks if letters(name) and letters(name) == letters(task.title)
        ]
        if len(matches) == 1:
            return self._by_id[matches[0]]
        problem = "names several tasks" if matches else "is not a task"
        raise GitauditError(f"{name} {problem} in {self.path}", self._near(name, matches))

    def ticked(self, task: Task) -> dict[str, bytes]:
        """The file as it is once the task is done; nothing, where history alone says so."""
        return self._marked(self._by_id[task.id], done=True)

    def reopened(self, task: Task) -> dict[str, bytes]:
        if self.path not in (task.path, posixpath.dirname(task.path) or "."):
            raise GitauditError(
                f"{task.id} counts as done while it lies in {posixpath.dirname(task.path)}/",
                f"Move it back to {self.path}/ and commit that first.",
            )
        return self._marked(self._by_id[task.id], done=False)

    def _marked(self, task: Task, done: bool) -> dict[str, bytes]:
        if not task.marks or (task.state == "done") == done:
            return {}
        data = self._files[task.path]
        text = data.decode("utf-8-sig")
        pieces, position = [], 0
        for mark in sorted(task.marks):
            pieces += [text[position : mark.start], mark.done if done else mark.open]
            position = mark.end
        byte_order_mark = data.removesuffix(text.encode())
        return {task.path: byte_order_mark + "".join([*pieces, text[position:]]).encode()}

    def _add(self, task: Task) -> None:
        if first := self._by_id.get(task.id):
            raise GitauditError(
                f"{task.place}: the id {task.id} is used twice, first at {first.place}",
                "Give each task its own id.",
            )
        self._by_id[task.id] = task

    @cached_property
    def _spellings(self) -> Mapping[tuple[str, str], list[str]]:
        ids = defaultdict(list)
        for task in self._by_id.values():
            loose = loosely(task.id)
            keys = {
                ("id", task.id.casefold()),
                ("loose", loose),
                ("number", loose.partition("-")[2]),
            }
            if task.path != self.path:
                file = posixpath.basename(task.path)
                names = (task.path, file, posixpath.splitext(file)[0])
                keys |= {("file", name.casefold()) for name in names}
            for key in keys:
                ids[key].append(task.id)
        return ids

    def _matching(self, name: str) -> list[str]:
        """By the id, else a ticket's file name, else the id respelled, else its number."""
        if name in self._by_id:
            return [name]
        exact, loose = name.strip().casefold(), loosely(name)
        keys = [("id", exact), ("file", exact), ("loose", loose)]
        keys += [("number", loose)] if loose[:1].isdigit() else []
        return next((self._spellings[key] for key in keys if key in self._spellings), [])

    def _dependencies(self, task: Task) -> tuple[str, ...]:
        ids = []
        for name in task.depends_on:
            matches = self._matching(name)
            if len(matches) == 1:
                ids += matches
            elif task.state != "done":
                which = "names several tasks" if matches else "is not in the list"
                raise GitauditError(
                    f"{task.place}: {task.id} depends on {name}, which {which}",
                    self._near(name, matches),
                )
        return tuple(dict.fromkeys(ids))

    def _refuse_cycles(self) -> None:
        unfinished = {
            task.id: task.depends_on
            for task in self.tasks
            if task.depends_on and task.state != "done"
        }
        try:
            TopologicalSorter(unfinished).prepare()
        except CycleError as error:
            cycle = error.args[1][::-1]
            raise GitauditError(
                f"{self._by_id[cycle[0]].place}: these tasks wait for each other: "
                + one_line(" -> ".join(cycle), 300),
                "Remove one of those dependencies.",
            ) from None

    def _near(self, name: str, matches: Iterable[str]) -> str:
        from difflib import get_close_matches

        ids = {task_id.casefold(): task_id for task_id in self._by_id}
        near = list(matches)[:5] or [ids[key] for key in get_close_matches(name.casefold(), ids)]
        described = [f"{task_id} ({one_line(self._by_id[task_id].title, 40)})" for task_id in near]
        return f"Did you mean {' or '.join(described)}?" if near else "`gitaudit tasks` lists them."
