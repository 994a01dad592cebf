"""Finds a provider's refusal in what a plain command printed.

That text may as well be the project's own, such as a failed test of its rate limiter. So a refusal
must open one of the last lines, in words that an agent uses, with no test runner's verdict near it.
"""

import re

from gitaudit.agents.events import Failure
from gitaudit.agents.failures import classify
from gitaudit.util.text import printable

# Copilot wraps its message, and follows it with its usage. Others add a line or two.
_LAST_LINES = 10
_TAIL_CHARACTERS = 8000
_DECORATION = r"(?:\[[\d:TZ. -]+\]|\W|(?:error|fatal|execution failed|stream error):)*+"
_AGENTS_WORDS = (
    r"(sorry, )?you(['’]ve|['’]re| have| are)? (hit|reached|exceeded|exhausted|out of|used) ",
    r"(claude (ai )?)?(usage|\d+.hour|weekly|daily|session) limit(,| reached| exceeded)",
    r"api error[: ]|error when talking to \w+ api|repeated 529|unable to connect to api",
    r"credit balance|invalid api key\W+(please|fix)|not logged in\W+please|oauth (token|session) ",
    r"your (access token could not|workspace is out of|credit balance)|quota exceeded\. check",
    r"stream disconnected before|exceeded retry limit|unexpected status .*url: \S+/responses",
    r"selected model is at capacity|we['’]re (currently experiencing|having trouble connecting)",
    r"failed to get response from the ai model|could not connect to \w+ model provider",
    r"sorry, your request was rate.limited|cannot connect to api",
    r"(your|this) org(anization)? (is out of usage|has disabled api key|has been disabled)",
    r"login expired\W+please|failed to authenticate\W+api error|\w+ is experiencing high load",
    r"to use codex with your|connection failed: error sending request",
    r"monthly usage limit reached|402 you have no quota|insufficient balance\. manage",
    r"(litellm|anthropic|openai)\.[\w.]*(error|timeout):",
)
# Any program might say these, so they count only as the last words of a command that failed.
_COMMON_WORDS = (
    r"(429\W+)?(rate.limit(ed| exceeded| reached)|too many requests)",
    r"(529\W+)?overloaded|request timed out\W*$|(service unavailable|overloaded): \{",
    r"(invalid|incorrect|missing) api.key|not logged in|insufficient.(credit|quota)",
)
_TEST_VERDICT = re.compile(
    r"^\W*(FAIL(ED)?|not ok|Ran \d+ tests?|Tests?:|test result:)(\s|:|$)"
    r"|\b\d+ (failed|failing|failures?)\b|Assertion ?Error|^E {3}|npm (ERR!|error)|^make.*\*\*\*",
    re.MULTILINE,
)


def find_refusal(stdout: str, stderr: str, *, has_failed: bool) -> Failure | None:
    """Return the limit, outage or bad login with which a command's output ends, if any."""
    streams = [_last_lines(stderr), _last_lines(stdout)]
    for lines in streams:
        # A command that did not fail may have got past an earlier refusal.
        first = 0 if has_failed else max(len(lines) - 1, 0)
        for index in reversed(range(first, len(lines))):
            rest = lines[index:]
            if _TEST_VERDICT.search("\n".join(rest)):
                break
            if _opens_with(_AGENTS_WORDS, rest[0]) and (refusal := _refusal(_wrapped(rest))):
                return refusal
    if has_failed and not any(_TEST_VERDICT.search("\n".join(lines)) for lines in streams):
        for lines in streams:
            if lines and _opens_with(_COMMON_WORDS, lines[-1]):
                return _refusal(lines[-1])
    return None


def _last_lines(text: str) -> list[str]:
    lines = printable(text[-_TAIL_CHARACTERS:]).splitlines()
    useful = [line for line in lines if re.search(r"\w", line) and not re.match(r"\s+at ", line)]
    return useful[-_LAST_LINES:]


def _opens_with(phrases: tuple[str, ...], line: str) -> bool:
    return bool(re.match(rf"{_DECORATION}(?:{'|'.join(phrases)})", line, re.IGNORECASE))


def _wrapped(lines: list[str]) -> str:
    """Return the first line, with the indented ones that continue it."""
    return re.split(r"\n(?=\S)", "\n".join(lines))[0]


def _refusal(message: str) -> Failure | None:
    failure = classify(message)
    return None if failure.kind == "error" else failure
