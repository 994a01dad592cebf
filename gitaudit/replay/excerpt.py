"""Picks the lines of a failed command's output that say what failed."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from itertools import accumulate, islice

from gitaudit.replay.output import COVERAGE_FLOOR, FAILED_TEST
from gitaudit.util.secrets import mask_secrets
from gitaudit.util.text import printable

GAP = "…"
_MAX_WIDTH = 400
# A runner's or a compiler's own account of a failure. All the lines of a match are wanted.
_CAUSE = re.compile(
    "|".join(
        [
            r"^(?:>   .*\n(?: +\^+\n)?)?(?:E   .*\n){1,6}(?:\S+\.py:\d+: \w+\n)?",  # pytest
            r"^ *● (?!Console|Validation|Deprecation).+\n"  # jest
            r"(?:(?! +(?:>? *\d+ \||at )).+\n){0,6}",
            r"^ FAIL  \S+ [>\[].+\n(?:(?! \u276f ).+\n){0,6}(?: \u276f .+\n)?",  # vitest
            r"^ *--- FAIL: .+\n(?: +\S+\.go:\d+: .*\n(?: {8}.*\n){0,6})?",  # go
            r"^ +\S+\.go:\d+: .*\n(?: {8}.*\n){0,20}(?= *--- FAIL|FAIL)",  # a test's last message
            r"^panic: .+\n",
            r"^thread '.+ panicked at .+\n(?:(?!stack backtrace|note: ).+\n){0,4}",  # cargo
            r"^error(?:\[E\d+\])?: .+\n +--> .+\n",  # rustc
            r"^\S+(?::\d+:(?:\d+:)?|\(\d+,\d+\):) (?:fatal )?error\b.*\n",  # cc, mypy, tsc
            r"^\S+\.go:\d+:\d+: .+\n",
        ]
    ),
    re.MULTILINE,
)
_EXCEPTION = re.compile(r"^ *[\w.]*(?:Error|Exception)(?: \[\w+\])?(?:: .*)?$", re.MULTILINE)
_TROUBLE = re.compile(
    r"(?i)(?<![\w/.-])(?<!\b0 )(?:assert(?:ion)?|expected|fail(?:ed|ure)?|error|fatal)"
    r"(?![\w/-]|\.\w)"  # not part of a path
)


def failure_excerpt(output: str, lines: int, characters: int = 3500) -> list[str]:
    """Return the output, masked, or if it is too long, the lines that best say what failed.

    They stay in their order, with GAP where some are left out between them.
    """
    # Mask first: cutting could split a secret, and hide it from the mask.
    every = mask_secrets(printable(output)).strip().splitlines()
    if len(every) <= lines and _length(every) <= characters:
        return every
    every = [_narrowed(line.rstrip()) for line in every if line.strip()]
    chosen: set[int] = set()
    # Only the best few are tried, so that the time does not grow with the number of failures.
    for number in islice(_best_first(every, room=lines), 4 * lines):
        trial = _with_gaps(every, chosen | {number})
        if len(trial) <= lines and _length(trial) <= characters:
            chosen.add(number)
    return _with_gaps(every, chosen)


def cause_lines(lines: Sequence[str]) -> set[int]:
    """Return the numbers, from 0, of the lines that give an account of a failure."""
    return {number for cause in _causes(lines) for number in cause}


def _best_first(lines: Sequence[str], room: int) -> Iterator[int]:
    """Yield the numbers of the lines, each once, starting with the most telling."""
    causes = _causes(lines)
    verdicts = _matches(FAILED_TEST, lines) + _matches(COVERAGE_FLOOR, lines)
    last = len(lines) - 1
    blocks = [*causes[:1], [last], *verdicts[:1], *causes[1:3], *verdicts[1:], *causes[3:]]
    for distance in range(1, room // 3 + 1):
        blocks += [[cause[-1] + distance, cause[0] - distance] for cause in causes[:3]]
    blocks.append(range(last, last - room, -1))
    yield from dict.fromkeys(number for block in blocks for number in block if 0 <= number <= last)


def _causes(lines: Sequence[str]) -> list[range]:
    # A runner explains its first failure first. Any other program dies of its last error.
    return (
        _matches(_CAUSE, lines)
        or _matches(_EXCEPTION, lines)[::-1]
        or _matches(_TROUBLE, lines)[::-1]
    )


def _matches(pattern: re.Pattern[str], lines: Sequence[str]) -> list[range]:
    """Return the numbers of the lines that each match spans."""
    ends = list(accumulate(len(line) + 1 for line in lines))
    return [
        range(bisect_right(ends, found.start()), bisect_right(ends, found.end() - 1) + 1)
        for found in pattern.finditer("\n".join(lines) + "\n")
    ]


def _with_gaps(lines: Sequence[str], chosen: set[int]) -> list[str]:
    shown: list[str] = []
    for number in sorted(chosen):
        if shown and number - 1 not in chosen:
            shown.append(GAP)
        shown.append(lines[number])
    return shown


def _narrowed(line: str) -> str:
    half = _MAX_WIDTH // 2
    return line if len(line) <= _MAX_WIDTH else f"{line[:half]}{GAP}{line[-half:]}"


def _length(lines: Sequence[str]) -> int:
    return sum(len(line) + 1 for line in lines)
