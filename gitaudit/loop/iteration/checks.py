"""Runs the project's checks, and reports each one to whoever watches the run."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from gitaudit.agents.events import Event
from gitaudit.agents.steps import step_of_command
from gitaudit.config.loop_toml import Settings
from gitaudit.git.repo import Repo
from gitaudit.loop.iteration.step_clock import StepClock
from gitaudit.loop.result import Result
from gitaudit.record import CheckRun, Checks
from gitaudit.replay.outcome import Replay
from gitaudit.runs.events import EventLog
from gitaudit.sandbox.process import Finished, run_process, shell
from gitaudit.sandbox.steering_file import steering_closed
from gitaudit.sandbox.wrapper import Sandbox
from gitaudit.transcripts.writer import TranscriptWriter
from gitaudit.util.text import listed, one_line
from gitaudit.util.times import format_duration

_CHECK_STEPS = ("Testing", "Linting", "Typechecking")


@dataclass(frozen=True)
class CheckReporter:
    """Reports checks to a run's events and, within an iteration, to its clock and transcript."""

    events: EventLog
    clock: StepClock | None = None
    transcript: TranscriptWriter | None = None

    def started(self, command: str) -> None:
        if self.clock:
            step = step_of_command(command)
            self.clock.enter(step if step in _CHECK_STEPS else "Verifying")
        self.events.emit("output", text=command)

    def ended(self, command: str, finished: Finished) -> None:
        seconds = round(finished.seconds, 3)
        self.events.emit("check", command=command, passed=finished.ok, seconds=seconds)
        if not self.transcript:
            return
        if finished.ok:
            event = Event("notice", f"check passed: {command}\n{finished.stdout}")
        else:
            event = Event("error", f"check failed: {command}\n{finished.stdout}", failed=True)
        self.transcript.add(event)

    def replaying(self, paths: Sequence[str]) -> None:
        text = f"Replaying the checks with {listed(paths, 3)} as before the task."
        self.events.emit("notice", text=one_line(text), level="info")

    def replayed(self, replay: Replay, output: str) -> None:
        text = f"Old tests: {replay.summary}"
        level = "info" if replay.outcome == "passed" else "warning"
        self.events.emit("notice", text=one_line(text), level=level)
        if self.transcript:
            failed = replay.outcome == "failed"
            kind: Literal["error", "notice"] = "error" if failed else "notice"
            self.transcript.add(Event(kind, f"{text}\n{output}".strip(), failed=failed))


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


def run_check(setup: CheckSetup, command: str) -> Finished:
    """Run one command in the sandbox, and report it to nobody."""
    with steering_closed(setup.sandbox, setup.repo) as confined:
        return run_process(
            confined.wrap(shell(command), setup.writable, setup.env),
            cwd=setup.repo.root,
            timeout=setup.settings.caps.check_timeout,
            env=setup.env,
            merge_stderr=True,
            should_stop=setup.should_stop,
        )


def run_checks(setup: CheckSetup) -> Result:
    """Run every check, even after one fails, so that the next attempt learns of all failures."""
    commands = setup.settings.checks
    timeout = setup.settings.caps.check_timeout
    failures = []
    runs = []
    for command in commands:
        if setup.reporter:
            setup.reporter.started(command)
        finished = run_check(setup, command)
        if finished.ending == "stopped":
            return Result("interrupted", f"stopped during `{command}`")
        if setup.reporter:
            setup.reporter.ended(command, finished)
        runs.append(CheckRun(command, finished.ok, failed_before=command in setup.failed_before))
        if not finished.ok:
            problem = f"failed with exit code {finished.exit_code}"
            if finished.ending == "timeout":
                problem = f"did not end in {format_duration(timeout)}"
            failures.append((f"`{command}` {problem}", finished.stdout.strip()))
    checks = Checks(len(commands) - len(failures), len(commands)) if commands else None
    if not failures:
        return Result("done", checks=checks, check_runs=tuple(runs))
    (reason, first_output), *others = failures
    detail = [first_output, *(f"{problem}\n{output}" for problem, output in others)]
    return Result("failed", reason, "\n\n".join(detail).strip(), checks, check_runs=tuple(runs))
