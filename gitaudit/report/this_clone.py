"""Adds what only the clone that makes a run knows: that it lives or crashed, and its branch."""

from collections.abc import Collection

from gitaudit.git.repo import Repo
from gitaudit.history.selection import Selection
from gitaudit.history.window import Tips
from gitaudit.report.model import Run, StartingRun
from gitaudit.runs.lock import loops_in
from gitaudit.runs.status import QUIET_ENDS, Status, has_events, last_statuses, run_status


def as_known_here(repo: Repo, run: Run, tips: Tips) -> Run:
    """Return the run with what its events add to its records."""
    is_merged = run.branch in (None, next(iter(tips.named), None))
    if (run.stop and is_merged) or not has_events(repo.common_dir, run.id):
        return run
    status = run_status(repo.common_dir, run.id)
    if not run.stop:
        run = run._replace(live=status["alive"], crashed=status["state"] == "crashed")
    # Of the branches that hold unmerged work, the one that the run was given has the best claim.
    own = status.get("branch")
    if not is_merged and own != run.branch and own in tips.named:
        holds_it = repo.is_ancestor(run.iterations[-1].commit, tips.named[own])
        return run._replace(branch=own) if holds_it else run
    return run


def find_starting(
    repo: Repo, name: str, selection: Selection, chosen: Collection[str] | None
) -> list[StartingRun]:
    """Return the selected runs with no iteration on record: live, or ended by a fault."""
    if selection.revisions or selection.errors:
        return []
    live = [run_status(repo.common_dir, loop.run) for loop in loops_in(repo.common_dir)]
    ended = (each for each in last_statuses(repo.common_dir) if _failed_since(each, selection))
    statuses = {status["run"]: status for status in (*live, *ended)}
    return [
        StartingRun._make((status["run"], name, *map(status.get, StartingRun._fields[2:])))
        for _, status in sorted(statuses.items())
        if not status["iterations"]
        and (not selection.run or status["run"] in (chosen or ()))
        and (selection.until is None or status.get("started", 0) <= selection.until)
        and selection.matches(status.get("task"), status.get("agent"), None)
    ]


def _failed_since(status: Status, selection: Selection) -> bool:
    has_failed = not status["alive"] and status["state"] not in QUIET_ENDS
    return has_failed and status.get("started", 0) >= (selection.since or 0)
