"""Lets the old tests and harness call the source by the names that a task gave it."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Mapping

from gitaudit.replay import imports
from gitaudit.replay.inline_tests import Versions
from gitaudit.util.globs import with_parents

_DEFINITION = re.compile(
    r"(?:\b(?:def|class|fn|function|struct|enum|trait|interface|type) +|\bfunc +(?:\([^)]*\) *)?"
    r"|\b(?:export|pub) +(?:const|let|static) +|\bexports\.)(\w+)"
)
_NAMES_A_MODULE = re.compile(r"\b(?:import|from|require|use|patch|mock)\b")
_WORD = re.compile(r"\w+(?:-\w+)*")
_QUALIFIER = re.compile(r"\w+(?=(?:\.|::)\w)")


class Renames:
    """The functions, types, modules and folders of the source that went, and those that came.

    `source` holds the changed source files. `is_in_one_tree` tells whether a path came or went.
    """

    def __init__(
        self, source: Mapping[str, Versions], is_in_one_tree: Callable[[str], bool]
    ) -> None:
        old = {name for file in source.values() for name in _DEFINITION.findall(file.old)}
        new = {name for file in source.values() for name in _DEFINITION.findall(file.new)}
        self._definitions = _both_ways(old - new, new - old)
        gone = [path for path, file in source.items() if file.old and not file.new]
        came = [path for path, file in source.items() if file.new and not file.old]
        self._paths = _both_ways(_names(gone, is_in_one_tree), _names(came, is_in_one_tree))
        self._homes = _moved_definitions(source)
        moved = {posixpath.basename(path) for path in gone}
        self._new_folders = {
            posixpath.basename(folder)
            for path in came
            if posixpath.basename(path) in moved
            for folder in with_parents(path)[:-1]
            if is_in_one_tree(folder)
        }

    def in_tests(self, file: Versions) -> str:
        """Return the old text, with the new form of each line in which only such names changed."""

        def without_names(line: str) -> str:
            if _NAMES_A_MODULE.search(line):
                return _without(line, self._definitions | self._paths)
            return _without(_without(line, self._paths, _QUALIFIER), self._definitions)

        text = _with_new_lines(file, without_names)
        return imports.from_new_modules(Versions(text, file.new), self._homes)

    def in_harness(self, file: Versions) -> str:
        """Return the old text, with the new form of each line in which only such paths changed."""
        text = _with_new_lines(file, lambda line: _without(line, self._paths))
        return imports.with_new_import_path(Versions(text, file.new), self._new_folders)


def _moved_definitions(source: Mapping[str, Versions]) -> dict[str, str]:
    """Return the new file of each definition that went from one file to another."""
    left: set[str] = set()
    arrived: dict[str, str] = {}
    for path, file in source.items():
        old = set(_DEFINITION.findall(file.old))
        new = set(_DEFINITION.findall(file.new))
        left |= old - new
        arrived |= dict.fromkeys(new - old, path)
    return {name: path for name, path in arrived.items() if name in left}


def _both_ways(gone: set[str], came: set[str]) -> set[str]:
    return gone | came if gone and came else set()


def _names(paths: Collection[str], is_in_one_tree: Callable[[str], bool]) -> set[str]:
    changed = {each for path in paths for each in with_parents(path) if is_in_one_tree(each)}
    return {posixpath.basename(path).partition(".")[0] for path in changed} - {""}


def _without(line: str, names: Collection[str], words: re.Pattern[str] = _WORD) -> str:
    """Return the line with one mark for each of these names, or for a dotted path of them."""
    marked = words.sub(lambda word: "\0" if word[0] in names else word[0], line)
    return re.sub(r"\0(?:(?:[./]|::)\0)+", "\0", marked)


def _with_new_lines(file: Versions, without_names: Callable[[str], str]) -> str:
    old_lines = file.old.split("\n")
    new_lines = file.new.split("\n")
    added = set(new_lines) - set(old_lines)
    kept = set(new_lines) - added
    renamed = defaultdict(list)
    for line in new_lines:
        if line in added:
            renamed[without_names(line)].append(line)
    lines = []
    for line in old_lines:
        forms = None if line in kept else renamed.get(without_names(line))
        lines.append(forms.pop(0) if forms else line)
    return "\n".join(lines)
