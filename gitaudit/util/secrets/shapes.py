"""Finds text that has the shape of a credential, whether or not it is a real one."""

import re
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from gitaudit.util.secrets.names import is_secret_name
from gitaudit.util.secrets.values import is_path, looks_generated

PRIVATE_KEY = "private-key"
URL_PASSWORD = "url-password"
PASSWORD_ARGUMENT = "password-argument"
ASSIGNED = "assigned-secret"

# What detect-secrets lacks. Each pattern starts with a literal, which makes it fast.
_PREFIXED = {
    "model-api-key": (
        r"sk-(?=[\w-]{0,200}\d|ant-|proj-)[\w-]{20,}",
        r"gsk_\w{40,}",
        r"xai-[A-Za-z0-9]{60,}",
        r"pplx-[A-Za-z0-9]{40,}",
        r"hf_[A-Za-z0-9]{30,}",
        r"r8_[A-Za-z0-9]{35,}",
    ),
    "github-token": (r"gh[pousr]_\w{20,}", r"github_pat_\w{20,}"),
    "gitlab-token": (r"gl(?:pat|dt|rt|ptt|cbt)-[\w-]{20,}(?:\.\w{2,9}){0,2}",),
    "google-key": (r"AIza[\w-]{30,}", r"ya29\.[\w-]{20,}", r"GOCSPX-[\w-]{28}"),
    "stripe-key": (r"sk_(?:live|test)_\w{16,}", r"rk_(?:live|test)_\w{16,}", r"whsec_\w{20,}"),
    "slack-token": (r"xox[a-z]-[\w-]{10,}", r"xapp-\d-[\w-]{20,}"),
    "webhook": (
        r"hooks\.slack\.com/services/[\w/]{20,}",
        r"discord(?:app)?\.com/api/webhooks/\d+/[\w-]{40,}",
    ),
    "registry-token": (r"pypi-[\w-]{50,}", r"dckr_pat_[\w-]{20,}", r"rubygems_[0-9a-f]{48}"),
    "cloud-token": (
        r"do[opr]_v1_[0-9a-f]{64}",
        r"hv[sb]\.[\w-]{24,}",
        r"dapi[0-9a-f]{32}",
        r"sbp_[0-9a-f]{40}",
        r"sb_secret_[\w-]{20,}",
        r"shp(?:at|ca|pa|ss)_[0-9a-f]{32}",
        r"tskey-[a-z]+-[\w-]{20,}",
    ),
    PRIVATE_KEY: (r"AGE-SECRET-KEY-1[A-Z0-9]{58}",),
    "json-web-token": (r"eyJ(?<![\w-]eyJ)[\w-]{8,}+\.[\w-]{8,}+\.[\w-]{8,}",),
}
# Here the first group is the secret.
_IN_CONTEXT = {
    URL_PASSWORD: (r"://[^\s:/@]{0,200}+:([^\s/]{1,200})@", r"://([\w-]{20,200}+)@"),
    "authorization-header": (
        r"(?i)\b(?:bearer|authorization[\"']?: *[\"']?(?:basic|token)) +"
        r"(?=[^\s\d]{0,200}+\d|\w{0,200}+=|\w{24})([\w.~+/=-]{12,})",
    ),
    PASSWORD_ARGUMENT: (
        r"--(?:password|token|api-key|secret) [\"']?(?=[^\s\d]{0,200}+\d)([^\s\"'$<-][^\s\"']{6,})",
        r"curl [^\n]{0,300}?(?:-u|--user) *[\"']?[^\s:]{1,100}:([^\s\"'$]{4,})",
        r"mysql[^\n]{0,200}? -p[\"']?([^\s\"'$]{4,})",
        r"login \S{1,100}\s+password (\S{4,})",  # .netrc
    ),
}
_KEY_BLOCK = (
    r"-----BEGIN [A-Z0-9 ]{0,30}PRIVATE KEY[A-Z ]{0,9}-----"
    r"(?:(?:(?!-----BEGIN)[\s\S]){0,20000}?-----END [A-Z0-9 ]+-----"
    r"|(?:(?:[\s+-]|\\[rn])*+[A-Za-z0-9+/=]{16,}+)*+)"  # output may be cut before the end
)
_ASSIGNMENT = (
    r"(?<![\w.-])(?P<name>[\w.-]{2,100}+)(?:\\?[\"'])?\]?(?:: ?\w{3,6}(?= =))?"
    r"(?:[ \t]{0,40}(?::=|=>|[:=])[ \t]{0,40}|>)"
    # Not consumed, since a value such as a URL may hold assignments of its own.
    r"(?=\\?[\"'`](?P<quoted>[^\s\"'`\\]{8,4000}+)|(?P<bare>[^\s\"'`,;&()\[\]{}<>\\]{7,4000}+)(?!\())"
)
_PLACE_IN_FILE = re.compile(r"[\w.-]+\.\w{1,4}:(?::|\d+\b)|\w+::")  # token.py:12, token::new2
_TOKEN = re.compile(r"[A-Za-z0-9]{16,}")
_ID_OR_WORDS = re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}|[A-Z]*[a-z][A-Za-z]*")


