"""One iteration, from the intent on disk to its commit."""

import time
from contextlib import suppress

from gitaudit.agents.events import Outcome
from gitaudit.git.remote import Unreachable
from gitaudit.git.replay import replay
from gitaudit.log.layout import divide
from gitaudit.loop.context import Context
from gitaudit.loop.iteration.agent import AgentRun, launch_for
from gitaudit.loop.iteration.collect_changes import Settled, settle
from gitaudit.loop.iteration.false_start import is_false_start, receipt
from gitaudit.loop.iteration.finalize import Conclusion
from gitaudit.loop.iteration.prompt import build_prompt
from gitaudit.loop.iteration.recovery import record_unfinished
from gitaudit.loop.iteration.step_clock import StepClock
from gitaudit.loop.preflight import clean_status
from gitaudit.loop.result import Result
from gitaudit.loop.schedule.caps import RunEnd
from gitaudit.loop.schedule.scheduler import NextTask
from gitaudit.loop.workspace.journal import Journal, Work
from gitaudit.loop.workspace.refs import save_refs
from gitaudit.loop.workspace.undo_git import undo_git_files, undo_moves
from gitaudit.runs.events import record_facts
from gitaudit.runs.folders import create_iteration
from gitaudit.tasks import Task
from gitaudit.transcripts.writer import TranscriptWriter
from gitaudit.util.text import listed

_ENTRIES_IN_PROMPT = 3


def iterate(context: Context, choice: NextTask) -> NextTask | RunEnd:
    """Leave exactly one commit, unless the run is stopped first, and say what comes after it."""
    workspace, waited = context.workspace, True
    if choice.not_before:
        context.events.emit("waiting", reason=choice.waiting_for, until=choice.not_before)
        waited = context.interrupts.sleep_until(choice.not_before)
    clock = StepClock(lambda step: context.events.emit("step", step=step))
    journal, why = _begin(context, choice.task)
    if waited:
        _announce(context, journal)
    launch, prompt = launch_for(context, journal), _prompt(context, choice.task, journal, why)
    folder = workspace.folder(journal)
    with TranscriptWriter(folder, journal.agent, launch) as transcript:
        if waited and not context.interrupts.now():
            outcome, ended = AgentRun(context, journal, transcript, clock).run(launch, prompt)
            clock.enter("Verifying")
        else:
            outcome, ended = Outcome(), Result("interrupted", context.interrupts.cause)
        settled = _settle(context, choice.task, journal)
        journal = journal._replace(work=settled.work).save(workspace.store)
        if ended and ended.status == "interrupted" and is_false_start(workspace, journal):
            workspace.tree.restore(context.repo.objects.commit(journal.base).tree)
            ending = context.scheduler.requested_stop()
            record_unfinished(context, ended, ending.reason)
            return ending
        landed = Conclusion(context, outcome, settled, clock, transcript).land(journal, ended)
    context.state.counters = landed.decision.counters
    context.events.emit("iteration_ended", **record_facts(landed.record, landed.commit))
    context.emit_task_counts()
    return landed.decision.after


def _begin(context: Context, task: Task) -> tuple[Journal, str]:
    """Write the intent, then bring back the last attempt's work. Also says why that failed."""
    workspace, tasks = context.workspace, context.backlog.tasks
    status = clean_status(workspace, context.branch, context.backlog)
    assert status.head
    number = context.state.counters.iterations + 1
    create_iteration(context.repo.common_dir, context.run, number)
    receipt(workspace).unlink(missing_ok=True)
    workspace.tree.load_index(status.ignored)
    work, why = _last_attempt(context, task, status.head)
    can_write_git = context.sandbox.kind != "bubblewrap"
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
        started=time.time(),
        branch=context.branch,
        base=status.head,
        resumed=work.tree if work else context.repo.objects.commit(status.head).tree,
        ignored=status.ignored,
        steering=tuple(workspace.steering.waiting()),
        refs=save_refs(context.repo) if can_write_git else None,
        git_files=workspace.git_files.save() if can_write_git else None,
    )
    if work:
        journal._replace(work=work).save(workspace.store)
        workspace.tree.restore(work.tree)
    journal.save(workspace.store)
    return journal, why


def _announce(context: Context, journal: Journal) -> None:
    attempt = context.state.counters.attempts.get(journal.task, 0) + 1
    facts = {"task": journal.task, "title": journal.title, "attempt": attempt}
    context.events.emit("iteration_started", iteration=journal.iteration, **facts)


def _last_attempt(context: Context, task: Task, base: str) -> tuple[Work | None, str]:
    repo = context.repo
    last = context.backlog.last_attempts.get(task.id)
    if last is None or last.status == "done":
        return None, ""
    why = context.state.failures.get(last.task) or f"{last.status}: {last.reason}"
    if last.kept and context.remote and not repo.objects.read(last.kept):
        with suppress(Unreachable):  # it is there only if it was pushed
            context.remote.fetch(f"+{last.attempt_ref}:{last.attempt_ref}")
    # Deleting the ref is how a user says "start afresh".
    if not (last.kept and repo.resolve(last.attempt_ref) and repo.objects.read(last.kept)):
        return None, why + "\nNone of its work is in the files." * bool(last.kept)
    kept = repo.objects.commit(last.kept)
    tree, conflicts = replay(repo, kept.parents[0], kept.tree, base)
    if conflicts:
        why += f"\nIts work conflicts with newer commits: resolve {listed(conflicts)}."
    return Work(base, tree), why


def _prompt(context: Context, task: Task, journal: Journal, why: str) -> str:
    config = context.state.policy.config
    log = context.repo.objects.blob(f"{journal.base}:{config.log.path}") or b""
    entries = divide(log, config.log).entries[:: -1 if config.log.grows == "top" else 1]
    tail = b"\n\n".join(entries[-_ENTRIES_IN_PROMPT:]).decode(errors="replace")
    if reverted := context.backlog.reverts.get(task.id):
        why = f"{why}\nAn earlier attempt landed, and was then reverted:\n{reverted}".lstrip()
    steering, checks = (
        context.workspace.steering.text(list(journal.steering)),
        context.settings.checks,
    )
    return build_prompt(context.template, task, tail, steering, why, checks, config)


def _settle(context: Context, task: Task, journal: Journal) -> Settled:
    workspace, ticks = context.workspace, context.backlog.tasks.ticked(task)
    notes = undo_git_files(workspace, journal)
    settled = settle(
        workspace, context.state.policy, journal, undo_moves(workspace, journal), ticks
    )
    work = settled.work.with_notes(*notes, *workspace.steering.take_warnings())
    context.warn(work.notes)
    return settled._replace(work=work)
