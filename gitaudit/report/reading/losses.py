"""Compares the tests before and after a commit, following those that moved or were renamed."""

import re
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from pathlib import PurePosixPath
from typing import NamedTuple

from gitaudit.report.reading.outline import Outline, Skip, Test
from gitaudit.util.grouping import grouped

SAME_BODY = 0.8
"""The share of their words that two tests have in common, if one is the other renamed."""
ABSORBED = 0.7
"""The share of a removed test's words that added lines hold, if they took its place."""
_MAX_COMPARISONS = 250_000
_COMPOUND_NAME = r"[a-z0-9][A-Z]|[A-Za-z0-9]_[A-Za-z0-9]"
_DEFINITION = r"\b(?:def|class|fn|func(?: \([^)]*\))?|function|struct|enum|type) (\w+)"


class Versions(NamedTuple):
    """A file before and after a commit. The text of a missing file is empty."""

    path: str
    old: str
    new: str


class Losses(NamedTuple):
    skipped: list[Test]
    focused: list[Test]
    gone: list[Test]
    """Those with nothing in their place."""
    merged: int
    """How many are gone, with other tests in their place."""

    @property
    def weakens(self) -> bool:
        return bool(self.skipped or self.focused or self.gone)


def compare(files: Sequence[tuple[str, Outline, Outline]]) -> Losses:
    """Return what was lost between the old and the new outline of each changed path."""
    before = [test for _, old, _ in files for test in old.tests]
    after = [test for _, _, new in files for test in new.tests]
    pairs: list[tuple[Test, Test]] = []
    keys: tuple[Callable[[Test], Hashable], ...] = (
        lambda test: (test.path, test.groups, test.name, test.skip),
        lambda test: (test.path, test.groups, test.name),
        lambda test: (test.name, test.skip),
        lambda test: (test.name, test.groups),
    )
    for key in keys:
        before, after = _pair_by(key, before, after, pairs)
    before, after = _pair_renamed(before, after, pairs)
    removed = [test for test in before if test.skip < Skip.ALWAYS]
    gone = list(_not_replaced(removed, after, pairs, files))
    was_focused = {test.name for _, old, _ in files for test in old.focused}
    focused = [test for _, _, new in files for test in new.focused]
    return Losses(
        skipped=[new for old, new in pairs if new.skip > old.skip],
        focused=[test for test in focused if test.name not in was_focused],
        gone=gone,
        merged=len(removed) - len(gone),
    )


def _pair_by(
    key: Callable[[Test], Hashable],
    before: list[Test],
    after: list[Test],
    pairs: list[tuple[Test, Test]],
) -> tuple[list[Test], list[Test]]:
    """Add the tests with equal keys to `pairs`, and return the rest."""
    waiting = grouped(after, key)
    unpaired = []
    for test in before:
        if same := waiting.get(key(test)):
            pairs.append((test, same.pop(0)))
        else:
            unpaired.append(test)
    return unpaired, [test for tests in waiting.values() for test in tests]


def _pair_renamed(
    before: list[Test], after: list[Test], pairs: list[tuple[Test, Test]]
) -> tuple[list[Test], list[Test]]:
    """Add the tests with nearly equal bodies to `pairs`, and return the rest."""
    if len(before) * len(after) > _MAX_COMPARISONS:
        return before, after
    waiting = [(test, _body_words(test)) for test in after]
    unpaired = []
    for test in before:
        words = _body_words(test)
        scores = [_likeness(test, words, *other) for other in waiting]
        if max(scores, default=0) >= SAME_BODY:
            pairs.append((test, waiting.pop(scores.index(max(scores)))[0]))
        else:
            unpaired.append(test)
    return unpaired, [test for test, _ in waiting]


def _likeness(old: Test, old_words: set[str], new: Test, new_words: set[str]) -> float:
    if old.name == new.name and " " in old.name:  # a whole sentence is seldom there twice
        return 1
    return len(old_words & new_words) / (len(old_words | new_words) or 1)


def _not_replaced(
    removed: list[Test],
    added: list[Test],
    pairs: list[tuple[Test, Test]],
    files: Sequence[tuple[str, Outline, Outline]],
) -> Iterator[Test]:
    """Yield the removed tests that no added lines absorb, and for which no new test stands in."""
    if not removed:
        return
    texts = [(old.code, new.code) for _, old, new in files]
    texts += [(old.body, new.body) for old, new in pairs if old.body != new.body]
    written = _words("\n".join(line for old, new in texts for line in _added_lines(old, new)))
    # A file that comes stands in for one that goes.
    places = {path: path if old.tests and new.tests else "" for path, old, new in files}
    stand_ins = Counter(places[test.path] for test in added if test.skip < Skip.ALWAYS)
    for test in removed:
        words = _body_words(test)
        if len(words & written) >= ABSORBED * len(words):
            continue
        if stand_ins[places[test.path]] > 0:
            stand_ins[places[test.path]] -= 1
        else:
            yield test


def outliving_their_subject(gone: Iterable[Test], sources: Sequence[Versions]) -> list[Test]:
    """Return the removed tests that name nothing which the commit removed from the source."""
    old = "\n".join(_without_inline_tests(file.old) for file in sources)
    new = "\n".join(_without_inline_tests(file.new) for file in sources)
    removed = set(re.findall(_DEFINITION, old)) - set(re.findall(_DEFINITION, new))
    removed |= {word for word in _words(old) - _words(new) if re.search(_COMPOUND_NAME, word)}
    removed |= {PurePosixPath(file.path).stem for file in sources if not file.new}
    return [test for test in gone if not removed & (_body_words(test) | _subjects(test))]


def _without_inline_tests(source: str) -> str:
    return re.split(r"#\[(?:cfg\(test\)\]\s*mod \w+ *\{|test\])", source, maxsplit=1)[0]


def _subjects(test: Test) -> set[str]:
    """Return what the test and its file are named after."""
    names = (test.name, PurePosixPath(test.path).stem)
    return {re.sub(r"^[tT]est_?|[._]?(?:[tT]ests?|spec)$", "", name) for name in names}


def _added_lines(old: str, new: str) -> Iterable[str]:
    return Counter(map(str.strip, new.split("\n"))) - Counter(map(str.strip, old.split("\n")))


def _body_words(test: Test) -> set[str]:
    return _words(test.body.replace(test.name, "", 1))


def _words(text: str) -> set[str]:
    return set(re.findall(r"\w+", text))
