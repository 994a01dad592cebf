"""Estimates dollars from tokens, by the list prices that genai-prices ships. It stays offline."""

from collections.abc import Sequence

from gitaudit.record import Cost, Tokens

# Some models charge more for a call with a long prompt. Agents report the sum of many calls,
# so the sum is priced as several calls of at most this size.
_ORDINARY_CALL = 100_000


def estimate(usage: Sequence[tuple[str, Tokens]]) -> Cost | None:
    """None unless every model that was used has a price."""
    prices = [_price(model, tokens) for model, tokens in usage]
    if not prices or None in prices:
        return None
    return Cost(round(sum(filter(None, prices)), 6), estimated=True)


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
