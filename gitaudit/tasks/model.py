"""A task, whatever file it came from."""

import re
from collections.abc import Collection, Iterator, Mapping
from typing import Literal, NamedTuple

from gitaudit.util.text import one_line

TaskState = Literal["open", "done", "blocked", "skipped", "optional"]

_STATUS_WORDS: dict[TaskState, str] = {
    "open": "open pending todo new ready backlog planned notstarted inprogress doing wip "
    "notdone incomplete approved started active "
    "readyforagent readyfordev readyfordevelopment readyforimplementation readyforcoding "
    "readyforwork readyforpickup readyforsprint readyforreview readyfortest readyfortesting "
    "readytostart readytobegin readytoimplement readytobuild readytocode readytowork readytogo "
    "review inreview failed failing false no 0",
    "done": "done complete completed closed finished resolved passed passing true yes 1",
    "blocked": "blocked onhold paused readyforhuman",
    "skipped": "skipped cancelled canceled deferred wontdo wontfix draft obsolete superseded "
    "abandoned dropped rejected duplicate archived postponed parked icebox",
}
_STATES = {word: state for state, words in _STATUS_WORDS.items() for word in words.split()}
HOLD_FLAGS: dict[str, TaskState] = {
    "blocked": "blocked",
    "deferred": "skipped",
    "skipped": "skipped",
    "skip": "skipped",
}
"""The fields, such as `blocked: true`, with which a user holds an open task back."""
_UNRANKED = 1e9
_RANKS = {
    **dict.fromkeys(("critical", "urgent", "highest"), 0),
    "high": 1,
    **dict.fromkeys(("medium", "normal"), 2),
    "low": 2 * _UNRANKED,
    "lowest": 3 * _UNRANKED,
}


class Mark(NamedTuple):
    """Where a task's file says whether it is done, and the text to write for each state."""

    start: int
    end: int
    done: str
    open: str
    skipped: str | None = None
    """None where the format has no word for it."""


class Task(NamedTuple):
    id: str
    title: str
    body: str = ""
    state: TaskState = "open"
    """The loop picks only open tasks, unless it is given a task by name."""
    priority: str | None = None
    depends_on: tuple[str, ...] = ()
    path: str = ""
    line: int = 1
    marks: tuple[Mark, ...] = ()
    """With none, history says whether the task is done."""
    parts: tuple[str, ...] = ()
    """The tasks that make up this one. It is done as soon as they are."""
    question: str = ""
    """What the user must clear up, if the task is blocked because its state is in doubt."""
    open_steps: int = 0
    """How many of its steps are not ticked, though the task is."""
    dropped: bool = False
    """A review dropped it. Unlike any other skipped task, it holds back those that depend on it."""

    @property
    def place(self) -> str:
        return f"{self.path}, line {self.line}"


class Hold(NamedTuple):
    """What a heading, a label or a remark makes of an open task."""

    state: TaskState
    question: str = ""


def normalise_word(text: str) -> str:
    """Return the text in lower case, without spaces or punctuation."""
    return re.sub(r"[\W_]+", "", text.casefold())


def known_state(status: str) -> TaskState | None:
    return _STATES.get(normalise_word(status))


def with_status(task: Task, status: str) -> Task:
    """Return the task in the state that `status` means. An unknown word blocks it."""
    if state := known_state(status) if status.strip() else "open":
        return task._replace(state=state)
    return task._replace(state="blocked", question=unknown_status(status))


def unknown_status(status: str) -> str:
    return f"is it to be done? Its status, {one_line(status, 40)!r}, is not a known one"


def with_hold(task: Task, hold: Hold | None) -> Task:
    if hold and task.state == "open":
        return task._replace(state=hold.state, question=hold.question)
    return task


def with_holds(task: Task, fields: Mapping[str, str]) -> Task:
    """Return the task, held back if it is open and one of `HOLD_FLAGS` is set in `fields`."""
    for flag, state in HOLD_FLAGS.items():
        is_set = normalise_word(fields.get(flag, "")) not in (
            "",
            "false",
            "no",
            "0",
            "none",
            "null",
        )
        if is_set and task.state == "open":
            return task._replace(state=state)
    return task


def ancestors(task_id: str, parents: Mapping[str, str]) -> Iterator[str]:
    """Yield the ids above a task, the nearest first. A cycle ends them."""
    seen = {task_id}
    while (task_id := parents.get(task_id, "")) and task_id not in seen:
        seen.add(task_id)
        yield task_id


def with_parents_holds(tasks: list[Task], parents: Mapping[str, str]) -> list[Task]:
    """Return the tasks, with each open one held back if a task above it is."""
    holds = {
        task.id: task.state
        for task in tasks
        if task.state in ("blocked", "skipped") and not task.question
    }

    def inherited(task: Task) -> TaskState:
        above = ancestors(task.id, parents)
        return next((holds[each] for each in above if each in holds), "open")

    return [
        task._replace(state=inherited(task)) if holds and task.state == "open" else task
        for task in tasks
    ]


def as_dropped(task: Task) -> Task:
    """Return a task that a review dropped. If its file could say so and does not, it is back."""
    has_skip_mark = any(mark.skipped for mark in task.marks)
    if task.state == "skipped" or (task.state != "done" and not has_skip_mark):
        return task._replace(state="skipped", dropped=True)
    return task


def are_done(states: Collection[TaskState]) -> bool:
    """Return whether a task's parts, in these states, leave nothing to do."""
    return "done" in states and all(state in ("done", "skipped") for state in states)


def rank(priority: str | None) -> float | None:
    """Return a priority's sort key, lowest first, or None if the text is not a priority.

    A task with no priority goes just before `low`.
    """
    if priority is None:
        return _UNRANKED
    if number := re.match(r"(?i)p?(-?\d{1,8}(?:\.\d+)?)\b", priority):
        return float(number[1])
    return _RANKS.get(normalise_word(priority))
