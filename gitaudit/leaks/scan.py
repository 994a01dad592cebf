"""Finds the credentials that a tree or some commits add."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache
from typing import NamedTuple

from gitaudit.git import lfs
from gitaudit.git.diff import SUBMODULE_MODE, FileChange, TreeEntry, tree_changes
from gitaudit.git.graph import walk
from gitaudit.git.grep import tree_holds
from gitaudit.git.repo import Repo
from gitaudit.leaks.allowed import allowed_at
from gitaudit.leaks.known import KnownSecrets, searchable_text
from gitaudit.replay.paths import classifier
from gitaudit.util.errors import LimitError
from gitaudit.util.secrets.shapes import find_shapes

MAX_LEAKS = 20
_MAX_SHAPE_CHARACTERS = 4_000_000
_kind_of_path = classifier()


class Leak(NamedTuple):
    """Where a credential is. It never holds the credential, unless the path does."""

    path: str
    line: int | None
    """None if the credential is in the path."""
    kind: str
    """A shape such as `github-token`, or the name of the variable that holds the value."""
    description: str

    def __str__(self) -> str:
        place = f"line {self.line} of {self.path}" if self.line else f"the name {self.path}"
        return f"{place} holds {self.description}"


class _Hit(NamedTuple):
    value: str
    start: int
    kind: str
    description: str


def find_leaks(repo: Repo, known: KnownSecrets, base: str, tree: str) -> list[Leak]:
    """Return the first credentials that `tree` adds to the commit `base`."""
    return _new_leaks(repo, base, _leaks_in_files(repo, known, tree_changes(repo, base, tree)))


def find_leaks_in_text(repo: Repo, known: KnownSecrets, path: str, text: str) -> list[Leak]:
    """Return the first credentials that `text` would add to HEAD, if it were put in `path`."""
    found = ((hit.value, _leak(path, text, hit)) for hit in _hits(text, known, shapes=True))
    return _new_leaks(repo, "HEAD", found) if repo.resolve("HEAD") else [leak for _, leak in found]


def find_leaks_in_history(repo: Repo, known: KnownSecrets, base: str, tip: str) -> list[Leak]:
    """Return the first credentials that a push of `tip` would add to a remote that has `base`.

    Every commit counts, with its message, even if a later one takes the credential out again.
    """
    changes: list[FileChange] = []
    leaks = []
    for commit, parents in walk(repo, revisions=[tip, f"^{base}"]).items():
        changes += tree_changes(repo, parents[0] if parents else None, commit)
        message = repo.objects.commit(commit).message
        for hit in _hits(message, known, shapes=True):
            leaks.append(_leak(f"the message of {commit[:12]}", message, hit))
    return leaks or _new_leaks(repo, base, _leaks_in_files(repo, known, changes))


def _new_leaks(repo: Repo, base: str, found: Iterable[tuple[str, Leak]]) -> list[Leak]:
    is_allowed = allowed_at(repo, base)

    @cache
    def is_committed(value: str) -> bool:
        # Of a key's lines, the first ones are the same in every key of its type.
        lines = re.findall(r"[A-Za-z0-9+/]{40,}", value) if "\n" in value else [value]
        return all(tree_holds(repo, base, line) for line in lines[-3:] or value.splitlines())

    leaks: list[Leak] = []
    for value, leak in found:
        if not (is_allowed(leak.path, leak.kind) or is_committed(value)):
            leaks.append(leak)
        if len(leaks) == MAX_LEAKS:
            break
    return leaks


def _leaks_in_files(
    repo: Repo, known: KnownSecrets, changes: Iterable[FileChange]
) -> Iterator[tuple[str, Leak]]:
    for change in changes:
        yield from _leaks_in_file(repo, known, change)


def _leaks_in_file(
    repo: Repo, known: KnownSecrets, change: FileChange
) -> Iterator[tuple[str, Leak]]:
    """Yield each credential in a file's added lines, and in a new file's path."""
    if not change.new:
        return
    path = change.path
    # A fixture must have a real credential's shape, so only a real one's value counts there.
    shapes = _kind_of_path(path) == "source"
    if not change.old:
        for hit in _hits(path, known, shapes=shapes):
            yield hit.value, Leak(path, None, hit.kind, hit.description)
    text = _added_lines(_text(repo, change.old), _text(repo, change.new))
    for hit in _hits(text, known, shapes=shapes):
        yield hit.value, _leak(path, text, hit)


def _leak(path: str, text: str, hit: _Hit) -> Leak:
    return Leak(path, text.count("\n", 0, hit.start) + 1, hit.kind, hit.description)


def _hits(text: str, known: KnownSecrets, *, shapes: bool) -> Iterator[_Hit]:
    """Yield each credential in a text once, by the most telling name that it has."""
    seen: list[str] = []
    for value, source in known.sources.items():
        if (start := text.find(value)) >= 0:
            seen.append(value)
            yield _Hit(value, start, source.name, str(source))
    if not shapes:
        return
    for shape in find_shapes(text[:_MAX_SHAPE_CHARACTERS]):
        if shape.looks_real and not any(shape.value in value for value in seen):
            seen.append(shape.value)
            yield _Hit(shape.value, shape.start, shape.kind, f"a credential ({shape.kind})")


def _text(repo: Repo, entry: TreeEntry | None) -> str:
    """Return a file's text, or none if it is too large to read. Binary files are read too."""
    data = None
    if entry and entry.mode != SUBMODULE_MODE:
        with suppress(LimitError):
            data = repo.objects.blob(entry.id)
    return searchable_text(lfs.content_of(repo, data or b""))


def _added_lines(old: str, new: str) -> str:
    """Return `new` with the lines that `old` has left empty. Attributes cannot hide a line."""
    if "PRIVATE KEY" in new:  # a replaced key keeps its first and last lines
        return new
    old_lines = set(old.split("\n"))
    return "\n".join("" if line in old_lines else line for line in new.split("\n"))
