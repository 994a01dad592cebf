"""Works out why an agent failed. Most agents give only prose, so this matches their wording."""

import re
import signal
import time
from contextlib import suppress
from datetime import UTC, datetime, timedelta, tzinfo

from gitaudit.agents.events import Failure, FailureKind
from gitaudit.agents.fields import Fields, parse_json
from gitaudit.util.errors import GitauditError
from gitaudit.util.secrets import mask_secrets
from gitaudit.util.text import one_line
from gitaudit.util.times import parse_duration

INTERRUPTED = Failure("interrupted", "the agent was interrupted")
STOPPED = Failure("interrupted", "the agent was stopped before it ended")
TURN_LIMIT = Failure("max_turns", "the agent reached its turn limit")

_MAX_READ = 4000
_MAX_REASON = 400
_STDERR_LINES = 3
_STOP_SIGNALS = (signal.SIGHUP, signal.SIGINT, signal.SIGKILL, signal.SIGTERM)
_STOP_CODES = {None, *(code for number in _STOP_SIGNALS for code in (-number, 128 + number))}
_OUTAGES = (
    r"overloaded|at capacity|no capacity|experiencing high (demand|load)|capacity is unavailable",
    r"internal.?server.?error|service.?unavailable|bad gateway|gateway time.?out",
    r"server.error(?!\. check server logs)",  # that server is OpenCode's own, on this machine
    r"stream disconnected(?!.*(incomplete response|context window))|error while reading the server",
    r"connection.?(error|failed|refused|reset|closed|lost)|(request|operation) timed out",
    r"(unable to|cannot|could not|trouble) connect|fetch failed|error sending request",
    r"socket hang up|socket connection was closed|network error|\[unavailable\]",
    r"\b(ECONNRESET|ECONNREFUSED|ETIMEDOUT|ENOTFOUND|EAI_AGAIN|ENETUNREACH|EHOSTUNREACH)\b",
    r"response (stalled|stopped arriving|never arrived)|response above may be incomplete",
    r"failed to get response from the ai model",
)
# The first match wins: a plan's limit also offers to sell credit, and both can come with a 429.
_PATTERNS: dict[FailureKind, str] = {
    "usage_limit": r"(?<!not your )usage.limit|(hit|reached) your (?!rate )[\w '’-]*limit"
    r"|(hour|daily|weekly|session) (limit|quota)|exhausted your|out of (extra )?usage"
    r"|used your included \w+ usage",
    "credit": r"credit balance|insufficient.(credit|quota|funds|balance)|out of credits"
    r"|spend cap|payment required|no quota|quota exceeded\. check your plan"
    r"|exceeded your current quota(?!.*retry in)|with your chatgpt plan, upgrade",
    "auth": r"\bunauthori[sz]ed\b|authentication.?(failed|required|error)"
    r"|not (logged|signed) in|(/|agent |codex )login|could not be refreshed|(sign|log) in again"
    r"|(invalid|incorrect|missing) (x-)?api.key|api.key (is )?(not valid|missing)|auth method"
    r"|token has been revoked|organization has (been disabled|disabled api key)",
    "rate_limit": r"rate.?limit|too many requests|resource.{1,10}exhausted|retry in \d"
    r"|temporarily limiting|(wait|try again in) \d+ (hour|minute)",
    # A bad certificate fails the connection too, and stays bad.
    "outage": rf"^(?!.*certificate).*({'|'.join(_OUTAGES)})",
}
_BY_STATUS: dict[int, FailureKind] = {
    401: "auth",
    402: "credit",
    408: "outage",
    429: "rate_limit",
    **dict.fromkeys((500, 502, 503, 504, *range(520, 530)), "outage"),
}
_STATUS = (
    r"""(?:api ?error|last error|request rejected|status|\bhttp|\bcode)[\\"': (]+([45]\d\d)\b"""
)
_WAIT = (
    r"(?:(?:retry|try again|resets?) (?:in|after)|wait) ((?:[\d.]+ ?[dhms][a-z]*(?:[ ,]|and)*)+)"
)
_EPOCH = r"limit reached\|(\d{10})\b"
_CLOCK = (
    r"(?:try again at|resets(?: at)?) (?:(mon|tue|wed|thu|fri|sat|sun)[a-z]*,? (?:at )?)?"
    r"(?:([a-z]{3})[a-z]* (\d\d?)\w*,? (?:(\d{4}),? )?(?:at )?)?"
    r"(\d\d?)(?::(\d\d))? ?([ap]m)(?: \(([\w/+-]+)\))?"
)


