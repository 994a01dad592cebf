"""One iteration, from the intent on disk to its commit."""

import time
from contextlib import suppress

from gitaudit.agents.events import Event, Outcome
from gitaudit.git.replay import replay, with_entries
from gitaudit.ledger.layout import divide
from gitaudit.live.events import record_facts
from gitaudit.live.store import SCREENSHOTS, create_iteration
from gitaudit.live.transcripts import TranscriptWriter
from gitaudit.loop.agent_git import save_refs
from gitaudit.loop.agent_run import AgentRun, environment_for, launch_for
from gitaudit.loop.caps import Ending, Next
from gitaudit.loop.choosing import what_next
from gitaudit.loop.context import Context
from gitaudit.loop.generators import stale_groups
from gitaudit.loop.intent import Intent, Work
from gitaudit.loop.landing import Decision, Landing
from gitaudit.loop.preflight import clean_status
from gitaudit.loop.prompt import build_prompt
from gitaudit.loop.proof import check, regenerate_stale
from gitaudit.loop.remote import Unreachable
from gitaudit.loop.result import Result, claimed, listed
from gitaudit.loop.settle import Settled, settle
from gitaudit.loop.settle_git import undo_git_files, undo_moves
from gitaudit.loop.steps import StepClock
from gitaudit.record import Record
from gitaudit.tasks import Task

_ENTRIES_IN_PROMPT = 3


def iterate(context: Context, choice: Next) -> Next | Ending:
    """Leave exactly one commit, and say what comes after it."""
    waited = True
    if choice.not_before:
        context.events.emit("waiting", reason=choice.waiting_for, until=choice.not_before)
        waited = context.interrupts.sleep_until(choice.not_before)
    return _Iteration(context, choice.task).run(start_agent=waited)


