"""Brings an iteration's commit on to the branch, or on to a shared one that others keep moving."""

import os
import time
from collections.abc import Callable
from typing import NamedTuple

from gitaudit import __version__
from gitaudit.agents.events import Outcome
from gitaudit.commits.user_commit import Refused
from gitaudit.git.remote import Pushed, Unreachable
from gitaudit.git.replay import replay
from gitaudit.loop.context import Context
from gitaudit.loop.iteration.collect_changes import conflict_result
from gitaudit.loop.iteration.commit import make_commit, masked
from gitaudit.loop.iteration.log_entry import Story, read_words
from gitaudit.loop.result import Result, refused
from gitaudit.loop.schedule.caps import Counters, RunEnd
from gitaudit.loop.schedule.claims import SharedBranch
from gitaudit.loop.schedule.scheduler import NextTask
from gitaudit.loop.sync import fast_forward, push_iteration, push_refused, with_retry
from gitaudit.loop.workspace.journal import Journal, Work, drop_journal
from gitaudit.loop.workspace.work_tree import keep_tree
from gitaudit.record import Record, Stop, parse_records
from gitaudit.runs.folders import SCREENSHOTS
from gitaudit.util.errors import GitauditError

MAX_PUSHES = 100
_TRIES_ON_ONE_TIP = 3

Prove = Callable[[], tuple[Result, str]]
"""Tests work that is claimed to be done, and gives the tree that would then land."""


class Decision(NamedTuple):
    counters: Counters
    after: NextTask | RunEnd
    tasks_left: int


class Landed(NamedTuple):
    commit: str
    record: Record
    result: Result
    decision: Decision


