"""Gives the changed source files back the tests that stood among their code."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from typing import NamedTuple

from gitaudit.git.diff import TreeEntry
from gitaudit.replay import doctests
from gitaudit.replay.change import Change, Versions
from gitaudit.replay.follow import followed
from gitaudit.replay.inline_tests import with_old_loader, with_old_rust_tests
from gitaudit.replay.moves import Moves


class InlineTests(NamedTuple):
    entries: dict[str, TreeEntry]
    """The files with their new code and old tests."""
    restored: set[str]
    """Those of them that call for a replay."""
    inseparable: list[str]
    """The files whose old tests have no place in the new code."""


def with_old_inline_tests(
    change: Change, moves: Callable[[], Moves], paths: Iterable[str]
) -> InlineTests:
    """Return these source files with their old tests. Most tasks have no need to call `moves`."""
    files = {path: change.versions(path) for path in paths if doctests.may_hold_tests(path)}
    rust_files = {path: file for path, file in files.items() if path.endswith(".rs")}
    for path, file in list(rust_files.items()):
        if (
            not file.new
            and (home := moves().files.get(path, "")) in rust_files
            and not rust_files[home].old
        ):
            rust_files[home] = Versions(rust_files.pop(path).old, rust_files[home].new)
    rust = with_old_rust_tests(rust_files, lambda test: followed(moves(), test))
    lost, homeless = _lost_doctests(files, moves)
    result = InlineTests({}, set(), sorted({*rust.inseparable, *homeless}))
    for path, file in files.items():
        text = with_old_loader(file) if path.endswith(".py") else rust.texts.get(path, file.new)
        if path in lost:
            text = doctests.with_tests(path, text, lost[path])
        if text != file.new and (entry := change.files[path].new):
            result.entries[path] = change.write(text, entry.mode)
            if rust.changed or path in lost or path not in rust.texts:
                result.restored.add(path)
    return result


def _lost_doctests(
    files: Mapping[str, Versions], find_moves: Callable[[], Moves]
) -> tuple[dict[str, list[str]], set[str]]:
    """Return the old tests that each file should get back, and the files with no successor."""
    now = {path: doctests.embedded_tests(path, file.new) for path, file in files.items()}
    lost = defaultdict(list)
    homeless = set()
    for path, file in files.items():
        for key, test in doctests.embedded_tests(path, file.old).items():
            if any(key in tests for tests in now.values()):
                continue
            moves = find_moves()
            names = (moves.renamed.get(word, word) for word in re.findall(r"\w+", test))
            homes = (moves.homes[name] for name in names if name in moves.homes)
            home = next(homes, moves.files.get(path, path))
            if home in files and files[home].new:
                lost[home].append(followed(moves, Versions(test, "\n".join(now[home].values()))))
            else:
                homeless.add(path)
    return lost, homeless
