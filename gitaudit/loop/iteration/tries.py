"""Starts an iteration's agent again while its provider fails, so that an outage is one commit."""

import os
import time
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from gitaudit.agents.events import Event, Failure, Outcome
from gitaudit.agents.registry import PLAIN
from gitaudit.agents.usage import sum_tokens
from gitaudit.loop.context import Context
from gitaudit.loop.iteration.agent import AgentRun, launch_for
from gitaudit.loop.iteration.prompt import OWN_SANDBOX_SECTION, allowed_commands_section
from gitaudit.loop.iteration.screenshots import copies_of, earlier_screenshots
from gitaudit.loop.iteration.step_clock import StepClock
from gitaudit.loop.prices import warn_of_unpriced
from gitaudit.loop.result import Result
from gitaudit.loop.schedule.lineup import Turn
from gitaudit.loop.workspace.journal import EarlierTries, Journal
from gitaudit.loop.workspace.person import Lookout
from gitaudit.record import sum_costs
from gitaudit.transcripts.format import STREAM_FILE
from gitaudit.transcripts.writer import TranscriptWriter

# After this long the iteration is recorded, so that the caps on iterations see an outage too.
_MAX_RETRY_SECONDS = 3600.0
_CUT_OFF = (
    "\n# Your provider failed a moment ago\n\n"
    "That cut off an earlier start on this task. Any work that it left is in the files: see "
    "`git status` and `git diff HEAD`, and carry on from there.\n"
)


class Tried(NamedTuple):
    context: Context
    """That of the agent which was started last."""
    journal: Journal
    outcome: Outcome
    """The last try's, with the figures of all."""
    cut_short: Result | None


def run_agent(
    context: Context,
    journal: Journal,
    transcript: TranscriptWriter,
    clock: StepClock,
    prompt: str,
) -> Tried:
    """Run the agent until a try ends for another reason than its provider, or retries must stop."""
    spent: Outcome | None = None  # by the tries in which a model answered
    while True:
        text = prompt + _CUT_OFF if spent else prompt
        outcome, cut_short = _one_try(context, journal, transcript, clock, text)
        warn_of_unpriced(context, outcome.unpriced)
        is_paid = bool(outcome.cost and outcome.cost.usd)
        # A plain command's output does not show what it did.
        has_worked = transcript.has_answer or is_paid or journal.agent == PLAIN
        failure = None if cut_short else _failure_of(context, outcome, has_worked=has_worked)
        now = time.time()
        context.lineup.note(context.agent, failure, now)
        if has_worked:
            spent = sum_outcomes(spent, outcome)
        total = (spent or outcome)._replace(
            final_message=outcome.final_message, failure=failure or outcome.failure
        )
        tried = Tried(context, journal, total, cut_short)
        if not failure or not (turn := _next_try(tried, failure, now, has_worked=bool(spent))):
            return tried
        if not _wait(tried, turn, transcript, clock):
            return tried
        context = context.using(turn.agent)
        journal = _with_next_try(context, journal, failure, spent)
        if announce_agent(context):
            transcript.add(Event("notice", f"{turn.agent.label} takes over"))


def sum_outcomes(earlier: Outcome | None, last: Outcome) -> Outcome:
    """Return the last try's outcome, with the figures of the earlier ones added."""
    if not earlier:
        return last
    turns = [each.turns for each in (earlier, last) if each.turns is not None]
    return last._replace(
        model=last.model or earlier.model,
        turns=sum(turns) if len(turns) == 2 else None,
        tokens=sum_tokens([earlier.tokens, last.tokens]),
        cost=sum_costs([earlier.cost, last.cost]),
        denied=tuple(dict.fromkeys([*earlier.denied, *last.denied])),
    )


def announce_agent(context: Context) -> bool:
    """Emit an event if the agent is another than the last one. Return whether it is."""
    fallback = context.lineup.fallback_note(context.agent)
    if context.agent.label == (context.state.agent or context.lineup.first.label):
        return False
    context.state.agent = context.agent.label
    context.events.emit(
        "agent_changed",
        agent=context.adapter.name,
        model=context.settings.model,
        fallback_for=fallback and fallback.agent,
        reason=fallback and fallback.reason,
    )
    return True


