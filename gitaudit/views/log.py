"""Log entries, as text and as JSON."""

from gitaudit.log.entries import Entry
from gitaudit.util.times import iso_utc
from gitaudit.views.output import say


def learned(entry: Entry) -> str:
    lessons = (text for name, text in entry.fields.items() if name.lower().startswith("learn"))
    return "\n".join(filter(None, lessons))


def print_entry(entry: Entry, only_learned: bool) -> None:
    heading, _, rest = entry.text.partition("\n")
    say(heading, "yellow")
    say(f"{learned(entry) if only_learned else rest}\n")


def entry_document(entry: Entry) -> dict[str, object]:
    facts = {
        "heading": entry.heading,
        "time": entry.time and iso_utc(entry.time),
        "agent": entry.agent,
        "model": entry.model,
        "fields": entry.fields,
        "text": entry.text,
    }
    return {name: value for name, value in facts.items() if value is not None}