class _Iteration:
    def __init__(self, context: Context, task: Task) -> None:
        self._context, self._desk, self._task = context, context.desk, task
        self._clock = StepClock(lambda step: context.events.emit("step", step=step))
        self._outcome = Outcome()

    def run(self, *, start_agent: bool) -> Next | Ending:
        context, task = self._context, self._task
        intent, why = self._begin()
        resumed = intent.work.tree if intent.work else context.repo.objects.commit(intent.base).tree
        launch = launch_for(context, intent)
        with TranscriptWriter(self._desk.folder(intent), intent.agent, launch) as self._transcript:
            ended: Result | None = Result("interrupted", context.interrupts.cause)
            if start_agent and not context.interrupts.now():
                intent = intent._replace(work=None).saved(self._desk.state)
                agent = AgentRun(context, intent, self._transcript, self._clock)
                self._outcome, ended = agent.run(launch, self._prompt(intent, why))
            self._settled = settled = self._settle(intent)
            self._files, self._progressed = settled.files, settled.work.tree != resumed
            claim = ended or claimed(
                self._outcome, task.id, changed=bool(settled.changed or settled.objection)
            )
            if claim.done and settled.objection:
                claim = settled.objection
            intent = intent._replace(work=settled.work).saved(self._desk.state)
            self._landing = Landing(
                context, intent, self._outcome, timed=self._timed, decide=self._decide
            )
            landed = self._landing.land(claim, self._prove)
            result, notes = landed.result, self._landing.work.notes
            if not result.done:
                told = [f"{result.status}: {result.reason}", result.detail, result.advice, *notes]
                if settled.outputs:
                    told.append(f"Generated files were put back: {listed([*settled.outputs])}.")
                context.failures[task.id] = "\n".join(filter(None, told))
            if result.status == "refused":
                self._transcript.add(Event("error", context.failures[task.id], failed=True))
        context.tally = landed.decision.tally
        context.events.emit("iteration_ended", **record_facts(landed.record, landed.commit))
        context.count_tasks()
        return landed.decision.after

    def _begin(self) -> tuple[Intent, str]:
        """Write the intent, then bring back the last attempt's work. Also says why that failed."""
        context, desk, task, tasks = (
            self._context,
            self._desk,
            self._task,
            self._context.backlog.tasks,
        )
        status = clean_status(desk, context.branch, context.backlog)
        assert status.head
        number, attempt = context.tally.iterations + 1, context.tally.attempts.get(task.id, 0) + 1
        create_iteration(context.repo.common_dir, context.run, number)
        desk.tree.take_over(status.ignored)
        work, why = self._last_attempt(status.head)
        can_write_git = context.sandbox.kind != "bubblewrap"
        intent = Intent(
            *(context.run, number, task.id, task.title, tasks.path, tasks.paths, len(tasks.left)),
            *(
                context.adapter.name,
                context.settings.model,
                time.time(),
                context.branch,
                status.head,
            ),
            ignored=status.ignored,
            steering=tuple(desk.steering.waiting()),
            refs=save_refs(context.repo) if can_write_git else None,
            git_files=desk.git_files.save() if can_write_git else None,
            work=work,
        )
        if work:
            intent.saved(desk.state)
            desk.tree.restore(work.tree)
        context.events.emit(
            "iteration_started", iteration=number, task=task.id, title=task.title, attempt=attempt
        )
        return intent, why

    def _last_attempt(self, base: str) -> tuple[Work | None, str]:
        context, repo = self._context, self._context.repo
        last = context.backlog.last.get(self._task.id)
        if last is None or last.status == "done":
            reverted = context.backlog.reverts.get(self._task.id)
            return None, f"It landed, and was then reverted:\n{reverted}" if reverted else ""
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

    def _prompt(self, intent: Intent, why: str) -> str:
        context, config = self._context, self._context.policy.config
        log = context.repo.objects.blob(f"{intent.base}:{config.log.path}") or b""
        entries = divide(log, config.log).entries[:: -1 if config.log.grows == "top" else 1]
        tail = b"\n\n".join(entries[-_ENTRIES_IN_PROMPT:]).decode(errors="replace")
        steering, checks = self._desk.steering.text(list(intent.steering)), context.settings.checks
        return build_prompt(context.template, self._task, tail, steering, why, checks, config)

    def _settle(self, intent: Intent) -> Settled:
        context = self._context
        self._clock.enter("Verifying")
        notes = undo_git_files(self._desk, intent)
        ticks = context.backlog.tasks.ticked(self._task)
        settled = settle(self._desk, context.policy, intent, undo_moves(self._desk, intent), ticks)
        settled = settled._replace(work=settled.work.noting(*notes))
        context.warn(settled.work.notes)
        return settled

    def _prove(self) -> tuple[Result, str]:
        """Regenerate and check the work as it would land, and give the tree that would."""
        context, desk, landing = self._context, self._desk, self._landing
        intent, config, changed = landing.intent, context.policy.config, self._settled.changed
        result, code = Result("done"), landing.work.tree
        regenerates = bool(stale_groups(config, changed))
        if not regenerates and not context.settings.checks:
            return result, code
        code = with_entries(context.repo, code, self._settled.outputs)
        desk.tree.restore(code)
        desk.tree.hand_back()
        if regenerates:
            timeout, stop = context.settings.caps.check_timeout, context.interrupts.now
            result = regenerate_stale(context.repo, config, changed, context.sandbox, timeout, stop)
            landing.note(*undo_git_files(desk, intent))
            desk.steering.collect_file(intent.base)
            code = desk.tree.snapshot(intent.base).tree
            desk.tree.hand_back()
        if result.done:
            env, screenshots = environment_for(context, intent), desk.folder(intent, SCREENSHOTS)
            result = check(context, env, [screenshots], self._clock, self._transcript)
        landing.note(*undo_git_files(desk, intent))
        landing.note(*undo_moves(desk, intent).notes, *desk.rescue(intent))
        return result, code

    def _timed(self, record: Record) -> Record:
        self._clock.enter("Committing")
        return record._replace(
            duration=self._clock.seconds,
            steps=self._clock.spent(),
            transcript=self._transcript.digest,
        )

    def _decide(self, record: Record) -> Decision:
        context = self._context
        tally = context.tally.after(record, context.settings.caps, progressed=self._progressed)
        if set(self._desk.steering.waiting()) - set(self._landing.intent.steering):
            tally = tally.steered()
        tasks = context.backlog.once(record)
        after = what_next(context, tally, tasks, record, self._outcome.failure)
        return Decision(tally, after, len(tasks.left))
