import pytest

from gitaudit.agents.adapter import Launch
from gitaudit.record import Tokens
from tests.support.captures import read


def test_opencode_estimates_when_it_reports_no_price_for_a_known_model(tmp_path):
    step = {"reason": "stop", "cost": 0, "tokens": {"input": 1000, "output": 5, "reasoning": 7}}
    launch = Launch(tmp_path, tmp_path, model="proxy/claude-sonnet-4-5")
    _, outcome = read("opencode", {"type": "step_finish", "part": step}, launch=launch)
    assert outcome.tokens == Tokens(1000, 12)
    assert outcome.cost.estimated


@pytest.mark.parametrize(
    ("ref", "cause", "kind", "reason"),
    [
        ("err_1", "ProviderModelNotFoundError: Model not found: a/b", "error", "Model not found"),
        ("err_1", "TypeError: fetch failed", "outage", "fetch failed"),
        ("err_2", "TypeError: fetch failed", "error", "Check server logs"),
    ],
)
def test_an_error_of_opencodes_own_server_is_judged_by_its_logged_cause(ref, cause, kind, reason):
    data = {"message": "Unexpected server error. Check server logs for details.", "ref": "err_1"}
    event = {"type": "error", "error": {"name": "UnknownError", "data": data}}
    logged = f'level=ERROR run=4e message=failed ref={ref} error="{cause}" cause="{cause}"\n'
    _, outcome = read("opencode", event, exit_code=1, stderr=logged)
    assert outcome.failure.kind == kind
    assert reason in outcome.failure.message
