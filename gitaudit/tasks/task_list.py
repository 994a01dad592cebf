"""A list of tasks: which comes next, which one a name means, and how to tick it."""

import posixpath
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from functools import cached_property
from graphlib import CycleError, TopologicalSorter

from gitaudit.tasks.ids import normalise_id
from gitaudit.tasks.model import Mark, Task, TaskState, ancestors, normalise_word, rank
from gitaudit.tasks.tickets import finished_folder
from gitaudit.util.errors import GitauditError
from gitaudit.util.text import one_line

_FINISHED = ("done", "skipped")


class TaskList:
    """The tasks of one list.

    `path` is the file or folder, and `paths` every file that was read; all from the root.
    """

    def __init__(self, path: str, tasks: list[Task], files: Mapping[str, bytes]) -> None:
        self.path = path
        self.paths = tuple(files)
        self._files = files
        tasks = _with_unique_ids(tasks)
        self._by_id = {task.id: task for task in tasks}
        self.tasks = [
            task._replace(depends_on=self._dependencies(task)) if task.depends_on else task
            for task in tasks
        ]
        self._by_id = {task.id: task for task in self.tasks}
        self._refuse_cycles()
        self._parents = {part: task.id for task in self.tasks for part in task.parts}
        for task in self.tasks:
            if task.state == "done":
                for parent in self._completed_by(task):
                    self._by_id[parent.id] = parent._replace(state="done")
        self.tasks = list(self._by_id.values())

    @property
    def left(self) -> list[Task]:
        """The tasks that hold up completion, whether or not one can start now."""
        return [task for task in self.tasks if task.state in ("open", "blocked")]

    def find(self, task_id: str) -> Task | None:
        return self._by_id.get(task_id)

    def waits_for(self, task: Task) -> list[str]:
        """Return the ids of the unfinished tasks that this one depends on."""
        others = (self._by_id[other] for other in task.depends_on)
        return [other.id for other in others if other.state not in _FINISHED or other.dropped]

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
        """Return, by path, the files that mark the task done, and each parent that it completes."""
        task = self._by_id[task.id]
        if task.state == "done":
            return {}
        return self._marked([task, *self._completed_by(task)], "done")

    def reopened(self, task: Task) -> dict[str, bytes]:
        """Return, by path, the files that mark the task and its parents open."""
        if folder := finished_folder(self.path, task.path):
            raise GitauditError(
                f"{task.id} counts as done while it is in {folder}/",
                f"Move it back to {self.path}/ and commit that first.",
            )
        family = [self._by_id[task.id], *self._ancestors(task)]
        return self._marked([each for each in family if each.state == "done"], "open")

    def with_states(self, states: Mapping[str, TaskState]) -> dict[str, bytes]:
        """Return, by path, the files that mark each of these tasks done, open or skipped."""
        marks: dict[str, list[tuple[Mark, TaskState]]] = defaultdict(list)
        for task_id, state in states.items():
            task = self._by_id[task_id]
            for mark in task.marks:
                marks[task.path].append((mark, state))
        return {path: _rewrite(self._files[path], marks[path]) for path in marks}

    def _ancestors(self, task: Task) -> Iterator[Task]:
        return (self._by_id[parent] for parent in ancestors(task.id, self._parents))

    def _completed_by(self, task: Task) -> list[Task]:
        """Return the open parents that have nothing left to do once this task is done."""
        finished = {task.id}
        parents = []
        for parent in self._ancestors(task):
            others = (self._by_id[part].state for part in parent.parts if part not in finished)
            if parent.state != "open" or any(state in ("open", "blocked") for state in others):
                break
            finished.add(parent.id)
            parents.append(parent)
        return parents

    def _marked(self, tasks: list[Task], state: TaskState) -> dict[str, bytes]:
        return self.with_states({task.id: state for task in tasks})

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
            # Backlog.md leaves `task-7` in dependencies after a project has chosen its own prefix.
            matches = self._matching(name) or self._matching(name.removeprefix("task-"))
            if len(matches) == 1:
                ids += matches
            elif task.state in ("open", "blocked"):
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
            if task.depends_on and task.state in ("open", "blocked")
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


def _with_unique_ids(tasks: list[Task]) -> list[Task]:
    """Add a number to a finished task's id if another task has it too. Else that is an error."""
    owners: dict[str, Task] = {}
    for task in tasks:
        first = owners.setdefault(task.id, task)
        if first.state in _FINISHED:
            owners[task.id] = task
        elif first is not task and task.state not in _FINISHED:
            raise GitauditError(
                f"{task.place}: the id {task.id} is used twice, first at {first.place}",
                "Give each task its own id.",
            )
    return [
        task if owners[task.id] is task else task._replace(id=f"{task.id}~{number}")
        for number, task in enumerate(tasks, 1)
    ]


def _rewrite(data: bytes, marks: list[tuple[Mark, TaskState]]) -> bytes:
    """Return a file with these marks set, and no other byte changed."""
    text = data.decode("utf-8-sig")
    pieces = []
    position = 0
    for mark, state in sorted(marks, key=lambda pair: (pair[0].start, pair[0].end, pair[0].done)):
        word = {"done": mark.done, "open": mark.open, "skipped": mark.skipped}[state]
        if word is None:
            continue
        pieces += [text[position : mark.start], word]
        position = mark.end
    byte_order_mark = data.removesuffix(text.encode())
    return byte_order_mark + "".join([*pieces, text[position:]]).encode()
