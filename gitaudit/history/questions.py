"""Finds the questions that agents have asked, and that no later attempt has overtaken."""

from contextlib import suppress
from typing import NamedTuple

from gitaudit.git.repo import Repo
from gitaudit.history.nights import TasksWithNights, load_with_nights
from gitaudit.history.query import recent_records
from gitaudit.history.unreviewed import find_unreviewed
from gitaudit.history.window import find_tips
from gitaudit.record import Record
from gitaudit.tasks import Task
from gitaudit.util.errors import GitauditError


class Question(NamedTuple):
    task_list: str
    task: Task
    record: Record
    """The iteration that asked. Its reason is the question."""


def open_questions(repo: Repo) -> list[Question]:
    """Return the questions of the tasks that are left, on this branch or in unmerged work."""
    questions = []
    for path in _lists_with_questions(repo):
        with suppress(GitauditError):  # the list is gone, and its questions with it
            tasks, history, _ = load_everywhere(repo, path)
            for task in tasks.left:
                attempts = history[task.id].attempts
                if asked := _open_question([attempt.record for attempt in attempts]):
                    questions.append(Question(tasks.path, task, asked))
    return questions


def load_everywhere(repo: Repo, path: str) -> TasksWithNights:
    """Return a list with its attempts on every branch that awaits a merge."""
    return load_with_nights(repo, path, find_unreviewed(repo))


def _open_question(newest_first: list[Record]) -> Record | None:
    """Return the last attempt if it asked. One that was cut short has settled nothing."""
    ended = (each for each in newest_first if each.status not in ("limit", "interrupted", "error"))
    last = next(ended, None)
    return last if last and last.status == "decide" else None


def _lists_with_questions(repo: Repo) -> list[str]:
    tips = find_tips(repo).revisions
    records = (found.record for found in recent_records(repo, tips)) if tips else ()
    return sorted({each.source for each in records if each.status == "decide" and each.source})
