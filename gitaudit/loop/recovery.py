"""Takes up after a crash: first the work goes to its ref, later the iteration on the record."""

import hashlib
import os
import shutil
from contextlib import suppress
from functools import partial
from pathlib import Path

from gitaudit.agents.adapter import Launch
from gitaudit.agents.events import Outcome
from gitaudit.agents.registry import adapter
from gitaudit.errors import GitauditError
from gitaudit.gate.policy import policy_at
from gitaudit.live.rows import STREAM_FILE
from gitaudit.live.store import EVENTS_FILE, run_folder
from gitaudit.loop import agent_git
from gitaudit.loop.caps import Ending
from gitaudit.loop.context import Context
from gitaudit.loop.desk import Desk
from gitaudit.loop.false_start import is_false_start
from gitaudit.loop.intent import Intent, Work, drop_intent, read_intent
from gitaudit.loop.landing import Decision, Landed, Landing, close_intent
from gitaudit.loop.locks import clear_stale_locks
from gitaudit.loop.result import Result, listed
from gitaudit.loop.settle import settle
from gitaudit.loop.settle_git import undo_git_files, undo_moves
from gitaudit.loop.strays import end_strays
from gitaudit.loop.tree_status import read_status
from gitaudit.loop.work_tree import keep
from gitaudit.record import Record, parse_records
from gitaudit.trust.signer import agent_signing

# What changed longer than this after a run's last sign of life is the user's doing.
_QUIET_SECONDS = 60
_CHUNK = 1 << 16


def take_over(desk: Desk, run: str, started: float) -> list[str]:
    """End what a crashed run left running, and take its work out of the files. Gives notes.

    This needs no setting and no key, so it comes before anything that its agent could have changed.
    """
    notes = []
    if crashed := desk.state.read("run"):
        last_run, since = crashed
        end_strays(last_run)
        desk.state.clear_temporary()
        clear_stale_locks(desk.repo, since, _last_seen(desk, last_run) + _QUIET_SECONDS)
    desk.state.write("run", [run, started])
    ref = f"refs/gitaudit/rescued/{run}/0"
    if desk.tree.finish_advance(ref):
        notes.append(f"Files that the last run left in the work tree are at {ref}.")
    intent = read_intent(desk.state)
    if intent and not intent.cleared:
        landed = _landing_of(desk, intent)
        notes += _sweep_after(desk, intent, landed) if landed else _clear(desk, intent)
    return notes


def record_unfinished(context: Context, result: Result, reason: str) -> Landed | None:
    """Commit the iteration whose work is out of the files, as the last of its run.

    A false start is no iteration, and gives None. It gets a commit only to close its run's record.
    """
    desk, repo = context.desk, context.repo
    if not (intent := read_intent(desk.state)):
        return None
    if landed := _landing_of(desk, intent):
        record = parse_records(repo.objects.commit(landed).message).records[0]
        close_intent(context, intent, record.status)
        return None
    if not (tip := repo.resolve(f"refs/heads/{intent.branch}")):
        context.warn([f"{intent.branch} is gone, so run {intent.run} cannot be put on its record."])
        drop_intent(desk.state)
        return None
    if is_false := is_false_start(desk, intent):
        # Its steering still waits, and the work that it resumed is still at the last attempt's ref.
        shutil.rmtree(desk.folder(intent), ignore_errors=True)
        if not intent.landings and intent.iteration == 1:
            drop_intent(desk.state)
            return None
        intent = intent._replace(work=Work(tip, repo.objects.commit(tip).tree))
        result = result._replace(status="interrupted")
    desk.tree.take_over(read_status(repo).ignored)
    outcome, digest = _read_stream(desk, intent)
    last_seen = _last_seen(desk, intent.run, desk.folder(intent, STREAM_FILE))

    def timed(record: Record) -> Record:
        if is_false:
            return record._replace(turns=0)
        return record._replace(duration=max(last_seen - intent.started, 0), transcript=digest)

    def decide(_: Record) -> Decision:
        return Decision(context.tally, Ending(reason), intent.tasks_left)

    own_signing = context.signing
    if intent.agent != context.adapter.name:
        with suppress(GitauditError):  # that agent's key is gone, and this run's will do
            context.signing = agent_signing(repo, context.policy.keyring, intent.agent)
    try:
        landing = Landing(context, intent._replace(base=tip), outcome, timed=timed, decide=decide)
        ended = landing.land(result, lambda: (result, tip))
    finally:
        context.signing = own_signing
    return None if is_false else ended


