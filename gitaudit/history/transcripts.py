"""Chooses the transcripts that a command reads: those named, or those that the flags select."""

import os
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from gitaudit.git.repo import Repo
from gitaudit.history.selection import Selection, is_repository
from gitaudit.runs import folders
from gitaudit.runs.events import iteration_facts
from gitaudit.transcripts.search import Transcript
from gitaudit.transcripts.stored import Address, StoredTranscript, stored_at, stored_in
from gitaudit.transcripts.stream_file import StreamFile, is_stream_file, stream_files_at
from gitaudit.util.errors import GitauditError


class Transcripts(NamedTuple):
    transcripts: Sequence[Transcript]
    folder: str | None
    """Where stored transcripts were looked for."""
    only_newest: bool = False
    """The newest run was chosen by default, and there are others."""


def choose_transcripts(targets: Sequence[str], selection: Selection) -> Transcripts:
    """Return the transcripts to read.

    A target is an address, a stream file, a folder of them, `-`, or the repository to look in.
    """
    named_repo, targets = _split_repository(targets)
    if targets and all(map(is_stream_file, targets)):
        return Transcripts(choose_streams(targets, selection), None)
    repo = named_repo or _repo_for(targets)
    folder = folders.runs_folder(repo.common_dir)
    if targets:
        if selection.run or selection.last:
            raise GitauditError(
                f"--run and --last choose runs, and so does {targets[0]}", "Give one of them."
            )
        named = (each for target in targets for each in _named(repo, target, selection))
        return Transcripts(list(dict.fromkeys(named)), folder)
    runs = folders.list_runs(repo.common_dir)
    if selection.run:
        from gitaudit.history.address import find_run  # the default, the newest run, needs less

        runs = [folders.require_run(repo.common_dir, find_run([repo], selection.run))]
    # As in a report, --last counts only the runs in which the other flags leave something.
    by_run = (_selected(stored_in(repo.common_dir, run), selection) for run in reversed(runs))
    chosen = list(islice(filter(None, by_run), selection.last if selection.has_scope else 1))
    stored = [each for run in reversed(chosen) for each in run]
    return Transcripts(stored, folder, bool(stored) and not selection.has_scope and len(runs) > 1)


def choose_streams(paths: Sequence[str], selection: Selection) -> list[StreamFile]:
    """Return the stream files at these paths. `--agent` names the program that printed them."""
    if selection._replace(agent=None) != Selection():
        raise GitauditError(
            "the selection flags choose among runs, and a stream file belongs to none",
            "Leave them out. Only --agent applies: it names the program that printed the file.",
        )
    return [each for path in paths for each in stream_files_at(path, selection.agent)]


def follow_transcripts(targets: Sequence[str], selection: Selection) -> Iterator[StoredTranscript]:
    """Return a live run's transcripts as they begin, or the one iteration that is named."""
    from gitaudit.history.address import find_address
    from gitaudit.runs.status import current_run
    from gitaudit.transcripts.following import follow_run

    named_repo, targets = _split_repository(targets)
    addresses = [*targets, *filter(None, [selection.run])]
    if any(map(is_stream_file, targets)) or len(addresses) > 1:
        raise GitauditError("-f follows one run or iteration", "Give one address, or none.")
    if selection._replace(run=None, task=None, agent=None) != Selection():
        raise GitauditError(
            "-f follows what is live, so only --run, --task and --agent apply",
            "Leave the other flags out.",
        )
    repo = named_repo or Repo.open()
    if addresses:
        address = find_address(repo, addresses[0])
    elif run := current_run(repo.git_dir, repo.common_dir):
        address = Address(run)
    else:
        folder = folders.runs_folder(repo.common_dir)
        raise GitauditError(f"there is no run to follow in {folder}", "Start one: `gitaudit run`.")
    if targets and address.iteration:
        found = iter(stored_at(repo.common_dir, address))
    else:
        found = follow_run(repo.common_dir, folders.require_run(repo.common_dir, address.run))
    return (stored for stored in found if _selected([stored], selection))


def _split_repository(targets: Sequence[str]) -> tuple[Repo | None, list[str]]:
    paths = list(filter(is_repository, targets))
    if len(paths) > 1:
        raise GitauditError(
            "transcripts are read from one repository at a time", f"Give only {paths[0]}."
        )
    return Repo.open(paths[0]) if paths else None, [each for each in targets if each not in paths]


def _repo_for(targets: Sequence[str]) -> Repo:
    try:
        return Repo.open()
    except GitauditError as error:
        if missing := next((target for target in targets if not is_stream_file(target)), None):
            raise GitauditError(f"{missing} is no file, and {error.message}", error.hint) from None
        raise


def _named(repo: Repo, target: str, selection: Selection) -> Sequence[Transcript]:
    if is_stream_file(target):
        return stream_files_at(target)
    addresses = _addresses(repo, target)
    # Some of a task's attempts may have been pruned, or made in another clone.
    stored: list[StoredTranscript] = []
    errors = []
    for address in addresses:
        try:
            stored += _selected(stored_at(repo.common_dir, address), selection)
        except GitauditError as error:
            errors.append(error)
    if len(errors) == len(addresses):
        raise errors[-1]
    return stored


def _addresses(repo: Repo, target: str) -> list[Address]:
    from gitaudit.history.address import UnknownAddress, local_address, resolve

    if address := local_address(repo, target):
        return [address]
    try:
        resolved = resolve(repo, target)
    except UnknownAddress as error:
        raise GitauditError(
            f"{target} is neither a file nor a run, task, iteration or commit", error.hint
        ) from None
    if not resolved.locations:
        raise GitauditError(
            f"commit {resolved.name[:8]} holds no iteration, so it has no transcript",
            "Name a run, a task or RUN/ITERATION.",
        )
    return [location.address for location in resolved.locations]


def _selected(of_one_run: list[StoredTranscript], selection: Selection) -> list[StoredTranscript]:
    if not of_one_run or not (selection.has_filter or selection.since or selection.until):
        return of_one_run
    facts = iteration_facts(os.path.dirname(of_one_run[0].folder))

    def is_selected(transcript: StoredTranscript) -> bool:
        known = facts.get(transcript.iteration, {})
        # An iteration counts from its end, as in a report; one with no end, from its last row.
        has_ended = known.get("kind") == "iteration_ended"
        moment = known["time"] if has_ended else os.path.getmtime(transcript.path)
        return selection.includes(moment) and selection.matches(
            known.get("task"), known.get("agent"), known.get("status")
        )

    return list(filter(is_selected, of_one_run))
