"""Formats and parses one log entry. Its text cannot pass for a heading or another field."""

import re
from collections.abc import Mapping
from datetime import datetime
from typing import NamedTuple

from gitaudit.util.secrets import mask_secrets
from gitaudit.util.text import one_line, printable
from gitaudit.util.times import iso_utc

MAX_FIELD_LENGTH = 100_000
RECORD_BULLET = "- **Record**: "
SIGNATURE_BULLET = "- **Signature**: "

_TIME = r"\d{4}[-/]\d\d[-/]\d\d(?:[T ]\d\d:\d\d(?::\d\d(?:\.\d+)?)?(?:Z|[+-]\d\d:?\d\d)?)?"
# Other loops put a task's id where gitaudit puts the agent.
_TASK_ID = r"\[?(?-i:(?!GPT)[A-Z]+(?:-[A-Z]+)*)-?\d+\b|(?:task|story|iteration)\W*\d"
_AUTHOR = rf"#+\s+\[?{_TIME}\]?\s+[-–—]\s+(?!{_TASK_ID})(.+?)(?: \((.*)\))?\s*"
_FIELD = r"(?m)^[-*][^\S\n]+\*\*([^*\n]{1,80}?):?\*\*:?[^\S\n]*"
_PROOF = rf"(?:\n{re.escape(RECORD_BULLET)}.*)?\n{re.escape(SIGNATURE_BULLET)}[0-9a-f]+ \S+"


class LogEntry(NamedTuple):
    heading: str
    time: float | None
    agent: str | None
    model: str | None
    text: str
    """The entry with its heading, and without its proof."""

    @property
    def fields(self) -> dict[str, str]:
        """Return the bullets that start with a name in bold, by that name."""
        _, *parts = re.split(_FIELD, self.text)
        values = (re.sub(r"(?m)^ {1,4}(?:> ?)?", "", value).strip() for value in parts[1::2])
        return dict(zip(parts[::2], values, strict=True))


def format_entry(time: float, agent: str, model: str | None, fields: Mapping[str, str]) -> str:
    """Return an entry with a bullet for each field that holds text. Secrets are masked."""
    author = f"{agent} ({model})" if model else agent
    bullets = [_bullet(name, value) for name, value in fields.items() if value.strip()]
    heading = f"### {iso_utc(time)} - {one_line(mask_secrets(author), 200)}"
    return "\n".join([heading, "", *bullets, ""])


def _bullet(name: str, value: str) -> str:
    text = mask_secrets(printable(value)).strip()
    if len(text) > MAX_FIELD_LENGTH:
        text = f"{text[:MAX_FIELD_LENGTH]}\n[cut: {len(text) - MAX_FIELD_LENGTH:,} more characters]"
    if "\n" not in text:
        return f"- **{name}**: {text}"
    # Quoted, so that no line can pass for a heading or a field, here or when rendered.
    quoted = [f"  > {line}".rstrip() for line in text.split("\n")]
    return "\n".join([f"- **{name}**:", *quoted])


def without_proof(text: str) -> str:
    """Return entries without their Record and Signature lines, which are for verifying them."""
    return re.sub(_PROOF, "", text)


def parse_entry(block: bytes) -> LogEntry:
    text = without_proof(block.decode(errors="replace"))
    heading = text.partition("\n")[0]
    author = re.fullmatch(_AUTHOR, heading[:400], re.IGNORECASE)
    agent, model = author.groups() if author else (None, None)
    return LogEntry(heading.lstrip("#").strip(), _time_in(heading), agent, model, text)


def _time_in(heading: str) -> float | None:
    found = re.search(_TIME, heading.upper())
    try:
        return datetime.fromisoformat(found[0].replace("/", "-")).timestamp() if found else None
    except (ValueError, OverflowError):
        return None
