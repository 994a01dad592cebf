"""Finds the files that only the clone that made a run has: transcripts and screenshots."""

import os
from collections.abc import Iterator, Sequence

from gitaudit.git.repo import Repo
from gitaudit.report.model import Finding, FindingKind, LocalFiles, Run
from gitaudit.runs import folders


def local_files(repo: Repo, runs: Sequence[Run]) -> dict[str, LocalFiles]:
    """Return the files of each iteration that has any, by its address."""
    found = {}
    for run in runs:
        if not os.path.isdir(folders.run_folder(repo.common_dir, run.id)):
            continue
        from gitaudit.transcripts.format import STREAM_FILE, TRANSCRIPT_FILE

        for iteration in run.iterations:
            folder = folders.iteration_folder(repo.common_dir, run.id, iteration.record.iteration)
            paths = (os.path.join(folder, name) for name in (STREAM_FILE, TRANSCRIPT_FILE))
            stream, transcript = (path if os.path.isfile(path) else None for path in paths)
            files = LocalFiles(
                stream, transcript, folders.images_in(os.path.join(folder, folders.SCREENSHOTS))
            )
            if any(files):
                found[iteration.address] = files
    return found


def changed_transcripts(runs: Sequence[Run], files: dict[str, LocalFiles]) -> Iterator[Finding]:
    """Yield a finding for each stream that differs from its digest. A pruned one is fine."""
    for iteration in (iteration for run in runs for iteration in run.iterations):
        local = files.get(iteration.address)
        recorded = iteration.record.transcript
        if local and local.stream and recorded:
            import hashlib

            with open(local.stream, "rb") as stream:
                digest = f"sha256:{hashlib.file_digest(stream, 'sha256').hexdigest()}"
            if digest != recorded:
                message = f"The transcript of {iteration.address} no longer matches its digest"
                evidence = f"The record has {recorded[:19]}…, and the file {digest[:19]}…"
                command = f"gitaudit show --raw {iteration.address}"
                yield Finding.about(iteration, FindingKind.TRANSCRIPT, message, evidence, command)


def ran_here(repo: Repo) -> set[str]:
    return set(folders.list_runs(repo.common_dir))
