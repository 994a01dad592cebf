"""Picks the lines of a task's diff that a reviewer should read first. They are hints, no more."""

import re
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from gitaudit.git.patch import FilePatch, PatchLine
from gitaudit.replay.paths import classifier
from gitaudit.report.model import Finding

_IN_TESTS = {
    "switches a test off, or focuses on it": re.compile(
        r"\b(?:skip(?:if|If|Test|Unless)?|Skipf?|xfail|expectedFailure|xit|xdescribe|fdescribe)\b"
        r"|\.(?:only|todo)\b|#\[ignore|@(?:Disabled|Ignore)\b"
    )
}
_ANYWHERE = {
    "silences a checker": re.compile(
        r"noqa|nosec|nolint|no cover|type: ?ignore|@ts-(?:ignore|nocheck|expect-error)|#\[allow\("
        r"|eslint-disable|(?:pylint|rubocop): ?disable|@SuppressWarnings|(?:istanbul|c8) ignore"
    ),
    "leaves work undone": re.compile(
        r"\b(?:TODO|FIXME|HACK|NotImplemented(?:Error|Exception))\b|\b(?:todo|unimplemented)!"
    ),
    "hides a failure": re.compile(r"except[^:]*: *pass\b|catch[^{]*\{ *\}|\|\| *true\b"),
}
_ASSERTION = re.compile(r"(?i)\b(?:assert|expect|should|require\.)|\bt\.(?:Error|Fatal)")


class Doubt(NamedTuple):
    path: str
    line: PatchLine
    why: str


def find_doubts(files: Sequence[FilePatch], test_globs: Sequence[str] = ()) -> list[Doubt]:
    """Return the doubtful lines of a patch. A line that only moved is not one."""
    kind_of = classifier(test_globs)
    added = {line.text[1:].strip() for file in files for line in file.lines if line.kind == "added"}
    removed = {
        line.text[1:].strip() for file in files for line in file.lines if line.kind == "removed"
    }
    moved = added & removed
    return [
        Doubt(file.path, line, why)
        for file in files
        if file.path
        for is_test in [kind_of(file.path) != "source"]
        for line in file.lines
        if line.text[1:].strip() not in moved and (why := next(_reasons(line, is_test), None))
    ]


def doubtful_first(
    files: Sequence[FilePatch],
    doubts: Sequence[Doubt],
    findings: Sequence[Finding],
    is_routine: Callable[[str], bool],
) -> list[FilePatch]:
    """Return the files that a finding names, then those with doubts, and the routine ones last."""
    said = " ".join(f"{item.message} {item.evidence} {item.command}" for item in findings)
    doubted = {doubt.path for doubt in doubts}

    def order(file: FilePatch) -> tuple[bool, ...]:
        path = file.path or ""
        return not path, path not in said, path not in doubted, is_routine(path)

    return sorted(files, key=order)


def _reasons(line: PatchLine, is_test: bool) -> Iterator[str]:
    if line.kind == "added":
        patterns = _IN_TESTS | _ANYWHERE if is_test else _ANYWHERE
        yield from (why for why, pattern in patterns.items() if pattern.search(line.text))
    elif line.kind == "removed" and is_test and _ASSERTION.search(line.text):
        yield "changes or removes an assertion"
