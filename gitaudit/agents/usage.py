"""Token counts, and cost estimates from the list prices that genai-prices ships offline."""

from collections.abc import Collection, Sequence
from functools import lru_cache

from gitaudit.agents.fields import Fields
from gitaudit.record import Cost, Tokens

# Some models charge more for a call with a long prompt. Agents report the sum of many calls,
# so the sum is priced as several calls of at most this size.
_ORDINARY_CALL = 100_000
# Dollars for a million tokens of each kind, as for Claude Opus 4.1: few models have cost more.
CAUTIOUS_PRICES = (15, 75, 1.5, 18.75)


def sum_tokens(parts: Collection[Tokens | None]) -> Tokens | None:
    """Add up token counts. Return None if any is unknown."""
    known = [part for part in parts if part]
    if not known or len(known) < len(parts):
        return None
    return Tokens(*map(sum, zip(*known, strict=True)))


def read_tokens(usage: Fields, *keys: str, input_includes_cache: bool = False) -> Tokens | None:
    """Read token counts, with the cache taken out of the input.

    `keys` name the input, output, cache read and cache write counts. The last two may be absent.
    """
    input_key, output_key, *_ = keys
    if usage.number(input_key) is None or usage.number(output_key) is None:
        return None
    tokens = Tokens(*map(usage.count, keys))
    cached = tokens.cache_read + tokens.cache_write if input_includes_cache else 0
    return tokens._replace(input=max(tokens.input - cached, 0))


def estimate_cost(usage: Sequence[tuple[str, Tokens]]) -> Cost | None:
    """Estimate the cost of each model's tokens. Return None unless every model has a price."""
    prices = [_price(model, tokens) for model, tokens in usage]
    if not prices or None in prices:
        return None
    return Cost(round(sum(filter(None, prices)), 6), estimated=True)


def has_price(model: str) -> bool:
    return _price(model, Tokens(input=1)) is not None


def cautious_cost(model: str, tokens: Tokens) -> float:
    """Return the dollars at the model's list price or, if it has none, at a high one."""
    listed = _price(model, tokens)
    if listed is not None:
        return listed
    return sum(count * price for count, price in zip(tokens, CAUTIOUS_PRICES, strict=True)) / 1e6


@lru_cache(64)  # the running cost is asked for several times a second
def _price(model: str, tokens: Tokens) -> float | None:
    if not model:
        return None
    from genai_prices import Usage, calc_price

    prompt = tokens.input + tokens.cache_read + tokens.cache_write
    calls = prompt // _ORDINARY_CALL + 1
    one_call = Usage(
        input_tokens=prompt // calls,
        output_tokens=tokens.output // calls,
        cache_read_tokens=tokens.cache_read // calls,
        cache_write_tokens=tokens.cache_write // calls,
    )
    # `anthropic/claude-sonnet-4-5` names its provider; `Claude Sonnet 4.5` is a display name.
    name = model.rpartition("/")[2].replace(" ", "-")
    try:
        return float(calc_price(one_call, name).total_price) * calls
    except (LookupError, ValueError):
        return None
