"""A run's status as text, for the terminal and the dashboard."""

import time

from gitaudit.record import NEEDS_A_PERSON
from gitaudit.runs.status import Status
from gitaudit.util.text import listed, one_line
from gitaudit.util.times import format_duration
from gitaudit.views.formatting import colour_of, money, state_name
from gitaudit.views.output import say
from gitaudit.views.run.event_lines import clock, format_task_counts

AFTER_A_CRASH = (
    "`gitaudit run` in its work tree records any unfinished iteration, keeps its work and goes on."
)
_HELD_UP_SHOWN = 5


def next_step(status: Status) -> str:
    """Return what to do next: all but the first line of the loop's last message."""
    if status["state"] == "crashed":
        return AFTER_A_CRASH
    if status["state"] in NEEDS_A_PERSON and "held_up" in status:
        if not status["held_up"]:
            return "No task waits for you any more."
        if any(each.get("answered") for each in status["held_up"]):
            return _after_an_answer(status["held_up"])
    return str(status.get("message", "")).partition("\n")[2]


def _after_an_answer(held_up: list[Status]) -> str:
    questions = [each for each in held_up if each["standing"] == "decide"]
    if unanswered := [each["task"] for each in questions if not each.get("answered")]:
        return f"Still to answer: {listed(unanswered)}. Then run again."
    return "Your answer waits for the next attempt: run again."


def format_state(status: Status) -> str:
    text = state_name(status.get("stop") or status["state"], status.get("tasks_left"))
    return f"{text}, but stalled" if status.get("stalled") else text


def cost_of(status: Status) -> str:
    if "cost_usd" not in status:
        return "unknown"
    return money(status["cost_usd"], status["cost_estimated"], status["cost_partial"])


def status_facts(status: Status) -> dict[str, str]:
    """Return each known fact about the run, by its label."""
    now = time.time()

    def since(name: str) -> str:
        return format_duration(max(now - status[name], 0))

    facts = {"Why": status.get("message", "").partition("\n")[0]}
    counts = status.get("tasks")
    if counts and (counts["open"] or not facts["Why"].startswith(f"all {counts['done']:,} ")):
        facts["Why"] = facts["Why"].replace(" are done", " were done when it ended")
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
    facts["Cost"] = cost_of(status)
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
    if "merged_into" in status:
        facts["Where"] += f", since merged into {status['merged_into']}"
    return {label: one_line(text, 300) for label, text in facts.items() if text}


def print_status(status: Status) -> None:
    if status["state"] == "idle":
        say(f"Idle: no run in {status['looked_in']}")
        if "tasks" in status:
            say(f"Tasks: {format_task_counts(status['tasks'])}")
            _print_held_up(status, "  ")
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
        if label == "Tasks":
            _print_held_up(status, " " * 13)
    if advice := next_step(status):
        say(advice)
    for other in status.get("also_crashed", ()):
        say(f"Run {other['run']} crashed: gitaudit status --run {other['run']}", "red")
    if "also_live" in status:
        say("\nAlso live in this repository:")
        print_loops(status["also_live"])


def _print_held_up(status: Status, margin: str) -> None:
    held_up = status.get("held_up", [])
    for each in held_up[:_HELD_UP_SHOWN]:
        standing = "has your answer to" if each.get("answered") else state_name(each["standing"])
        text = f"{each['task']} {standing}: {each['reason']}"
        say(margin + one_line(text.removesuffix(": "), 200), "yellow")
    if more := len(held_up[_HELD_UP_SHOWN:]):
        say(f"{margin}and {more:,} more; `gitaudit tasks` lists them", "dim")


def print_loops(loops: list[Status]) -> None:
    from gitaudit.views.table import Column, aligned  # loads rich, which one status does not need

    rows = []
    for loop in loops:
        step = "stalled" if loop["stalled"] else loop.get("step")
        cost = cost_of(loop)
        cells = (loop["run"], loop["pid"], loop.get("iteration"), loop.get("task"), step, cost)
        rows.append([*(one_line(str(cell or "-"), 30) for cell in cells), one_line(loop["root"])])
    titles = ("RUN", "PID", "ITERATION", "TASK", "STEP", "COST", "WHERE")
    heading, *lines = aligned([Column(title) for title in titles], rows)
    say(heading, "dim")
    for line in lines:
        say(line)
