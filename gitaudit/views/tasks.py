"""The task list, as a table and as JSON."""

import shutil
import sys
from collections import Counter
from collections.abc import Mapping, Sequence

from rich.cells import cell_len

from gitaudit.history.task_history import TaskHistory
from gitaudit.history.unreviewed import UnreviewedBranch
from gitaudit.record import Cost
from gitaudit.tasks import Task, TaskList
from gitaudit.util.text import counted, listed, one_line
from gitaudit.views.output import fitted, say
from gitaudit.views.run.event_lines import format_cost
from gitaudit.views.table import Column, aligned

_COLOURS = {"done": "dim", "skipped": "dim", "optional": "dim", "blocked": "red", "next": "green"}
_COLUMNS = (
    Column("ID"),
    Column("STATE"),
    Column("ATTEMPTS", right=True),
    Column("COST", right=True),
)
_NARROWEST_TITLE = 30
_BRANCHES_SHOWN = 3


def tasks_document(
    tasks: TaskList, history: Mapping[str, TaskHistory], branches: Mapping[str, str]
) -> dict[str, object]:
    """Return the list as JSON. `branches` names the unmerged branch that has a task's attempts."""
    upcoming = tasks.next_open()
    return {
        "path": tasks.path,
        "next": upcoming and upcoming.id,
        "tasks": [
            _task_json(tasks, task, history[task.id], branches.get(task.id)) for task in tasks.tasks
        ],
    }


def print_tasks(
    tasks: TaskList, history: Mapping[str, TaskHistory], branches: Mapping[str, str]
) -> None:
    upcoming = tasks.next_open()
    rows = [_row(tasks, task, history[task.id], task is upcoming) for task in tasks.tasks]
    heading, *lines = aligned(_COLUMNS, rows)
    screen = shutil.get_terminal_size().columns if sys.stdout.isatty() else sys.maxsize
    room = max(screen - cell_len(f"{heading}  "), _NARROWEST_TITLE)
    say(f"{heading}  TITLE")
    for task, (_, state, *_), line in zip(tasks.tasks, rows, lines, strict=True):
        past = history[task.id]
        where = f"on {branches[task.id]}" if task.id in branches and task.state == "done" else ""
        note = "; ".join(filter(None, [where, _note(tasks, task, past), _uncounted(past)]))
        suffix = f"  ({fitted(one_line(note), room // 2)})" if note else ""
        title = fitted(one_line(task.title), room - cell_len(suffix))
        say(f"{line}  {title}{suffix}", _COLOURS.get(state))
    say(f"\n{_summary(tasks, history)}")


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


def _task_json(
    tasks: TaskList, task: Task, history: TaskHistory, branch: str | None
) -> dict[str, object]:
    cost = history.cost
    facts = {
        "id": task.id,
        "title": task.title,
        "state": task.state,
        "question": task.question or None,
        "priority": task.priority,
        "depends_on": task.depends_on,
        "waits_for": tasks.waits_for(task),
        "path": task.path,
        "line": task.line,
        "attempts": len(history.attempts),
        "unverified_attempts": history.unverified or None,
        "last_status": history.attempts[0].record.status if history.attempts else None,
        "commit": history.done_by,
        "branch": branch,
        "review": history.decision and history.decision.as_json(),
        "cost_usd": cost and cost.usd,
        "cost_estimated": cost and cost.estimated,
    }
    return {name: value for name, value in facts.items() if value is not None}


def _row(tasks: TaskList, task: Task, history: TaskHistory, is_next: bool) -> tuple[str, ...]:
    waiting = task.state == "open" and tasks.waits_for(task)
    state: str = "waiting" if waiting else task.state
    if is_next:
        state = "next"
    return task.id, state, str(len(history.attempts) or "-"), _dollars(history.cost) or "-"


def _note(tasks: TaskList, task: Task, history: TaskHistory) -> str:
    decision = history.decision
    if task.state == "done":
        return decision.summary if decision and decision.choice == "accept" else ""
    if decision and history.attempts[0].decision and (task.dropped or decision.choice == "redo"):
        return decision.summary
    if task.question:
        return task.question
    if waits_for := tasks.waits_for(task):
        return f"after {', '.join(waits_for)}"
    if not history.attempts:
        return ""
    last = history.attempts[0]
    if last.record.status == "done":
        return "reverted" if last.reverted else "reopened"
    return ": ".join(filter(None, [last.record.status, last.record.reason]))


def _uncounted(history: TaskHistory) -> str:
    return f"{counted(history.unverified, 'record')} not verified" if history.unverified else ""


def _summary(tasks: TaskList, history: Mapping[str, TaskHistory]) -> str:
    states = Counter(task.state for task in tasks.tasks)
    everything = TaskHistory([attempt for each in history.values() for attempt in each.attempts])
    parts = [f"{count:,} {state}" for state, count in sorted(states.items())]
    if everything.attempts:
        parts.append(counted(len(everything.attempts), "attempt"))
    if everything.cost:
        parts.append(f"{_dollars(everything.cost)} so far")
    return f"{tasks.path}: {', '.join(parts)}"


def _dollars(cost: Cost | None) -> str:
    return format_cost(cost.usd, cost.estimated) if cost else ""
