"""What the loop is doing now, from its files alone."""

import os
from typing import Any

from gitaudit.runs import folders
from gitaudit.runs.events import is_alive, read_progress
from gitaudit.runs.lock import LiveLoop, last_owners, live_loop, live_loops, loops_in
from gitaudit.runs.progress import LoopState, Progress

Status = dict[str, Any]
"""The fields are in docs/formats.md."""

EXIT_CODES: dict[LoopState, int] = {
    "idle": 0,
    "complete": 0,
    "stopped": 0,
    "error": 1,
    "crashed": 1,
    "decide": 3,
    "limit": 4,
    "cap": 4,
    "blocked": 5,
    "running": 6,
}
QUIET_ENDS = ("complete", "stopped")
_FROM_PROGRESS = (
    *("state", "message", "pid", "root", "branch", "agent", "fallback_for", "started", "updated"),
    *("iteration", "iteration_started", "task", "title", "step", "preview"),
    *("stalled_since", "waiting_until", "iterations", "cost_usd", "tasks", "task_list", "stop"),
)


def current_run(git_dir: str, common_dir: str) -> str | None:
    """Return the live run of this work tree, else of another work tree, else the newest run."""
    if loop := live_loop(git_dir):
        return loop.run
    if others := loops_in(common_dir):
        return others[-1].run
    runs = reversed(folders.list_runs(common_dir))
    return next((run for run in runs if has_events(common_dir, run)), None)


def has_events(common_dir: str, run: str) -> bool:
    return os.path.exists(os.path.join(folders.run_folder(common_dir, run), folders.EVENTS_FILE))


def read_status(git_dir: str, common_dir: str) -> Status:
    """Return the current run's status or, with no run, where it looked, and what else is live."""
    if run := current_run(git_dir, common_dir):
        others = {
            "also_live": [_status_of(loop) for loop in loops_in(common_dir) if loop.run != run],
            "also_crashed": [
                each
                for each in last_statuses(common_dir)
                if each["state"] == "crashed" and each["run"] != run
            ],
        }
        return run_status(common_dir, run) | {name: each for name, each in others.items() if each}
    return {
        "state": "idle",
        "alive": False,
        "looked_in": folders.runs_folder(common_dir),
        "elsewhere": live_statuses(),
    }


def last_statuses(common_dir: str) -> list[Status]:
    """Return those of the newest run, and of each that has a work tree or died in one."""
    runs = sorted({*last_owners(common_dir), *folders.list_runs(common_dir)[-1:]})
    return [run_status(common_dir, run) for run in runs if has_events(common_dir, run)]


def live_statuses() -> list[Status]:
    """Return the status of each of this user's live loops on the machine."""
    return [_status_of(loop) for loop in live_loops()]


def _status_of(loop: LiveLoop) -> Status:
    return {"pid": loop.pid, "root": loop.root} | run_status(loop.common_dir, loop.run)


def run_status(common_dir: str, run: str) -> Status:
    folder = folders.run_folder(common_dir, run)
    if has_events(common_dir, run):
        # In this order, a run that ends between the two looks is not taken for a crash.
        alive = is_alive(folder)
        progress = read_progress(folder)
    else:  # it owns its work tree, and has yet to write an event
        alive = True
        progress = Progress()
    if progress.state == "running" and not alive:
        progress.state = "crashed"
        progress.stalled_since = progress.waiting_until = None
    status = {
        name: fact for name in _FROM_PROGRESS if (fact := getattr(progress, name)) is not None
    }
    if progress.cost_usd is not None:
        status["cost_estimated"] = progress.cost_estimated
        status["cost_partial"] = progress.cost_partial
    if not alive and progress.tasks_left is not None:
        status["tasks_left"] = progress.tasks_left
    return {"run": run, "alive": alive, "stalled": "stalled_since" in status, **status}
