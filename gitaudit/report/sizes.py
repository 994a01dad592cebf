"""Measures a commit, telling tests, the log and generated files apart from the rest."""

from collections.abc import Iterable
from itertools import islice
from typing import NamedTuple

from gitaudit.config.config_toml import Config
from gitaudit.git.diff import FileChange
from gitaudit.git.numstat import FileLines, file_sizes
from gitaudit.git.repo import Repo
from gitaudit.log.layout import is_archive
from gitaudit.replay.paths import is_test
from gitaudit.report.model import Diff
from gitaudit.util.globs import matcher

_LOCK_FILES = ("**/*.lock", "**/package-lock.json", "**/pnpm-lock.yaml", "**/go.sum")
_TASK_LISTS = (".md", ".markdown", ".txt", ".json")


class LineCounts(NamedTuple):
    """A commit's line counts, made before its record says which file is the task list."""

    files: int = 0
    added: int = 0
    removed: int = 0
    written: int = 0
    test_growth: int = 0
    possible_ticks: tuple[FileLines, ...] = ()
    binaries: tuple[str, ...] = ()
    binary_bytes: int = 0

    def without_tick(self, task_list: str | None) -> Diff:
        """Return the size without the lines that ticked a task in `task_list`."""
        ticked = [file.added for file in self.possible_ticks if file.path == task_list]
        lines = sum(ticked)
        return Diff(
            files=self.files - len(ticked),
            added=self.added - lines,
            removed=self.removed - lines,
            written=max(self.written - 2 * lines, 0),
            test_growth=self.test_growth,
            binary_bytes=self.binary_bytes,
        )


def measure_binaries(repo: Repo, counts: dict[str, LineCounts | None]) -> None:
    """Fill in `binary_bytes` for each commit in `counts`, with one git process for all."""
    having = {commit: found for commit, found in counts.items() if found and found.binaries}
    files = [(commit, path) for commit, found in having.items() for path in found.binaries]
    sizes = iter(file_sizes(repo, files))
    for commit, found in having.items():
        counts[commit] = found._replace(binary_bytes=sum(islice(sizes, len(found.binaries))))


class DiffMeasurer:
    def __init__(self, config: Config) -> None:
        self.log = config.log
        generated = [glob for group in config.generated for glob in group.paths]
        self._is_generated = matcher([*_LOCK_FILES, *generated])

    def is_log(self, path: str) -> bool:
        return path == self.log.path or is_archive(path, self.log)

    def work(self, changes: Iterable[FileChange]) -> list[FileChange]:
        """Return the changes outside the log."""
        return [change for change in changes if not self.is_log(change.path)]

    def measure(self, files: Iterable[FileLines]) -> LineCounts:
        count = added = removed = written = test_growth = 0
        ticks: tuple[FileLines, ...] = ()
        binaries = []
        for file in files:
            path, plus, minus, is_binary = file
            if self.is_log(path):
                continue
            if is_binary:
                binaries.append(path)
            count += 1
            added += plus
            removed += minus
            if not self._is_generated(path):
                written += plus + minus
                if is_test(path):
                    test_growth += plus - minus
            if plus == minus and path.lower().endswith(_TASK_LISTS):
                ticks += (file,)
        return LineCounts(count, added, removed, written, test_growth, ticks, tuple(binaries))
