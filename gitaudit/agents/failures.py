"""Says why an agent failed. Most agents give only prose, so this goes by their words."""

import re
import signal
import time

from gitaudit.agents.events import Failure, FailureKind
from gitaudit.agents.fields import Fields, parse_json
from gitaudit.agents.reset_time import reset_time
from gitaudit.util.secrets import mask_secrets
from gitaudit.util.text import one_line

INTERRUPTED = Failure("interrupted", "the agent was interrupted")
STOPPED = Failure("interrupted", "the agent was stopped before it ended")
TURN_LIMIT = Failure("max_turns", "the agent reached its turn limit")

_MAX_READ = 4000
_MAX_KEPT = 400
_STDERR_LINES = 3
_STOP_SIGNALS = (signal.SIGHUP, signal.SIGINT, signal.SIGKILL, signal.SIGTERM)
_STOP_CODES = {None, *(code for number in _STOP_SIGNALS for code in (-number, 128 + number))}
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
        reset_time(words, time.time() if now is None else now) if waits else None,
    )


def from_exit(exit_code: int | None, stderr: str, *, ended: bool) -> Failure | None:
    """For a stream that names no failure. `ended` says that its closing event came."""
    if exit_code in _STOP_CODES:
        return None if ended else STOPPED
    if exit_code == 0:
        return None if ended else Failure("error", "the agent's stream has no closing event")
    reason = last_words(stderr)
    failure = classify(reason)
    exited = f"exit code {exit_code}"
    return failure._replace(message=f"{exited}: {failure.message}" if reason else exited)


def last_words(stderr: str) -> str:
    """The last lines, less stack frames. Agents print warnings first, even when all is well."""
    lines = stderr[-_MAX_READ:].splitlines()
    said = [line for line in lines if re.search(r"\w", line) and not re.match(r"\s+at ", line)]
    return " ".join(said[-_STDERR_LINES:])
