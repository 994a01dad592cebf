"""The lasting lines that a run's events leave on the screen, as pieces of text with a colour."""

import time
from collections.abc import Mapping

from gitaudit.runs.progress import Event, Progress
from gitaudit.util.text import counted, one_line
from gitaudit.util.times import format_duration
from gitaudit.views.formatting import STATUS_MARKS, colour_of, dotted, money, steps_in_words
from gitaudit.views.output import StyledLine

STATE_WORDS = {
    "cap": "reached its cap",
    "limit": "hit a limit",
    "decide": "needs a decision",
    "error": "failed",
}


def cost_in_words(usd: float | None, estimated: bool | None) -> str:
    return "unknown" if usd is None else money(usd, bool(estimated))


def tasks_in_words(tasks: Mapping[str, int]) -> str:
    words = "{done:,} done, {open:,} open, {blocked:,} blocked".format(**tasks)
    humans = tasks["needs_human"]
    return f"{words} ({humans:,} need{'s' * (humans == 1)} a human)" if humans else words


def clock(moment: float) -> str:
    """Local time, with the day unless it is today."""
    local = time.localtime(moment)
    return time.strftime("%H:%M:%S" if local[:3] == time.localtime()[:3] else "%b %d %H:%M", local)


def lines_for(event: Event, progress: Progress) -> list[StyledLine]:
    """`progress` has taken `event` in. Steps, previews and unknown kinds leave no line."""
    fact = event.get
    lines: list[StyledLine] = []
    match event["kind"]:
        case "run_started":
            lines = _run_started(event)
        case "iteration_started":
            again = f" (attempt {event['attempt']})" if fact("attempt", 1) > 1 else ""
            task = f"{fact('task')}: {one_line(fact('title', ''), 100)}".removesuffix(": ")
            lines = [[], [(f"Iteration {fact('iteration')}", "cyan"), (f" · {task}{again}", "")]]
        case "stall":
            silence = format_duration(fact("seconds", 0))
            lines = [[(f"  ! Stalled? No output for {silence}; still waiting.", "yellow")]]
        case "waiting":
            until = f" until {clock(event['until'])}" if "until" in event else ""
            lines = [[(f"  Waiting{until}: {fact('reason', '')}", "yellow")]]
        case "check":
            lead = "  " if progress.iteration_started else "Before starting: "
            verdict = ("passed", "green") if fact("passed") else ("failed", "red")
            about = f" {one_line(fact('command', ''), 100)} ({format_duration(fact('seconds', 0))})"
            lines = [[(lead, ""), verdict, (about, "dim")]]
        case "notice":
            mark, colour = ("! ", "yellow") if fact("level") == "warning" else ("", "")
            indent = "  " if progress.iteration_started else ""
            lines = [[(f"{indent}{mark}{line}", colour)] for line in fact("text", "").splitlines()]
        case "iteration_ended":
            lines = _iteration_ended(event, progress)
        case "run_ended":
            lines = _run_ended(progress)
    return lines


def _run_started(event: Event) -> list[StyledLine]:
    fact = event.get
    about = [
        fact("agent", "") + (f" ({event['model']})" if "model" in event else ""),
        f"on {event['branch']}" if "branch" in event else "",
        f"sandbox: {event['sandbox']}" if "sandbox" in event else "",
    ]
    lines: list[StyledLine] = [
        [(f"Run {fact('run')}", "cyan"), *((f" · {words}", "") for words in about if words)]
    ]
    if "root" in event:
        lines.append([(f"It owns {event['root']} until it ends.", "dim")])
    if caps := ", ".join(f"{name} {limit}" for name, limit in fact("caps", {}).items()):
        lines.append([(f"Caps: {caps}", "dim")])
    return lines


def _iteration_ended(event: Event, progress: Progress) -> list[StyledLine]:
    status = event.get("status", "")
    mark, hue = STATUS_MARKS.get(status, ("•", "yellow"))
    verdict: StyledLine = [(f"  {mark} {status}", hue)]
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
    words = f" · average {average} · total {format_duration(progress.seconds)}"
    if "cost_usd" in event:
        words += f" · {cost_in_words(event['cost_usd'], event.get('estimated'))}"
    if progress.cost_usd is not None:
        words += f" · {cost_in_words(progress.cost_usd, progress.cost_estimated)} so far"
    return [verdict, [*times, (words, "")], *_steps(event.get("steps", {}))]


def _run_ended(progress: Progress) -> list[StyledLine]:
    headline: StyledLine = [
        (f"Run {STATE_WORDS.get(progress.state, progress.state)}", colour_of(progress.state))
    ]
    first, *more = (progress.message or "").splitlines() or [""]
    if first:
        headline.append((f": {first}", ""))
    totals = [counted(progress.iterations, "iteration")]
    if progress.iterations:
        totals += [
            f"total {format_duration(progress.seconds)}",
            f"average {format_duration(progress.seconds / progress.iterations)}",
            f"cost {cost_in_words(progress.cost_usd, progress.cost_estimated)}",
        ]
    if progress.tasks:
        more.append(f"Tasks: {tasks_in_words(progress.tasks)}")
    below: list[StyledLine] = [[(f"  {line}", "")] for line in (*more, dotted(*totals))]
    return [[], headline, *below, *_steps(progress.steps)]


def _steps(steps: Mapping[str, float]) -> list[StyledLine]:
    words = dotted(*steps_in_words(steps))
    return [[(f"  {words}", "dim")]] if words else []
