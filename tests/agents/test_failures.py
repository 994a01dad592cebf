from datetime import UTC, datetime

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
        ("Overloaded", 529, "outage"),
        ("The authentication service is down", 503, "outage"),
        ("Not implemented", 501, "error"),
        # Claude
        ("API Error: 500 Oops. This is a server-side issue, usually temporary", 0, "outage"),
        ("API Error: Unable to connect to API (ECONNRESET)", 0, "outage"),
        ("API Error: Connection lost mid-response.", 0, "outage"),
        ("Unable to connect to API: SSL certificate has expired", 0, "error"),
        ("Server is temporarily limiting requests (not your usage limit)", 0, "rate_limit"),
        ("You're out of extra usage · resets 9pm (UTC)", 0, "usage_limit"),
        ("You've hit your channel's monthly spend limit.", 0, "usage_limit"),
        ("OAuth session expired and could not be refreshed", 0, "auth"),
        ("API Error: 400 the tool `connection_error` has no schema", 0, "error"),
        ("API Error: Request rejected (429)", 0, "rate_limit"),
        ("OAuth token has been revoked", 0, "auth"),
        ("This organization has been disabled.", 400, "auth"),
        # Codex
        ("To use Codex with your ChatGPT plan, upgrade to Plus", 0, "credit"),
        ("Your access token could not be refreshed. Please log out and sign in again.", 0, "auth"),
        ("You hit your spend cap set in your workspace. Increase your spend cap.", 0, "credit"),
        ("Selected model is at capacity. Please try a different model.", 0, "outage"),
        ("We're currently experiencing high demand, which may cause errors.", 0, "outage"),
        ("unexpected status 520 <unknown status code>: no, url: https://h/responses", 0, "outage"),
        ("exceeded retry limit, last status: 429", 0, "rate_limit"),
        ("stream disconnected before completion: idle timeout waiting for SSE", 0, "outage"),
        ("stream disconnected before completion: Incomplete response returned", 0, "error"),
        # Gemini, OpenCode, Copilot and Cursor
        ('[API Error: {"error":{"code":503,"message":"try later"}}]', 0, "outage"),
        ("[API Error: exception TypeError: fetch failed sending request]", 0, "outage"),
        ("Cannot connect to API: Unable to connect.", 0, "outage"),
        ("Could not connect to local model provider at http://127.0.0.1:1.", 0, "outage"),
        ("Failed to get response from the AI model; Last error: Unknown error", 0, "outage"),
        ("Failed to get response from the AI model; Last error: CAPIError: 400 no", 0, "error"),
        ("You've hit your rate limit. Please wait for your limit to reset.", 0, "rate_limit"),
        ("Please wait 2 hours 33 minutes before trying again.", 0, "rate_limit"),
        ("We're having trouble connecting to the model provider.", 0, "outage"),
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
        ("resets Mon 9am", datetime(2027, 1, 4, 9, 0, 59)),
        ("resets Saturday at 3pm", datetime(2027, 1, 9, 15, 0, 59)),
        ("try again in 2 days 3 hours.", datetime(2027, 1, 4, 20, 0, 30)),
        ("Your quota will reset after 1h2m3s.", datetime(2027, 1, 2, 18, 2, 33)),
        ("Please wait 2 hours 33 minutes before trying again.", datetime(2027, 1, 2, 19, 33, 30)),
        ("Please wait 1 hour and 5 seconds.", datetime(2027, 1, 2, 18, 0, 35)),
        ("wait for your limit to reset in 3 hours or switch", datetime(2027, 1, 2, 20, 0, 30)),
        ("usage limit reached|1798919926", datetime.fromtimestamp(1798919926, UTC)),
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