def _one_try(
    context: Context, journal: Journal, transcript: TranscriptWriter, clock: StepClock, prompt: str
) -> tuple[Outcome, Result | None]:
    """Start the agent once, with a new scratch folder and the dollars that earlier tries left."""
    earlier = journal.earlier_tries
    caps = context.settings.caps._replace(dollars=context.settings.caps.dollars - earlier.dollars)
    context = replace(context, settings=context.settings._replace(caps=caps))
    scratch = Path(context.workspace.folder(journal, earlier.scratch))
    scratch.mkdir(exist_ok=True)
    launch = launch_for(context, journal)._replace(scratch=scratch)
    # This is not part of the iteration's prompt, since a fallback may have other limits.
    if not (launch.bypass or context.settings.command):
        if context.adapter.lists_commands:
            prompt += allowed_commands_section(launch.allowed_commands())
        else:
            prompt += OWN_SANDBOX_SECTION
    is_shut_out = not (context.adapter.reads_git_folder or context.settings.command)
    with copies_of(earlier_screenshots(context, journal.task) if is_shut_out else ()) as copies:
        for folder, copy in copies.items():
            prompt = prompt.replace(folder, str(copy))
        launch = launch._replace(writable=(*launch.writable, *copies.values()))
        transcript.start(journal.agent, launch)
        return AgentRun(context, journal, transcript, clock).run(launch, prompt)


def _failure_of(context: Context, outcome: Outcome, *, has_worked: bool) -> Failure | None:
    """Return the try's failure. A fallback that cannot begin is no fault of the task or the run."""
    failure = outcome.failure
    if not failure or not context.lineup.fallback_note(context.agent):
        return failure
    if failure.kind == "auth" or (failure.kind == "error" and not has_worked):
        context.warn([f"The fallback {context.agent.label} cannot work: {failure.message}"])
        return Failure("unusable", failure.message)
    return failure


def _next_try(tried: Tried, failure: Failure, now: float, *, has_worked: bool) -> Turn | None:
    """Return the turn that follows in this iteration, or None if the iteration must end."""
    context = tried.context
    if not failure.is_providers:
        return None
    turn = context.lineup.next_turn(now)
    # A record names one agent, so another can take the iteration over only while it is empty.
    is_same_agent = turn.agent.label == context.agent.label
    may_follow = failure.passes_by_itself if is_same_agent else not has_worked
    latest = min(context.deadline, tried.journal.started + _MAX_RETRY_SECONDS)
    dollars = context.state.counters.dollars + (tried.outcome.cost.usd if tried.outcome.cost else 0)
    is_under_caps = max(turn.not_before, now) < latest and dollars < context.settings.caps.dollars
    return turn if may_follow and is_under_caps else None


def _wait(tried: Tried, turn: Turn, transcript: TranscriptWriter, clock: StepClock) -> bool:
    """Wait for the turn. Return False if the run is stopped or its time runs out meanwhile."""
    context = tried.context
    if cost := tried.outcome.cost:
        context.events.emit("cost", cost_usd=cost.usd, estimated=cost.estimated)
    if turn.not_before:
        clock.enter("Waiting")
        transcript.add(Event("notice", f"waiting for {turn.agent.label} to be back"))
        context.events.emit("waiting", reason=turn.waiting_for, until=turn.not_before)
    sees_person = Lookout(lambda: context.workspace.watch(tried.journal))
    has_waited = context.interrupts.sleep_until(turn.not_before, unless=sees_person)
    sees_person.check()
    return has_waited and time.time() < context.deadline


def _with_next_try(
    context: Context, journal: Journal, failure: Failure, spent: Outcome | None
) -> Journal:
    """Save the journal with the next try's agent, and what recovery needs of the earlier tries."""
    earlier = EarlierTries(
        number=journal.earlier_tries.number + 1,
        reason=failure.message,
        stream_bytes=os.path.getsize(context.workspace.folder(journal, STREAM_FILE)),
        spent=spent and spent._replace(failure=None),
    )
    return journal._replace(
        agent=context.adapter.name,
        model=context.settings.model,
        withheld=tuple(context.withheld_from_agent()),
        fallback=context.lineup.fallback_note(context.agent),
        earlier_tries=earlier,
    ).save(context.workspace.store)
