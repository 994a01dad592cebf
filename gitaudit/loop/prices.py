"""Tells the user of each model that is counted at the cautious price."""

from collections.abc import Iterable

from gitaudit.agents.registry import PLAIN
from gitaudit.agents.usage import CAUTIOUS_PRICES, has_price
from gitaudit.loop.context import Context
from gitaudit.util.text import one_line


def unpriced_models(context: Context) -> list[str]:
    """Return the models that the run may use and that have no price, as far as they are named."""
    lineup = context.lineup
    agents = [each for each in (lineup.first, *lineup.fallbacks) if each.adapter.name != PLAIN]
    models = (agent.adapter.model_to_price(agent.model) for agent in agents)
    return [model for model in models if model and not has_price(model)]


def warn_of_unpriced(context: Context, models: Iterable[str]) -> None:
    """Warn once in a run for each model."""
    price_in, price_out, *_ = CAUTIOUS_PRICES
    for model in models:
        if model in context.state.unpriced:
            continue
        context.state.unpriced.add(model)
        warning = (
            f"There is no known price for {one_line(model)}. Unless the agent reports a cost, the "
            f"record and the dollar cap count a cautious ${price_in} in and ${price_out} out for a "
            "million tokens. If it costs less, raise --dollars."
        )
        context.warn([warning])
