"""Token counts, whichever way an agent gives them."""

from collections.abc import Collection

from gitaudit.agents.fields import Fields
from gitaudit.record import Tokens


def total(parts: Collection[Tokens | None]) -> Tokens | None:
    """Unknown if any part is."""
    known = list(filter(None, parts))
    if not known or len(known) < len(parts):
        return None
    return Tokens(*map(sum, zip(*known, strict=True)))


def tokens_in(usage: Fields, *keys: str, with_cache: bool = False) -> Tokens | None:
    """`keys` name the input, output, cache read and cache write counts. The last two may be absent.

    `with_cache` says that the agent's count of input includes the cache.
    """
    if any(usage.number(key) is None for key in keys[:2]):
        return None
    tokens = Tokens(*map(usage.count, keys))
    cached = tokens.cache_read + tokens.cache_write if with_cache else 0
    return tokens._replace(input=max(tokens.input - cached, 0))
