"""`gitaudit steer`."""

import os
import sys
from collections.abc import Mapping
from typing import TYPE_CHECKING

import click

from gitaudit.cli.options import tasks_option
from gitaudit.git.repo import Repo
from gitaudit.loop.workspace.steering import MAX_BYTES, leave_message, read_message
from gitaudit.runs.lock import LiveLoop
from gitaudit.runs.status import run_status
from gitaudit.runs.stopping import current_loops, loops_by_git_dir
from gitaudit.runs.task_messages import TaskMessages
from gitaudit.util.errors import GitauditError
from gitaudit.util.text import one_line
from gitaudit.views.output import say

if TYPE_CHECKING:
    from gitaudit.history.questions import Question
    from gitaudit.tasks import Task


@click.command("steer")
@click.argument("words", metavar="TEXT", nargs=-1, required=True)
@click.option("--task", metavar="ID", help="Keep it for this task.")
@click.option("--next", "to_next", is_flag=True, help="Give it to the next iteration, of any task.")
@click.option("--run", metavar="RUN", help="Which run gets it, if several are in progress.")
@tasks_option
def command(
    words: tuple[str, ...], task: str | None, to_next: bool, run: str | None, tasks_path: str | None
) -> None:
    """Answer a task's question, or send a message to the agent. `-` reads TEXT from stdin.

    If one task has an open question, the message waits for that task. With none, the next iteration
    gets it once, in this run or the next. It is noted in the log.

    \b
    Example:
      gitaudit steer "Use Postgres, not SQLite"
      gitaudit steer --task US-05 "Use the existing client"
    """
    if task is not None and (to_next or run is not None):
        other = "--next" if to_next else "--run"
        raise GitauditError(f"--task contradicts {other}", "Give one of them.")
    if task is None and tasks_path:
        raise GitauditError("--tasks needs --task", "Name the task that gets the message.")
    repo = Repo.open()
    data = sys.stdin.buffer.read(MAX_BYTES + 1) if words == ("-",) else os.fsencode(" ".join(words))
    text = read_message(data, "the steering")
    if not text:
        raise GitauditError("the steering message is empty", 'Try `gitaudit steer "Use Postgres"`.')
    if task is not None:
        _leave_for_task(repo, *_find_task(repo, task, tasks_path), text)
        return
    if run is None:
        loops = current_loops(repo)
    else:
        from gitaudit.history.address import find_live_loops

        loops = find_live_loops(repo, run)
    questions = [] if to_next else _waiting_questions(repo)
    if run is not None:
        runs = {owner.run for owner in loops.values()}
        questions = [question for question in questions if question.record.run in runs]
    if not questions:
        _leave_for_next(repo, loops, text)
        return
    question = _choose(questions)
    _leave_for_task(repo, question.task_list, question.task, text)


def _find_task(repo: Repo, name: str, tasks_path: str | None) -> tuple[str, "Task"]:
    """Return a task that is not done, after the path of its list."""
    from gitaudit.history.questions import load_everywhere, open_questions
    from gitaudit.history.task_history import task_list_path

    if not tasks_path:  # a run may have been given another list than the usual one
        asking = [each for each in open_questions(repo) if each.task.id.lower() == name.lower()]
        if len(asking) == 1:
            return asking[0].task_list, asking[0].task
    tasks = load_everywhere(repo, task_list_path(repo, tasks_path)).tasks
    task = tasks.named(name)
    if task.state == "done":
        raise GitauditError(
            f"{task.id} is done, so no attempt would get this",
            "Reopen it first, with `gitaudit review --redo` or `gitaudit revert`.",
        )
    return tasks.path, task


def _waiting_questions(repo: Repo) -> list["Question"]:
    """Return the questions with no new attempt under way. An answered one may get a correction."""
    from gitaudit.history.questions import open_questions

    return [each for each in open_questions(repo) if not _is_under_way(repo, each.task.id)]


def _is_under_way(repo: Repo, task_id: str) -> bool:
    statuses = (run_status(repo.common_dir, loop.run) for loop in loops_by_git_dir(repo).values())
    return any(each.get("task") == task_id and "iteration_started" in each for each in statuses)


def _choose(questions: list["Question"]) -> "Question":
    if len(questions) == 1:
        say(_asks(questions[0]), "dim")
        return questions[0]
    if not (sys.stdin.isatty() and sys.stdout.isatty()):
        advice = "Say which this answers with --task ID, or give it to any task with --next."
        raise GitauditError(
            f"{len(questions)} tasks have asked a question",
            "\n".join([*map(_asks, questions), advice]),
        )
    for number, question in enumerate(questions, 1):
        say(f"{number}. {_asks(question)}")
    numbers = click.IntRange(1, len(questions))
    chosen: int = click.prompt("Which does this answer?", type=numbers, prompt_suffix=" ")
    return questions[chosen - 1]


def _asks(question: "Question") -> str:
    return one_line(f"{question.task.id} asks: {question.record.reason}", 300)


def _leave_for_task(repo: Repo, task_list: str, task: "Task", text: str) -> None:
    TaskMessages(repo.common_dir).leave(task_list, task.id, task.title, text)
    say(f"The next attempt at {task.id} gets this.")
    if _is_under_way(repo, task.id):
        say("One is under way, and will not see it. If that one finishes the task, none does.")


def _leave_for_next(repo: Repo, loops: Mapping[str, LiveLoop], text: str) -> None:
    if not loops:
        leave_message(repo.common_dir, None, text)
        say("No run is live. The first iteration of the next `gitaudit run` gets this.")
    for git_dir, owner in loops.items():
        leave_message(repo.common_dir, git_dir, text)
        say(f"The next iteration of run {owner.run} gets this.")
