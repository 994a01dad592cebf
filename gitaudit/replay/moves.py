"""Finds what a task moved or renamed in the source: files, folders, packages and definitions."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from difflib import SequenceMatcher

from gitaudit.replay.change import Change, Versions
from gitaudit.replay.definitions import definitions, signatures
from gitaudit.replay.imports import imports_in
from gitaudit.util.globs import with_parents

_ENDING = r"\.(?:py|[cm]?[jt]sx?|vue|svelte|go|rs|rb|java|kt|php)"
_PACKAGE_NAME = re.compile(r'(?m)^(?:module +|name *= *"|\s*"name": *")([^\s"]+)')
_NAME_PACKAGES = ("go.mod", "Cargo.toml", "package.json")
_ALIKE = 0.4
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
        self.new_names: set[str] = set()
        """The definitions that the parent lacked."""
        self.places = {"super", "crate", *(part for path in code for part in parts(path))}
        """The names of the changed files, their folders and packages, and their new imports."""
        self.gone: dict[str, set[str]] = defaultdict(set)
        """For the name of each file, folder or package that went, those that may replace it."""
        self._pair_definitions(code)
        self._pair_places(code)
        self.reshaped = self._reshaped(code)
        """For each function that must be called in another way, whether it needs more values."""
        self.dropped_imports = _imported_only_by(code.values())
        """The names that a module no longer imports as it did. Tests patch such names."""
        self.places |= _imported_only_by((new, old) for old, new in code.values())

    def home_of(self, test: str) -> str:
        """Return the path of a test or its data, once it has moved with the source around it."""
        change = self._change
        for old, new in self.files.items():
            if test == _mock_of(old):
                return _mock_of(new)
        folders = {
            each
            for move in self.files.items()
            for each in _without_common_end(*map(posixpath.dirname, move))
        }
        for old, new in sorted(folders, reverse=True):
            if old != new and (not old or test.startswith(f"{old}/")):
                home = posixpath.join(new, test.removeprefix(f"{old}/"))
                is_new = home in change.files and not change.files[home].old
                # A helper outside the code that moved can stay, and be found as it was.
                if is_new and (old or change.kind_of(home) != "source"):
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
            by_name[_file_name(path)].append(path)
        words = {
            path: set(re.findall(r"\w+", "".join(self._change.versions(path))))
            for path in paths
            if not (files[path].old and files[path].new)
        }
        pairs = {}
        for old in [path for path in paths if not files[path].new]:
            namesakes = by_name[_file_name(old)]
            scores = {
                new: (_overlap(words[old], words[new]), _overlap(set(parts(old)), set(parts(new))))
                for new in namesakes or came[:_MAX_COMPARED]
            }
            best = max(scores, key=scores.__getitem__, default=None)
            if best and (namesakes or scores[best][0] >= _ALIKE):
                pairs[old] = best
        return pairs

    def _pair_definitions(self, code: Mapping[str, Versions]) -> None:
        change = self._change
        old = {path: definitions(file.old) for path, file in code.items()}
        new = {path: definitions(file.new) for path, file in code.items()}
        left = {name: path for path in code for name in old[path] if name not in new[path]}
        arrived = {name: path for path in code for name in new[path] if name not in old[path]}
        self.homes = {name: path for name, path in arrived.items() if name in left}
        went = [name for name in left if name not in arrived]
        came = [name for name in arrived if name not in left]
        self.new_names = set(came)
        tests = [change.versions(path) for path in change.files if change.kind_of(path) == "test"]
        old_uses = _surroundings("\n".join(test.old for test in tests), set(went))
        new_uses = _surroundings("\n".join(test.new for test in tests), {*went, *came})
        # The names that tests use come first, since only so many are compared.
        went.sort(key=lambda name: name not in old_uses)
        came.sort(key=lambda name: name not in new_uses)
        for name in went[:_MAX_COMPARED]:
            tokens = old[left[name]][name]
            uses = set() if new_uses.get(name) else old_uses[name]
            # A successor stands where the tests had the old name, or else is defined much alike.
            scores = {
                other: len(uses & new_uses[other])
                + SequenceMatcher(None, tokens, new[arrived[other]][other]).ratio()
                for other in came[:_MAX_COMPARED]
            }
            best = max(scores, key=scores.__getitem__, default=None)
            if best and scores[best] >= _ALIKE:
                self.renamed[name] = best
                if arrived[best] != left[name]:
                    self.homes[best] = arrived[best]

    def _reshaped(self, code: Mapping[str, Versions]) -> dict[str, bool]:
        renamed = self.renamed
        old = {
            (renamed.get(name, name), each._replace(owner=renamed.get(each.owner, each.owner)))
            for file in code.values()
            for name, each in signatures(file.old)
        }
        new = {each for file in code.values() for each in signatures(file.new)}
        before = dict(sorted(old - new))
        return {
            name: len(now.required) > len(before[name].required) or now.owner != before[name].owner
            for name, now in sorted(new - old)
            if name in before
        }

    def _pair_places(self, code: Mapping[str, Versions]) -> None:
        change = self._change
        pairs = [(old, new) for old, new in self.files.items() if old in code]
        for path, file in code.items():
            if not file.new:  # its definitions may be spread over several files
                names = [self.renamed.get(name, name) for name in definitions(file.old)]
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
    module = re.sub(rf"(?:/(?:index|__init__|__main__|mod))?(?:{_ENDING})?$", "", address)
    return re.findall(r"\w+", module.replace("-", "_"))


def _surroundings(text: str, names: Collection[str]) -> dict[str, set[tuple[str, ...]]]:
    """Return the tokens next to each use of these names."""
    tokens = ["", *re.findall(r"\w+|\S", text)]
    found = defaultdict(set)
    for position, token in enumerate(tokens):
        if token in names:
            found[token].add((tokens[position - 1], *tokens[position + 1 : position + 4]))
    return found


def _imported_only_by(pairs: Iterable[tuple[str, str]]) -> set[str]:
    """Return the names that the first text of a pair imports, and the second not in that way."""
    return {
        each.name
        for first, second in pairs
        for each in set(imports_in(first)) - set(imports_in(second))
    }


def _without_common_end(old: str, new: str) -> Iterator[tuple[str, str]]:
    """Yield a folder's move, then the move of each folder above that would account for it."""
    yield old, new
    while old and posixpath.basename(old) == posixpath.basename(new):
        old, new = posixpath.dirname(old), posixpath.dirname(new)
        yield old, new


def _file_name(path: str) -> str:
    """Return a file's name, where `text/mod.rs` counts as `text.rs`."""
    return posixpath.basename(re.sub(r"/mod\.rs$", ".rs", path))


def _mock_of(module: str) -> str:
    """Return where jest and vitest look for a module's stand-in."""
    folder, name = posixpath.split(module)
    return posixpath.join(folder, "__mocks__", name)


def _package_name(manifest: str) -> list[str]:
    found = _PACKAGE_NAME.search(manifest)
    return parts(found[1]) if found else []


def _overlap(first: set[str], second: set[str]) -> float:
    return len(first & second) / (len(first | second) or 1)
