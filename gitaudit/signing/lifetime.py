"""How long a key lasts, as people type it."""

import math
import re
import time

from gitaudit.util.errors import GitauditError
from gitaudit.util.times import parse_duration

_DAY = 86400
# Given a later expiry, gpg makes a key that has expired already.
_START_OF_2106 = 4_291_747_200


def parse_lifetime(typed: str) -> str:
    """Convert a lifetime that the user typed, such as `6m`, to gpg's syntax."""
    words = typed.strip().lower()
    if words == "never":
        return "0"
    seconds = _seconds_in(words)
    if not 0 < seconds < _START_OF_2106 - time.time():
        raise GitauditError(
            f"{typed!r} is not a lifetime",
            "Write it like 90d, 6m, 2y or never. It has to end before 2106.",
        )
    return f"{math.ceil(seconds / _DAY)}d"


def _seconds_in(words: str) -> float:
    """Return the seconds in a lifetime, or zero if it is invalid. As in gpg, `m` is months."""
    if found := re.fullmatch(r"(\d{1,9}) *(?:(y)(?:ears?|rs?)?|m(?:onths?|o)?)", words):
        return int(found[1]) * (365 if found[2] else 30) * _DAY
    try:
        return parse_duration(words)
    except GitauditError:
        return 0
