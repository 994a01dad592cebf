import pytest

from gitaudit.agents.usage import estimate_cost
from gitaudit.record import Tokens


def test_many_calls_are_not_priced_as_one_long_prompt():
    one_call = estimate_cost([("gpt-5.5", Tokens(10_000, 500, 40_000))])
    many_calls = estimate_cost([("gpt-5.5", Tokens(1_000_000, 50_000, 4_000_000))])
    assert many_calls.usd == pytest.approx(100 * one_call.usd, rel=0.001)


def test_no_estimate_if_one_of_the_models_has_no_price():
    assert estimate_cost([("gpt-5.5", Tokens(1000)), ("my-model", Tokens(1000))]) is None
