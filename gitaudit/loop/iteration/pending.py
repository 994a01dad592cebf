"""An iteration whose agent has ended, and whose commit has not landed yet."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from gitaudit import __version__
from gitaudit.agents.events import Outcome
from gitaudit.commits.create import Refused
from gitaudit.git.diff import tree_changes
from gitaudit.git.edit_tree import with_entries
from gitaudit.git.write import Signing
from gitaudit.loop.context import Context
from gitaudit.loop.iteration.agent import environment_for
from gitaudit.loop.iteration.agent_work import AgentWork, keep_as_left
from gitaudit.loop.iteration.checks import CheckReporter, CheckSetup
from gitaudit.loop.iteration.closing_check import Closing, closing_check
from gitaudit.loop.iteration.commit import Attempt, build_record, create_iteration_commit
from gitaudit.loop.iteration.log_entry import MAX_DETAIL_LINES, EntryData, has_actions, read_summary
from gitaudit.loop.iteration.screenshots import screenshots_in
from gitaudit.loop.iteration.step_clock import StepClock
from gitaudit.loop.iteration.validate import Candidate, Validated, runs_commands, validate
from gitaudit.loop.result import Result, refused_result
from gitaudit.loop.schedule.caps import Counters, RunEnd
from gitaudit.loop.schedule.scheduler import NextTask
from gitaudit.loop.sync import with_retry
from gitaudit.loop.workspace.journal import Journal, Work
from gitaudit.loop.workspace.person import Lookout
from gitaudit.loop.workspace.undo_git import undo_git_files, undo_moves
from gitaudit.loop.workspace.work_tree import keep_tree
from gitaudit.record import Record, Stop
from gitaudit.runs.folders import SCREENSHOTS
from gitaudit.transcripts.writer import TranscriptWriter
from gitaudit.util.secrets import mask_secrets


class Live(NamedTuple):
    """An iteration that this process ran from its start."""

    agent_work: AgentWork
    clock: StepClock
    transcript: TranscriptWriter


class Decision(NamedTuple):
    """What the run does after an iteration. A run's last commit must say that it is the last."""

    counters: Counters
    after: NextTask | RunEnd
    tasks_left: int


class Committed(NamedTuple):
    commit: str
    record: Record
    result: Result
    decision: Decision