class Shape(NamedTuple):
    kind: str
    start: int
    value: str

    @property
    def end(self) -> int:
        return self.start + len(self.value)

    @property
    def looks_real(self) -> bool:
        """Whether the value is random enough to be a credential, and not an example of one."""
        if self.value.startswith("-----BEGIN"):
            body = "".join(re.findall(r"[A-Za-z0-9+/]{40,}", self.value))
            return len(body) >= 60 and len(set(body)) > 30
        if not self.value.isprintable():  # a picture's bytes can spell `://x:…@` by chance
            return False
        if self.kind == ASSIGNED and not _is_token(self.value):
            return False
        return looks_generated(self.value)


def find_shapes(text: str) -> Iterator[Shape]:
    """Yield what could be a credential, the more telling kinds first. They may overlap."""
    for found in re.finditer(_KEY_BLOCK, text):
        yield Shape(PRIVATE_KEY, found.start(), found[0])
    for kind, pattern in _patterns(text):
        for found in pattern.finditer(text):
            group = found.lastindex or 0
            if not _starts_inside_word(text, found.start(group)) or kind in _IN_CONTEXT:
                yield Shape(kind, found.start(group), found[group])
    for found in re.finditer(_ASSIGNMENT, text):
        form = "quoted" if found["quoted"] else "bare"
        value = found[form]
        # Asking a bare value for a digit spares prose and most code.
        is_literal = form == "quoted" or re.search(r"\d", value)
        is_place = _PLACE_IN_FILE.match(text, found.start("name"), found.end(form))
        if is_literal and is_secret_name(found["name"]) and not (is_place or is_path(value)):
            yield Shape(ASSIGNED, found.start(form), value)


def _patterns(text: str) -> Iterator[tuple[str, re.Pattern[str]]]:
    yield from _own_patterns()
    # Loading the scanner takes 150 ms, and all that it finds has a long run of characters.
    if any(not _ID_OR_WORDS.fullmatch(token[0]) for token in _TOKEN.finditer(text)):
        yield from _scanner_patterns()


@cache
def _own_patterns() -> list[tuple[str, re.Pattern[str]]]:
    tables = _PREFIXED | _IN_CONTEXT
    return [(kind, re.compile(each)) for kind, patterns in tables.items() for each in patterns]


@cache
def _scanner_patterns() -> list[tuple[str, re.Pattern[str]]]:
    """Return the scanner's patterns alone: its own scan obeys comments, and calls providers."""
    from detect_secrets.plugins import aws, discord, mailchimp, npm, sendgrid, slack
    from detect_secrets.plugins.square_oauth import SquareOAuthDetector

    # Its other detectors need a further test, or take quadratic time.
    denylists = {
        "aws-key": aws.AWSKeyDetector().denylist,
        "discord-token": discord.DiscordBotTokenDetector().denylist,
        "mailchimp-key": mailchimp.MailchimpDetector().denylist,
        "npm-token": npm.NpmDetector().denylist,
        "sendgrid-key": sendgrid.SendGridDetector().denylist,
        "slack-token": slack.SlackDetector().denylist,
        "square-secret": SquareOAuthDetector().denylist,
    }
    return [(kind, pattern) for kind, patterns in denylists.items() for pattern in patterns]


def _starts_inside_word(text: str, start: int) -> bool:
    before = text[max(start - 2, 0) : start]
    return before[-1:].isalnum() and text[start].isalnum() and before not in ("\\n", "\\t")


def _is_token(value: str) -> bool:
    """Return whether an assigned value is one opaque token, and not code or an address."""
    has_both = re.search(r"\d", value) and re.search(r"[A-Za-z]", value)
    return len(value) >= 16 and bool(has_both) and value.isascii() and "://" not in value
