"""Brings the status of a run that has ended up to date, from git. A live loop does that itself."""

from contextlib import suppress

from gitaudit.git.repo import Repo
from gitaudit.history.standings import count_tasks, read_standings
from gitaudit.history.task_history import task_list_path
from gitaudit.history.unreviewed import logged_iterations
from gitaudit.history.window import find_tips
from gitaudit.runs.status import Status
from gitaudit.util.errors import GitauditError


def brought_up_to_date(repo: Repo, status: Status) -> Status:
    """Return the status with the tasks as they stand now, and with where its work has gone."""
    with suppress(GitauditError):  # the list is gone or broken, which `gitaudit tasks` explains
        now = _tasks(repo, status.get("task_list"))
        if status["state"] == "blocked" and not (now["held_up"] or _had_blocked_tasks(status)):
            del now["held_up"]  # something else stopped it, and may still be in the way
        status = status | now
    with suppress(GitauditError):
        status = status | _merged_into(repo, status)
    return status


def _tasks(repo: Repo, path: str | None) -> Status:
    standings = read_standings(repo, task_list_path(repo, path))
    held_up = [
        {"task": task.id, "standing": standing, "reason": standings.reason(task)}
        | ({"answered": True} if task.id in standings.answered else {})
        for task in standings.tasks.left
        if (standing := standings.of(task)) in ("blocked", "decide")
    ]
    return {
        "task_list": standings.tasks.path,
        "tasks": count_tasks(standings.tasks, standings.held_up),
        "held_up": held_up,
    }


def _had_blocked_tasks(status: Status) -> bool:
    return bool(status.get("tasks", {}).get("blocked"))


def _merged_into(repo: Repo, status: Status) -> Status:
    if not status.get("iterations"):
        return {}
    for default, tip in list(find_tips(repo).named.items())[:1]:
        last = f"{status['run']}/{status.get('iteration')}"
        if default != status.get("branch") and last in logged_iterations(repo, tip):
            return {"merged_into": default}
    return {}
