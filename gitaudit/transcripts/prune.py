"""Deletes old transcripts. The record in git, and the runs' events, stay."""

import os
import shutil
from pathlib import Path
from typing import NamedTuple

from gitaudit.runs import folders
from gitaudit.runs.events import is_alive
from gitaudit.transcripts.format import STREAM_FILE, TRANSCRIPT_FILE
from gitaudit.transcripts.stored import StoredTranscript, stored_in


class Prunable(NamedTuple):
    transcript: StoredTranscript
    size: int


def prunable(common_dir: str, before: float) -> list[Prunable]:
    """Return the transcripts last written before that moment, except those of a live run."""
    return [
        Prunable(transcript, sum(path.lstat().st_size for path in _files(transcript)))
        for run in folders.list_runs(common_dir)
        if not is_alive(folders.run_folder(common_dir, run))
        for transcript in stored_in(common_dir, run)
        if os.path.getmtime(transcript.path) < before
    ]


def delete(transcript: StoredTranscript) -> None:
    folder = Path(transcript.folder)
    screenshots = folder / folders.SCREENSHOTS
    if screenshots.is_symlink():  # the agent could write there
        screenshots.unlink()
    elif screenshots.is_dir():
        shutil.rmtree(screenshots)
    for name in (STREAM_FILE, TRANSCRIPT_FILE):  # in this order, so that a cut-off prune resumes
        (folder / name).unlink(missing_ok=True)


def _files(transcript: StoredTranscript) -> list[Path]:
    folder = Path(transcript.folder)
    screenshots = folder / folders.SCREENSHOTS
    pictures = [] if screenshots.is_symlink() else screenshots.rglob("*")
    paths = (folder / STREAM_FILE, folder / TRANSCRIPT_FILE, *pictures)
    return [path for path in paths if path.is_file()]
