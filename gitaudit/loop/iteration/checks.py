"""Runs the project's checks, and reports each one to whoever watches the run."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from gitaudit.agents.events import Event
from gitaudit.agents.steps import step_of_check
from gitaudit.config.loop_toml import Settings
from gitaudit.fresh.own_text import may_blame_own_text, stand_ins
from gitaudit.git.edit_tree import with_entries
from gitaudit.git.repo import Repo
from gitaudit.git.snapshot import take_snapshot
from gitaudit.loop.iteration.step_clock import StepClock
from gitaudit.loop.result import Result
from gitaudit.loop.workspace.swap import Swap
from gitaudit.record import CheckRun, Checks, Replay
from gitaudit.runs.events import EventLog
from gitaudit.sandbox.kept_output import KeptOutput
from gitaudit.sandbox.process import Finished, run_process, shell
from gitaudit.sandbox.steering_file import steering_closed
from gitaudit.sandbox.wrapper import Sandbox
from gitaudit.transcripts.checks import check_events
from gitaudit.transcripts.writer import TranscriptWriter
from gitaudit.util.text import listed, one_line
from gitaudit.util.times import format_duration


@dataclass(frozen=True)
class CheckReporter:
    """Reports checks to a run's events and, within an iteration, to its clock and transcript."""

    events: EventLog
    clock: StepClock | None = None
    transcript: TranscriptWriter | None = None

    def started(self, command: str) -> None:
        if self.clock:
            self.clock.enter(step_of_check(command))
        self.events.emit("output", text=command)

    def ended(self, command: str, finished: Finished) -> None:
        seconds = round(finished.seconds, 3)
        self.events.emit("check", command=command, passed=finished.ok, seconds=seconds)
        self._store(check_events(command, finished.stdout, passed=finished.ok))

    def replaying(self, paths: Sequence[str]) -> None:
        if self.clock:
            self.clock.enter("Verifying")  # as Testing, it would look like an agent's struggle
        text = f"Replaying the checks with {listed(paths, 3)} as before the task."
        self.events.emit("notice", text=one_line(text), level="info")

    def replayed(self, replay: Replay, failures: Mapping[str, str]) -> None:
        """Report a replay, with the output of each command that failed in it."""
        text = f"Old tests: {replay.summary}"
        level = "info" if replay.outcome == "passed" else "warning"
        self.events.emit("notice", text=one_line(text), level=level)
        for command, output in failures.items():
            self._store(check_events(command, output, passed=False, old_tests=True))
        failed = replay.outcome == "failed"
        self._store([Event("error" if failed else "notice", text, failed=failed)])

    def _store(self, events: Iterable[Event]) -> None:
        if self.transcript:
            for event in events:
                self.transcript.add(event)


@dataclass(frozen=True)
class CheckSetup:
    """Where and how checks and generators are run."""

    repo: Repo
    settings: Settings
    sandbox: Sandbox
    env: Mapping[str, str] | None = None
    writable: Sequence[str] = ()
    """The folders outside the work tree that a check may write."""
    reporter: CheckReporter | None = None
    should_stop: Callable[[], bool] = lambda: False
    failed_before: Collection[str] = ()
    """The checks that already failed when the run began."""
    tripped_on_log: set[str] = field(default_factory=set)
    """Filled with the commands that passed only with gitaudit's own text out of the way."""


def run_check(setup: CheckSetup, command: str) -> Finished:
    """Run one command in the sandbox, and report it to nobody."""
    output = KeptOutput()
    with steering_closed(setup.sandbox, setup.repo) as confined:
        finished = run_process(
            confined.wrap(shell(command), setup.writable, setup.env),
            cwd=setup.repo.root,
            timeout=setup.settings.caps.check_timeout,
            env=setup.env,
            merge_stderr=True,
            on_output=output.add,
            should_stop=setup.should_stop,
        )
    return finished._replace(stdout=output.text)


def run_past_own_text(setup: CheckSetup, command: str) -> Finished:
    """Run one command. If it may have failed on the log, run it again with a blank one."""
    repo = setup.repo
    finished = run_check(setup, command)
    if not may_blame_own_text(repo, command, finished):
        return finished
    files = take_snapshot(repo, "HEAD").tree
    with Swap(repo).holding(files, with_entries(repo, files, stand_ins(repo)), lambda path: False):
        finished = run_check(setup, command)
    if finished.ok:
        setup.tripped_on_log.add(command)
    return finished


def run_checks(setup: CheckSetup, hooks: Mapping[str, Finished] | None = None) -> Result:
    """Run every check, even after one fails, so that the next attempt learns of all failures.

    `hooks` are the project's pre-commit checks, which have run already, and count as checks.
    """
    ended = list((hooks or {}).items())
    for command in setup.settings.checks:
        if any(finished.ending == "stopped" for _, finished in ended):
            break
        if setup.reporter:
            setup.reporter.started(command)
        finished = run_past_own_text(setup, command)
        ended.append((command, finished))
        if setup.reporter and finished.ending != "stopped":
            setup.reporter.ended(command, finished)
    return _result_of(setup, ended)


def _result_of(setup: CheckSetup, ended: Sequence[tuple[str, Finished]]) -> Result:
    """Return what follows from the way that these commands ended."""
    timeout = setup.settings.caps.check_timeout
    failures = []
    runs = []
    for command, finished in ended:
        if finished.ending == "stopped":
            return Result("interrupted", f"stopped during `{command}`")
        runs.append(CheckRun(command, finished.ok, failed_before=command in setup.failed_before))
        if not finished.ok:
            problem = f"failed with exit code {finished.exit_code}"
            if finished.ending == "timeout":
                problem = f"did not end in {format_duration(timeout)}"
            failures.append((f"`{command}` {problem}", finished.stdout.strip()))
    checks = Checks(len(runs) - len(failures), len(runs)) if runs else None
    if not failures:
        return Result("done", checks=checks, check_runs=tuple(runs))
    (reason, output), *others = failures
    return Result(
        "failed", reason, output, checks, check_runs=tuple(runs), more_outputs=tuple(others)
    )
