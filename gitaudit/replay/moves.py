"""Finds what a task moved or renamed in the source: files, folders, packages and definitions."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Collection, Mapping
from difflib import SequenceMatcher

from gitaudit.replay.change import Change, Versions
from gitaudit.replay.imports import imports_in
from gitaudit.util.globs import with_parents

_DEFINITION = re.compile(
    r"(?:\b(?:def|class|fn|function\*?|struct|enum|trait|interface|type) +|\bfunc +(?:\([^)]*\) *)?"
    r"|^(?:export +|[ \t]*pub(?:\(\w+\))? +)?(?:const|let|var|static) +(?!.*\brequire\()"
    r"|\bexports\.|\b(?:self|this)\.(?=\w+ = )"
    r"|^(?=\w+(?:: .*)? = )"  # a module's variable
    r"|^[ \t]+(?:async |static |get )*(?=\w+\(.*\)(?:: .*)? \{)"  # a JavaScript method
    r"|^[ \t]+pub (?=\w+:)|^\t(?=\w+ +[\w*[=])|^    (?=\w+: \w[^,\n]*$|[A-Z_]+ = )"  # a field
    r")(\w+)",
    re.MULTILINE,
)
_ENDING = r"\.(?:py|[cm]?[jt]sx?|vue|svelte|go|rs|rb|java|kt|php)"
_PARAMETERS = re.compile(r"\bdef \w+\(([^)]*)")  # which Python's callers may name
_PACKAGE_NAME = re.compile(r'(?m)^(?:module +|name *= *"|\s*"name": *")([^\s"]+)')
_NAME_PACKAGES = ("go.mod", "Cargo.toml", "package.json")
_ALIKE = 0.4
_CONTEXT = 200
_CONTEXT_TOKENS = 30
_MAX_COMPARED = 100


class Moves:
    """What moved among the files that are not the tests' or in `harness`."""

    def __init__(self, change: Change, harness: Collection[str]) -> None:
        self._change = change
        paths = [
            path for path in change.files if change.kind_of(path) == "source" if path not in harness
        ]
        code = {path: change.versions(path) for path in paths if re.search(f"{_ENDING}$", path)}
        self.files = self._pair_files(paths)
        """The new path of each file that moved."""
        self.homes: dict[str, str] = {}
        """The new file of each definition that went to another, by its new name."""
        self.renamed: dict[str, str] = {}
        """The new name of each definition that has one."""
        self.places = {"super", "crate", *(part for path in code for part in parts(path))}
        """The names of the changed files, and of their folders and packages."""
        self.gone: dict[str, set[str]] = defaultdict(set)
        """For the name of each file, folder or package that went, those that may replace it."""
        self._pair_definitions(code)
        self._pair_places(code)
        self.moved_imports = _moved_imports(code)
        """The names that one module stopped importing and another began to, which tests patch."""

    def home_of(self, test: str) -> str:
        """Return the path of a test or its data, once it has moved with the source around it."""
        change = self._change
        folders = {tuple(map(posixpath.dirname, move)) for move in self.files.items()}
        for old, new in sorted(folders, reverse=True):
            if old != new and (not old or test.startswith(f"{old}/")):
                home = posixpath.join(new, test.removeprefix(f"{old}/"))
                if home in change.files and not change.files[home].old:
                    return home
                # A Go test, unlike others, cannot run away from its package.
                is_go = test.endswith(".go") or "/testdata/" in test
                if is_go and old and not change.trees.entry(change.tree, old):
                    return home
        return test

    def _pair_files(self, paths: list[str]) -> dict[str, str]:
        files = self._change.files
        came = [path for path in paths if not files[path].old]
        by_name = defaultdict(list)
        for path in came:
            by_name[posixpath.basename(path)].append(path)
        words = {
            path: set(re.findall(r"\w+", "".join(self._change.versions(path))))
            for path in paths
            if not (files[path].old and files[path].new)
        }
        pairs = {}
        for old in [path for path in paths if not files[path].new]:
            namesakes = by_name[posixpath.basename(old)]
            scores = {
                new: (_overlap(words[old], words[new]), _overlap(set(parts(old)), set(parts(new))))
                for new in namesakes or came[:_MAX_COMPARED]
            }
            best = max(scores, key=scores.__getitem__, default=None)
            if best and (namesakes or scores[best][0] >= _ALIKE):
                pairs[old] = best
        return pairs

    def _pair_definitions(self, code: Mapping[str, Versions]) -> None:
        old = {path: _definitions(file.old) for path, file in code.items()}
        new = {path: _definitions(file.new) for path, file in code.items()}
        left = {name: path for path in code for name in old[path] if name not in new[path]}
        arrived = {name: path for path in code for name in new[path] if name not in old[path]}
        self.homes = {name: path for name, path in arrived.items() if name in left}
        went = [name for name in left if name not in arrived]
        came = [name for name in arrived if name not in left]
        for name in went[:_MAX_COMPARED]:
            tokens = old[left[name]][name]
            scores = {
                other: SequenceMatcher(None, tokens, new[arrived[other]][other]).ratio()
                for other in came[:_MAX_COMPARED]
            }
            best = max(scores, key=scores.__getitem__, default=None)
            if best and scores[best] >= _ALIKE:
                self.renamed[name] = best
                if arrived[best] != left[name]:
                    self.homes[best] = arrived[best]

    def _pair_places(self, code: Mapping[str, Versions]) -> None:
        change = self._change
        pairs = [(old, new) for old, new in self.files.items() if old in code]
        for path, file in code.items():
            if not file.new:  # its definitions may be spread over several files
                names = [self.renamed.get(name, name) for name in _definitions(file.old)]
                pairs += {(path, self.homes[name]) for name in names if name in self.homes}
        for old, new in pairs:
            for place in with_parents(old):
                if not change.trees.entry(change.tree, place) and parts(place):
                    successors = parts(new)[-1:] if place == old else parts(new)[:-1]
                    self.gone[parts(place)[-1]].update(successors)
        for path in change.files:
            if posixpath.basename(path) in _NAME_PACKAGES:
                before, after = (_package_name(text) for text in change.versions(path))
                self.places.update(before, after)
                if before != after:
                    for part in before:
                        self.gone[part].update(after[-1:])


