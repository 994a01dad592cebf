"""How long a key lasts, as people type it."""

import math
import re

from gitaudit.errors import GitauditError
from gitaudit.times import parse_duration


def parse_lifetime(typed: str) -> str:
    """As gpg takes it, where `m` is months."""
    words = typed.strip().lower()
    if found := re.fullmatch(r"([1-9]\d?) *(?:(y)(?:ears?|rs?)?|(m)(?:onths?|o)?)", words):
        return found[1] + (found[2] or found[3])
    if words == "never":
        return "0"
    try:
        days = math.ceil(parse_duration(words) / 86400)
    except GitauditError:
        days = 0
    if not 0 < days < 20_000:
        raise GitauditError(f"{typed!r} is not a lifetime", "Write it like 90d, 6m, 2y or never.")
    return f"{days}d"
