"""A task's change, read file by file: the texts before and after, and which are the tests'."""

import posixpath
import re
from collections.abc import Iterable
from functools import cache
from typing import NamedTuple

from gitaudit.git.diff import REGULAR_MODES, FileChange, TreeEntry, tree_changes
from gitaudit.git.grep import files_with_word
from gitaudit.git.repo import Repo
from gitaudit.git.trees import TreeReader
from gitaudit.git.write import write_blob
from gitaudit.replay.manifests import is_manifest
from gitaudit.replay.paths import PathKind, classifier, is_code
from gitaudit.util.errors import LimitError

PROSE = (".md", ".rst", ".gitignore")
# A module with such a name may as well be what a library offers its users, so its text decides.
_MAY_HELP_TESTS = re.compile(r"(?i)(?:^|[/_.-])(?:testing|test[_-]?(?:util|help|support|lib))")
_ASSERTS = re.compile(r"\b(?:def|function|func|fn|const) (?:assert|expect)|\*testing\.T\b")
# Such a name or text may be the tests' own or the product's, so who names the file decides.
_STAND_IN = re.compile(
    r"(?i)(?:^|/)((?:[\w-]+[._-])?(?:mocks?|fakes?|stubs?|fixtures?|factories|testing|testkit)"
    r"(?:[._-]?(?:data|[a-z]+(?=\.)))?)(?:/|\.\w+$)"
)
_SAMPLE = re.compile(
    r"(?i)example|sample|expect|golden|baseline|snapshot|cases|vectors|corpus|reference"
    r"|(?:^|/)(?:specs?|data|resources|inputs?|outputs?)[/.]"
)
_USES_A_RUNNER = re.compile(
    r"""(?m)^(?:import|from) (?:pytest|unittest)\b|\*testing\.T\b|\b(?:jest|vi)\.fn\("""
    r"|\bexpect\(.*\)\.to"
)
_MAX_SEARCHES = 200  # each reads a whole tree
_COMPILED = re.compile(r"\.(?!(?:py|rb|[cm]?[jt]sx?)$)\w+$")


class Versions(NamedTuple):
    """A file's text before and after a task. That of a missing file is empty."""

    old: str
    new: str


class Change:
    """The change from the commit `base` to `tree`. `test_globs` is `tests` in loop.toml."""

    def __init__(self, repo: Repo, base: str, tree: str, test_globs: Iterable[str]) -> None:
        self.repo = repo
        self.base = base
        self.tree = tree
        self.trees = TreeReader(repo.objects)
        self.files = {file.path: file for file in tree_changes(repo, base, tree)}
        self._kind_by_path = classifier(test_globs)
        self._files_with = cache(lambda tree, word: files_with_word(repo, tree, word))
        self._helpers = {path for path, file in self.files.items() if self._is_helper(file)}

    def kind_of(self, path: str) -> PathKind:
        if path in self._helpers:
            return "test" if is_code(path) else "data"
        return self._kind_by_path(path)

    def versions(self, path: str) -> Versions:
        file = self.files[path]
        return Versions(self.text(file.old) or "", self.text(file.new) or "")

    def text(self, entry: TreeEntry | None) -> str | None:
        if not entry or entry.mode not in REGULAR_MODES:
            return None
        try:
            data = self.repo.objects.blob(entry.id) or b""
        except LimitError:
            return entry.id  # too large to read, and so no test
        return data.decode(errors="surrogateescape")

    def write(self, text: str, mode: str) -> TreeEntry:
        """Store a text as a blob, and return its entry."""
        return write_blob(self.repo, text.encode(errors="surrogateescape"))._replace(mode=mode)

    def _is_helper(self, file: FileChange) -> bool:
        """Return whether a file among the source held the tests' own code or data."""
        path = file.path
        if not file.old or self._kind_by_path(path) != "source" or is_manifest(path):
            return False
        stand_in = _STAND_IN.search(path)
        if not is_code(path):
            if path.endswith(PROSE) or not (stand_in or _SAMPLE.search(path)):
                return False
            folder, name = posixpath.split(path)
            if stand_in:
                return self._only_tests_use(stand_in[1])
            # A test may read all the files of a folder, and name none.
            return self._only_tests_use(name, posixpath.basename(folder))
        text = self.text(file.old) or ""
        if _MAY_HELP_TESTS.search(path) and _ASSERTS.search(text):
            return True
        if _USES_A_RUNNER.search(text) and not re.search(
            r"import\.meta|def test_|\.rs$", text + path
        ):
            is_package = path.endswith((".go", "/__init__.py"))
            return self._only_tests_use(stem(posixpath.dirname(path) if is_package else path))
        if path.startswith("support/") and self._only_tests_use(stem(path)):
            return True
        # A compiled mock must gain each method that its interface gains.
        return bool(stand_in and not _COMPILED.search(path) and self._only_tests_use(stand_in[1]))

    def _only_tests_use(self, name: str, or_else: str = "") -> bool:
        """Return whether old tests name a file or folder, no source does, and none tests it."""
        if not name or self._files_with.cache_info().currsize > _MAX_SEARCHES:
            return False
        if not (old_users := self._files_with(self.base, name)):
            return self._only_tests_use(or_else)
        if all(self._kind_by_path(path) not in ("test", "harness") for path in old_users):
            return False
        users = [
            path
            for path in (*old_users, *self._files_with(self.tree, name))
            if not path.endswith(PROSE) and name not in (stem(path), *path.split("/"))
        ]
        return not any(self._kind_by_path(path) == "source" or name in stem(path) for path in users)


def stem(path: str) -> str:
    return posixpath.splitext(posixpath.basename(path))[0]
