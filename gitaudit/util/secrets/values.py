"""Tells a value that could be a credential from a word, a path or a placeholder."""

import os
import re
from itertools import pairwise

SHORTEST_SECRET = 8
_SHORTEST_RANDOM = 12
_SEQUENCE_LENGTH = 6

_SEGMENT = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+")
_UNPRONOUNCEABLE = re.compile(r"(?i)[^aeiouy]{5}|q[^ul]|[jvxz][bdfgjkmnqvwxz]|^[^aeiouy]*$")
_TEMPLATE = re.compile(r"\$\{|\$\(|\{\{|^\$[A-Za-z_]+$|\.\.\.|…|\*\*\*")
_FILE = re.compile(
    r"(?i)(?:[a-z]:)?[\w./\\@$~-]+\.(?:asc|cer|conf|crt|db|der|enc|env|gpg|ini|jks|json|key|keystore"
    r"|keytab|p8|p12|pem|pfx|ppk|properties|pub|toml|txt|xml|ya?ml)"
    r"|(?:\$HOME|\$PWD|\.ssh|\.?secrets?|certs?|config|credentials|keys?|ssl|storage)/[\w./-]+"
)
# user-profile-v2, USER_ID, userId, X-User-Id, or a round number.
_NAME = re.compile(
    r"[_.]{0,2}(?:[a-z]{1,15}(?:[-_.:/]+[a-z]+){0,2}(?:[-_.:/]*v?\d{1,2}[a-z]{0,2})?[-_:/]?"
    r"|[A-Z]+(?:_[A-Z]+){1,2}|[a-z]+(?:[A-Z][a-z]+){1,2}|[A-Z][a-z]*(?:-[A-Z][A-Za-z]+){1,2}"
    r"|\d+000)"
)
_DATE = re.compile(r"\d{4}-\d\d-\d\d")
_FILL_ME_IN = re.compile(
    r"(?i)example|placeholder|redacted|xxxxx|change.?(?:me|this|in.prod)|replace.?(?:me|this|with)"
    r"|^(?:\w{1,8}[-_]){0,3}your[-_ ]|[-_ ]here$|not.?(?:a.)?(?:real|secret|for.prod)"
)
_MADE_UP = re.compile(r"(?i)dummy|fake|sample|mock|deadbeef|(?<![a-z])test|abc123")
# A value made of these alone, such as `dev-secret-key` or `password123`, is everyone's.
_STOCK_VALUE = re.compile(
    r"(?i)(?:a|access|admin|api|app|auth|ci|client|db|default|demo|dev|development|dummy|fake|for"
    r"|insecure|jwt|key|local|long|mock|my|mysql|only|pass|password|postgres|random|redis|root"
    r"|sample|secret|secure|session|sk|some|string|super|test|testing|token|user|value|very"
    r"|[-_ .!]){1,12}(?:1|12|123|1234|12345|123456)?!?"
)


def could_be_secret(value: str) -> bool:
    """Return whether a value that is stored as a secret is worth guarding.

    One that is short, a plain word or a placeholder would be found in innocent text too.
    """
    return len(value) >= SHORTEST_SECRET and not (
        _is_word(value)
        or is_path(value)
        or _is_template(value)
        or _FILL_ME_IN.search(value)
        or _STOCK_VALUE.fullmatch(value)
        or len(set(value)) <= 2
    )


def looks_generated(value: str) -> bool:
    """Return whether a value looks like the output of a random generator, and not typed."""
    if len(value) < _SHORTEST_RANDOM or _is_template(value) or _DATE.match(value):
        return False
    if _FILL_ME_IN.search(value) or _MADE_UP.search(value) or _has_sequence(value):
        return False
    return len(set(value)) >= min(len(value) // 2, 10) and not _is_mostly_words(value)


def reads_as_a_name(value: str) -> bool:
    """Return whether a value is what code calls a thing, as `created_at` and `user-profile-v2`."""
    return bool(_NAME.fullmatch(value)) and not looks_generated(value)


def is_path(value: str) -> bool:
    """Return whether a value names a file. One key in 64 starts with a slash too."""
    if not value.startswith(("/", "~/", "./", "../")):
        return bool(_FILE.fullmatch(value))
    return os.path.exists(value) or not re.fullmatch(r"(?=.*[A-Z])[A-Za-z0-9+/=]{16,}", value)


def _is_template(value: str) -> bool:
    """Return whether a value stands for another. A random one may start and end with a bracket."""
    if value.startswith(tuple("<[{%")) and value.endswith(tuple(">]}%")):
        inside = value.strip("<[{%}]>")
        if " " in inside or inside.isupper() or inside.islower() or not looks_generated(inside):
            return True
    return bool(_TEMPLATE.search(value))


def _is_mostly_words(value: str) -> bool:
    # Random letters of one case are often pronounceable, so only whole pieces count there.
    is_one_case = value.isupper() or value.islower()
    pieces = re.findall(r"[^\W_]+", value) if is_one_case else _SEGMENT.findall(value)
    in_words = sum(len(piece) for piece in pieces if _is_word(piece.rstrip("0123456789")))
    return in_words >= sum(map(len, pieces)) * 0.7


def _is_word(text: str) -> bool:
    is_one_case = text.isupper() or text[1:].islower()
    return (
        3 <= len(text) <= 20
        and text.isalpha()
        and is_one_case
        and not _UNPRONOUNCEABLE.search(text)
    )


def _has_sequence(value: str) -> bool:
    """Return whether a value counts or repeats, as `123456`, `a1b2c3` and `0000000` do."""
    text = value.lower()
    for characters in (text, text[::2], text[1::2]):
        steps = "".join(
            {0: "=", 1: "+"}.get(ord(second) - ord(first), " ")
            for first, second in pairwise(characters)
        )
        if "+" * (_SEQUENCE_LENGTH - 1) in steps or "=" * _SEQUENCE_LENGTH in steps:
            return True
    return "a1b2c3" in text