def classify(message: str, http_status: int = 0, now: float | None = None) -> Failure:
    """Return the failure that an error message and HTTP status describe."""
    message = message[:_MAX_READ]
    body = Fields(parse_json(message.encode(errors="replace")))
    text = one_line(message)
    if not http_status and (named := re.search(_STATUS, text, re.IGNORECASE)):
        http_status = int(named[1])
    matching = [kind for kind, regex in _PATTERNS.items() if re.search(regex, text, re.IGNORECASE)]
    if http_status >= 429 and "auth" in matching:
        matching.remove("auth")  # Gemini's advice on a 429 is to "switch to another /auth method"
    if 400 <= http_status < 500 and "outage" in matching:
        matching.remove("outage")  # the provider did answer
    kind = matching[0] if matching else _BY_STATUS.get(http_status, "error")
    reason = mask_secrets(body["error"].text("message") or message)  # before it is cut
    resets_at = None
    if kind in ("usage_limit", "rate_limit"):
        resets_at = _reset_time(text, time.time() if now is None else now)
    return Failure(kind, one_line(reason, _MAX_REASON) or "the agent gave no reason", resets_at)


def failure_from_exit(exit_code: int | None, stderr: str, *, ended: bool) -> Failure | None:
    """Return the failure, if any, that the exit code shows for a stream that named none.

    `ended` says that the stream's closing event came.
    """
    if exit_code in _STOP_CODES:
        return None if ended else STOPPED
    if exit_code == 0:
        return None if ended else Failure("error", "the agent's stream has no closing event")
    reason = stderr_tail(stderr)
    failure = classify(reason)
    exited = f"exit code {exit_code}"
    return failure._replace(message=f"{exited}: {failure.message}" if reason else exited)


def stderr_tail(stderr: str) -> str:
    """Return the last lines of stderr, without stack frames.

    Agents print warnings first, even when all is well.
    """
    lines = stderr[-_MAX_READ:].splitlines()
    useful = [line for line in lines if re.search(r"\w", line) and not re.match(r"\s+at ", line)]
    return " ".join(useful[-_STDERR_LINES:])


def _reset_time(text: str, now: float) -> float | None:
    """Return when a limit ends, from text such as `try again in 2h` or `resets 3pm`."""
    with suppress(GitauditError, ValueError, KeyError, OSError):  # no such unit, time or zone
        if wait := re.search(_WAIT, text, re.IGNORECASE):
            return now + parse_duration(re.sub(",|and", " ", wait[1]))
        if epoch := re.search(_EPOCH, text):
            return float(epoch[1])
        if clock := re.search(_CLOCK, text, re.IGNORECASE):
            return _next_time(clock, now)
    return None


def _next_time(clock: re.Match[str], now: float) -> float:
    """Return the next moment that has the matched time of day, and date if there is one."""
    weekday, month, day, year, hour, minute, half, zone = clock.groups()
    today = datetime.fromtimestamp(now, _zone(zone))
    hour_of_day = int(hour) % 12 + (12 if half.lower() == "pm" else 0)
    # The end of the minute, since the agent left out the seconds.
    moment = today.replace(hour=hour_of_day, minute=int(minute or 0), second=59, microsecond=0)
    if month:
        date = datetime.strptime(f"{year or today.year} {month} {day}", "%Y %b %d")
        moment = moment.replace(year=date.year, month=date.month, day=date.day)
        if not year and moment < today:
            moment = moment.replace(year=moment.year + 1)
    elif weekday:
        moment += timedelta(days=(time.strptime(weekday, "%a").tm_wday - today.weekday()) % 7)
        if moment < today:
            moment += timedelta(days=7)
    elif moment < today:
        moment += timedelta(days=1)
    return moment.timestamp()


def _zone(name: str | None) -> tzinfo | None:
    """Return the named time zone, or None for local time."""
    from zoneinfo import ZoneInfo

    if not name:
        return None
    return UTC if name.upper() == "UTC" else ZoneInfo(name)
