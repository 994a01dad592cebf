"""How large a commit is, and which of its files are tests, logs or a machine's output."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from gitaudit.config.config_toml import Config
from gitaudit.git.diff import FileChange
from gitaudit.git.numstat import FileLines
from gitaudit.log.layout import is_archive
from gitaudit.report.model import Diff
from gitaudit.util.globs import matcher

_TEST = re.compile(
    r"(?:^|/)(?:tests?|__tests__|specs?|e2e)/.*\.(?!(?:md|txt|json|snap|png|csv|ya?ml)$)\w+$"
    r"|(?:^|/)test_[^/]*$|[._-](?:test|spec)\.\w+$|[a-z]Tests?\.\w+$"
)
_LOCK_FILES = ("**/*.lock", "**/package-lock.json", "**/pnpm-lock.yaml", "**/go.sum")
_TASK_LISTS = (".md", ".markdown", ".txt", ".json")


def is_test(path: str) -> bool:
    return _TEST.search(path) is not None


class Measure(NamedTuple):
    """A `Diff`, counted before the record is read, which alone names the task list."""

    files: int = 0
    added: int = 0
    removed: int = 0
    written: int = 0
    test_growth: int = 0
    possible_ticks: tuple[FileLines, ...] = ()

    def less_tick(self, task_list: str | None) -> Diff:
        files, added, removed, written, test_growth, ticks = self
        for path, lines, _ in ticks:
            if path == task_list:
                files, added, removed = files - 1, added - lines, removed - lines
                written = max(written - 2 * lines, 0)
        return Diff(files, added, removed, written, test_growth)


class Sizer:
    def __init__(self, config: Config) -> None:
        self.log = config.log
        generated = [glob for group in config.generated for glob in group.paths]
        self._is_generated = matcher([*_LOCK_FILES, *generated])

    def is_log(self, path: str) -> bool:
        return path == self.log.path or is_archive(path, self.log)

    def work(self, changes: Iterable[FileChange]) -> list[FileChange]:
        """The changes outside the log."""
        return [change for change in changes if not self.is_log(change.path)]

    def measure(self, files: Iterable[FileLines]) -> Measure:
        count = added = removed = written = test_growth = 0
        ticks: tuple[FileLines, ...] = ()
        for file in files:
            path, plus, minus = file
            if self.is_log(path):
                continue
            count, added, removed = count + 1, added + plus, removed + minus
            if not self._is_generated(path):
                written += plus + minus
                test_growth += plus - minus if is_test(path) else 0
            if plus == minus and path.lower().endswith(_TASK_LISTS):
                ticks += (file,)
        return Measure(count, added, removed, written, test_growth, ticks)
