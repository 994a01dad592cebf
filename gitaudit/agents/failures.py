"""Says why an agent failed. Most agents give only prose, so this goes by their words."""

import re
import signal
import time
from datetime import UTC, datetime, timedelta, tzinfo

from gitaudit.agents.events import Failure, FailureKind
from gitaudit.agents.fields import Fields, parse_json
from gitaudit.errors import GitauditError
from gitaudit.ledger.secrets import mask_secrets
from gitaudit.text import one_line
from gitaudit.times import parse_duration

_MAX_READ = 4000
_MAX_KEPT = 400
_STDERR_LINES = 3
_STOP_SIGNALS = (signal.SIGHUP, signal.SIGINT, signal.SIGKILL, signal.SIGTERM)
_STOPPED = {None, *(-each for each in _STOP_SIGNALS), *(128 + each for each in _STOP_SIGNALS)}
# The first match wins: a plan's limit also offers to sell credit, and both can come with a 429.
_WORDS: dict[FailureKind, str] = {
    "usage_limit": r"usage.limit|hit your [\w -]*limit|(hour|daily|weekly) (limit|quota)"
    r"|exhausted your",
    "credit": r"credit balance|insufficient.(credit|quota|funds|balance)|out of credits"
    r"|payment required|no quota|quota exceeded\. check your plan"
    r"|exceeded your current quota(?!.*retry in)",
    "auth": r"\bunauthori[sz]ed\b|authentication.(failed|required|error)"
    r"|not (logged|signed) in|(/|agent |codex )login"
    r"|(invalid|incorrect|missing) (x-)?api.key|api.key (is )?(not valid|missing)|auth method",
    "rate_limit": r"rate.limit|too many requests|resource.{1,10}exhausted|retry in \d",
}
_BY_STATUS: dict[int, FailureKind] = {401: "auth", 402: "credit", 429: "rate_limit"}
_WAIT = r"(?:retry|try again|resets?) (?:in|after) ((?:[\d.]+ ?[dhms][a-z]*[ ,]*)+)"
_CLOCK = (
    r"(?:try again at|resets(?: at)?) (?:([a-z]{3})[a-z]* (\d\d?)\w*,? (?:(\d{4}),? )?(?:at )?)?"
    r"(\d\d?)(?::(\d\d))? ?([ap]m)(?: \(([\w/+-]+)\))?"
)


def classify(message: str, http_status: int = 0, now: float | None = None) -> Failure:
    message = message[:_MAX_READ]
    body = Fields(parse_json(message.encode(errors="replace")))
    words = one_line(message)
    named = [kind for kind, pattern in _WORDS.items() if re.search(pattern, words, re.IGNORECASE)]
    by_status = _BY_STATUS.get(http_status)
    if http_status >= 429 and "auth" in named:
        named.remove("auth")  # Gemini's advice on a 429 is to "switch to another /auth method"
    kind = named[0] if named else by_status or "error"
    reason = mask_secrets(body["error"].text("message") or message)  # before it is cut
    waits = kind in ("usage_limit", "rate_limit")
    return Failure(
        kind,
        one_line(reason, _MAX_KEPT) or "the agent gave no reason",
        _reset_time(words, time.time() if now is None else now) if waits else None,
    )


def from_exit(exit_code: int | None, stderr: str, *, ended: bool) -> Failure | None:
    """For a stream that names no failure. `ended` says that its closing event came."""
    if exit_code in _STOPPED:
        return None if ended else Failure("interrupted", "the agent was stopped before it ended")
    if exit_code == 0:
        return None if ended else Failure("error", "the agent's stream has no closing event")
    reason = last_words(stderr)
    failure = classify(reason)
    return failure._replace(
        message=f"exit code {exit_code}" + f": {failure.message}" * bool(reason)
    )


def last_words(stderr: str) -> str:
    """The last lines, less stack frames. Agents print warnings first, even when all is well."""
    lines = stderr[-_MAX_READ:].splitlines()
    said = [line for line in lines if re.search(r"\w", line) and not re.match(r"\s+at ", line)]
    return " ".join(said[-_STDERR_LINES:])


def _reset_time(words: str, now: float) -> float | None:
    try:
        if wait := re.search(_WAIT, words, re.IGNORECASE):
            return now + parse_duration(wait[1].replace(",", " "))
        if clock := re.search(_CLOCK, words, re.IGNORECASE):
            return _next_time(clock, now)
    except (GitauditError, ValueError, KeyError, OSError):
        pass
    return None


def _next_time(clock: re.Match[str], now: float) -> float:
    month, day, year, hour, minute, half, zone = clock.groups()
    today = datetime.fromtimestamp(now, _zone(zone))
    # The end of the minute, since the agent left out the seconds.
    moment = today.replace(
        hour=int(hour) % 12 + 12 * (half.lower() == "pm"),
        minute=int(minute or 0),
        second=59,
        microsecond=0,
    )
    if not month:
        return (moment + timedelta(days=moment < today)).timestamp()
    date = datetime.strptime(f"{year or today.year} {month} {day}", "%Y %b %d")
    moment = moment.replace(year=date.year, month=date.month, day=date.day)
    return moment.replace(year=moment.year + (not year and moment < today)).timestamp()


def _zone(name: str | None) -> tzinfo | None:
    from zoneinfo import ZoneInfo

    return None if not name else UTC if name.upper() == "UTC" else ZoneInfo(name)
