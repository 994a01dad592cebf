"""Waivers: a maintainer's commit that excuses one rule on one other commit."""

import re
from typing import NamedTuple

from gitaudit.trailers import MAX_VALUE_LENGTH, read_trailers
from gitaudit.util.text import one_line

TRAILER = "Gitaudit-Waive"
MAX_WAIVED = 10_000


class Waiver(NamedTuple):
    commit: str
    rule: str
    reason: str


def format_waiver(first: Waiver, *more: Waiver) -> str:
    """Return the message of a commit that grants waivers, with the first one's rule and reason."""
    others = f" and {len(more):,} more" if more else ""
    targets = "".join(f"{TRAILER}: {waiver.commit} {first.rule}\n" for waiver in (first, *more))
    return (
        f"Waive {first.rule} for {first.commit[:12]}{others}\n\n"
        f"{targets}{TRAILER}-Reason: {one_line(first.reason, MAX_VALUE_LENGTH)}\n"
    )


def read_waivers(message: str) -> list[Waiver]:
    """Return the waivers that a message states. Whether they count depends on who signed it."""
    if TRAILER not in message:
        return []
    trailers = read_trailers(message)
    reason = dict(trailers).get("waive-reason", "")
    targets = (
        re.fullmatch(r"([0-9a-f]{40,64}) ([a-z-]+)", text)
        for key, text in trailers
        if key == "waive"
    )
    return [Waiver(target[1], target[2], reason) for target in targets if target and reason]
