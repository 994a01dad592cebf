"""The second half of an iteration: the agent has ended, and its work is judged and recorded."""

from dataclasses import dataclass

from gitaudit.agents.events import Event, Outcome
from gitaudit.git.edit_tree import with_entries
from gitaudit.live.store import SCREENSHOTS
from gitaudit.live.transcripts import TranscriptWriter
from gitaudit.loop.agent_run import environment_for
from gitaudit.loop.choosing import what_next
from gitaudit.loop.context import Context
from gitaudit.loop.generators import stale_groups
from gitaudit.loop.intent import Intent
from gitaudit.loop.landing import Decision, Landed, Landing
from gitaudit.loop.proof import check, regenerate_stale
from gitaudit.loop.result import Result, claimed, listed
from gitaudit.loop.settle import Settled
from gitaudit.loop.settle_git import undo_git_files, undo_moves
from gitaudit.loop.steps import StepClock
from gitaudit.record import Record


@dataclass
class Conclusion:
    context: Context
    outcome: Outcome
    settled: Settled
    clock: StepClock
    transcript: TranscriptWriter

    def land(self, intent: Intent, ended: Result | None) -> Landed:
        """`ended` is the result if it was the loop that ended the agent."""
        context, settled = self.context, self.settled
        changed = bool(settled.changed or settled.objection)
        claim = ended or claimed(self.outcome, intent.task, changed=changed)
        if claim.done and settled.objection:
            claim = settled.objection
        landing = Landing(
            context,
            intent,
            self.outcome,
            timed=self._timed,
            decide=lambda record: self._decide(intent, record),
        )
        landed = landing.land(claim, lambda: self._prove(landing))
        if not landed.result.done:
            context.failures[intent.task] = self._why_not(landed.result, landing.work.notes)
        if landed.result.status == "refused":
            self.transcript.add(Event("error", context.failures[intent.task], failed=True))
        return landed

    def _prove(self, landing: Landing) -> tuple[Result, str]:
        """Regenerate and check the work as it would land, and give the tree that would."""
        context, desk, intent = self.context, self.context.desk, landing.intent
        config, changed = context.policy.config, self.settled.changed
        result, code = Result("done"), landing.work.tree
        regenerates = bool(stale_groups(config, changed))
        if not regenerates and not context.settings.checks:
            return result, code
        code = with_entries(context.repo, code, self.settled.outputs)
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
            result = check(context, env, [screenshots], self.clock, self.transcript)
        landing.note(*undo_git_files(desk, intent))
        landing.note(*undo_moves(desk, intent).notes, *desk.rescue(intent))
        landing.note(*desk.steering.take_warnings())
        return result, code

    def _timed(self, record: Record) -> Record:
        self.clock.enter("Committing")
        return record._replace(
            duration=self.clock.seconds, steps=self.clock.spent(), transcript=self.transcript.digest
        )

    def _decide(self, intent: Intent, record: Record) -> Decision:
        context, progressed = self.context, self.settled.work.tree != intent.resumed
        tally = context.tally.after(record, context.settings.caps, progressed=progressed)
        if set(context.desk.steering.waiting()) - set(intent.steering):
            tally = tally.steered()
        tasks = context.backlog.once(record)
        after = what_next(context, tally, tasks, record, self.outcome.failure)
        return Decision(tally, after, len(tasks.left))

    def _why_not(self, result: Result, notes: tuple[str, ...]) -> str:
        """For the next attempt's prompt."""
        told = [f"{result.status}: {result.reason}", result.detail, result.advice, *notes]
        if outputs := list(self.settled.outputs):
            told.append(f"Generated files were put back: {listed(outputs)}.")
        return "\n".join(filter(None, told))
