"""What `gitaudit verify --recheck` prints."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from gitaudit.fresh.recheck import Claim, Rechecked, commands_of
from gitaudit.util.text import counted, one_line
from gitaudit.views.output import say

_VERDICTS = {
    "held": ("✓", "holds", "green"),
    "failed": ("✗", "does not hold", "red"),
    "unknown": ("?", "could not be confirmed", "yellow"),
    "not-run": ("-", "was not rechecked", "dim"),
}
_ADVICE = (
    "If the checks need ignored files or secret variables, give them with --copy and --env. "
    "Packages come only from `setup` in the commit's own loop.toml."
)


def show_plan(claims: Sequence[Claim], where: str, *, err: bool) -> None:
    """Print every command that is about to run."""
    if not (commands := commands_of(claims)):
        return
    tasks = counted(sum(bool(claim.commands) for claim in claims), "task")
    say(f"About to run these for {tasks}, in fresh checkouts, {where}:", err=err)
    for command in commands:
        for number, line in enumerate(command.splitlines()):
            say(f"  {'>' if number else '$'} {line}", "cyan", err=err)


def show_start(claim: Claim, number: int, total: int) -> None:
    say(f"[{number}/{total}] Rechecking {_name(claim)}", "dim", err=True)


def show_result(result: Rechecked) -> None:
    mark, words, colour = _VERDICTS[result.state]
    reason = f": {one_line(result.reason)}" if result.reason else ""
    say(f"{mark} {_name(result.claim)} {words}{reason}", colour)
    for line in result.output:
        say(f"    {line}", "dim")


def show_totals(results: Sequence[Rechecked]) -> None:
    if not results:
        say("No task was done in these commits, so there is nothing to recheck.")
        return
    states = Counter[str](result.state for result in results)
    parts = [f"{states['held']:,} of {counted(len(results), 'record')} held"]
    for state, words in (
        ("failed", "did not hold"),
        ("unknown", "could not be confirmed"),
        ("not-run", "not rechecked"),
    ):
        if states[state]:
            parts.append(f"{states[state]:,} {words}")
    if any(result.is_doubtful for result in results):
        say(f"✗ {', '.join(parts)}.", "red")
        say(_ADVICE, "dim")
    elif states["not-run"]:
        say(f"! {', '.join(parts)}.", "yellow")
    else:
        say(f"✓ {', '.join(parts)}.", "green")


def result_json(result: Rechecked) -> dict[str, Any]:
    record = result.claim.record
    return {
        "commit": result.claim.commit,
        "address": f"{record.run}/{record.iteration}",
        "task": record.task,
        "state": result.state,
        "reason": result.reason or None,
        "commands": result.claim.commands,
        "output": "\n".join(result.output) or None,
    }


def _name(claim: Claim) -> str:
    return f"{one_line(claim.record.task, 60)} ({claim.commit[:8]})"
