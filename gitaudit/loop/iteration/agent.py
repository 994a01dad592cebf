"""Starts the agent for one iteration, and reads its output until it ends."""

import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from gitaudit.agents.adapter import Command, Launch
from gitaudit.agents.events import Event, Failure, Outcome
from gitaudit.agents.registry import PLAIN
from gitaudit.agents.signal import read_signal
from gitaudit.loop.context import Context
from gitaudit.loop.iteration.screenshots import earlier_screenshots
from gitaudit.loop.iteration.step_clock import StepClock
from gitaudit.loop.result import Result
from gitaudit.loop.workspace.journal import Journal
from gitaudit.loop.workspace.person import Lookout
from gitaudit.loop.workspace.refs import agent_environment
from gitaudit.loop.workspace.workspace import Workspace
from gitaudit.record import Cost, sum_costs
from gitaudit.runs.folders import SCREENSHOTS
from gitaudit.sandbox.agent_access import AgentAccess
from gitaudit.sandbox.caches import open_store
from gitaudit.sandbox.process import LINGER_SECONDS, Finished, run_process, shell
from gitaudit.sandbox.steering_file import steering_closed
from gitaudit.sandbox.tee import tee_output
from gitaudit.transcripts.format import STREAM_FILE
from gitaudit.transcripts.writer import TranscriptWriter
from gitaudit.util.litter import is_litter
from gitaudit.util.secrets import mask_secrets
from gitaudit.util.text import listed
from gitaudit.util.times import format_duration

# A plain command has no closing event, so it may go on working after it prints a signal.
_PLAIN_LINGER_SECONDS = 60.0
_PREVIEW_SECONDS = 0.05
_POLL_SECONDS = 0.5
_MAX_TAIL_CHARACTERS = 2000
_MIN_BUDGET = 0.0001


def launch_for(context: Context, journal: Journal) -> Launch:
    """Return the options that the agent is started with, and create its scratch folder."""
    dollars_left = round(context.settings.caps.dollars - context.state.counters.dollars, 4)
    scratch = Path(context.workspace.folder(journal, "scratch"))
    scratch.mkdir(exist_ok=True)
    bypass = context.sandbox.confines or context.unconfined
    folders = [context.workspace.folder(journal, SCREENSHOTS)]
    if not bypass:  # a confined agent reads only the folders that it is given
        folders += [each.folder for each in earlier_screenshots(context, journal.task)]
    cache = None
    if not (bypass or context.settings.command or context.adapter.lists_commands):
        cache = open_store(context.repo.root).cache(context.adapter.name)
    generators = (group.command for group in context.state.policy.config.generated)
    return Launch(
        root=Path(context.repo.root),
        scratch=scratch,
        bypass=bypass,
        model=context.settings.model,
        budget=max(dollars_left, _MIN_BUDGET),
        checks=context.settings.checks,
        other_commands=(*filter(None, generators), *context.settings.setup),
        writable=tuple(map(Path, folders)),
        cache=Path(cache) if cache else None,
    )


def environment_for(context: Context, journal: Journal) -> dict[str, str]:
    """Return the environment of the agent and the checks."""
    return {
        **agent_environment(context.repo, context.workspace.store),
        "GITAUDIT_RUN": journal.run,
        "GITAUDIT_ITERATION": str(journal.iteration),
        "GITAUDIT_TASK": journal.task,
        "GITAUDIT_ARTIFACTS": context.workspace.folder(journal, SCREENSHOTS),
    }


def prompt_receipt(workspace: Workspace) -> Path:
    """Return the file in which the tee process records whether the agent read its prompt."""
    return workspace.store.folder / "prompted"


def agent_never_started(workspace: Workspace, journal: Journal) -> bool:
    """Return whether the agent read no prompt, printed nothing and changed nothing.

    Such an iteration cost nothing, and is not counted. `journal.work` must be set.
    """
    work = journal.work
    if not work or work.appended or (work.notes and not journal.stopped) or work.set_aside:
        return False
    if work.tree not in (journal.resumed, workspace.repo.objects.commit(work.base).tree):
        return False
    receipt = prompt_receipt(workspace)
    # A plain command need not read its stdin, so it counts from the moment that it is started.
    prompted = receipt.exists() if journal.agent == PLAIN else _has_content(receipt)
    printed = _has_content(Path(workspace.folder(journal, STREAM_FILE)))
    artifacts = Path(workspace.folder(journal, SCREENSHOTS)).glob("*")
    took_screenshots = not all(is_litter(file.name) for file in artifacts)
    return not (prompted or printed or took_screenshots)


def _has_content(file: Path) -> bool:
    return file.exists() and file.stat().st_size > 0


