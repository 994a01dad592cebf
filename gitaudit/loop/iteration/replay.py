"""Runs the checks again with the parent's tests, to see whether a task passed by changing them."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from gitaudit.fresh.own_text import stand_ins
from gitaudit.git.diff import tree_changes
from gitaudit.git.edit_tree import with_entries
from gitaudit.git.snapshot import take_snapshot
from gitaudit.loop.iteration.checks import CheckSetup, run_check
from gitaudit.loop.result import Result
from gitaudit.loop.workspace.swap import Swap
from gitaudit.record import Replay
from gitaudit.replay.output import failed_tests, short_name, why_inconclusive
from gitaudit.replay.paths import classifier
from gitaudit.replay.plan import Plan, plan_replay
from gitaudit.util.text import listed, one_line

_MAX_TESTS = 5
_PARAMETERS = re.compile(r"(::\w+)\[.*")  # of pytest's cases, which count as one test
_NO_REASON = re.compile(r"(?i)\W*(?:(?:none|n/?a)(?: *[(,.;].*)?|no|yes|why|nothing)?\W*")
_ADVICE = """\
The checks pass only because you changed {paths}. Do one of these:
- Put the tests back as they were, and fix the code.
- If the task does change what the tests should expect, keep your change, and say why on a line \
`Tests changed: why` in your final message. A person will read it.
- If you can do neither, say BLOCKED."""


class _Round(NamedTuple):
    """One run of the commands on swapped files."""

    failures: dict[str, str]
    """The output of each command that failed."""
    rewritten: list[str]

    @property
    def tests(self) -> list[str]:
        return [name for output in self.failures.values() for name in failed_tests(output)]


def reason_given(text: str) -> str:
    """Return the first paragraph of what followed `Tests changed:`, unless it says nothing."""
    reason = one_line(text.strip().partition("\n\n")[0])
    return "" if _NO_REASON.fullmatch(reason) else reason


def replay_old_tests(
    setup: CheckSetup, base: str, tree: str, passed: Result, explanation: str = ""
) -> Result:
    """Return `passed` with the replay's outcome, or a failure if that needs an `explanation`.

    The work tree must hold `tree`, in which the checks have `passed`. It is left as it was.
    """
    plan = plan_replay(setup.repo, base, tree, setup.settings.checks, setup.settings.tests)
    if plan is None:
        return passed
    explanation = reason_given(explanation)
    replay, failures = _replay(setup, plan, base, tree, is_explained=bool(explanation))
    if replay is None:
        return Result("interrupted", "stopped during the replay of the old tests")
    if setup.reporter:
        setup.reporter.replayed(replay, failures)
    if replay.outcome == "passed":
        return passed._replace(replay=replay)
    if replay.outcome == "not replayed" or explanation:
        return passed._replace(replay=replay, tests_changed=explanation or None)
    return passed._replace(
        status="failed",
        reason=f"the old tests fail on the new code{replay.names(': ')}",
        more_outputs=tuple(
            (f"`{command}` with the old tests:", output) for command, output in failures.items()
        ),
        advice=_ADVICE.format(paths=listed(plan.restored)),
        replay=replay,
    )


def _replay(
    setup: CheckSetup, plan: Plan, base: str, tree: str, *, is_explained: bool
) -> tuple[Replay | None, dict[str, str]]:
    """Return the outcome, or None if the run was stopped, and the output of what failed."""
    if plan.tree is None:
        return Replay("not replayed", plan.obstacle), {}
    if setup.reporter:
        setup.reporter.replaying(plan.restored)
    last = _run_in(setup, tree, plan.tree, plan.commands)
    if last and last.failures and not all(map(why_inconclusive, last.failures.values())):
        # All of them, since a later command may use what an earlier one builds.
        last = _run_in(setup, tree, plan.tree, plan.commands)
    if last is None or setup.should_stop():
        return None, {}
    if all(map(why_inconclusive, last.failures.values())):
        obstacle = plan.obstacle
        if last.failures:
            obstacle = why_inconclusive(next(iter(last.failures.values())))
        elif rewritten := [path for path in last.rewritten if path in plan.restored]:
            obstacle = f"the checks themselves rewrite {listed(rewritten)}"
        return Replay("not replayed" if obstacle else "passed", obstacle), {}
    failed_before = False
    if is_explained and plan.source_changed:
        if not (before := _run_in(setup, tree, base, plan.commands)):
            return None, {}
        both_fail = before.failures.keys() & last.failures.keys()
        failed_before = bool(set(before.tests) & set(last.tests) if last.tests else both_fail)
    names = list(dict.fromkeys(_PARAMETERS.sub(r"\1", name) for name in last.tests))
    shown = [short_name(name) for name in names[:_MAX_TESTS]]
    replay = Replay(
        "failed",
        tests=tuple(name.replace(", ", ",") for name in shown),
        more_tests=len(names) - len(shown),
        failed_before=failed_before,
        source_changed=plan.source_changed,
    )
    return replay, last.failures


def _run_in(setup: CheckSetup, tree: str, wanted: str, commands: Sequence[str]) -> _Round | None:
    """Run the commands with `wanted` in place of `tree`. Return None if the run is stopped."""
    repo = setup.repo
    kind_of = classifier(setup.settings.tests)

    def is_test(path: str) -> bool:
        return kind_of(path) != "source"

    files = take_snapshot(repo, tree)
    # The first run of the checks may have rewritten snapshots. What else it wrote can stay.
    entries = {change.path: change.old for change in files.changes if is_test(change.path)}
    entries |= {change.path: change.new for change in tree_changes(repo, tree, wanted)}
    if setup.tripped_on_log:
        entries |= stand_ins(repo)
    failures = {}
    swapped = with_entries(repo, files.tree, entries)
    with Swap(repo).holding(files.tree, swapped, is_test) as rewritten:
        for command in commands:
            finished = run_check(setup, command)
            if finished.ending == "stopped":
                return None
            if not finished.ok:
                ending = "\nIt did not end in time." if finished.ending == "timeout" else ""
                failures[command] = finished.stdout.strip() + ending
    return _Round(failures, rewritten)
