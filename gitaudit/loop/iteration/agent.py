"""Starts the agent for one iteration, and follows its stream to the end."""

import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from gitaudit.agents.adapter import Command, Launch
from gitaudit.agents.events import Event, Failure, Outcome
from gitaudit.agents.registry import PLAIN
from gitaudit.agents.signal import read_signal
from gitaudit.agents.steps import step_of
from gitaudit.loop.context import Context
from gitaudit.loop.iteration.false_start import receipt
from gitaudit.loop.iteration.step_clock import StepClock
from gitaudit.loop.result import Result
from gitaudit.loop.workspace.journal import Journal
from gitaudit.loop.workspace.refs import agent_environment
from gitaudit.runs.folders import SCREENSHOTS
from gitaudit.sandbox.agent_settings import AgentSettings
from gitaudit.sandbox.process import LINGER_SECONDS, run_process, shell
from gitaudit.sandbox.tee import tee_output
from gitaudit.transcripts.format import STREAM_FILE
from gitaudit.transcripts.writer import TranscriptWriter
from gitaudit.util.secrets import mask_secrets
from gitaudit.util.text import listed
from gitaudit.util.times import format_duration

# A plain command has no closing event, so a signal that it printed may not be its last word.
_PLAIN_LINGER_SECONDS = 60.0
_PREVIEW_SECONDS = 0.05
_TAIL = 2000


def launch_for(context: Context, journal: Journal) -> Launch:
    scratch = Path(context.workspace.folder(journal, "scratch"))
    scratch.mkdir(exist_ok=True)
    return Launch(
        root=Path(context.repo.root),
        scratch=scratch,
        bypass=context.sandbox.confines or context.unconfined,
        model=context.settings.model,
        budget=max(
            round(context.settings.caps.dollars - context.state.counters.dollars, 4), 0.0001
        ),
        checks=context.settings.checks,
        writable=(Path(context.workspace.folder(journal, SCREENSHOTS)),),
    )


def environment_for(context: Context, journal: Journal) -> dict[str, str]:
    """For the agent and the checks."""
    return {
        **agent_environment(context.repo, context.workspace.store),
        "GITAUDIT_RUN": journal.run,
        "GITAUDIT_ITERATION": str(journal.iteration),
        "GITAUDIT_TASK": journal.task,
        "GITAUDIT_ARTIFACTS": context.workspace.folder(journal, SCREENSHOTS),
    }


class AgentRun:
    def __init__(
        self, context: Context, journal: Journal, transcript: TranscriptWriter, clock: StepClock
    ) -> None:
        self._context, self._journal = context, journal
        self._transcript, self._clock = transcript, clock
        self._dollars = self._previewed = 0.0
        self._last_words = ""

    def run(self, launch: Launch, prompt: str) -> tuple[Outcome, Result | None]:
        """The outcome, and the iteration's result if it was the loop that ended the agent."""
        context, settings, adapter = self._context, self._context.settings, self._context.adapter
        command = Command(shell(settings.command)) if settings.command else adapter.command(launch)
        env = {**environment_for(context, self._journal), **command.env}
        timeout = min(settings.caps.timeout, context.deadline - time.time())
        is_plain = adapter.name == PLAIN
        self._transcript.add(Event("prompt", prompt))
        self._clock.enter("Thinking")
        stream = context.workspace.folder(self._journal, STREAM_FILE)
        with (
            self._sandboxed(command.argv, launch, env) as argv,
            tee_output(prompt, stream, receipt(context.workspace)) as tee,
        ):
            if context.interrupts.now():  # Ctrl-C may have ended the tee as it started
                return Outcome(), Result("interrupted", context.interrupts.cause)
            finished = run_process(
                argv,
                cwd=context.repo.root,
                timeout=timeout,
                env=env,
                tee=tee,
                on_output=self._take,
                stall_after=settings.caps.stall,
                on_stall=lambda seconds: context.events.emit("stall", seconds=round(seconds, 1)),
                should_stop=lambda: context.interrupts.now() or self._is_over_budget(),
                has_answered=self._has_signalled if is_plain else lambda: self._transcript.ended,
                linger=min(
                    _PLAIN_LINGER_SECONDS if is_plain else LINGER_SECONDS, settings.caps.stall
                ),
            )
        exit_code = {"exited": finished.exit_code, "lingered": 0}.get(finished.ending)
        outcome = self._transcript.finish(exit_code, mask_secrets(finished.stderr))
        if finished.ending == "timeout":
            return outcome, Result(
                "timeout", f"the agent did not end in {format_duration(timeout)}"
            )
        if finished.ending == "stopped" and context.interrupts.now():
            return outcome, Result("interrupted", context.interrupts.cause)
        if finished.ending == "stopped":
            return outcome._replace(failure=Failure("budget", "the dollar cap was reached")), None
        if outcome.failure and outcome.failure.kind == "interrupted":  # and not by the loop
            return outcome, Result("error", f"the agent was killed (exit {finished.exit_code})")
        return outcome, None

    @contextmanager
    def _sandboxed(
        self, argv: list[str], launch: Launch, env: Mapping[str, str]
    ) -> Iterator[list[str]]:
        context, adapter = self._context, self._context.adapter
        writable = [launch.scratch, *launch.writable, *adapter.state_paths()]
        own, aside = AgentSettings(adapter), context.workspace.folder(self._journal, "settings")
        try:
            yield context.sandbox.wrap(argv, writable, env, own.paths, adapter.cache_paths())
        finally:
            if context.sandbox.mounts and (moved := own.restore(aside)):
                context.warn([f"Moved the agent's new settings to {aside}: {listed(moved)}."])

    def _take(self, data: bytes) -> None:
        events, emit = self._transcript.feed(data), self._context.events.emit
        for event in events:
            if step := step_of(event):
                self._clock.enter(step)
            if event.cost is not None:
                self._dollars += event.cost
                emit("cost", cost_usd=round(self._dollars, 6))
        if events and (words := events[-1].text[-_TAIL:].strip()):
            self._last_words = words
            if events[-1].kind != "output" or time.monotonic() - self._previewed > _PREVIEW_SECONDS:
                self._previewed = time.monotonic()
                emit("output", text=mask_secrets(words).rpartition("\n")[2])

    def _has_signalled(self) -> bool:
        return read_signal(self._last_words, self._journal.task) is not None

    def _is_over_budget(self) -> bool:
        spent = self._context.state.counters.dollars + self._dollars
        return spent >= self._context.settings.caps.dollars and not self._transcript.ended
