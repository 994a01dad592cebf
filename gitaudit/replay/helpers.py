"""Finds the tests' own code and data among the source, mostly by who names each file."""

import posixpath
import re
from functools import cache, cached_property

from gitaudit.git.grep import files_with_word
from gitaudit.replay.change import Change
from gitaudit.replay.makefile import is_makefile
from gitaudit.replay.manifests import is_manifest
from gitaudit.replay.paths import PROSE, is_code, stem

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
_COMPILED = re.compile(r"\.(?!(?:py|rb|go|[cm]?[jt]sx?)$)\w+$")
# A test may name such a file to find the project's root, yet the new code needs it as it is now.
_BUILD_INPUT = re.compile(
    r"^go\.(?:mod|sum|work)|[.-]lock(?:\.\w+)?$|^(?:requirements|constraints|[jt]sconfig)"
    r"|^(?:Gemfile|Pipfile|pom\.xml|CMakeLists|build\.gradle|pnpm-workspace|\.babelrc)"
)
_TOOL = re.compile(r"(?:^|/)(?:scripts?|tools?|hack|examples?|bench\w*|docs?)/")
_COMMENT = re.compile(r"(?m)^[ \t]*(?:#(?!\[)|//(?!go:)).*")
_RUST_TEST_MODULE = re.compile(r"#\[cfg\(test\)\]\s*(?:pub\S* )?mod (\w+);")


class Helpers:
    def __init__(self, change: Change) -> None:
        self._change = change
        self._files_with = cache(lambda tree, word: files_with_word(change.repo, tree, word))
        self._source = [path for path in change.files if change.kind_of(path) == "source"]
        self._code_changed = any(map(is_code, self._source))

    def paths(self) -> list[str]:
        """Return the changed files that only the parent's tests had a use for."""
        return [
            path
            for path in self._source
            if self._change.files[path].old and not is_manifest(path) and not is_makefile(path)
            if (self._is_test_code(path) if is_code(path) else self._is_test_data(path))
        ]

    def _is_test_data(self, path: str) -> bool:
        folder, name = posixpath.split(path)
        if _BUILD_INPUT.search(name):
            return False
        if not path.endswith(PROSE):
            if stand_in := _STAND_IN.search(path):
                return self._only_tests_use(stand_in[1])
            if _SAMPLE.search(path):
                # A test may read all the files of a folder, and name none.
                return self._only_tests_use(name, posixpath.basename(folder))
        # Any other file may itself be the work, if it only grew or no code changed with it.
        is_rewritten = self._change.versions(path).lost_lines() or self._has_new_reader(name)
        is_gone = not self._change.files[path].new
        if not (is_gone or (self._code_changed and is_rewritten)) or not self._only_tests_use(name):
            return False
        # The product may load all the files of a folder, and name none.
        return not folder or "product" not in self._users(self._change.tree, stem(folder))

    def _has_new_reader(self, name: str) -> bool:
        """Return whether a test changed a line that names a file."""
        return any(name in line for line in self._lost_test_lines)

    @cached_property
    def _lost_test_lines(self) -> list[str]:
        tests = [path for path in self._change.files if self._change.kind_of(path) == "test"]
        return [line for path in tests for line in self._change.versions(path).lost_lines()]

    def _is_test_code(self, path: str) -> bool:
        text = self._change.versions(path).old
        if _MAY_HELP_TESTS.search(path) and _ASSERTS.search(text):
            return True
        if path.endswith(".rs"):
            return self._is_rust_test_module(path)
        if _USES_A_RUNNER.search(text) and not re.search(r"import\.meta|def test_", text):
            is_package = path.endswith((".go", "/__init__.py"))
            return self._only_tests_use(stem(posixpath.dirname(path) if is_package else path))
        if path.startswith("support/") and self._only_tests_use(stem(path)):
            return True
        # A compiled mock must gain each method that its interface gains, as only Go's do here.
        stand_in = _STAND_IN.search(path)
        return bool(stand_in and not _COMPILED.search(path) and self._only_tests_use(stand_in[1]))

    def _is_rust_test_module(self, path: str) -> bool:
        folder, name = posixpath.split(path.removesuffix(".rs").removesuffix("/mod"))
        parents = (f"{folder}.rs", *(f"{folder}/{each}.rs" for each in ("lib", "main", "mod")))
        texts = (self._text(self._change.base, parent) for parent in parents)
        return any(name in _RUST_TEST_MODULE.findall(text) for text in texts)

    def _only_tests_use(self, name: str, or_else: str = "") -> bool:
        """Return whether old tests name a file or folder, no source does, and none tests it."""
        if not name or self._files_with.cache_info().currsize > _MAX_SEARCHES:
            return False
        if not (old_users := self._users(self._change.base, name)):
            return self._only_tests_use(or_else)
        if "test" not in old_users:
            return False
        return "product" not in old_users | self._users(self._change.tree, name)

    def _users(self, tree: str, name: str) -> set[str]:
        """Return which of `test`, `product` and `other` name something."""
        return {self._user(tree, path, name) for path in self._files_with(tree, name)}

    def _user(self, tree: str, path: str, name: str) -> str:
        if path.endswith(PROSE) or name in (stem(path), *path.split("/")):
            return "other"
        if name in stem(path):  # what has a test of its own is no helper
            return "product"
        text = _COMMENT.sub("", self._text(tree, path))
        if name not in text:
            return "other"
        if self._change.kind_of(path) != "source":
            return "test"
        if path.endswith(".rs") and name not in text.partition("#[cfg(test)]")[0]:
            return "test"
        return "other" if _TOOL.search(path) else "product"

    def _text(self, tree: str, path: str) -> str:
        return self._change.text(self._change.trees.file(tree, path)) or ""
