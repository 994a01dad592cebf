"""One iteration, from the intent on disk to its commit."""

import time
from contextlib import suppress

from gitaudit.agents.events import Outcome
from gitaudit.git.replay import replay
from gitaudit.ledger.layout import divide
from gitaudit.live.events import record_facts
from gitaudit.live.store import create_iteration
from gitaudit.live.transcripts import TranscriptWriter
from gitaudit.loop.agent_git import save_refs
from gitaudit.loop.agent_run import AgentRun, launch_for
from gitaudit.loop.caps import Ending, Next
from gitaudit.loop.choosing import as_asked
from gitaudit.loop.conclusion import Conclusion
from gitaudit.loop.context import Context
from gitaudit.loop.false_start import is_false_start, receipt
from gitaudit.loop.intent import Intent, Work
from gitaudit.loop.preflight import clean_status
from gitaudit.loop.prompt import build_prompt
from gitaudit.loop.recovery import record_unfinished
from gitaudit.loop.remote import Unreachable
from gitaudit.loop.result import Result, listed
from gitaudit.loop.settle import Settled, settle
from gitaudit.loop.settle_git import undo_git_files, undo_moves
from gitaudit.loop.steps import StepClock
from gitaudit.tasks import Task

_ENTRIES_IN_PROMPT = 3


def iterate(context: Context, choice: Next) -> Next | Ending:
    """Leave exactly one commit, unless the run is stopped first, and say what comes after it."""
    desk, waited = context.desk, True
    if choice.not_before:
        context.events.emit("waiting", reason=choice.waiting_for, until=choice.not_before)
        waited = context.interrupts.sleep_until(choice.not_before)
    clock = StepClock(lambda step: context.events.emit("step", step=step))
    intent, why = _begin(context, choice.task)
    if waited:
        _announce(context, intent)
    launch, prompt = launch_for(context, intent), _prompt(context, choice.task, intent, why)
    folder = desk.folder(intent)
    with TranscriptWriter(folder, intent.agent, launch) as transcript:
        if waited and not context.interrupts.now():
            outcome, ended = AgentRun(context, intent, transcript, clock).run(launch, prompt)
            clock.enter("Verifying")
        else:
            outcome, ended = Outcome(), Result("interrupted", context.interrupts.cause)
        settled = _settle(context, choice.task, intent)
        intent = intent._replace(work=settled.work).saved(desk.state)
        if ended and ended.status == "interrupted" and is_false_start(desk, intent):
            desk.tree.restore(context.repo.objects.commit(intent.base).tree)
            ending = as_asked(context)
            record_unfinished(context, ended, ending.reason)
            return ending
        landed = Conclusion(context, outcome, settled, clock, transcript).land(intent, ended)
    context.tally = landed.decision.tally
    context.events.emit("iteration_ended", **record_facts(landed.record, landed.commit))
    context.count_tasks()
    return landed.decision.after


def _begin(context: Context, task: Task) -> tuple[Intent, str]:
    """Write the intent, then bring back the last attempt's work. Also says why that failed."""
    desk, tasks = context.desk, context.backlog.tasks
    status = clean_status(desk, context.branch, context.backlog)
    assert status.head
    number = context.tally.iterations + 1
    create_iteration(context.repo.common_dir, context.run, number)
    receipt(desk).unlink(missing_ok=True)
    desk.tree.take_over(status.ignored)
    work, why = _last_attempt(context, task, status.head)
    can_write_git = context.sandbox.kind != "bubblewrap"
    intent = Intent(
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
        steering=tuple(desk.steering.waiting()),
        refs=save_refs(context.repo) if can_write_git else None,
        git_files=desk.git_files.save() if can_write_git else None,
    )
    if work:
        intent._replace(work=work).saved(desk.state)
        desk.tree.restore(work.tree)
    intent.saved(desk.state)
    return intent, why


def _announce(context: Context, intent: Intent) -> None:
    attempt = context.tally.attempts.get(intent.task, 0) + 1
    facts = {"task": intent.task, "title": intent.title, "attempt": attempt}
    context.events.emit("iteration_started", iteration=intent.iteration, **facts)


def _last_attempt(context: Context, task: Task, base: str) -> tuple[Work | None, str]:
    repo = context.repo
    last = context.backlog.last.get(task.id)
    if last is None or last.status == "done":
        return None, ""
    why = context.failures.get(last.task) or f"{last.status}: {last.reason}"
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


def _prompt(context: Context, task: Task, intent: Intent, why: str) -> str:
    config = context.policy.config
    log = context.repo.objects.blob(f"{intent.base}:{config.log.path}") or b""
    entries = divide(log, config.log).entries[:: -1 if config.log.grows == "top" else 1]
    tail = b"\n\n".join(entries[-_ENTRIES_IN_PROMPT:]).decode(errors="replace")
    if reverted := context.backlog.reverts.get(task.id):
        why = f"{why}\nAn earlier attempt landed, and was then reverted:\n{reverted}".lstrip()
    steering, checks = context.desk.steering.text(list(intent.steering)), context.settings.checks
    return build_prompt(context.template, task, tail, steering, why, checks, config)


def _settle(context: Context, task: Task, intent: Intent) -> Settled:
    desk, ticks = context.desk, context.backlog.tasks.ticked(task)
    notes = undo_git_files(desk, intent)
    settled = settle(desk, context.policy, intent, undo_moves(desk, intent), ticks)
    work = settled.work.noting(*notes, *desk.steering.take_warnings())
    context.warn(work.notes)
    return settled._replace(work=work)