@dataclass
class PendingIteration:
    """Validates and commits the work in a journal. It moves no branch; `land` does that."""

    context: Context
    journal: Journal
    attempt: Attempt
    signing: Signing
    live: Live | None = None
    """None for an iteration that was cut short, which is never done."""
    ending: RunEnd | None = None
    """For an iteration that was cut short: how its run ended."""
    kept_commits: dict[str, str] = field(default_factory=dict, init=False)
    """The commit that `keep_work` made at the attempt ref, by its tree."""
    closings: dict[tuple[str, str], Closing | None] = field(default_factory=dict, init=False)
    """The closing check of each parent and tree, so that a second push does not repeat it."""

    @property
    def work(self) -> Work:
        assert self.journal.work
        return self.journal.work

    def save(self, journal: Journal) -> None:
        self.journal = journal.save(self.context.workspace.store)

    def add_notes(self, notes: Sequence[str]) -> None:
        """Add notes for the log entry, and warn of those that are new."""
        self.context.warn(note for note in notes if note not in self.work.notes)
        self.journal = self.journal._replace(work=self.work.with_notes(*notes))

    def validate(self, result: Result) -> Validated:
        """Test the work if `result` is done; return the final result and the tree to commit."""
        if not result.done:
            return Validated(result, self.journal.base)
        assert self.live
        context = self.context
        workspace = context.workspace
        config = context.state.policy.config
        sees_person = Lookout(lambda: workspace.watch(self.journal))
        setup = self._check_setup(self.live, sees_person)
        tree = with_entries(context.repo, self.work.tree, self.live.agent_work.generated)
        why = read_summary(self.attempt.outcome.final_message).tests_changed
        task_files = [self.journal.task_list, *self.journal.task_files]
        candidate = Candidate(self.journal.base, tree, self.live.agent_work.paths, why, task_files)
        uses_work_tree = runs_commands(setup, config, candidate)
        if uses_work_tree:
            with workspace.watch(self.journal).exclusively():
                workspace.tree.restore(tree)
                self._stage(tree)
        validated = validate(
            setup,
            config,
            candidate,
            context.secrets,
            self._snapshot,
            self._is_alone,
            self._take_fixes,
        )
        if uses_work_tree:  # checks run the agent's code, which can do all that the agent can
            self.add_notes(undo_git_files(workspace, self.journal))
            sees_person.check()
            with workspace.watch(self.journal).exclusively():
                self.add_notes(undo_moves(workspace, self.journal).notes)
                self.add_notes(workspace.keep_late_changes(self.journal))
            self.add_notes(workspace.steering.take_warnings())
        if validated.result.done:
            return Validated(result.with_checks_of(validated.result), validated.tree)
        return validated

    def commit(self, result: Result, code: str) -> Committed:
        """Make the iteration's commit. If the gate refuses done work, commit that refusal."""
        self.add_notes(self.context.workspace.backup.put_back())
        try:
            return self._commit(result, code)
        except Refused as refusal:
            if not result.done:
                raise
            refused = refused_result(refusal.violations).with_checks_of(result)
        return self._commit(refused, code)

    def decide(self, record: Record) -> Decision:
        """Return what follows this iteration. On a shared branch, this claims the next task."""
        context = self.context
        if self.ending:
            return Decision(context.state.counters, self.ending, self.journal.tasks_left)
        assert self.live
        progressed = self.live.agent_work.work.tree != self.journal.resumed
        counters = context.state.counters.after(
            record, context.settings.caps, progressed=progressed
        )
        steering = context.workspace.steering
        given = self.journal.steering
        if set(steering.waiting()) - set(given):
            counters = counters.steered(counters.skipped)
        counters = counters.steered(steering.answered_tasks(self.journal.task_list, given))
        tasks = context.backlog.tasks_after(record)
        after = context.scheduler.what_next(counters, tasks, record, self.attempt.outcome.failure)
        return Decision(counters, after, len(tasks.left))

    def keep_work(self) -> str | None:
        """Commit the work at the attempt ref and return that commit; None if there is no work."""
        repo = self.context.repo
        work = self.work
        if work.tree == repo.objects.commit(work.base).tree and not work.set_aside:
            return None
        if work.tree not in self.kept_commits:
            message = f"Work on {self.journal.task} that has not landed"
            commit = keep_tree(repo, self.journal.ref(), work.tree, [work.base], message)
            self.kept_commits = {work.tree: commit}
        return self.kept_commits[work.tree]

    def _commit(self, result: Result, code: str) -> Committed:
        context = self.context
        record = self._record(result)
        decision = with_retry(context, lambda: self.decide(record))
        stop = None
        if isinstance(decision.after, RunEnd):
            stop = Stop(decision.after.reason, decision.tasks_left)
        record = record._replace(stop=stop)
        fresh_output = ""
        if stop and (closing := self._closing_check(record, code)):
            record = record._replace(fresh_check=closing.result)
            fresh_output = closing.output
        task = context.backlog.find(record.task) if result.done else None
        commit = create_iteration_commit(
            context.repo,
            self.signing,
            context.state.policy.config.log,
            record,
            self._entry_data(result)._replace(fresh_output=fresh_output),
            base=self.journal.base,
            code=code,
            ticks=context.backlog.tasks.ticked(task) if task else {},
        )
        self.save(self.journal._replace(landings=(*self.journal.landings, commit.id)))
        return Committed(commit.id, record, result, decision)

    def _closing_check(self, record: Record, code: str) -> Closing | None:
        base = self.journal.base
        key = (base, code if record.status == "done" else base)
        if key not in self.closings:
            closing = self.closings[key] = closing_check(self.context, record, base, code)
            if closing and closing.began:  # it took time, and it ran the agent's code
                workspace = self.context.workspace
                self.add_notes(undo_git_files(workspace, self.journal))
                with workspace.watch(self.journal).exclusively():
                    self.add_notes(workspace.keep_late_changes(self.journal))
        return self.closings[key]

    def _record(self, result: Result) -> Record:
        kept = None
        if result.status == "refused":
            self._keep_generated_edits()
        if not result.done:
            kept = self.keep_work()
        elif self.work.set_aside:
            kept = self.context.repo.resolve(self.journal.ref())
        refused = [*self.attempt.refused_hosts, *self.context.sandbox.take_refused_hosts()]
        self.attempt = self.attempt._replace(refused_hosts=list(dict.fromkeys(refused)))
        attempt = self.attempt
        if self.live:
            clock = self.live.clock
            clock.enter("Committing")
            attempt = attempt._replace(
                duration=clock.seconds, steps=clock.spent(), transcript=self.live.transcript.digest
            )
        files = sorted(self.context.workspace.backup.not_restored)
        not_restored = tuple(map(mask_secrets, files)) or None
        return build_record(attempt, result, kept)._replace(not_restored=not_restored)

    def _keep_generated_edits(self) -> None:
        """Keep the agent's versions of generated files, so that a person can see what it did."""
        work = self.work
        if work.set_aside or not (self.live and self.live.agent_work.generated):
            return
        repo = self.context.repo
        tree = with_entries(repo, work.tree, self.live.agent_work.generated)
        note = keep_as_left(repo, self.journal, tree, [work.base])
        self.journal = self.journal._replace(work=work._replace(set_aside=True).with_notes(note))

    def _entry_data(self, result: Result) -> EntryData:
        workspace = self.context.workspace
        message = self.attempt.outcome.final_message
        changes = []
        if not has_actions(message):
            changes = tree_changes(self.context.repo, self.work.base, self.work.tree)
        return EntryData(
            harness=f"gitaudit {__version__}",
            title=self.journal.title,
            summary=read_summary(message),
            changes=changes,
            detail="\n".join(result.excerpt(MAX_DETAIL_LINES)),
            notes=[*self.context.workspace.unlogged, *self.work.notes],
            appended=self.work.appended,
            steering=workspace.steering.text(list(self.journal.steering)),
            screenshots=screenshots_in(workspace.folder(self.journal, SCREENSHOTS)),
        )

    def _check_setup(self, live: Live, sees_person: Lookout) -> CheckSetup:
        context = self.context
        return CheckSetup(
            context.repo,
            context.settings,
            context.sandbox,
            env=environment_for(context, self.journal),
            writable=[context.workspace.folder(self.journal, SCREENSHOTS)],
            failed_before=context.state.failed_before,
            reporter=CheckReporter(context.events, live.clock, live.transcript),
            should_stop=lambda: context.interrupts.now() or sees_person(),
        )

    def _snapshot(self) -> str:
        """Return the work tree as the generators left it."""
        workspace = self.context.workspace
        self.add_notes(undo_git_files(workspace, self.journal))
        with workspace.watch(self.journal).exclusively():
            workspace.steering.collect_file(self.journal.base)
            tree = workspace.tree.snapshot(self.journal.base).tree
            self._stage(tree)
        return tree

    def _take_fixes(self, tree: str) -> None:
        """Count the edits of the project's fixers as part of the work, not as late changes."""
        workspace = self.context.workspace
        self.add_notes(undo_git_files(workspace, self.journal))
        with workspace.watch(self.journal).exclusively():
            workspace.tree.reset_index(tree)
            self._stage(tree)

    def _is_alone(self) -> bool:
        return not self.context.workspace.watch(self.journal).persons_action()

    def _stage(self, tree: str) -> None:
        """Put `tree`, which the files hold, in git's index, noting that no person staged it."""
        mark = self.journal.mark
        self.save(self.journal._replace(mark=mark._replace(staged=(*mark.staged, tree))))
        self.context.workspace.tree.save_index()


def attempt_of(journal: Journal, outcome: Outcome) -> Attempt:
    """Return the facts of the iteration in a journal."""
    return Attempt(
        run=journal.run,
        iteration=journal.iteration,
        task=journal.task,
        source=journal.task_list,
        agent=journal.agent,
        started=journal.started,
        outcome=outcome._replace(model=outcome.model or journal.model),
        sandbox=journal.sandbox,
        withheld=journal.withheld,
        retries=journal.earlier_tries.retries,
        fallback=journal.fallback,
    )