class AgentRun:
    """One process of the agent, whose output goes to the transcript, the clock and the events."""

    def __init__(
        self, context: Context, journal: Journal, transcript: TranscriptWriter, clock: StepClock
    ) -> None:
        self._context = context
        self._journal = journal
        self._transcript = transcript
        self._clock = clock
        self._cost: Cost | None = None
        self._polled_at = 0.0
        self._printed_at = time.monotonic()
        self._previewed_at = 0.0
        self._last_text = ""

    def run(self, launch: Launch, prompt: str) -> tuple[Outcome, Result | None]:
        """Run the agent. Return its outcome, and the iteration's result if it was cut short."""
        context = self._context
        settings = context.settings
        adapter = context.adapter
        command = Command(shell(settings.command)) if settings.command else adapter.command(launch)
        env = {**environment_for(context, self._journal), **command.env}
        timeout = min(settings.caps.timeout, context.deadline - time.time())
        is_plain = adapter.name == PLAIN
        sees_person = Lookout(lambda: context.workspace.watch(self._journal))
        self._transcript.add(Event("prompt", prompt))
        self._clock.enter("Thinking")
        stream = context.workspace.folder(self._journal, STREAM_FILE)
        with (
            self._sandboxed(command.argv, launch, env) as argv,
            tee_output(prompt, stream, prompt_receipt(context.workspace)) as tee,
        ):
            if context.interrupts.now():  # Ctrl-C may have ended the tee as it started
                return Outcome(), Result("interrupted", context.interrupts.cause)
            finished = run_process(
                argv,
                cwd=context.repo.root,
                timeout=timeout,
                env=env,
                tee=tee,
                on_output=self._on_output,
                on_stderr=lambda data: self._follow(self._transcript.feed_stderr(data)),
                has_other_news=self._poll,
                stall_after=settings.caps.stall,
                on_stall=lambda seconds: context.events.emit("stall", seconds=round(seconds, 1)),
                should_stop=lambda: (
                    context.interrupts.now() or self._is_over_budget() or sees_person()
                ),
                has_answered=self._has_signalled if is_plain else self._has_ended,
                linger=min(
                    _PLAIN_LINGER_SECONDS if is_plain else LINGER_SECONDS, settings.caps.stall
                ),
            )
        ended = self._outcome(finished, timeout)
        sees_person.check()
        return ended

    def _outcome(self, finished: Finished, timeout: float) -> tuple[Outcome, Result | None]:
        context = self._context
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
        if outcome.failure and outcome.failure.kind == "interrupted":  # by another process
            return outcome, Result("error", f"the agent was killed (exit {finished.exit_code})")
        return outcome, None

    @contextmanager
    def _sandboxed(
        self, argv: list[str], launch: Launch, env: Mapping[str, str]
    ) -> Iterator[list[str]]:
        """Yield the sandboxed command, then undo the agent's changes to its own settings."""
        context = self._context
        agent = AgentAccess(context.adapter_in_use, context.settings.model)
        folder = context.workspace.folder(self._journal, "settings")
        try:
            with steering_closed(context.sandbox, context.repo) as sandbox:
                yield sandbox.wrap(argv, [launch.scratch, *launch.writable], env, agent.access)
        finally:
            if context.sandbox.mounts and (moved := agent.restore_settings(folder)):
                context.warn([f"Moved the agent's new settings to {folder}: {listed(moved)}."])

    def _on_output(self, data: bytes) -> None:
        self._printed_at = time.monotonic()
        # A subagent's rows come first, since this output may be the result that they led to.
        self._follow([*self._transcript.poll(), *self._transcript.feed(data)])

    def _poll(self) -> bool:
        """Follow the agent's own logs. Return whether they show that a subagent is at work."""
        if time.monotonic() - self._polled_at < _POLL_SECONDS:
            return False
        events = self._transcript.poll()
        self._polled_at = time.monotonic()
        self._follow(events)
        return bool(events)

    def _follow(self, events: Sequence[Event]) -> None:
        emit = self._context.events.emit
        for event in events:
            self._clock.follow(event)
        if (cost := self._transcript.cost_so_far()) and cost != self._cost:
            self._cost = cost
            earlier = self._journal.earlier_tries.spent
            total = sum_costs([cost, earlier.cost] if earlier else [cost]) or cost
            emit("cost", cost_usd=total.usd, estimated=total.estimated)
        if events and (text := events[-1].text[-_MAX_TAIL_CHARACTERS:].strip()):
            self._last_text = text
            now = time.monotonic()
            if events[-1].kind != "output" or now - self._previewed_at > _PREVIEW_SECONDS:
                self._previewed_at = now
                emit("output", text=mask_secrets(text).rpartition("\n")[2])

    def _has_ended(self) -> bool:
        # A background command that takes longer than any check may is taken for a server.
        silence = time.monotonic() - self._printed_at
        may_wait = silence < self._context.settings.caps.check_timeout
        return self._transcript.ended and not (self._transcript.is_waiting and may_wait)

    def _has_signalled(self) -> bool:
        return read_signal(self._last_text, self._journal.task) is not None

    def _is_over_budget(self) -> bool:
        spent = self._context.state.counters.dollars + (self._cost.usd if self._cost else 0)
        return spent >= self._context.settings.caps.dollars and not self._transcript.is_finishing
