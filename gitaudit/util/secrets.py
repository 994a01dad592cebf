"""Masks secrets in text that is about to become permanent."""

import os
import re
from collections.abc import Mapping

MASK = "[masked]"

_SECRET_NAME = r"(?:secret|token|passw(?:or)?d|passphrase|(?:api|access|private|secret)[_-]?key)"
_SECRET_VARIABLE = rf"(?i)(?:{_SECRET_NAME}|_key|_pass|_pat)$"
# What a pattern's `keep` group matches stays in the text.
_PATTERNS = (
    r"(?s)-----BEGIN [A-Z ]{0,30}PRIVATE KEY[A-Z ]{0,9}-----.*?(?:-----END [A-Z ]+-----|\Z)",
    r"(?<![A-Za-z0-9])(?:"
    r"sk-(?=[\w-]{0,200}\d|ant-|proj-)[\w-]{20,}"  # Anthropic, OpenAI
    r"|[sr]k_(?:live|test)_\w{16,}|whsec_\w{20,}"  # Stripe
    r"|gh[pousr]_\w{20,}|github_pat_\w{20,}|glpat-[\w-]{20,}"
    r"|xox[a-z]-[\w-]{10,}|hooks\.slack\.com/services/[\w/]{20,}"
    r"|(?:AKIA|ASIA)[A-Z0-9]{16}"
    r"|AIza[\w-]{30,}|ya29\.[\w-]{20,}"  # Google
    r"|(?:npm|hf)_[A-Za-z0-9]{30,}|pypi-[\w-]{50,}"
    r"|(?<![_-])eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]{8,}"  # a JSON web token
    r")",
    r"(?P<keep>://[^\s:/@]{0,200}:)[^\s/@]{1,200}(?=@)",
    r"(?i)(?P<keep>\bbearer +|\bauthorization: *(?:basic|token) +)"
    r"(?=[a-z]{0,200}\d)[\w.~+/=-]{12,}",
    # An assigned value counts if it is quoted or has a digit, which spares prose and most code.
    rf"(?i)(?P<keep>{_SECRET_NAME}[\"']? ?[:=] ?[\"'])[^\s\"']{{8,}}",
    rf"(?i)(?P<keep>{_SECRET_NAME} ?[:=] ?)(?=[^\s\d]{{0,200}}\d)[^\s\"'`,;()\[\]]{{7,}}",
)
_SHORTEST_KNOWN_VALUE = 8


def mask_secrets(text: str) -> str:
    """Hide well-known token shapes, assigned passwords, and this environment's own secrets."""
    for value in _secrets_in_environment():
        text = text.replace(value, MASK)
    for pattern in _PATTERNS:
        text = re.sub(pattern, lambda found: found.groupdict().get("keep", "") + MASK, text)
    return text


def secret_variables(environ: Mapping[str, str]) -> set[str]:
    """Return the names of the variables that are secret, by their name or by their value."""
    return {
        name
        for name, value in environ.items()
        if value and (re.search(_SECRET_VARIABLE, name) or _has_secret_shape(value))
    }


def _has_secret_shape(value: str) -> bool:
    return any(re.search(pattern, value) for pattern in _PATTERNS)


def _secrets_in_environment() -> list[str]:
    values = (value for name, value in os.environ.items() if re.search(_SECRET_VARIABLE, name))
    long_enough = (value for value in values if len(value) >= _SHORTEST_KNOWN_VALUE)
    return sorted(long_enough, key=len, reverse=True)
