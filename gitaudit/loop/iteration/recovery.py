"""Takes up after a crash: first the work goes to its ref, later the iteration on the record."""

import hashlib
import os
import shutil
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from gitaudit.agents.adapter import Launch
from gitaudit.agents.events import Outcome
from gitaudit.agents.registry import adapter
from gitaudit.gate.policy import policy_at
from gitaudit.git.operations import operation_under_way
from gitaudit.git.stale_locks import clear_stale_locks
from gitaudit.git.status import read_status
from gitaudit.loop.context import Context
from gitaudit.loop.iteration.collect_changes import settle
from gitaudit.loop.iteration.false_start import is_false_start
from gitaudit.loop.iteration.land import Decision, Landed, Landing, close_journal
from gitaudit.loop.result import Result
from gitaudit.loop.schedule.caps import RunEnd
from gitaudit.loop.workspace import refs
from gitaudit.loop.workspace.journal import Journal, Work, drop_journal, read_journal
from gitaudit.loop.workspace.undo_git import undo_git_files, undo_moves
from gitaudit.loop.workspace.work_tree import keep_tree
from gitaudit.loop.workspace.workspace import Workspace
from gitaudit.record import Record, StopReason, parse_records
from gitaudit.runs.folders import EVENTS_FILE, run_folder
from gitaudit.sandbox.process_tree import end_run_processes
from gitaudit.signing.signer import agent_signing
from gitaudit.transcripts.format import STREAM_FILE
from gitaudit.util.errors import GitauditError
from gitaudit.util.text import listed

# What changed longer than this after a run's last sign of life is the user's doing.
_QUIET_SECONDS = 60
_CHUNK = 1 << 16


def take_over(workspace: Workspace, run: str, started: float) -> list[str]:
    """End what a crashed run left running, and take its work out of the files. Gives notes.

    This needs no setting and no key, so it comes before anything that its agent could have changed.
    """
    notes = []
    if crashed := workspace.store.read("run"):
        last_run, since = crashed
        end_run_processes(last_run)
        workspace.store.clear_temporary()
        clear_stale_locks(workspace.repo, since, _last_seen(workspace, last_run) + _QUIET_SECONDS)
    workspace.store.write("run", [run, started])
    ref = f"refs/gitaudit/rescued/{run}/0"
    if workspace.tree.finish_advance(ref):
        notes.append(f"Files that the last run left in the work tree are at {ref}.")
    journal = read_journal(workspace.store)
    if journal and not journal.cleared:
        landed = _landing_of(workspace, journal)
        notes += _sweep_after(workspace, journal, landed) if landed else _clear(workspace, journal)
    return notes


def record_unfinished(context: Context, result: Result, reason: StopReason) -> Landed | None:
    """Commit the iteration whose work is out of the files, as the last of its run.

    A false start is no iteration, and gives None. It gets a commit only to close its run's record.
    """
    workspace, repo = context.workspace, context.repo
    if not (journal := read_journal(workspace.store)):
        return None
    if landed := _landing_of(workspace, journal):
        record = parse_records(repo.objects.commit(landed).message).records[0]
        close_journal(context, journal, record.status)
        return None
    if not (tip := repo.resolve(f"refs/heads/{journal.branch}")):
        context.warn(
            [f"{journal.branch} is gone, so run {journal.run} cannot be put on its record."]
        )
        drop_journal(workspace.store)
        return None
    if is_false := is_false_start(workspace, journal):
        # Its steering still waits, and the work that it resumed is still at the last attempt's ref.
        shutil.rmtree(workspace.folder(journal), ignore_errors=True)
        if not journal.landings and journal.iteration == 1:
            drop_journal(workspace.store)
            return None
        journal = journal._replace(work=Work(tip, repo.objects.commit(tip).tree))
        result = result._replace(status="interrupted")
    workspace.tree.load_index(read_status(repo).ignored)
    outcome, digest = _read_stream(workspace, journal)
    last_seen = _last_seen(workspace, journal.run, workspace.folder(journal, STREAM_FILE))

    def timed(record: Record) -> Record:
        if is_false:
            return record._replace(turns=0)
        return record._replace(duration=max(last_seen - journal.started, 0), transcript=digest)

    def decide(_: Record) -> Decision:
        return Decision(context.state.counters, RunEnd(reason), journal.tasks_left)

    if journal.agent != context.adapter.name:
        with suppress(GitauditError):  # that agent's key is gone, and this run's will do
            signing = agent_signing(repo, context.state.policy.keyring, journal.agent)
            context = replace(context, signing=signing)
    landing = Landing(context, journal._replace(base=tip), outcome, timed=timed, decide=decide)
    ended = landing.land(result, lambda: (result, tip))
    return None if is_false else ended