def _sweep_after(desk: Desk, intent: Intent, landed: str) -> list[str]:
    """The commit was made, and the crash came before what git cannot store was moved out."""
    if desk.repo.resolve("HEAD") != landed:  # the user has gone on, and the files are theirs
        return []
    desk.steering.collect_file(landed)
    desk.tree.ignored = frozenset(intent.ignored)
    return desk.sweep(intent.run, intent.iteration)


def _clear(desk: Desk, intent: Intent) -> list[str]:
    repo, ref = desk.repo, f"refs/heads/{intent.branch}"
    until = _last_seen(desk, intent.run, desk.folder(intent, STREAM_FILE)) + _QUIET_SECONDS
    notes = undo_git_files(desk, intent, until)
    # Commits that the user has made since the crash stay where they are.
    tip = agent_git.before_agent(repo, ref)
    has_left = repo.branch() != intent.branch and not agent_git.agent_moved_last(repo, "HEAD")
    if not tip or has_left or agent_git.operation_under_way(repo, since=until):
        # The user has gone on to something else, and the files are theirs again.
        untouched = Work(intent.base, repo.objects.commit(intent.base).tree)
        intent._replace(work=intent.work or untouched, cleared=True).saved(desk.state)
        return notes
    intent = intent._replace(base=tip)
    moves = undo_moves(desk, intent, crashed=True)
    desk.tree.ignored = frozenset(intent.ignored)
    desk.tree.track(tip)
    if (work := intent.work) is None:
        settled = settle(desk, policy_at(repo, tip), intent, moves, {})
        work = settled.work.noting(*notes)
        intent = intent._replace(work=work).saved(desk.state)
        notes += settled.work.notes
    else:
        notes += _keep_later_changes(desk, intent, work)
    if work.tree != repo.objects.commit(work.base).tree and not is_false_start(desk, intent):
        keep(repo, intent.ref(), work.tree, [work.base], "Work that a crash cut short")
    desk.tree.restore(tip)
    desk.tree.hand_back()
    notes += desk.sweep(intent.run, intent.iteration)
    intent._replace(cleared=True).saved(desk.state)
    return notes


def _keep_later_changes(desk: Desk, intent: Intent, work: Work) -> list[str]:
    """The agent's work was taken before the crash; a check or the user may have written since."""
    desk.steering.collect_file(intent.base)
    found, ref = desk.tree.snapshot(intent.base), intent.ref("rescued")
    if not found.changes or found.tree == work.tree:
        return []
    keep(desk.repo, ref, found.tree, [intent.base], "The files as the next run found them")
    paths = listed([change.path for change in found.changes])
    return [f"What was in the files ({paths}) is at {ref}."]


def _landing_of(desk: Desk, intent: Intent) -> str | None:
    tip = desk.repo.resolve(f"refs/heads/{intent.branch}")
    known = (commit for commit in intent.landings if desk.repo.objects.read(commit))
    return next((commit for commit in known if tip and desk.repo.is_ancestor(commit, tip)), None)


def _read_stream(desk: Desk, intent: Intent) -> tuple[Outcome, str | None]:
    """What the agent had reported, its cost above all."""
    launch = Launch(Path(desk.repo.root), Path(desk.folder(intent, "scratch")), model=intent.model)
    reader, digest = adapter(intent.agent).reader(launch), hashlib.sha256()
    try:
        with open(desk.folder(intent, STREAM_FILE), "rb") as stream:
            for chunk in iter(partial(stream.read, _CHUNK), b""):
                digest.update(chunk)
                reader.feed(chunk)
    except FileNotFoundError:
        return Outcome(), None
    return reader.finish(None), f"sha256:{digest.hexdigest()}"


def _last_seen(desk: Desk, run: str, *files: str) -> float:
    events = os.path.join(run_folder(desk.repo.common_dir, run), EVENTS_FILE)
    marks = [path for path in (events, *files) if os.path.exists(path)]
    return max(map(os.path.getmtime, marks or [str(desk.state.folder)]))
