"""One iteration of a run, from its journal to its commit."""

import time
from contextlib import suppress

from gitaudit.agents.events import Event, Outcome
from gitaudit.git.cherry_pick import cherry_pick
from gitaudit.git.remote import Unreachable
from gitaudit.git.status import read_status
from gitaudit.log.entries import parse_entry
from gitaudit.log.layout import divide
from gitaudit.loop.context import Context
from gitaudit.loop.iteration.agent import agent_never_started, prompt_receipt
from gitaudit.loop.iteration.agent_work import AgentWork, take_agent_work
from gitaudit.loop.iteration.feedback import feedback, steering_for
from gitaudit.loop.iteration.land import land
from gitaudit.loop.iteration.pending import Committed, Live, PendingIteration, attempt_of
from gitaudit.loop.iteration.prompt import build_prompt
from gitaudit.loop.iteration.recovery import record_unfinished
from gitaudit.loop.iteration.screenshots import earlier_screenshots
from gitaudit.loop.iteration.step_clock import StepClock
from gitaudit.loop.iteration.tries import announce_agent, run_agent
from gitaudit.loop.preflight import clean_status
from gitaudit.loop.result import Result, reported_result
from gitaudit.loop.schedule.caps import RunEnd
from gitaudit.loop.schedule.scheduler import NextTask
from gitaudit.loop.workspace.journal import Journal, Work
from gitaudit.loop.workspace.person import PersonAtWork
from gitaudit.loop.workspace.refs import save_refs
from gitaudit.loop.workspace.submodule_edits import save_submodules
from gitaudit.loop.workspace.undo_git import undo_git_files, undo_moves
from gitaudit.runs.events import record_facts
from gitaudit.runs.folders import SCREENSHOTS, create_iteration
from gitaudit.tasks import Task
from gitaudit.transcripts.writer import TranscriptWriter
from gitaudit.util.secrets import mask_secrets
from gitaudit.util.text import listed

_ENTRIES_IN_PROMPT = 3
_FAILURE_LINES_IN_PROMPT = 150
_FAILURE_CHARACTERS_IN_PROMPT = 10_000


def iterate(context: Context, choice: NextTask) -> NextTask | RunEnd:
    """Run one iteration and return what follows it.

    It leaves exactly one commit, unless the run is stopped before its first agent starts.
    """
    context = context.using(choice.turn.agent)
    workspace = context.workspace
    may_start = _wait_for_start(context, choice)
    clock = StepClock(lambda step: context.events.emit("step", step=step))
    journal, last_failure = _begin(context, choice.task)
    if may_start:
        _announce(context, journal)
    prompt = _prompt(context, choice.task, journal, last_failure)
    with TranscriptWriter(workspace.folder(journal), journal.agent) as transcript:
        if may_start and not context.interrupts.now():
            context, journal, outcome, cut_short = run_agent(
                context, journal, transcript, clock, prompt
            )
            clock.enter("Verifying")
        else:
            outcome = Outcome()
            cut_short = Result("interrupted", context.interrupts.cause)
        agent_work = _take_work(context, choice.task, journal)
        journal = journal._replace(work=agent_work.work).save(workspace.store)
        if (
            cut_short
            and cut_short.status == "interrupted"
            and agent_never_started(workspace, journal)
        ):
            with workspace.watch(journal).exclusively():
                workspace.tree.restore(context.repo.objects.commit(journal.base).tree)
            ending = context.scheduler.requested_stop()
            record_unfinished(context, cut_short, ending.reason)
            return ending
        result = cut_short or _result_before_checks(outcome, journal.task, agent_work)
        committed = _finish(context, journal, outcome, result, Live(agent_work, clock, transcript))
    context.state.counters = committed.decision.counters
    context.events.emit("iteration_ended", **record_facts(committed.record, committed.commit))
    context.emit_task_counts()
    return committed.decision.after


def _wait_for_start(context: Context, choice: NextTask) -> bool:
    """Wait out a usage limit, if there is one. Return False if the run is stopped meanwhile."""
    turn = choice.turn
    if not turn.not_before:
        return True
    context.events.emit("waiting", reason=turn.waiting_for, until=turn.not_before)
    return context.interrupts.sleep_until(turn.not_before)


def _begin(context: Context, task: Task) -> tuple[Journal, str]:
    """Write the journal and restore the last attempt's work. Also return why that one failed."""
    workspace = context.workspace
    tasks = context.backlog.tasks
    # After a move, the journal is still written, so that the run's end can be recorded.
    has_moved = not context.is_at_tip()
    if has_moved:
        status = read_status(context.repo)._replace(head=context.state.tip)
    else:
        status = clean_status(workspace, context.branch, context.backlog)
    assert status.head
    number = context.state.counters.iterations + 1
    create_iteration(context.repo.common_dir, context.run, number)
    prompt_receipt(workspace).unlink(missing_ok=True)
    workspace.tree.load_index(status.ignored)
    work, last_failure = _last_attempt(context, task, status.head)
    can_write_git = not context.sandbox.mounts
    journal = Journal(
        run=context.run,
        iteration=number,
        task=task.id,
        title=task.title,
        task_list=tasks.path,
        task_files=tasks.paths,
        tasks_left=len(tasks.left),
        agent=context.adapter.name,
        model=context.settings.model,
        sandbox=context.sandbox.kind,
        withheld=tuple(context.withheld_from_agent()),
        started=time.time(),
        branch=context.branch,
        base=status.head,
        resumed=work.tree if work else context.repo.objects.commit(status.head).tree,
        ignored=status.ignored,
        steering=steering_for(context, task),
        refs=save_refs(context.repo) if can_write_git else None,
        submodules=save_submodules(context.repo),
        git_files=workspace.git_files.save() if can_write_git else None,
        mark=context.take_mark(),
        fallback=context.lineup.fallback_note(context.agent),
    )
    if has_moved:
        journal.save(workspace.store)
        raise PersonAtWork("moved HEAD")
    if work:
        # After a crash during the restore, half-written files must not pass for the work.
        journal._replace(work=work).save(workspace.store)
        with workspace.watch(journal).exclusively():
            workspace.tree.restore(work.tree)
    journal.save(workspace.store)
    return journal, last_failure


