"""Reads a test runner's output for the tests that failed."""

import re

from gitaudit.util.secrets import mask_secrets
from gitaudit.util.text import one_line, printable

FAILED_TEST = re.compile(
    "|".join(
        [
            r"^(?:FAILED|ERROR) (\S+\.py\b.*?)(?: - .*)?$",  # pytest
            r"^(?:FAIL|ERROR): \w+ \(([\w.]+)\)",  # unittest
            r"^ *● (?!Console|Test suite failed|Validation|Deprecation)(.+)$",  # jest
            r"^ FAIL  (\S+ > .+)$",  # vitest
            r"^ *--- FAIL: (\S+)",  # go
            r"^test (.+) \.\.\. FAILED$|^---- (.+) stdout ----$",  # cargo
            r"^ *not ok \d+ (?:- )?([^#\n]+)$|^ *✖ (.+) \([\d.]+ms\)$",  # TAP, and node
            r"^rspec (\S+)",
        ]
    ),
    re.MULTILINE,
)
# Where a whole file or package did not load.
_FAILED_FILE = re.compile(r"^ ?FAIL[ \t]+(\S+)|^error: could not compile `(.+?)`", re.MULTILINE)
COVERAGE_FLOOR = re.compile(
    r"Required test coverage of .* not reached|Coverage failure: total"
    r"|coverage .*threshold .*not met|Coverage for .* does not meet",
    re.IGNORECASE,
)
_NO_TESTS = re.compile(r"\bno tests ran\b|^No test(?:s| files) found", re.IGNORECASE | re.MULTILINE)
_FAILURE_COUNT = re.compile(r"\b[1-9]\d* (?:failed|failing|errors?)\b|^FAILED \(", re.MULTILINE)
_MAX_NAME_LENGTH = 80
# Where a long name may be cut, best first: after a file or a group, then after a folder or a word.
_NAME_BREAKS = (re.compile(r" [>›] |::"), re.compile(r"[ /.]"))


def failed_tests(output: str) -> list[str]:
    """Return the names of the tests that failed, as far as the output gives them."""
    text = printable(output)
    matches = list(FAILED_TEST.finditer(text)) or _FAILED_FILE.finditer(text)
    return list(dict.fromkeys(match[match.lastindex or 0].strip() for match in matches))


def short_name(name: str) -> str:
    """Return a test's name, masked, and cut at the front: its end tells it from the others."""
    name = one_line(mask_secrets(name))
    if len(name) <= _MAX_NAME_LENGTH:
        return name
    start = len(name) - _MAX_NAME_LENGTH + 1
    latest = len(name) - _MAX_NAME_LENGTH // 4
    cuts = (found.end() for pattern in _NAME_BREAKS for found in pattern.finditer(name))
    return f"…{name[next((cut for cut in cuts if start <= cut <= latest), start) :]}"


def why_inconclusive(output: str) -> str | None:
    """Return why a runner failed although none of its tests did, if that is so."""
    text = printable(output)
    if FAILED_TEST.search(text) or _FAILURE_COUNT.search(text):
        return None
    if COVERAGE_FLOOR.search(text):
        return "only a coverage floor fails with the old tests"
    # After an error, such as a path that is not found, pytest says that no tests ran too.
    if _NO_TESTS.search(text) and "ERROR" not in text:
        return "the checks find no old test to run"
    return None
