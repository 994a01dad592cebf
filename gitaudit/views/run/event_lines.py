"""The permanent lines that a run's events leave on the screen."""

import time
from collections.abc import Mapping
from datetime import date

from gitaudit.runs.progress import Progress, RunEvent
from gitaudit.util.text import counted, one_line
from gitaudit.util.times import format_duration
from gitaudit.views.formatting import (
    STATUS_MARKS,
    colour_of,
    dotted,
    format_steps,
    money,
    state_name,
)
from gitaudit.views.output import StyledLine

_ENDS_THAT_ARE_NOUNS = ("iteration cap", "dollar cap", "hour cap", "limit", "error")


def ending_text(state: str, tasks_left: int | None = None) -> str:
    """Return the name of a state in a form that can follow "Run"."""
    name = state_name(state, tasks_left)
    return f"ended ({name})" if name in _ENDS_THAT_ARE_NOUNS else name


def cost_so_far(progress: Progress) -> str:
    if progress.cost_usd is None:
        return "unknown"
    return money(progress.cost_usd, progress.cost_estimated, progress.cost_partial)


def format_task_counts(tasks: Mapping[str, int]) -> str:
    text = "{done:,} done, {open:,} open, {blocked:,} blocked".format(**tasks)
    humans = tasks["needs_human"]
    verb = "needs" if humans == 1 else "need"
    return f"{text} ({humans:,} {verb} a human)" if humans else text


def clock(moment: float) -> str:
    """Format a local time, with the day unless it is today."""
    local = time.localtime(moment)
    is_today = date.fromtimestamp(moment) == date.today()
    return time.strftime("%H:%M:%S" if is_today else "%b %d %H:%M", local)


def lines_for(event: RunEvent, progress: Progress) -> list[StyledLine]:
    """Return the lines for an event, which `progress` must already include.

    Steps, previews and unknown kinds of event have none.
    """
    lines: list[StyledLine] = []
    match event["kind"]:
        case "run_started":
            lines = _run_started(event)
        case "iteration_started":
            again = f" (attempt {event['attempt']})" if event.get("attempt", 1) > 1 else ""
            task = f"{event.get('task')}: {one_line(event.get('title', ''), 100)}".removesuffix(
                ": "
            )
            lines = [
                [],
                [(f"Iteration {event.get('iteration')}", "cyan"), (f" · {task}{again}", "")],
            ]
        case "agent_changed":
            lines = _agent_changed(event)
        case "stall":
            silence = format_duration(event.get("seconds", 0))
            lines = [[(f"  ! Stalled? No output for {silence}; still waiting.", "yellow")]]
        case "waiting":
            until = f" until {clock(event['until'])}" if "until" in event else ""
            lines = [[(f"  Waiting{until}: {event.get('reason', '')}", "yellow")]]
        case "check":
            lead = "  " if progress.iteration_started else "Before starting: "
            verdict = ("passed", "green") if event.get("passed") else ("failed", "red")
            command = one_line(event.get("command", ""), 100)
            about = f" {command} ({format_duration(event.get('seconds', 0))})"
            lines = [[(lead, ""), verdict, (about, "dim")]]
        case "notice":
            mark, colour = ("! ", "yellow") if event.get("level") == "warning" else ("", "")
            indent = "  " if progress.iteration_started else ""
            lines = [
                [(f"{indent}{mark}{line}", colour)] for line in event.get("text", "").splitlines()
            ]
        case "iteration_ended":
            lines = _iteration_ended(event, progress)
        case "run_ended":
            lines = _run_ended(progress)
    return lines


def _agent(event: RunEvent) -> str:
    agent: str = event.get("agent", "")
    return f"{agent} ({event['model']})" if "model" in event else agent


def _agent_changed(event: RunEvent) -> list[StyledLine]:
    if "fallback_for" not in event:
        return [[(f"  Trying {_agent(event)} again.", "")]]
    reason = one_line(event.get("reason", ""), 300)
    return [[(f"  {_agent(event)} stands in for {event['fallback_for']}: {reason}", "yellow")]]


def _run_started(event: RunEvent) -> list[StyledLine]:
    about = [
        _agent(event),
        f"on {event['branch']}" if "branch" in event else "",
        f"sandbox: {event['sandbox']}" if "sandbox" in event else "",
    ]
    lines: list[StyledLine] = [
        [(f"Run {event.get('run')}", "cyan"), *((f" · {text}", "") for text in about if text)]
    ]
    if "root" in event:
        lines.append([(f"It owns {event['root']} until it ends.", "dim")])
    if caps := ", ".join(f"{name} {limit}" for name, limit in event.get("caps", {}).items()):
        lines.append([(f"Caps: {caps}", "dim")])
    return lines


def _iteration_ended(event: RunEvent, progress: Progress) -> list[StyledLine]:
    status = event.get("status", "")
    mark, colour = STATUS_MARKS.get(status, ("•", "yellow"))
    verdict: StyledLine = [(f"  {mark} {status}", colour)]
    if "commit" in event:
        verdict.append((f" {event['commit'][:8]}", "dim"))
    if "reason" in event:
        verdict.append((f" {one_line(event['reason'], 300)}", ""))
    times: StyledLine = [(f"  {format_duration(event.get('seconds', 0))}", "")]
    if (change := progress.change_seconds) is not None:
        sign, colour = ("+", "red") if change >= 0.05 else ("-", "green")
        amount = format_duration(abs(change))
        times.append((f" ({sign}{amount})", colour) if abs(change) >= 0.05 else (" (±0s)", "dim"))
    average = format_duration(progress.seconds / progress.iterations)
    text = f" · average {average} · total {format_duration(progress.seconds)}"
    if "cost_usd" in event:
        text += f" · {money(event['cost_usd'], event.get('estimated'), event.get('partial'))}"
    if progress.cost_usd is not None:
        text += f" · {cost_so_far(progress)} so far"
    return [verdict, [*times, (text, "")], *_steps(event.get("steps", {}))]


def _run_ended(progress: Progress) -> list[StyledLine]:
    ending = ending_text(progress.stop or progress.state, progress.tasks_left)
    headline: StyledLine = [(f"Run {ending}", colour_of(progress.state))]
    first, *more = (progress.message or "").splitlines() or [""]
    if first:
        headline.append((f": {first}", ""))
    totals = [counted(progress.iterations, "iteration")]
    if progress.iterations:
        totals += [
            f"total {format_duration(progress.seconds)}",
            f"average {format_duration(progress.seconds / progress.iterations)}",
            f"cost {cost_so_far(progress)}",
        ]
    if progress.tasks:
        more.append(f"Tasks: {format_task_counts(progress.tasks)}")
    below: list[StyledLine] = [[(f"  {line}", "")] for line in (*more, dotted(*totals))]
    return [[], headline, *below, *_steps(progress.steps)]


def _steps(steps: Mapping[str, float]) -> list[StyledLine]:
    text = dotted(*format_steps(steps))
    return [[(f"  {text}", "dim")]] if text else []
