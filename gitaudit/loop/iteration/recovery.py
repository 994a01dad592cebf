"""Recovers from a crash: first saves the unfinished work at its ref, then records the iteration."""

import hashlib
import os
import shutil
from contextlib import suppress
from pathlib import Path

from gitaudit.agents.adapter import Launch
from gitaudit.agents.events import Outcome
from gitaudit.agents.registry import adapter
from gitaudit.gate.policy import policy_at
from gitaudit.git.operations import operation_under_way
from gitaudit.git.stale_locks import clear_stale_locks
from gitaudit.git.status import read_status
from gitaudit.git.write import Signing
from gitaudit.loop.context import Context
from gitaudit.loop.iteration.agent import agent_never_started
from gitaudit.loop.iteration.agent_work import take_agent_work
from gitaudit.loop.iteration.land import close_journal, land, land_beside_person
from gitaudit.loop.iteration.pending import Committed, PendingIteration, attempt_of
from gitaudit.loop.iteration.tries import sum_outcomes
from gitaudit.loop.result import Result
from gitaudit.loop.schedule.caps import RunEnd
from gitaudit.loop.workspace import refs
from gitaudit.loop.workspace.journal import Journal, Work, drop_journal, read_journal
from gitaudit.loop.workspace.store import RUN
from gitaudit.loop.workspace.swap import Swap
from gitaudit.loop.workspace.undo_git import undo_git_files, undo_moves
from gitaudit.loop.workspace.unstaged import put_back
from gitaudit.loop.workspace.work_tree import keep_tree
from gitaudit.loop.workspace.workspace import Workspace
from gitaudit.record import StopReason
from gitaudit.runs.folders import EVENTS_FILE, run_folder
from gitaudit.sandbox.process_tree import end_run_processes
from gitaudit.signing.signer import agent_signing
from gitaudit.trailers import parse_records
from gitaudit.transcripts.format import STREAM_FILE
from gitaudit.util.errors import GitauditError
from gitaudit.util.text import listed

# A change made more than this long after a run's last activity is taken to be the user's.
_GRACE_SECONDS = 60
_CHUNK_BYTES = 1 << 16


def recover_work_tree(workspace: Workspace, run: str, started: float) -> list[str]:
    """Make `run` the work tree's owner, cleaning up after a crashed run. Return notes on that.

    This ends the crashed run's processes and moves its work from the files to a ref. It needs no
    setting and no key, so it is called before anything is read that the agent could have changed.
    """
    notes = []
    until = float("inf")
    if crashed := workspace.store.read(RUN):
        crashed_run, since = crashed
        end_run_processes(crashed_run)
        workspace.store.clear_temporary()
        until = _last_activity(workspace, crashed_run) + _GRACE_SECONDS
        clear_stale_locks(workspace.repo, since, until)
    workspace.store.write(RUN, [run, started])
    notes += Swap(workspace.repo).recover()
    notes += put_back(workspace.repo, workspace.store)
    ref = f"refs/gitaudit/rescued/{run}/0"
    if workspace.tree.finish_advance(ref):
        notes.append(f"Files that the last run left in the work tree are at {ref}.")
    journal = read_journal(workspace.store)
    if journal and not journal.cleared:
        if landed := _landed_commit(workspace, journal):
            notes += _clean_after_landing(workspace, journal, landed)
        else:
            notes += _move_work_to_ref(workspace, journal)
    return notes + _close_backup(workspace, until)


def record_unfinished(context: Context, result: Result, reason: StopReason) -> Committed | None:
    """Commit the journal's iteration, whose work is out of the files, as the last of its run.

    Returns None if there is nothing to record, or if the agent never started. In that case a
    commit is made only to say why a run with earlier iterations ended.
    """
    workspace = context.workspace
    repo = context.repo
    if not (journal := read_journal(workspace.store)):
        return None
    if landed := _landed_commit(workspace, journal):
        record = parse_records(repo.objects.commit(landed).message).records[0]
        close_journal(context, journal, record.status)
        return None
    if not (tip := repo.resolve(f"refs/heads/{journal.branch}")):
        context.warn([f"{journal.branch} is gone, so run {journal.run} cannot be recorded on it."])
        drop_journal(workspace.store)
        return None
    if agent_never_started(workspace, journal):
        # Nothing is lost: its steering stays queued, and resumed work is at the last attempt's ref.
        shutil.rmtree(workspace.folder(journal), ignore_errors=True)
        if not journal.landings and journal.iteration == 1:
            drop_journal(workspace.store)
            return None
        journal = journal._replace(work=Work(tip, repo.objects.commit(tip).tree))
        result = result._replace(status="interrupted")
        attempt = attempt_of(journal, Outcome())._replace(agent_started=False)
    else:
        outcome, digest = _read_stream(workspace, journal)
        duration = max(_last_agent_activity(workspace, journal) - journal.started, 0)
        attempt = attempt_of(journal, outcome)._replace(duration=duration, transcript=digest)
    workspace.tree.load_index(read_status(repo).ignored)
    signing = _signing_for(context, journal.agent)
    journal = journal._replace(base=tip, mark=context.take_mark())
    iteration = PendingIteration(context, journal, attempt, signing, ending=RunEnd(reason))
    # A later run has made sure that the files are clean.
    is_beside_person = journal.left_alone and journal.run == context.run
    committed = (land_beside_person if is_beside_person else land)(iteration, result)
    return committed if attempt.agent_started else None


def _close_backup(workspace: Workspace, until: float) -> list[str]:
    """Put back the files that the crashed run deleted, and note that for its log entry."""
    notes = workspace.backup.close(until)
    if notes and (journal := read_journal(workspace.store)) and journal.work:
        journal._replace(work=journal.work.with_notes(*notes)).save(workspace.store)
    return notes


