"""Reads the files that agents' commits changed, many commits at a time.

It compares blobs, not patches: a hunk does not say which test it is in, and `.gitattributes` could
hide it.
"""

import re
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from functools import cached_property
from typing import NamedTuple

from gitaudit.config.config_toml import CONFIG_PATH, LOOP_PATH
from gitaudit.config.control_files import Control, control_classifier
from gitaudit.gate.policy import Policy
from gitaudit.git.diff import REGULAR_MODES, SUBMODULE_MODE, FileChange, TreeEntry, commit_changes
from gitaudit.git.objects import object_sizes, read_objects
from gitaudit.git.repo import Repo
from gitaudit.replay.paths import PathKind, classifier
from gitaudit.report.reading.controls import concern
from gitaudit.report.reading.languages import Language, language_of
from gitaudit.report.reading.losses import Losses, Versions, compare, outliving_their_subject
from gitaudit.report.reading.outline import landmarks, may_lose_tests, read_outline
from gitaudit.util.errors import GitauditError, LimitError
from gitaudit.util.grouping import grouped

MAX_FILE_BYTES = 1_000_000
_BATCH_COMMITS = 1_000
_ASSERTION = r"\b(?:[aA]ssert|expect\b|require\.|t\.(?:Error|Fatal))"


class ControlEdit(NamedTuple):
    control: Control
    paths: list[str]
    concern: str | None
    """Why it is more than routine, if it is."""


class _TestFile(NamedTuple):
    change: FileChange
    language: Language


