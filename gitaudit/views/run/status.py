"""A run's status as text, for the terminal and the dashboard."""

import time

from gitaudit.runs.status import Status
from gitaudit.util.text import one_line
from gitaudit.util.times import format_duration
from gitaudit.views.formatting import colour_of
from gitaudit.views.output import say
from gitaudit.views.run.event_lines import STATE_LABELS, clock, format_cost, format_task_counts

AFTER_A_CRASH = "`gitaudit run` records any unfinished iteration, keeps its work and goes on."


def next_step(status: Status) -> str:
    """Return what to do next: all but the first line of the loop's last message."""
    if status["state"] == "crashed":
        return AFTER_A_CRASH
    return str(status.get("message", "")).partition("\n")[2]


def format_state(status: Status) -> str:
    state: str = status["state"]
    text = STATE_LABELS.get(state, state)
    return f"{text}, but stalled" if status.get("stalled") else text


def status_facts(status: Status) -> dict[str, str]:
    """Return each known fact about the run, by its label."""
    now = time.time()

    def since(name: str) -> str:
        return format_duration(max(now - status[name], 0))

    facts = {"Why": status.get("message", "").partition("\n")[0]}
    if "iteration" in status:
        under_way = status["state"] == "running" and "iteration_started" in status
        facts["Iteration"] = f"{status['iteration']}" + (
            f", for {since('iteration_started')}" if under_way else ""
        )
        facts["Task"] = ": ".join(filter(None, (status.get("task"), status.get("title"))))
    if "fallback_for" in status:
        facts["Agent"] = f"{status['agent']}, standing in for {status['fallback_for']}"
    facts["Step"] = status.get("step")
    if "waiting_until" in status:
        facts["Step"] = f"Waiting until {clock(status['waiting_until'])}"
    facts["Latest"] = status.get("preview")
    if "stalled_since" in status:
        facts["Stalled"] = f"no output for {since('stalled_since')}"
    facts["Cost"] = format_cost(status.get("cost_usd"), status.get("cost_estimated"))
    facts["Tasks"] = "tasks" in status and format_task_counts(status["tasks"])
    facts["Process"] = ("alive" if status["alive"] else "not running") + (
        f", pid {status['pid']}" if "pid" in status and status["alive"] else ""
    )
    if "started" in status:
        facts["Started"] = f"{clock(status['started'])}, {since('started')} ago"
    if not status["alive"] and "updated" in status:
        label = "Last seen" if status["state"] == "crashed" else "Ended"
        facts[label] = f"{clock(status['updated'])}, {since('updated')} ago"
    facts["Where"] = " on ".join(filter(None, (status.get("root"), status.get("branch"))))
    return {label: one_line(text, 300) for label, text in facts.items() if text}


def print_status(status: Status) -> None:
    if status["state"] == "idle":
        say(f"Idle: no run in {status['looked_in']}")
        if status["elsewhere"]:
            say("Live elsewhere:")
            print_loops(status["elsewhere"])
        else:
            say("No loop is live on this machine. Start one with `gitaudit run`.", "dim")
        return
    colour = "yellow" if status["stalled"] else colour_of(status["state"])
    say(f"Run {status['run']}: {format_state(status)}", colour)
    for label, text in status_facts(status).items():
        say(f"  {label:<10} {text}")
    if advice := next_step(status):
        say(advice)


def print_loops(loops: list[Status]) -> None:
    from gitaudit.views.table import Column, aligned  # loads rich, which one status does not need

    rows = []
    for loop in loops:
        step = "stalled" if loop["stalled"] else loop.get("step")
        cost = format_cost(loop.get("cost_usd"), loop.get("cost_estimated"))
        cells = (loop["run"], loop["pid"], loop.get("iteration"), loop.get("task"), step, cost)
        rows.append([*(one_line(str(cell or "-"), 30) for cell in cells), one_line(loop["root"])])
    titles = ("RUN", "PID", "ITERATION", "TASK", "STEP", "COST", "WHERE")
    heading, *lines = aligned([Column(title) for title in titles], rows)
    say(heading, "dim")
    for line in lines:
        say(line)
