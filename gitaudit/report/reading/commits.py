"""Reads the files that agents' commits changed, many commits at a time.

It compares blobs, not patches: a hunk does not say which test it is in, and `.gitattributes` could
hide it.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from typing import NamedTuple

from gitaudit.config.control_files import Control, control_classifier
from gitaudit.git.diff import REGULAR_MODES, FileChange, TreeEntry
from gitaudit.git.objects import object_sizes, read_objects
from gitaudit.git.repo import Repo
from gitaudit.replay.paths import PathKind
from gitaudit.report.model import grouped
from gitaudit.report.reading.controls import concern
from gitaudit.report.reading.languages import Language, language_of
from gitaudit.report.reading.losses import Losses, Versions, compare, outliving_their_subject
from gitaudit.report.reading.outline import landmarks, may_lose_tests, read_outline
from gitaudit.util.errors import LimitError

MAX_FILE_BYTES = 1_000_000
_BATCH_COMMITS = 1_000


class ControlEdit(NamedTuple):
    control: Control
    paths: list[str]
    concern: str | None
    """Why it is more than routine, if it is."""


class _TestFile(NamedTuple):
    change: FileChange
    language: Language


class CommitReader:
    def __init__(self, repo: Repo, kind_of: Callable[[str], PathKind]) -> None:
        self._repo = repo
        self._kind_of = kind_of
        self._waiting: list[tuple[str, Sequence[FileChange], list[_TestFile]]] = []
        self.losses: dict[str, Losses] = {}
        """By commit, for those that may have lost a test. It is complete after `flush`."""
        self.control_edits: dict[str, list[ControlEdit]] = {}

    def add(self, commit: str, message: str, changes: Sequence[FileChange]) -> None:
        if test_files := list(self._test_files(changes)):
            self._waiting.append((commit, changes, test_files))
        if len(self._waiting) >= _BATCH_COMMITS:
            self.flush()
        for control, files in grouped(changes, lambda file: self._control_of(file.path)).items():
            if control:
                paths = [file.path for file in files]
                edit = ControlEdit(control, paths, concern(control, self._read(files), message))
                self.control_edits.setdefault(commit, []).append(edit)

    def flush(self) -> None:
        """Read the commits that are waiting. Only a few of them need more than a quick look."""
        waiting = self._waiting
        self._waiting = []
        marks = self._landmarks(file for _, _, files in waiting for file in files)
        for commit, changes, files in waiting:
            readable = [each for each in files if all(map(marks.__contains__, _sides(each.change)))]
            with_tests = [each for each in readable if any(map(marks.get, _sides(each.change)))]
            if any(
                may_lose_tests(marks[change.old], marks[change.new], language)
                for change, language in with_tests
            ):
                self.losses[commit] = self._losses(with_tests, changes)

    @cached_property
    def _control_of(self) -> Callable[[str], Control | None]:
        return control_classifier(self._repo)

    def _test_files(self, changes: Sequence[FileChange]) -> Iterator[_TestFile]:
        for change in changes:
            language = language_of(change.path)
            if language and _is_regular(change):
                kind = self._kind_of(change.path)
                if kind == "test" or (kind == "source" and change.path.endswith(".rs")):
                    yield _TestFile(change, language)

    def _landmarks(self, files: Iterable[_TestFile]) -> dict[TreeEntry | None, list[str]]:
        """Return the landmarks of each version that this clone holds, unless it is too large."""
        languages = {side: file.language for file in files for side in _sides(file.change) if side}
        sizes = object_sizes(self._repo, (side.id for side in languages)) if languages else {}
        sides = [side for side in languages if sizes.get(side.id, MAX_FILE_BYTES) < MAX_FILE_BYTES]
        blobs = read_objects(self._repo, (side.id for side in sides))
        marks: dict[TreeEntry | None, list[str]] = {None: []}
        for side, blob in zip(sides, blobs, strict=True):
            marks[side] = landmarks(_text(blob.data), languages[side])
        return marks

    def _losses(self, files: list[_TestFile], changes: Sequence[FileChange]) -> Losses:
        texts = self._read(file.change for file in files)
        losses = compare(
            [
                (path, read_outline(path, old, language), read_outline(path, new, language))
                for (path, old, new), (_, language) in zip(texts, files, strict=True)
            ]
        )
        if not losses.gone:
            return losses
        code = (each for each in changes if language_of(each.path))
        sources = self._read(each for each in code if self._kind_of(each.path) == "source")
        return losses._replace(gone=outliving_their_subject(losses.gone, sources))

    def _read(self, changes: Iterable[FileChange]) -> list[Versions]:
        def text_of(side: TreeEntry | None) -> str:
            with suppress(LimitError):
                return _text((side and self._repo.objects.blob(side.id)) or b"")
            return ""

        return [Versions(path, text_of(old), text_of(new)) for path, old, new in changes]


def _sides(change: FileChange) -> tuple[TreeEntry | None, TreeEntry | None]:
    return change.old, change.new


def _is_regular(change: FileChange) -> bool:
    return all(side.mode in REGULAR_MODES for side in _sides(change) if side)


def _text(data: bytes) -> str:
    text = data.decode("utf-8-sig", "replace")
    return text.replace("\r\n", "\n") if "\r" in text else text
