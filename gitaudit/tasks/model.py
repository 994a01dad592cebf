"""A task, whatever file it came from."""

import re
from typing import Literal, NamedTuple

from gitaudit.util.errors import GitauditError
from gitaudit.util.text import one_line

TaskState = Literal["open", "done", "blocked", "skipped", "optional"]

_STATUS_WORDS: dict[TaskState, str] = {
    "open": "open pending todo new ready backlog planned notstarted inprogress doing wip "
    "started active review inreview failed failing false no 0",
    "done": "done complete completed closed finished resolved passed passing true yes 1",
    "blocked": "blocked onhold",
    "skipped": "skipped cancelled canceled deferred wontdo wontfix draft",
}
_STATES = {word: state for state, words in _STATUS_WORDS.items() for word in words.split()}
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

    @property
    def place(self) -> str:
        return f"{self.path}, line {self.line}"


def normalise_word(text: str) -> str:
    """Return the text in lower case, without spaces or punctuation."""
    return re.sub(r"[\W_]+", "", text.casefold())


def known_state(status: str) -> TaskState | None:
    return _STATES.get(normalise_word(status))


def state_of(status: str, place: str) -> TaskState:
    """Return the state that a status word means. An unknown word is an error at `place`."""
    state = known_state(status) if status.strip() else "open"
    if state is None:
        raise GitauditError(
            f"{place}: {one_line(status, 40)!r} is not a status that gitaudit knows",
            "Use pending, in_progress, done, blocked or skipped.",
        )
    return state


def rank(priority: str | None) -> float | None:
    """Return a priority's sort key, lowest first, or None if the text is not a priority.

    A task with no priority goes just before `low`.
    """
    if priority is None:
        return _UNRANKED
    if number := re.match(r"(?i)p?(-?\d{1,8}(?:\.\d+)?)\b", priority):
        return float(number[1])
    return _RANKS.get(normalise_word(priority))
