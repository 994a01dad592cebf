"""Sends each old Go test to the package that now holds its code."""

import posixpath
from collections.abc import Mapping
from typing import NamedTuple

from gitaudit.git.diff import TreeEntry, tree_entries
from gitaudit.replay import go_tests
from gitaudit.replay.change import Change, Versions
from gitaudit.replay.follow import followed
from gitaudit.replay.imports import words_used
from gitaudit.replay.moves import Moves


class GoPackages(NamedTuple):
    change: Change
    moves: Moves

    def split(
        self, path: str, folder: str, file: Versions, new_tests: Mapping[str, str]
    ) -> tuple[str, dict[str, TreeEntry]]:
        """Return what stays in `folder` of the old test file `path`, and the files for the rest."""
        tests = go_tests.tests_in(file.old)
        staying = set(tests)
        left = staying - go_tests.tests_in(file.new).keys()
        entries = {}
        for other, new in new_tests.items():
            there = posixpath.dirname(other)
            if there == folder or not other.endswith("_test.go"):
                continue
            arrived = self._arrived_in(there)
            if moved := {name for name in left & staying if arrived & words_used(tests[name])}:
                staying -= moved
                text = go_tests.with_only(file.old, moved)
                text = go_tests.in_package_of(text, new, is_like_it=True)
                text = followed(self.moves, Versions(text, new))
                name = posixpath.join(there, f"old_{posixpath.basename(path)}")
                entries[name] = self.change.write(text, "100644")
                entries |= self._old_data(posixpath.dirname(path), there)
        text = go_tests.with_new_methods(Versions(go_tests.with_only(file.old, staying), file.new))
        return go_tests.in_package_of(text, self._new_source_in(folder)), entries

    def _arrived_in(self, folder: str) -> set[str]:
        """Return the definitions that moved to a folder, by their old names and their new."""
        homes = self.moves.homes
        names = {name for name in homes if posixpath.dirname(homes[name]) == folder}
        return names | {old for old, new in self.moves.renamed.items() if new in names}

    def _old_data(self, folder: str, new_folder: str) -> dict[str, TreeEntry]:
        data = posixpath.join(folder, "testdata")
        return {
            posixpath.join(new_folder, "testdata") + path.removeprefix(data): entry
            for path, entry in tree_entries(self.change.repo, self.change.base, data).items()
        }

    def _new_source_in(self, folder: str) -> str:
        """Return the text of a Go file that the task wrote in a folder, if there is one."""
        for path, file in self.change.files.items():
            is_source = path.endswith(".go") and self.change.kind_of(path) == "source"
            if is_source and file.new and posixpath.dirname(path) == folder:
                text = self.change.versions(path).new
                if "//go:build ignore" not in text:
                    return text
        return ""
