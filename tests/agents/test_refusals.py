"""A plain command's provider is told from the project's own output."""

import pytest

from gitaudit.agents.registry import PLAIN, adapter

COPILOT = """\
✗ Sorry, you've hit a rate limit that restricts the number of requests within a specific time
  period. Please try again in 58 hours.

Changes    +0 -0
Duration   16s
"""
CODEX = "ERROR: unexpected status 503 Service Unavailable: later, url: http://h/v1/responses"


def failure(stdout="", stderr="", code=1):
    reader = adapter(PLAIN).reader(None)
    reader.feed(stdout.encode())
    return reader.finish(code, stderr).failure


@pytest.mark.parametrize(
    ("text", "kind"),
    [
        ("You are out of extra usage, resets 9pm (UTC)", "usage_limit"),
        ("Working.\r\n5-hour limit reached ∙ resets 3pm\r\n", "usage_limit"),
        ("FAILED test_a\n1 failed\nAPI Error: 529 Overloaded", "outage"),
        (f"ERROR: Reconnecting... 5/5\n{CODEX}\ntokens used\n1,200", "outage"),
        ("\x1b[91mError: \x1b[0mOverloaded", "outage"),
        ("litellm.InternalServerError: AnthropicException - Overloaded", "outage"),
        ("Error: 429 Too Many Requests", "rate_limit"),
        (COPILOT, "rate_limit"),
        ("Invalid API key · Please run /login", "auth"),
        ("Login expired · Please run /login", "auth"),
        ("Your org is out of usage · add funds to continue", "usage_limit"),
        ("ERROR: Connection failed: error sending request", "outage"),
        ("API Error: 400 prompt is too long", "error"),
        ("FAILED tests/test_api.py::test_rate_limit - assert 503 == 200", "error"),
        ("AssertionError: expected 429 Too Many Requests", "error"),
        ("not ok 3 - returns 401 Unauthorized", "error"),
        ("API Error: 503 Service Unavailable\nTests: 1 failed, 4 passed", "error"),
        ("You have exceeded your usage limit\n--- FAIL: TestQuota", "error"),
        ("FAIL limiter.test.js\nError: rate limit exceeded", "error"),
        ("Error: connect ECONNREFUSED 127.0.0.1:5432", "error"),
        ("curl: (22) The requested URL returned error: 503", "error"),
        ("client_test.go:12: unexpected status 503", "error"),
        ("I could not get the rate limit test to pass.", "error"),
    ],
)
def test_only_an_agents_own_words_are_a_refusal(text, kind):
    assert (failure(stdout=text).kind, failure(stderr=text).kind) == (kind, kind)


def test_a_refusal_is_found_beside_warnings_with_its_wrapped_reset_time():
    assert failure(COPILOT, "warning: a new version is out").resets_at


def test_exit_0_hides_no_refusal_unless_the_command_went_on():
    limit = "You've hit your limit · resets 3pm"
    assert failure(limit, code=0).kind == "usage_limit"
    assert failure(f"{limit}\nBack again.", code=0) is None
    assert failure("<promise>DONE</promise>", limit, code=0) is None
    assert failure("Rate limit exceeded is now a 429.", code=0) is None