def _signing_for(context: Context, agent: str) -> Signing:
    """Return the crashed agent's way of signing, or this run's if that agent's key is gone."""
    if agent != context.adapter.name:
        with suppress(GitauditError):
            return agent_signing(context.repo, context.state.policy.keyring, agent)
    return context.signing


def _clean_after_landing(workspace: Workspace, journal: Journal, landed: str) -> list[str]:
    """Move out what git cannot store, when the crash came between the commit and that step."""
    repo = workspace.repo
    if repo.resolve("HEAD") != landed or operation_under_way(repo):  # the files are the user's
        return []
    workspace.steering.collect_file(landed)
    workspace.tree.ignored = frozenset(journal.ignored)
    return workspace.move_leftovers(journal.run, journal.iteration)


def _move_work_to_ref(workspace: Workspace, journal: Journal) -> list[str]:
    """Save the crashed iteration's work at its attempt ref and reset the files. Return notes."""
    repo = workspace.repo
    until = _last_agent_activity(workspace, journal) + _GRACE_SECONDS
    notes = undo_git_files(workspace, journal, until)
    # Commits that the user has made since the crash stay where they are.
    tip = refs.tip_before_agent(repo, f"refs/heads/{journal.branch}")
    if not tip or _user_has_moved_on(workspace, journal, tip, until):
        known = journal.work or Work(journal.base, journal.resumed)
        journal._replace(work=known, cleared=True, left_alone=True).save(workspace.store)
        return [*notes, f"Git was used here after run {journal.run}, so the files were left alone."]
    journal = journal._replace(base=tip)
    moves = undo_moves(workspace, journal, crashed=True)
    workspace.tree.ignored = frozenset(journal.ignored)
    workspace.tree.reset_index(tip)
    if journal.work:
        work = journal.work
        notes += _keep_later_changes(workspace, journal, work)
    else:
        notes += workspace.backup.put_back(until=until)
        taken = take_agent_work(workspace, policy_at(repo, tip), journal, moves, ticks={}).work
        work = taken.with_notes(*notes)
        journal = journal._replace(work=work).save(workspace.store)
        notes += taken.notes
    has_work = work.tree != repo.objects.commit(work.base).tree
    if has_work and not agent_never_started(workspace, journal):
        keep_tree(repo, journal.ref(), work.tree, [work.base], "Work that a crash cut short")
    workspace.tree.restore(tip)
    workspace.tree.save_index()
    notes += workspace.move_leftovers(journal.run, journal.iteration)
    journal._replace(cleared=True).save(workspace.store)
    return notes


def _user_has_moved_on(workspace: Workspace, journal: Journal, tip: str, until: float) -> bool:
    """Return whether the user has done more with git than add commits, so the files are theirs."""
    repo = workspace.repo
    confined = journal.mark.confined
    if repo.branch() != journal.branch and (confined or not refs.agent_moved_last(repo, "HEAD")):
        return True
    if operation_under_way(repo, since=0 if confined else until):
        return True
    return workspace.watch(journal).may_have_changed_files(tip)


def _keep_later_changes(workspace: Workspace, journal: Journal, work: Work) -> list[str]:
    """Save what a check or the user wrote after the agent's work was taken. Return a note."""
    workspace.steering.collect_file(journal.base)
    found = workspace.tree.snapshot(journal.base)
    if not found.changes or found.tree == work.tree:
        return []
    ref = journal.ref("rescued")
    keep_tree(
        workspace.repo, ref, found.tree, [journal.base], "The files as the next run found them"
    )
    paths = listed([change.path for change in found.changes])
    return [f"What was in the files ({paths}) is at {ref}."]


def _landed_commit(workspace: Workspace, journal: Journal) -> str | None:
    """Return the iteration's commit if it reached its branch."""
    repo = workspace.repo
    if tip := repo.resolve(f"refs/heads/{journal.branch}"):
        for commit in journal.landings:
            if repo.objects.read(commit) and repo.is_ancestor(commit, tip):
                return commit
    return None


def _read_stream(workspace: Workspace, journal: Journal) -> tuple[Outcome, str | None]:
    """Return what the agent's saved output reports, such as its cost, and that output's digest."""
    earlier = journal.earlier_tries
    scratch = Path(workspace.folder(journal, earlier.scratch))
    launch = Launch(Path(workspace.repo.root), scratch, model=journal.model)
    reader = adapter(journal.agent).reader(launch)
    digest = hashlib.sha256()
    try:
        with open(workspace.folder(journal, STREAM_FILE), "rb") as stream:
            while chunk := stream.read(_CHUNK_BYTES):
                digest.update(chunk)
            stream.seek(earlier.stream_bytes)
            while chunk := stream.read(_CHUNK_BYTES):
                reader.feed(chunk)
    except FileNotFoundError:
        return earlier.spent or Outcome(), None
    outcome = reader.finish(None)
    return sum_outcomes(earlier.spent, outcome), f"sha256:{digest.hexdigest()}"


def _last_agent_activity(workspace: Workspace, journal: Journal) -> float:
    return _last_activity(workspace, journal.run, workspace.folder(journal, STREAM_FILE))


def _last_activity(workspace: Workspace, run: str, *files: str) -> float:
    """Return when the run last wrote to its events, or to one of `files`."""
    events = os.path.join(run_folder(workspace.repo.common_dir, run), EVENTS_FILE)
    existing = [path for path in (events, *files) if os.path.exists(path)]
    return max(map(os.path.getmtime, existing or [str(workspace.store.folder)]))
