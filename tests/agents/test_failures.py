from datetime import datetime

import pytest

from gitaudit.agents.failures import classify

NOW = datetime(2027, 1, 2, 17, 0, 30)
QUOTA = "You exceeded your current quota, please check your plan and billing details."


@pytest.mark.parametrize(
    ("message", "status", "kind"),
    [
        (QUOTA, 429, "credit"),
        (f"{QUOTA} Please retry in 30.5s.", 429, "rate_limit"),
        ("You’ve hit your usage limit. Purchase more credits.", 0, "usage_limit"),
        ("Slow down, or switch to another /auth method", 429, "rate_limit"),
        ("Not logged in · Please run /login", 0, "auth"),
        ("no", 401, "auth"),
        ("no", 402, "credit"),
        ("Overloaded", 529, "error"),
        ("The authentication service is down", 503, "error"),
        ("prompt is too long", 400, "error"),
    ],
)
def test_kind(message, status, kind):
    assert classify(message, status).kind == kind


@pytest.mark.parametrize(
    ("words", "moment"),
    [
        ("or try again at 7:56 PM.", datetime(2027, 1, 2, 19, 56, 59)),
        ("try again at 12:05 AM", datetime(2027, 1, 3, 0, 5, 59)),
        ("try again at 5:00 PM", datetime(2027, 1, 2, 17, 0, 59)),
        ("try again at Jan 5th, 2027 9:01 AM.", datetime(2027, 1, 5, 9, 1, 59)),
        ("resets Jan 1, 3pm", datetime(2028, 1, 1, 15, 0, 59)),
        ("try again in 2 days 3 hours.", datetime(2027, 1, 4, 20, 0, 30)),
        ("Your quota will reset after 1h2m3s.", datetime(2027, 1, 2, 18, 2, 33)),
        ("try again at 7:99 PM", None),
        ("resets 3pm (Nowhere/Land)", None),
        ("try again later", None),
    ],
)
def test_reset_time(words, moment):
    failure = classify(f"You've hit your usage limit. {words}", now=NOW.timestamp())
    assert failure.resets_at == (moment and moment.timestamp())


def test_reset_time_in_a_named_zone():
    now = datetime.fromisoformat("2027-01-02T17:00Z").timestamp()
    failure = classify("You've hit your 5-hour limit · resets 7:58pm (Europe/Berlin)", now=now)
    assert failure.resets_at == datetime.fromisoformat("2027-01-02T18:58:59Z").timestamp()
