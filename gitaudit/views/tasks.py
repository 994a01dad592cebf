"""The task list, as a table and as JSON."""

import shutil
import sys
from collections import Counter
from collections.abc import Sequence

from rich.cells import cell_len

from gitaudit.history.standings import Standings
from gitaudit.history.task_history import Attempt, TaskHistory
from gitaudit.history.unreviewed import UnreviewedBranch
from gitaudit.record import Cost, sum_costs
from gitaudit.tasks import Task
from gitaudit.util.text import counted, listed, one_line
from gitaudit.views.formatting import cost_text, state_name
from gitaudit.views.output import fitted, print_csv, say
from gitaudit.views.table import Column, aligned

_COLOURS = {
    **dict.fromkeys(("done", "skipped", "optional"), "dim"),
    "blocked": "red",
    "decide": "magenta",
    "reverted": "yellow",
    "next": "green",
    "under way": "cyan",
}
_COLUMNS = (
    Column("ID"),
    Column("STATE"),
    Column("ATTEMPTS", right=True),
    Column("COST", right=True),
)
_NARROWEST_TITLE = 30
_BRANCHES_SHOWN = 3


def tasks_document(standings: Standings) -> dict[str, object]:
    tasks = standings.tasks
    upcoming = tasks.next_open()
    return {
        "path": tasks.path,
        "next": upcoming and upcoming.id,
        "tasks": [_task_json(standings, task) for task in tasks.tasks],
    }


def print_tasks_csv(standings: Standings) -> None:
    columns = (
        *("id", "title", "state", "standing", "reason", "attempts", "last_status", "commit"),
        *("branch", "cost_usd", "cost_estimated", "cost_partial"),
    )
    print_csv(columns, (_task_json(standings, task) for task in standings.tasks.tasks))


def print_tasks(standings: Standings) -> None:
    tasks = standings.tasks.tasks
    upcoming = standings.tasks.next_open()
    states = shown_states(standings)
    rows = [
        _row(task, state, standings.history[task.id])
        for task, state in zip(tasks, states, strict=True)
    ]
    heading, *lines = aligned(_COLUMNS, rows)
    screen = shutil.get_terminal_size().columns if sys.stdout.isatty() else sys.maxsize
    room = max(screen - cell_len(f"{heading}  "), _NARROWEST_TITLE)
    say(f"{heading}  TITLE")
    for task, state, line in zip(tasks, states, lines, strict=True):
        night = standings.branches.get(task.id)
        notes = [
            f"on {night.name}" if night and task.state == "done" else "",
            _note(standings, task),
            _uncounted(standings.history[task.id]),
        ]
        note = "; ".join(filter(None, notes))
        suffix = f"  ({fitted(one_line(note), room // 2)})" if note else ""
        title = fitted(one_line(task.title), room - cell_len(suffix))
        say(f"{line}  {title}{suffix}", _COLOURS.get(state))
    say(f"\n{summary_line(standings)}")
    if upcoming and "next" not in states and not standings.under_way:
        say(one_line(f"The next run starts with {upcoming.id} again."), "dim")


def print_unmerged(branches: Sequence[UnreviewedBranch]) -> None:
    """Say what each branch has that the checkout lacks."""
    for branch in branches[:_BRANCHES_SHOWN]:
        iterations = counted(len(branch.iterations), "iteration")
        done = f", which finished {listed(branch.done_tasks)}" if branch.done_tasks else ""
        say(one_line(f"Not merged yet: {branch.name} has {iterations}{done}."), "yellow")
    if more := branches[_BRANCHES_SHOWN:]:
        say(f"Nor is the work on {counted(len(more), 'other branch', 'other branches')}.", "yellow")
    if branches:
        say("→ gitaudit review", "cyan")


def _task_json(standings: Standings, task: Task) -> dict[str, object]:
    history = standings.history[task.id]
    night = standings.branches.get(task.id)
    cost = _cost(history.attempts)
    facts = {
        "id": task.id,
        "title": task.title,
        "state": task.state,
        "standing": standings.of(task),
        "reason": standings.reason(task) or None,
        "answered": task.id in standings.answered or None,
        "under_way": task.id in standings.under_way or None,
        "question": task.question or None,
        "priority": task.priority,
        "depends_on": task.depends_on,
        "waits_for": standings.tasks.waits_for(task),
        "path": task.path,
        "line": task.line,
        "attempts": len(history.attempts),
        "unverified_attempts": history.unverified or None,
        "last_status": history.attempts[0].record.status if history.attempts else None,
        "commit": history.done_by,
        "branch": night and night.name,
        "review": history.decision and history.decision.as_json(),
        "cost_usd": cost and cost.usd,
        "cost_estimated": cost and cost.estimated,
        "cost_partial": cost and cost.partial,
    }
    return {name: value for name, value in facts.items() if value is not None}


def shown_states(standings: Standings) -> list[str]:
    upcoming = standings.tasks.next_open()
    return [_state(standings, task, task is upcoming) for task in standings.tasks.tasks]


def _state(standings: Standings, task: Task, is_next: bool) -> str:
    """Return the task's standing, unless it is under way, or open and so in the queue."""
    if task.id in standings.under_way:
        return "under way"
    standing = standings.of(task)
    if standing != "open":
        return standing
    if is_next:
        return "next"
    return "waiting" if standings.tasks.waits_for(task) else standing


def _row(task: Task, state: str, history: TaskHistory) -> tuple[str, ...]:
    cost = _cost(history.attempts)
    attempts = str(len(history.attempts) or "-")
    return task.id, state_name(state), attempts, cost_text(cost) if cost else "-"


def _note(standings: Standings, task: Task) -> str:
    history = standings.history[task.id]
    decision = history.decision
    if task.state == "done":
        return decision.summary if decision and decision.choice == "accept" else ""
    if decision and history.attempts[0].decision and (task.dropped or decision.choice == "redo"):
        return decision.summary
    if reason := standings.reason(task):
        return f"answered: {reason}" if task.id in standings.answered else reason
    if waits_for := standings.tasks.waits_for(task):
        return f"after {', '.join(waits_for)}"
    if not history.attempts:
        return ""
    last = history.attempts[0]
    if last.record.status == "done":
        return "" if last.reverted else "reopened"
    return ": ".join(filter(None, [last.record.status, last.record.reason]))


def _uncounted(history: TaskHistory) -> str:
    return f"{counted(history.unverified, 'record')} not verified" if history.unverified else ""


def summary_line(standings: Standings) -> str:
    states = Counter(map(standings.of, standings.tasks.tasks))
    attempts = [attempt for each in standings.history.values() for attempt in each.attempts]
    parts = [f"{count:,} {state_name(state)}" for state, count in sorted(states.items())]
    if attempts:
        parts.append(counted(len(attempts), "attempt"))
    if cost := _cost(attempts):
        parts.append(f"{cost_text(cost)} so far")
    return f"{standings.tasks.path}: {', '.join(parts)}"


def _cost(attempts: Sequence[Attempt]) -> Cost | None:
    return sum_costs(attempt.record.cost for attempt in attempts)
