"""Which transcripts a command reads: those that it names, or those that the flags select."""

import os
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from gitaudit.errors import GitauditError
from gitaudit.git.repo import Repo
from gitaudit.history.selection import Selection
from gitaudit.live import store
from gitaudit.live.events import read_events
from gitaudit.live.loose import Loose, is_loose, loose_at
from gitaudit.live.search import Transcript
from gitaudit.live.stored import (
    NEWEST,
    Stored,
    find_run,
    newest_run,
    parse_address,
    stored_at,
    stored_in,
)


class Reading(NamedTuple):
    transcripts: Sequence[Transcript]
    folder: str | None
    """Where stored transcripts were looked for."""
    only_newest: bool = False
    """Nothing said where to look, and there are other runs."""


def choose_transcripts(targets: Sequence[str], selection: Selection) -> Reading:
    """A target is a stream file, a folder of them, `-`, `RUN` or `RUN/ITERATION`."""
    if targets and all(map(is_loose, targets)):
        if selection._replace(agent=None) != Selection():
            raise GitauditError(
                "the selection flags choose among runs, and a stream file belongs to none",
                "Leave them out. Only --agent applies: it names the program that printed the file.",
            )
        return Reading([each for path in targets for each in loose_at(path, selection.agent)], None)
    common_dir = _common_dir(targets)
    folder, runs = store.runs_folder(common_dir), store.list_runs(common_dir)
    if targets:
        named = [each for target in targets for each in _named(common_dir, target)]
        return Reading(_narrowed(list(dict.fromkeys(named)), selection), folder)
    if selection.run:  # for its error, which says that only the clone that made a run has its files
        selection = selection._replace(run=find_run(common_dir, selection.run.lower()))
    chosen = selection.pick_runs(runs) if selection.has_scope else [newest_run(common_dir) or ""]
    stored = [each for run in filter(None, chosen) for each in stored_in(common_dir, run)]
    return Reading(_narrowed(stored, selection), folder, not selection.has_scope and len(runs) > 1)


def iteration_facts(run_folder: str) -> dict[int, dict[str, Any]]:
    """The task, title, agent, status and time of each iteration, as far as the events say."""
    facts: dict[int, dict[str, Any]] = {}
    agent = None
    with suppress(FileNotFoundError):
        for event in read_events(run_folder):
            if event["kind"] == "run_started":
                agent = event.get("agent")
            elif event["kind"] in ("iteration_started", "iteration_ended"):
                facts.setdefault(event.get("iteration", 0), {"agent": agent}).update(event)
    return facts


def _common_dir(targets: Sequence[str]) -> str:
    try:
        return Repo.open().common_dir
    except GitauditError as error:
        if missing := next((target for target in targets if not is_loose(target)), None):
            raise GitauditError(f"{missing} is no file, and {error.message}", error.hint) from None
        raise


def _named(common_dir: str, target: str) -> Sequence[Transcript]:
    if is_loose(target):
        return loose_at(target)
    address = parse_address(target)
    if address and address.row is not None:
        raise GitauditError(f"{target} is one row", f"Expand it with `gitaudit show {target}`.")
    if not address or not (address.run[0].isdigit() or address.run == NEWEST):
        raise GitauditError(
            f"{target} is neither a file nor a run",
            "Give a stream file, RUN or RUN/ITERATION. For a task, use --task.",
        )
    return stored_at(common_dir, address)


def _narrowed(transcripts: Sequence[Transcript], selection: Selection) -> Sequence[Transcript]:
    if not selection.has_filter and selection.since is None and selection.until is None:
        return transcripts
    run_folders = {os.path.dirname(each.folder) for each in transcripts if isinstance(each, Stored)}
    facts = {folder: iteration_facts(folder) for folder in run_folders}

    def is_selected(transcript: Stored) -> bool:
        known = facts[os.path.dirname(transcript.folder)].get(transcript.iteration, {})
        # An iteration counts from its end, as in a report; one under way, from its last row.
        ended = known["time"] if "status" in known else os.path.getmtime(transcript.path)
        return selection.holds(ended) and selection.matches(
            known.get("task"), known.get("agent"), known.get("status")
        )

    return [each for each in transcripts if isinstance(each, Loose) or is_selected(each)]
