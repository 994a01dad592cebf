"""The log entry of one iteration."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from gitaudit.agents.signal import without_signals
from gitaudit.log.entries import format_entry
from gitaudit.record import Record
from gitaudit.util.secrets import mask_secrets

_MAX_WORDS = 4000
_MAX_DETAIL_LINES = 15
_MAX_SCREENSHOTS = 30
_LABEL = re.compile(
    r"^[-*#> ]{0,6}(intent|actions|deviations(?: ?/ ?errors)?|errors|learned)\*{0,2}:\*{0,2}",
    re.IGNORECASE | re.MULTILINE,
)


class Words(NamedTuple):
    """What the agent says of its iteration."""

    intent: str = ""
    actions: str = ""
    deviations: str = ""
    learned: str = ""


class Story(NamedTuple):
    """All of an entry that is not in the record."""

    harness: str
    title: str
    words: Words
    detail: str = ""
    notes: Sequence[str] = ()
    appended: str = ""
    steering: str = ""
    screenshots: Sequence[str] = ()


def read_words(final_message: str) -> Words:
    """The labelled lines of a final message. What has no label counts as actions."""
    # Masked first, because a label or a cut could fall inside a secret.
    unlabelled, *parts = _LABEL.split(mask_secrets(without_signals(final_message)))
    texts: dict[str, list[str]] = {name: [] for name in Words._fields}
    for label, text in zip(parts[::2], parts[1::2], strict=True):
        texts.get(label.lower(), texts["deviations"]).append(text.strip())
    texts["actions"] = texts["actions"] or [unlabelled]
    return Words(*(_cut("\n".join(texts[name]).strip()) for name in Words._fields))


def entry_for(record: Record, story: Story) -> str:
    words = story.words
    problems = [
        f"{record.status.capitalize()}: {record.reason}" if record.status != "done" else "",
        _cut("\n".join(mask_secrets(story.detail).strip().split("\n")[-_MAX_DETAIL_LINES:])),
        *story.notes,
        f"The agent was denied: {record.denied}" if record.denied else "",
        f"Kept at {record.attempt_ref}." if record.kept else "",
        "" if words.deviations.rstrip(".").lower() == "none" else words.deviations,
    ]
    actions = [words.actions, record.reason if record.status == "done" else ""]
    if record.only_closes:
        actions = ["None: the run ended before an agent began."]
    fields = {
        "Harness": f"{story.harness}, run {record.run}, iteration {record.iteration}",
        "Task": f"{record.task}: {story.title} ({record.status})",
        "Steering": story.steering,
        "Intent": words.intent or story.title,
        "Actions": "\n".join(filter(None, actions)) or "None reported.",
        "Deviations/Errors": "\n".join(filter(None, problems)) or "None",
        "Learned": words.learned,
        "Screenshots": ", ".join(story.screenshots[:_MAX_SCREENSHOTS]),
        "Agent's notes": story.appended,
    }
    return format_entry(record.started, record.agent, record.model, fields)


def _cut(text: str) -> str:
    return text if len(text) <= _MAX_WORDS else f"{text[:_MAX_WORDS]} […]"