def parts(address: str) -> list[str]:
    """Return the names in a path or a dotted name, less what an import may leave out."""
    module = re.sub(rf"(?:/(?:index|__init__|mod))?(?:{_ENDING})?$", "", address)
    return re.findall(r"\w+", module.replace("-", "_"))


def _definitions(source: str) -> dict[str, list[str]]:
    """Return each name that the source defines, with the tokens around it."""
    spans = [found.span(1) for found in _DEFINITION.finditer(source)]
    for found in _PARAMETERS.finditer(source):
        names = re.compile(r"[(,]\s*(\w+)").finditer(source, found.start(), found.end())
        spans += [name.span(1) for name in names]
    return {
        source[start:end]: re.findall(
            r"\w+|\S", source[source.rfind("\n", 0, start) + 1 : end + _CONTEXT]
        )[:_CONTEXT_TOKENS]
        for start, end in reversed(spans)
    }


def _moved_imports(code: Mapping[str, Versions]) -> set[str]:
    dropped: set[str] = set()
    added: set[str] = set()
    for file in code.values():
        old, new = ({each.name for each in imports_in(text)} for text in file)
        dropped |= old - new
        added |= new - old
    return dropped & added


def _package_name(manifest: str) -> list[str]:
    found = _PACKAGE_NAME.search(manifest)
    return parts(found[1]) if found else []


def _overlap(first: set[str], second: set[str]) -> float:
    return len(first & second) / (len(first | second) or 1)