class CommitReader:
    """Without `has_blobs`, as in a partial clone, it reads paths alone."""

    def __init__(self, repo: Repo, tip: str | None, has_blobs: bool = True) -> None:
        self._repo = repo
        self._tip = tip
        self._has_blobs = has_blobs
        self._waiting: list[tuple[str, Sequence[FileChange], list[_TestFile]]] = []
        self.losses: dict[str, Losses] = {}
        """By commit, for those that lost or merged a test. It is complete after `flush`."""
        self.deleted_files: dict[str, list[str]] = {}
        """The test files that each commit deleted, in any language."""
        self.control_edits: dict[str, list[ControlEdit]] = {}

    def add_tests(self, commit: str, changes: Sequence[FileChange]) -> None:
        removed = (file.path for file in changes if file.new is None)
        if deleted := [path for path in removed if self._kind_of(path) == "test"]:
            self.deleted_files[commit] = deleted
        if self._has_blobs and (files := self._test_files(changes)):
            self._waiting.append((commit, changes, files))
        if len(self._waiting) >= _BATCH_COMMITS:
            self.flush()

    def add_controls(self, commit: str, message: str, changes: Iterable[FileChange]) -> None:
        for control, files in grouped(changes, lambda file: self._control_of(file.path)).items():
            if control:
                why = concern(control, self._read(files), message) if self._has_blobs else None
                edit = ControlEdit(control, [file.path for file in files], why)
                self.control_edits.setdefault(commit, []).append(edit)

    def flush(self) -> None:
        """Read the commits that are waiting. Few of them need more than their landmarks."""
        waiting = self._waiting
        self._waiting = []
        marks = self._landmarks(file for _, _, files in waiting for file in files)
        for commit, changes, files in waiting:
            versions = [
                (file, marks[file.change.old], marks[file.change.new])
                for file in files
                if file.change.old in marks and file.change.new in marks
            ]
            if any(may_lose_tests(old, new, file.language) for file, old, new in versions):
                losses = self._losses([file for file, old, new in versions if old or new], changes)
                if losses.weakens or losses.merged:
                    self.losses[commit] = losses

    def log_at(self, commit: str) -> bytes:
        """Return the log in a commit, or nothing if it cannot be read."""
        with suppress(LimitError):
            if self._has_blobs:
                return self._repo.objects.blob(f"{commit}:{self._log_path}") or b""
        return b""

    def found_in(self, commit: str) -> bool:
        return commit in self.losses or commit in self.deleted_files or commit in self.control_edits

    def only_rearranged(self, commit: str) -> bool:
        """Return whether a commit that left fewer lines of tests still tests as much."""
        parents = self._repo.objects.commit(commit).parents
        if not self._has_blobs or len(parents) != 1:
            return False
        [changes] = commit_changes(self._repo, [(commit, parents[0])])
        tests = [change for change in changes if self._kind_of(change.path) == "test"]
        files = self._test_files(tests)
        texts = self._read(tests)
        if len(files) < len(tests) or self._compare(files).gone:
            return False
        old = sum(len(re.findall(_ASSERTION, file.old)) for file in texts)
        new = sum(len(re.findall(_ASSERTION, file.new)) for file in texts)
        return commit in self.losses or 0 < old <= new

    @cached_property
    def _log_path(self) -> str:
        return Policy(self._repo.objects.blob(f"{self._tip}:{CONFIG_PATH}"), {}).config.log.path

    @cached_property
    def _control_of(self) -> Callable[[str], Control | None]:
        return control_classifier(self._repo)

    @cached_property
    def _kind_of(self) -> Callable[[str], PathKind]:
        settings = self._repo.objects.blob(f"{self._tip}:{LOOP_PATH}") if self._tip else None
        if settings and re.search(rb"(?im)^[^#\n]*\btests\W*=(?!\s*\[\])", settings):
            from gitaudit.config.loop_toml import parse_settings  # slow to import, seldom needed

            with suppress(GitauditError):  # `run` and `doctor` report bad settings
                return classifier(parse_settings(settings).tests)
        return classifier()

    def _test_files(self, changes: Sequence[FileChange]) -> list[_TestFile]:
        files = []
        for change in changes:
            path, old, new = change
            language = language_of(path)
            if language and all(side.mode in REGULAR_MODES for side in (old, new) if side):
                kind = self._kind_of(path)
                if kind == "test" or (kind == "source" and path.endswith(".rs")):
                    files.append(_TestFile(change, language))
        # A new file loses nothing, unless it shuts out other tests.
        return files if any(file.change.old or file.language.can_focus for file in files) else []

    def _landmarks(self, files: Iterable[_TestFile]) -> dict[TreeEntry | None, list[str]]:
        """Return the landmarks of each version that this clone holds, unless it is too large."""
        languages = {
            side: language for (_, old, new), language in files for side in (old, new) if side
        }
        sizes = object_sizes(self._repo, (side.id for side in languages)) if languages else {}
        sides = [side for side in languages if sizes.get(side.id, MAX_FILE_BYTES) < MAX_FILE_BYTES]
        blobs = read_objects(self._repo, (side.id for side in sides))
        marks: dict[TreeEntry | None, list[str]] = {None: []}
        for side, blob in zip(sides, blobs, strict=True):
            marks[side] = landmarks(_text(blob.data), languages[side])
        return marks

    def _losses(self, files: list[_TestFile], changes: Sequence[FileChange]) -> Losses:
        losses = self._compare(files)
        if not losses.gone:
            return losses
        code = (change for change in changes if language_of(change.path))
        sources = self._read(change for change in code if self._kind_of(change.path) == "source")
        return losses._replace(gone=outliving_their_subject(losses.gone, sources))

    def _compare(self, files: list[_TestFile]) -> Losses:
        texts = self._read(file.change for file in files)
        return compare(
            [
                (path, read_outline(path, old, language), read_outline(path, new, language))
                for (path, old, new), (_, language) in zip(texts, files, strict=True)
            ]
        )

    def _read(self, changes: Iterable[FileChange]) -> list[Versions]:
        def text_of(side: TreeEntry | None) -> str:
            if side and side.mode != SUBMODULE_MODE:
                with suppress(LimitError):
                    return _text(self._repo.objects.blob(side.id) or b"")
            return ""

        return [Versions(path, text_of(old), text_of(new)) for path, old, new in changes]


def _text(data: bytes) -> str:
    text = data.decode("utf-8-sig", "replace")
    return text.replace("\r\n", "\n") if "\r" in text else text
