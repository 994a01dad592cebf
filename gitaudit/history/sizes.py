"""How large a commit is, and which of its files are tests, logs or a machine's output."""

import re
from collections.abc import Iterable
from functools import lru_cache

from gitaudit.config import Config
from gitaudit.git.diff import FileChange
from gitaudit.git.numstat import FileLines
from gitaudit.globs import matcher
from gitaudit.history.model import Diff
from gitaudit.ledger.files import is_archive

_TEST = re.compile(
    r"(?:^|/)(?:tests?|__tests__|specs?|e2e)/.*\.(?!(?:md|txt|json|snap|png|csv|ya?ml)$)\w+$"
    r"|(?:^|/)test_[^/]*$|[._-](?:test|spec)\.\w+$|[a-z]Tests?\.\w+$"
)
_LOCK_FILES = ("**/*.lock", "**/package-lock.json", "**/pnpm-lock.yaml", "**/go.sum")
_PATHS_REMEMBERED = 20_000


@lru_cache(_PATHS_REMEMBERED)
def is_test(path: str) -> bool:
    return _TEST.search(path) is not None


class Sizer:
    def __init__(self, config: Config) -> None:
        self._log = config.log
        generated = [glob for group in config.generated for glob in group.paths]
        self._is_generated = lru_cache(_PATHS_REMEMBERED)(matcher([*_LOCK_FILES, *generated]))

    def is_log(self, path: str) -> bool:
        return path == self._log.path or is_archive(path, self._log)

    def work(self, changes: Iterable[FileChange]) -> list[FileChange]:
        """The changes outside the log."""
        return [change for change in changes if not self.is_log(change.path)]

    def size(self, files: Iterable[FileLines]) -> Diff:
        count = added = removed = written = test_growth = 0
        for path, plus, minus in files:
            if self.is_log(path):
                continue
            count, added, removed = count + 1, added + plus, removed + minus
            if not self._is_generated(path):
                written += plus + minus
                test_growth += plus - minus if is_test(path) else 0
        return Diff(count, added, removed, written, test_growth)
