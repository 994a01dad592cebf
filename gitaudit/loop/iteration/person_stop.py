"""Ends a run because a person is using git in its work tree. Nothing of theirs is undone."""

from gitaudit.git.snapshot import take_snapshot
from gitaudit.loop.context import Context
from gitaudit.loop.iteration.recovery import record_unfinished
from gitaudit.loop.result import Result
from gitaudit.loop.schedule.caps import RunEnd
from gitaudit.loop.workspace.journal import Journal, Work, read_journal
from gitaudit.loop.workspace.person import PersonAtWork
from gitaudit.loop.workspace.work_tree import keep_tree
from gitaudit.record import StopReason
from gitaudit.runs.events import record_facts


def stop_for_person(context: Context, found: PersonAtWork) -> RunEnd:
    """Leave the files as they are, record the iteration if that is safe, and say what is where."""
    workspace = context.workspace
    lines = [f"{found.message}, so the run stopped. Nothing of theirs was undone."]
    journal = read_journal(workspace.store)
    if journal and journal.run == context.run:
        context.events.emit("step", step="Committing")  # the last event dates the iteration's end
        # Work that was not yet taken is mixed with the person's, so no attempt may resume from it.
        work = journal.work or Work(journal.base, journal.resumed)
        if ref := _keep_files(context, journal):
            note = f"The uncommitted changes are still in the files, and a copy is at {ref}."
            work = work.with_notes(note)
            lines += [note, "Commit, stash or discard them, then run again."]
        journal._replace(work=work, cleared=True, left_alone=True, stopped=found.message).save(
            workspace.store
        )
        result = Result("interrupted", found.message)
        if landed := record_unfinished(context, result, StopReason.ERROR):
            context.events.emit("iteration_ended", **record_facts(landed.record, landed.commit))
            lines.append(f"The iteration is recorded on {journal.branch}, in {landed.commit[:8]}.")
        elif read_journal(workspace.store):
            lines.append("The next `gitaudit run` here will record the iteration and its cost.")
    return RunEnd(StopReason.ERROR, "\n".join([*lines, found.hint]))


def _keep_files(context: Context, journal: Journal) -> str | None:
    """Copy any uncommitted changes to a ref that is never pushed, and return that ref."""
    repo = context.repo
    head = repo.resolve("HEAD") or journal.base
    found = take_snapshot(repo, head, ignored=journal.ignored)
    if not found.changes:
        return None
    ref = journal.ref("rescued")
    keep_tree(repo, ref, found.tree, [head], "The files when a person's use of git stopped the run")
    return ref
