"""A list of tasks: which comes next, which one a name means, and how to tick it."""

import posixpath
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from functools import cached_property
from graphlib import CycleError, TopologicalSorter

from gitaudit.tasks.ids import normalise_id
from gitaudit.tasks.model import Task, normalise_word, rank
from gitaudit.util.errors import GitauditError
from gitaudit.util.text import one_line


class TaskList:
    """The tasks of one list.

    `path` is the file or folder, and `paths` every file that was read; all from the root.
    """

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
        """Return the ids of the unfinished tasks that this one depends on."""
        states = ((other, self._by_id[other].state) for other in task.depends_on)
        return [other for other, state in states if state not in ("done", "skipped")]

    def next_open(self, skip: Collection[str] = ()) -> Task | None:
        """Return the open task that waits for none, by priority and then in the order written."""
        ready = (
            task
            for task in self.tasks
            if task.state == "open" and task.id not in skip and not self.waits_for(task)
        )
        return min(ready, key=lambda task: rank(task.priority) or 0, default=None)

    def named(self, name: str) -> Task:
        """Return the task with this id, file name or title. Part of one is never enough."""
        matches = self._matching(name) or [
            task.id
            for task in self.tasks
            if normalise_word(name) and normalise_word(name) == normalise_word(task.title)
        ]
        if len(matches) == 1:
            return self._by_id[matches[0]]
        problem = "names several tasks" if matches else "is not a task"
        raise GitauditError(f"{name} {problem} in {self.path}", self._did_you_mean(name, matches))

    def ticked(self, task: Task) -> dict[str, bytes]:
        """Return the task's file, by path, marked done; nothing if the task has no mark."""
        return self._with_state(self._by_id[task.id], done=True)

    def reopened(self, task: Task) -> dict[str, bytes]:
        """Return the task's file, by path, with the task marked open."""
        if self.path not in (task.path, posixpath.dirname(task.path) or "."):
            raise GitauditError(
                f"{task.id} counts as done while it is in {posixpath.dirname(task.path)}/",
                f"Move it back to {self.path}/ and commit that first.",
            )
        return self._with_state(self._by_id[task.id], done=False)

    def _with_state(self, task: Task, done: bool) -> dict[str, bytes]:
        if not task.marks or (task.state == "done") == done:
            return {}
        data = self._files[task.path]
        text = data.decode("utf-8-sig")
        pieces = []
        position = 0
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
    def _ids_by_name(self) -> Mapping[tuple[str, str], list[str]]:
        ids = defaultdict(list)
        for task in self._by_id.values():
            normalised = normalise_id(task.id)
            keys = {
                ("id", task.id.casefold()),
                ("normalised", normalised),
                ("number", normalised.partition("-")[2]),
            }
            if task.path != self.path:
                file = posixpath.basename(task.path)
                names = (task.path, file, posixpath.splitext(file)[0])
                keys |= {("file", name.casefold()) for name in names}
            for key in keys:
                ids[key].append(task.id)
        return ids

    def _matching(self, name: str) -> list[str]:
        """Return the ids that match: exactly, else by file name, normalised id, or number."""
        if name in self._by_id:
            return [name]
        exact = name.strip().casefold()
        normalised = normalise_id(name)
        keys = [("id", exact), ("file", exact), ("normalised", normalised)]
        if normalised[:1].isdigit():
            keys.append(("number", normalised))
        return next((self._ids_by_name[key] for key in keys if key in self._ids_by_name), [])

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
                    self._did_you_mean(name, matches),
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

    def _did_you_mean(self, name: str, matches: Iterable[str]) -> str:
        from difflib import get_close_matches

        ids = {task_id.casefold(): task_id for task_id in self._by_id}
        near = list(matches)[:5] or [ids[key] for key in get_close_matches(name.casefold(), ids)]
        described = [f"{task_id} ({one_line(self._by_id[task_id].title, 40)})" for task_id in near]
        return f"Did you mean {' or '.join(described)}?" if near else "`gitaudit tasks` lists them."