def _sweep_after(workspace: Workspace, journal: Journal, landed: str) -> list[str]:
    """The commit was made, and the crash came before what git cannot store was moved out."""
    if workspace.repo.resolve("HEAD") != landed:  # the user has gone on, and the files are theirs
        return []
    workspace.steering.collect_file(landed)
    workspace.tree.ignored = frozenset(journal.ignored)
    return workspace.move_leftovers(journal.run, journal.iteration)


def _clear(workspace: Workspace, journal: Journal) -> list[str]:
    repo, ref = workspace.repo, f"refs/heads/{journal.branch}"
    until = (
        _last_seen(workspace, journal.run, workspace.folder(journal, STREAM_FILE)) + _QUIET_SECONDS
    )
    notes = undo_git_files(workspace, journal, until)
    # Commits that the user has made since the crash stay where they are.
    tip = refs.tip_before_agent(repo, ref)
    has_left = repo.branch() != journal.branch and not refs.agent_moved_last(repo, "HEAD")
    if not tip or has_left or operation_under_way(repo, since=until):
        # The user has gone on to something else, and the files are theirs again.
        untouched = Work(journal.base, repo.objects.commit(journal.base).tree)
        journal._replace(work=journal.work or untouched, cleared=True).save(workspace.store)
        return notes
    journal = journal._replace(base=tip)
    moves = undo_moves(workspace, journal, crashed=True)
    workspace.tree.ignored = frozenset(journal.ignored)
    workspace.tree.reset_index(tip)
    if (work := journal.work) is None:
        settled = settle(workspace, policy_at(repo, tip), journal, moves, {})
        work = settled.work.with_notes(*notes)
        journal = journal._replace(work=work).save(workspace.store)
        notes += settled.work.notes
    else:
        notes += _keep_later_changes(workspace, journal, work)
    if work.tree != repo.objects.commit(work.base).tree and not is_false_start(workspace, journal):
        keep_tree(repo, journal.ref(), work.tree, [work.base], "Work that a crash cut short")
    workspace.tree.restore(tip)
    workspace.tree.save_index()
    notes += workspace.move_leftovers(journal.run, journal.iteration)
    journal._replace(cleared=True).save(workspace.store)
    return notes


def _keep_later_changes(workspace: Workspace, journal: Journal, work: Work) -> list[str]:
    """The agent's work was taken before the crash; a check or the user may have written since."""
    workspace.steering.collect_file(journal.base)
    found, ref = workspace.tree.snapshot(journal.base), journal.ref("rescued")
    if not found.changes or found.tree == work.tree:
        return []
    keep_tree(
        workspace.repo, ref, found.tree, [journal.base], "The files as the next run found them"
    )
    paths = listed([change.path for change in found.changes])
    return [f"What was in the files ({paths}) is at {ref}."]


def _landing_of(workspace: Workspace, journal: Journal) -> str | None:
    tip = workspace.repo.resolve(f"refs/heads/{journal.branch}")
    known = (commit for commit in journal.landings if workspace.repo.objects.read(commit))
    return next(
        (commit for commit in known if tip and workspace.repo.is_ancestor(commit, tip)), None
    )


def _read_stream(workspace: Workspace, journal: Journal) -> tuple[Outcome, str | None]:
    """What the agent had reported, its cost above all."""
    launch = Launch(
        Path(workspace.repo.root), Path(workspace.folder(journal, "scratch")), model=journal.model
    )
    reader, digest = adapter(journal.agent).reader(launch), hashlib.sha256()
    try:
        with open(workspace.folder(journal, STREAM_FILE), "rb") as stream:
            for chunk in iter(partial(stream.read, _CHUNK), b""):
                digest.update(chunk)
                reader.feed(chunk)
    except FileNotFoundError:
        return Outcome(), None
    return reader.finish(None), f"sha256:{digest.hexdigest()}"


def _last_seen(workspace: Workspace, run: str, *files: str) -> float:
    events = os.path.join(run_folder(workspace.repo.common_dir, run), EVENTS_FILE)
    marks = [path for path in (events, *files) if os.path.exists(path)]
    return max(map(os.path.getmtime, marks or [str(workspace.store.folder)]))
