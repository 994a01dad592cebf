"""The log entry of one iteration."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from gitaudit.agents.signal import SUMMARY_LABEL, without_signals
from gitaudit.git.diff import FileChange
from gitaudit.log.changed_files import changed_files_line
from gitaudit.log.entries import format_entry
from gitaudit.loop.iteration.replay import reason_given
from gitaudit.record import Record
from gitaudit.util.secrets import mask_secrets

_MAX_CHARACTERS = 4000
MAX_DETAIL_LINES = 15
_MAX_SCREENSHOTS = 30


class Summary(NamedTuple):
    """The agent's own summary of its iteration."""

    intent: str = ""
    actions: str = ""
    deviations: str = ""
    learned: str = ""
    tests_changed: str = ""


class EntryData(NamedTuple):
    """What a log entry holds besides the facts in the record."""

    harness: str
    title: str
    summary: Summary
    detail: str = ""
    """What a failed check said of its failure, or the gate's findings."""
    notes: Sequence[str] = ()
    """What the loop undid or moved."""
    appended: str = ""
    """What the agent itself added to the log."""
    steering: str = ""
    screenshots: Sequence[str] = ()
    changes: Sequence[FileChange] = ()
    """What the agent changed, if it did not say so itself."""
    fresh_output: str = ""
    """The end of what a command wrote as it failed in a fresh checkout."""


def read_summary(final_message: str) -> Summary:
    """Split a final message at its labels. If it has no Actions, unlabelled text is used."""
    # Mask first: splitting or truncating could cut a secret in two, and hide it from the mask.
    unlabelled, *parts = SUMMARY_LABEL.split(mask_secrets(without_signals(final_message)))
    texts: dict[str, list[str]] = {name: [] for name in Summary._fields}
    for label, text in zip(parts[::2], parts[1::2], strict=True):
        name = re.sub("[ -]", "_", label.lower())
        texts[name if name in texts else "deviations"].append(text.strip())
    if not texts["actions"]:
        texts["actions"] = [unlabelled]
    return Summary(**{name: _truncate("\n".join(found).strip()) for name, found in texts.items()})


def has_actions(final_message: str) -> bool:
    """Return whether a final message has an Actions line with something on it."""
    _, *parts = SUMMARY_LABEL.split(without_signals(final_message))
    labelled = zip(parts[::2], parts[1::2], strict=True)
    return any(label.lower() == "actions" and text.strip() for label, text in labelled)


def format_log_entry(record: Record, entry: EntryData) -> str:
    fields = {
        "Harness": f"{entry.harness}, run {record.run}, iteration {record.iteration}",
        "Task": f"{record.task}: {entry.title} ({record.status})",
        "Steering": entry.steering,
        "Intent": entry.summary.intent or entry.title,
        "Actions": _actions(record, entry),
        "Deviations/Errors": _deviations(record, entry),
        "Learned": entry.summary.learned,
        "Screenshots": ", ".join(entry.screenshots[:_MAX_SCREENSHOTS]),
        "Agent's notes": entry.appended,
    }
    return format_entry(record.started, record.agent, record.model, fields)


def _actions(record: Record, entry: EntryData) -> str:
    if record.only_closes:
        return "None: the run ended before an agent began."
    lines = [entry.summary.actions, changed_files_line(entry.changes)]
    if record.status == "done" and record.reason:
        lines.append(record.reason)
    if record.replay and record.replay.outcome == "passed":
        lines.append("The old tests pass on the new code too.")
    return "\n".join(filter(None, lines)) or "None reported."


def _deviations(record: Record, entry: EntryData) -> str:
    lines = []
    if record.status != "done":
        lines.append(f"{record.status.capitalize()}: {record.reason}")
    lines.append(_truncate(mask_secrets(entry.detail)))
    lines += entry.notes
    if record.replay and record.status == "done" and record.replay.outcome != "passed":
        lines.append(f"Old tests: {record.replay.summary}")
    if why := reason_given(entry.summary.tests_changed):
        lines.append(f"Tests changed: {why}")
    if record.fresh_check and record.fresh_check.state in ("failed", "unknown"):
        lines += [f"Fresh checkout: {record.fresh_check.summary}", _truncate(entry.fresh_output)]
    if record.fallback:
        lines.append(f"{record.agent} stood in {record.fallback.summary}")
    if record.retries:
        lines.append(f"Retries: {record.retries.summary}")
    if record.denied:
        lines.append(f"The agent was denied: {record.denied}")
    if record.refused_hosts:
        lines.append(f"The sandbox refused these hosts: {', '.join(record.refused_hosts)}")
    if record.kept:
        lines.append(f"Kept at {record.attempt_ref}.")
    if entry.summary.deviations.rstrip(".").lower() != "none":
        lines.append(entry.summary.deviations)
    return "\n".join(filter(None, lines)) or "None"


def _truncate(text: str) -> str:
    return text if len(text) <= _MAX_CHARACTERS else f"{text[:_MAX_CHARACTERS]} […]"
