"""A task, whatever file it came from."""

import re
from typing import NamedTuple

from gitaudit.util.errors import GitauditError
from gitaudit.util.text import one_line

_STATES = {
    word: state
    for state, words in {
        "open": "open pending todo new ready backlog planned notstarted inprogress doing wip "
        "started active review inreview failed failing false no 0",
        "done": "done complete completed closed finished resolved passed passing true yes 1",
        "blocked": "blocked onhold",
        "skipped": "skipped cancelled canceled deferred wontdo wontfix draft",
    }.items()
    for word in words.split()
}
_UNRANKED = 1e9
_RANKS = {
    **dict.fromkeys(("critical", "urgent", "highest"), 0),
    "high": 1,
    **dict.fromkeys(("medium", "normal"), 2),
    "low": 2 * _UNRANKED,
    "lowest": 3 * _UNRANKED,
}


class Mark(NamedTuple):
    """The characters of a task's file that say whether it is done, and what each state writes."""

    start: int
    end: int
    done: str
    open: str


class Task(NamedTuple):
    id: str
    title: str
    body: str = ""
    state: str = "open"
    """open, done, blocked, skipped or optional. Only open tasks are picked unasked."""
    priority: str | None = None
    depends_on: tuple[str, ...] = ()
    path: str = ""
    line: int = 1
    marks: tuple[Mark, ...] = ()
    """With none, history says whether the task is done."""

    @property
    def place(self) -> str:
        return f"{self.path}, line {self.line}"


def letters(text: str) -> str:
    """What is left of a key or word once case, spaces and punctuation are set aside."""
    return re.sub(r"[\W_]+", "", text.casefold())


def known_state(status: str) -> str | None:
    return _STATES.get(letters(status))


def state_of(status: str, place: str) -> str:
    state = known_state(status) if status.strip() else "open"
    if state is None:
        raise GitauditError(
            f"{place}: {one_line(status, 40)!r} is not a status that gitaudit knows",
            "Use pending, in_progress, done, blocked or skipped.",
        )
    return state


def rank(priority: str | None) -> float | None:
    """Lower goes first; None if it is no priority. A task with none goes just before `low`."""
    if priority is None:
        return _UNRANKED
    if number := re.match(r"(?i)p?(-?\d{1,8}(?:\.\d+)?)\b", priority):
        return float(number[1])
    return _RANKS.get(letters(priority))
