"""The second half of an iteration: the agent has ended, and its work is judged and recorded."""

from dataclasses import dataclass

from gitaudit.agents.events import Event, Outcome
from gitaudit.generated.generators import stale_groups
from gitaudit.git.edit_tree import with_entries
from gitaudit.loop.context import Context
from gitaudit.loop.iteration.agent import environment_for
from gitaudit.loop.iteration.collect_changes import Settled
from gitaudit.loop.iteration.land import Decision, Landed, Landing
from gitaudit.loop.iteration.step_clock import StepClock
from gitaudit.loop.iteration.validate import check, regenerate_stale
from gitaudit.loop.result import Result, claimed
from gitaudit.loop.workspace.journal import Journal
from gitaudit.loop.workspace.undo_git import undo_git_files, undo_moves
from gitaudit.record import Record
from gitaudit.runs.folders import SCREENSHOTS
from gitaudit.transcripts.writer import TranscriptWriter
from gitaudit.util.text import listed


@dataclass
class Conclusion:
    context: Context
    outcome: Outcome
    settled: Settled
    clock: StepClock
    transcript: TranscriptWriter

    def land(self, journal: Journal, ended: Result | None) -> Landed:
        """`ended` is the result if it was the loop that ended the agent."""
        context, settled = self.context, self.settled
        changed = bool(settled.changed or settled.objection)
        claim = ended or claimed(self.outcome, journal.task, changed=changed)
        if claim.done and settled.objection:
            claim = settled.objection
        landing = Landing(
            context,
            journal,
            self.outcome,
            timed=self._timed,
            decide=lambda record: self._decide(journal, record),
        )
        landed = landing.land(claim, lambda: self._prove(landing))
        if not landed.result.done:
            context.state.failures[journal.task] = self._why_not(landed.result, landing.work.notes)
        if landed.result.status == "refused":
            self.transcript.add(Event("error", context.state.failures[journal.task], failed=True))
        return landed

    def _prove(self, landing: Landing) -> tuple[Result, str]:
        """Regenerate and check the work as it would land, and give the tree that would."""
        context, workspace, journal = self.context, self.context.workspace, landing.journal
        config, changed = context.state.policy.config, self.settled.changed
        result, code = Result("done"), landing.work.tree
        regenerates = bool(stale_groups(config, changed))
        if not regenerates and not context.settings.checks:
            return result, code
        code = with_entries(context.repo, code, self.settled.outputs)
        workspace.tree.restore(code)
        workspace.tree.save_index()
        if regenerates:
            timeout, stop = context.settings.caps.check_timeout, context.interrupts.now
            result = regenerate_stale(context.repo, config, changed, context.sandbox, timeout, stop)
            landing.note(*undo_git_files(workspace, journal))
            workspace.steering.collect_file(journal.base)
            code = workspace.tree.snapshot(journal.base).tree
            workspace.tree.save_index()
        if result.done:
            env, screenshots = (
                environment_for(context, journal),
                workspace.folder(journal, SCREENSHOTS),
            )
            result = check(context, env, [screenshots], self.clock, self.transcript)
        landing.note(*undo_git_files(workspace, journal))
        landing.note(*undo_moves(workspace, journal).notes, *workspace.keep_late_changes(journal))
        landing.note(*workspace.steering.take_warnings())
        return result, code

    def _timed(self, record: Record) -> Record:
        self.clock.enter("Committing")
        return record._replace(
            duration=self.clock.seconds, steps=self.clock.spent(), transcript=self.transcript.digest
        )

    def _decide(self, journal: Journal, record: Record) -> Decision:
        context, progressed = self.context, self.settled.work.tree != journal.resumed
        counters = context.state.counters.after(
            record, context.settings.caps, progressed=progressed
        )
        if set(context.workspace.steering.waiting()) - set(journal.steering):
            counters = counters.steered()
        tasks = context.backlog.tasks_after(record)
        after = context.scheduler.what_next(counters, tasks, record, self.outcome.failure)
        return Decision(counters, after, len(tasks.left))

    def _why_not(self, result: Result, notes: tuple[str, ...]) -> str:
        """For the next attempt's prompt."""
        told = [f"{result.status}: {result.reason}", result.detail, result.advice, *notes]
        if outputs := list(self.settled.outputs):
            told.append(f"Generated files were put back: {listed(outputs)}.")
        return "\n".join(filter(None, told))
