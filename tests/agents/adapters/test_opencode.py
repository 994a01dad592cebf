from gitaudit.agents.adapter import Launch
from gitaudit.record import Tokens
from tests.support.captures import read


def test_opencode_estimates_when_it_reports_no_price_for_a_known_model(tmp_path):
    step = {"reason": "stop", "cost": 0, "tokens": {"input": 1000, "output": 5, "reasoning": 7}}
    launch = Launch(tmp_path, tmp_path, model="proxy/claude-sonnet-4-5")
    _, outcome = read("opencode", {"type": "step_finish", "part": step}, launch=launch)
    assert outcome.tokens == Tokens(1000, 12)
    assert outcome.cost.estimated
