"""Waivers: a maintainer's commit that excuses one rule on one other commit."""

import re
from typing import NamedTuple

from gitaudit.record import MAX_VALUE_LENGTH, read_trailers
from gitaudit.text import one_line

TRAILER = "Gitaudit-Waive"


class Waiver(NamedTuple):
    commit: str
    rule: str
    reason: str


def format_waiver(waiver: Waiver) -> str:
    return (
        f"Waive {waiver.rule} for {waiver.commit[:12]}\n\n"
        f"{TRAILER}: {waiver.commit} {waiver.rule}\n"
        f"{TRAILER}-Reason: {one_line(waiver.reason, MAX_VALUE_LENGTH)}\n"
    )


def read_waivers(message: str) -> list[Waiver]:
    """The waivers that a message states. Whether they count depends on who signed it."""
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
