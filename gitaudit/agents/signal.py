"""The `<promise>` tag with which an agent's final message says how the task stands."""

import re
from typing import Literal, NamedTuple

from gitaudit.util.text import one_line, printable

# A tag is alone on its line, or ends the line after a full sentence. Elsewhere it is a mention.
_TAG = re.compile(
    r"(?:^[ \t]{0,8}[*_`]{0,3}|(?<=[.!] ))"
    r"<promise>((?:(?!</?promise>).){1,4000})</promise>[*_`.]{0,4}[ \t]*$",
    re.MULTILINE | re.DOTALL | re.IGNORECASE,
)
_FENCE = re.compile(r" {0,3}(`{3,}(?=[^`]*$)|~{3,})")
# What starts each part of the summary that the prompt asks for.
SUMMARY_LABEL = re.compile(
    r"^[-*#> ]{0,6}(intent|actions|deviations(?: ?/ ?errors)?|errors|learned"
    r"|tests[ -]changed)\*{0,2}:\*{0,2}",
    re.IGNORECASE | re.MULTILINE,
)

SignalKind = Literal["done", "no-change", "blocked", "decide"]
_WITH_REASON: tuple[SignalKind, ...] = ("no-change", "blocked", "decide")


class Signal(NamedTuple):
    kind: SignalKind
    reason: str = ""


def read_signal(final_message: str, task_id: str) -> Signal | None:
    """Return the message's last signal. BLOCKED and DECIDE outrank the others."""
    signals = [signal for tag in tags(final_message) if (signal := _parse_tag(tag, task_id))]
    need_a_person = [signal for signal in signals if signal.kind in ("blocked", "decide")]
    return next(reversed(need_a_person or signals), None)


def tags(message: str) -> list[str]:
    """Return the text of each tag that is outside quotations and code blocks."""
    return [one_line(tag) for tag in _TAG.findall(own_words(message))]


def own_words(message: str) -> str:
    """Return the message without its quotations and code blocks."""
    own_lines = []
    fence = ""
    for line in printable(message).split("\n"):
        mark = _FENCE.match(line)
        if fence:
            if mark and mark[1].startswith(fence):
                fence = ""
        elif mark:
            fence = mark[1]
        elif not line.lstrip().startswith(">"):
            own_lines.append(line)
    return "\n".join(own_lines)


def without_signals(message: str) -> str:
    """Return the message without its tags, for the log."""
    return _TAG.sub("", printable(message)).strip()


def _parse_tag(tag: str, task_id: str) -> Signal | None:
    word, _, reason = (part.strip() for part in tag.partition(":"))
    for kind in _WITH_REASON:
        if kind == re.sub("[_ ]", "-", word.lower()):
            return Signal(kind, reason)
    done = rf"(?:{re.escape(task_id)} ?: ?)?(?:done|complete)"
    return Signal("done") if re.fullmatch(done, tag, re.IGNORECASE) else None