class Landing:
    """`intent.work` is set. Up to the one move of the branch, a crash leaves only the intent."""

    def __init__(
        self,
        context: Context,
        journal: Journal,
        outcome: Outcome,
        *,
        timed: Callable[[Record], Record],
        decide: Callable[[Record], Decision],
    ) -> None:
        """`timed` adds the time and the transcript to a record."""
        self.journal = journal
        self._context, self._outcome = context, outcome
        self._timed, self._decide = timed, decide
        self._here = journal.branch == context.branch
        self._shared = context.shared if self._here else None
        self._kept: tuple[str, str] | None = None

    @property
    def work(self) -> Work:
        assert self.journal.work
        return self.journal.work

    def note(self, *notes: str) -> None:
        self._context.warn(note for note in notes if note not in self.work.notes)
        self.journal = self.journal._replace(work=self.work.with_notes(*notes))

    def land(self, claim: Result, prove: Prove) -> Landed:
        if self._shared:
            return self._race(self._shared, claim, prove)
        landed = self._commit(*_proven(claim, prove))
        return self._finish(landed, landed.commit)

    def _race(self, shared: SharedBranch, claim: Result, prove: Prove) -> Landed:
        """Make the commit anew on each new tip, until a push wins."""
        context, made = self._context, self._made_before_a_crash()
        result, code, tries, said = claim, None, 0, ""
        for _ in range(MAX_PUSHES):
            tip = with_retry(context, shared.fetch) or self.journal.base
            if tip != self.journal.base:
                for commit, landed in made.items():  # a push can arrive, and be reported as lost
                    if context.repo.is_ancestor(commit, tip):
                        return self._finish(landed, tip)
                result, code, tries = self._follow(tip, result), None, 0
            elif tries >= _TRIES_ON_ONE_TIP:
                result, tries = self._refused_by_host(result, said), 0
            result = self._unless_taken(shared, result)
            if code is None:
                result, code = _proven(result, prove)
            landed = self._commit(result, code)
            made[landed.commit], result = landed, landed.result
            won, said = self._push(shared, landed)
            if won:
                return self._finish(landed, landed.commit)
            # No pause on a new tip: a loop that paused after losing a race would lose again.
            time.sleep(0.2 * tries)
            tries += 1
        raise GitauditError(
            f"{context.remote} moved {MAX_PUSHES} times before {self.journal.task} could land",
            "Run fewer loops on it, or make the checks quicker. The work is kept for the next run.",
        )

    def _made_before_a_crash(self) -> dict[str, Landed]:
        """The push of one of these may have outlived its loop, and can still arrive."""
        objects, made = self._context.repo.objects, {}
        for commit in filter(objects.read, self.journal.landings):
            (record,) = parse_records(objects.commit(commit).message).records
            made[commit] = Landed(commit, record, Result(record.status), self._decide(record))
        return made

    def _commit(self, result: Result, code: str | None) -> Landed:
        context, journal, outcome = self._context, self.journal, self._outcome
        # Interrupted after no turns is how a record says that it only closes its run.
        turns = (outcome.turns or None) if result.status == "interrupted" else outcome.turns
        record = self._timed(
            Record(
                run=journal.run,
                iteration=journal.iteration,
                task=journal.task,
                status=result.status,
                agent=journal.agent,
                started=journal.started,
                duration=0,
                model=outcome.model or journal.model,
                turns=turns,
                tokens=outcome.tokens,
                cost=outcome.cost,
                checks=result.checks,
                reason=result.reason,
                denied=", ".join(outcome.denied) or None,
                kept=self._set_aside() if result.done else self._keep(),
                source=journal.task_list,
            )
        )
        decision = with_retry(context, lambda: self._decide(masked(record)))
        if isinstance(decision.after, RunEnd):
            record = record._replace(stop=Stop(decision.after.reason, decision.tasks_left))
        task = context.backlog.find(journal.task) if result.done else None
        made = make_commit(
            context.repo,
            context.signing,
            context.state.policy.config.log,
            record,
            self._story(result),
            base=journal.base,
            code=code or journal.base,
            ticks=context.backlog.tasks.ticked(task) if task else {},
        )
        if not made.violations:
            self._save(journal._replace(landings=(*journal.landings, made.commit)))
            return Landed(made.commit, masked(record), result, decision)
        if not result.done:
            raise Refused(made.violations)
        return self._commit(refused(made.violations)._replace(checks=result.checks), None)

    def _story(self, result: Result) -> Story:
        workspace, journal = self._context.workspace, self.journal
        folder = workspace.folder(journal, SCREENSHOTS)
        return Story(
            harness=f"gitaudit {__version__}",
            title=journal.title,
            words=read_words(self._outcome.final_message),
            detail=result.detail,
            notes=self.work.notes,
            appended=self.work.appended,
            steering=workspace.steering.text(list(journal.steering)),
            screenshots=sorted(os.listdir(folder)) if os.path.isdir(folder) else (),
        )

    def _set_aside(self) -> str | None:
        return self._context.repo.resolve(self.journal.ref()) if self.work.set_aside else None

    def _keep(self) -> str | None:
        """The commit at the attempt ref that holds the work; None if there is nothing to keep."""
        repo, journal, work = self._context.repo, self.journal, self.work
        if work.tree == repo.objects.commit(work.base).tree and not work.set_aside:
            return None
        if not self._kept or self._kept[0] != work.tree:
            message = f"Work on {journal.task} that has not landed"
            self._kept = work.tree, keep_tree(repo, journal.ref(), work.tree, [work.base], message)
        return self._kept[1]

    def _follow(self, tip: str, result: Result) -> Result:
        """Move to the remote's tip, and replay the code there if it is to land."""
        context = self._context
        self._keep()
        self.note(*context.workspace.keep_late_changes(self.journal))
        fast_forward(context, self.journal.base, tip)
        self._save(self.journal._replace(base=tip))
        if not result.done:
            return result
        task = context.backlog.find(self.journal.task)
        if task is None or task.state == "done":
            return Result(
                "unfinished", f"the task was done or removed on {context.remote} meanwhile"
            )
        tree, conflicts = replay(context.repo, self.work.base, self.work.tree, tip)
        self._save(self.journal._replace(work=self.work._replace(base=tip, tree=tree)))
        return conflict_result(conflicts, str(context.remote)) if conflicts else result

    def _unless_taken(self, shared: SharedBranch, result: Result) -> Result:
        task = self.journal.task
        if result.done and not with_retry(self._context, lambda: shared.claim(task)):
            return Result("unfinished", f"the claim expired, and run {shared.holder(task)} took it")
        return result

    def _refused_by_host(self, result: Result, said: str) -> Result:
        if not result.done:
            raise push_refused(self._context, said)
        return Result("refused", f"{self._context.remote} refused the commit", said, result.checks)

    def _push(self, shared: SharedBranch, landed: Landed) -> Pushed:
        after, task = landed.decision.after, self.journal.task
        goes_on = isinstance(after, NextTask) and after.task.id == task
        try:
            return shared.push(landed.commit, None if goes_on else task)
        except Unreachable as error:  # the next fetch waits for the remote
            return Pushed(False, error.message)

    def _finish(self, landed: Landed, tip: str) -> Landed:
        context, journal, record = self._context, self.journal, landed.record
        workspace, reason = context.workspace, f"{record.task} {record.status}"
        if self._shared:
            context.warn(workspace.keep_late_changes(journal))
        if tip != landed.commit:
            fast_forward(context, journal.base, tip)
        elif self._here:
            workspace.tree.advance(journal.branch, journal.base, tip, reason)
        else:
            ref = f"refs/heads/{journal.branch}"
            context.repo.run("update-ref", "-m", f"gitaudit: {reason}", ref, tip, journal.base)
        if self._here and (not landed.result.done or self.work.notes):
            context.warn(workspace.move_leftovers(journal.run, journal.iteration))
        if self._kept and not record.kept:
            context.repo.run("update-ref", "-d", journal.ref())
        close_journal(context, journal, record.status)
        if self._here:
            context.backlog.add_iteration(record)
            push_iteration(context, tip, record)
        return landed

    def _save(self, journal: Journal) -> None:
        self.journal = journal.save(self._context.workspace.store)


def _proven(claim: Result, prove: Prove) -> tuple[Result, str | None]:
    if not claim.done:
        return claim, None
    proof, code = prove()
    return claim._replace(checks=proof.checks) if proof.done else proof, code


def close_journal(context: Context, journal: Journal, status: str) -> None:
    """The iteration is on the record. Steering that the agent had no chance to use stays."""
    if status not in ("limit", "interrupted", "error"):
        context.workspace.steering.discard(list(journal.steering))
    drop_journal(context.workspace.store)