def _announce(context: Context, journal: Journal) -> None:
    context.events.emit(
        "iteration_started",
        iteration=journal.iteration,
        task=journal.task,
        title=journal.title,
        attempt=context.state.counters.attempts.get(journal.task, 0) + 1,
    )
    announce_agent(context)


def _last_attempt(context: Context, task: Task, base: str) -> tuple[Work | None, str]:
    """Return the work of the task's last attempt, applied to `base`, and why it failed."""
    repo = context.repo
    last = context.backlog.last_attempts.get(task.id)
    if last is None or last.status == "done":
        return None, ""
    failure = context.state.failures.get(last.task) or f"{last.status}: {last.reason}"
    if not last.kept:
        return None, failure
    if context.remote and not repo.objects.read(last.kept):
        with suppress(Unreachable):  # the remote has it only if it was pushed
            context.remote.fetch(f"+{last.attempt_ref}:{last.attempt_ref}")
    # A user deletes the ref to make the next attempt start from scratch.
    if not (repo.resolve(last.attempt_ref) and repo.objects.read(last.kept)):
        return None, f"{failure}\nNone of its work is in the files."
    kept = repo.objects.commit(last.kept)
    tree, conflicts = cherry_pick(repo, kept.parents[0], kept.tree, base)
    if conflicts:
        failure += f"\nIts work conflicts with newer commits: resolve {listed(conflicts)}."
    return Work(base, tree), failure


def _prompt(context: Context, task: Task, journal: Journal, last_failure: str) -> str:
    config = context.state.policy.config
    log = context.repo.objects.blob(f"{journal.base}:{config.log.path}") or b""
    entries = divide(log, config.log).entries
    oldest_first = entries[::-1] if config.log.grows == "top" else entries
    log_tail = "\n\n".join(parse_entry(entry).text for entry in oldest_first[-_ENTRIES_IN_PROMPT:])
    if reverted := context.backlog.reverts.get(task.id):
        last_failure += f"\nAn earlier attempt landed, and was then reverted:\n{reverted}"
    steering = feedback(context, journal)
    screenshots = earlier_screenshots(context, task.id)
    checks = context.settings.checks
    return build_prompt(
        context.template,
        task,
        log_tail,
        steering,
        last_failure.lstrip(),
        checks,
        config,
        screenshots,
        artifacts=context.workspace.folder(journal, SCREENSHOTS),
    )


def _take_work(context: Context, task: Task, journal: Journal) -> AgentWork:
    """Undo what the agent did to git itself, then take its work from the files."""
    workspace = context.workspace
    notes = undo_git_files(workspace, journal)
    context.secrets.read_ignored_files(context.repo)
    ticks = context.backlog.tasks.ticked(task)
    with workspace.watch(journal).exclusively():
        moves = undo_moves(workspace, journal)
        taken = take_agent_work(workspace, context.state.policy, journal, moves, ticks)
    work = taken.work.with_notes(*notes, *workspace.steering.take_warnings())
    context.warn(work.notes)
    return taken._replace(work=work)


def _result_before_checks(outcome: Outcome, task_id: str, agent_work: AgentWork) -> Result:
    changed = bool(agent_work.paths or agent_work.problem)
    result = reported_result(outcome, task_id, changed=changed)
    return agent_work.problem if result.done and agent_work.problem else result


def _finish(
    context: Context, journal: Journal, outcome: Outcome, result: Result, live: Live
) -> Committed:
    """Land the iteration. If it is not done, remember why for the next attempt's prompt."""
    attempt = attempt_of(journal, outcome)
    iteration = PendingIteration(context, journal, attempt, context.signing, live=live)
    committed = land(iteration, result)
    result = committed.result
    if result.done:
        return committed
    excerpt = result.excerpt(_FAILURE_LINES_IN_PROMPT, _FAILURE_CHARACTERS_IN_PROMPT)
    lines = [f"{result.status}: {result.reason}", *excerpt, result.advice]
    lines += iteration.work.notes
    if generated := list(live.agent_work.generated):
        lines.append(f"Generated files were put back: {listed(generated)}.")
    context.state.failures[journal.task] = mask_secrets("\n".join(filter(None, lines)))
    if result.status == "refused":
        live.transcript.add(Event("error", context.state.failures[journal.task], failed=True))
    return committed
