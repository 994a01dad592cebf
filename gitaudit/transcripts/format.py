r"""The clean transcript: one row for each event, in a text file that people and grep can read.

    #7 2026-03-14T02:41:07.250Z tool_call tool=Write
      greet.py
     |content: def greet(name):

Every line of the agent's text is indented, so none can open a row.
"""

import os
import re
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import BinaryIO, NamedTuple, cast

from gitaudit.agents.events import KINDS, Event, EventKind, Outcome
from gitaudit.agents.fields import MAX_LINE
from gitaudit.util.text import counted, one_line, printable

STREAM_FILE = "stream.jsonl"
TRANSCRIPT_FILE = "transcript.txt"
MAX_ROW_TEXT = 256 * 1024
"""Longer text goes on in the next row."""
BLOCK = 256 * 1024
ROW_START = b"\n#"
_BRIEF_LENGTH = 200
_MAX_SUBAGENT_NAME = 40
_NEAR = 16 * 1024

_RULER = re.compile(r"[-=_*─]{10,}")
_HEADER = re.compile(
    rf"#(\d{{1,15}}) (\S+) ({'|'.join(KINDS)})(?: tool=(\S+))?( failed)?(?: cost=(\d+\.\d+))?"
    r"(?: subagent=(.+))?"
)


class Row(NamedTuple):
    address: str
    event: Event

    @property
    def number(self) -> int:
        """The row's number. Only a stored transcript's rows have one."""
        return int(self.address.rpartition("/")[2])

    @property
    def text(self) -> str:
        """The row's whole text, with a tool call's name and arguments."""
        event = self.event
        if event.kind != "tool_call":
            return event.text
        return f"{event.tool} {event.text}\n{event.detail}".rstrip()

    @property
    def speaker(self) -> str:
        """Such as `subagent Explore`. It is empty for the main agent's rows."""
        return f"subagent {self.event.subagent}" if self.event.subagent else ""

    @property
    def brief(self) -> str:
        """The start of the row's text, on one line."""
        event = self.event
        if event.kind == "tool_call":
            label = event.tool
            text = event.text or event.detail
        else:
            label = f"[{event.tool} {event.detail}]" if event.detail else ""
            text = event.text
        start = _RULER.sub(" ", text.lstrip()[: 5 * _BRIEF_LENGTH])
        return one_line(f"{label} {start}", _BRIEF_LENGTH)


def cleaned(event: Event) -> Iterator[Event]:
    """Yield the event as it is stored: printable, and in several parts if it is very long."""
    tool = one_line(event.tool).replace(" ", "_") if event.tool else ""
    if event.subagent:
        event = event._replace(subagent=one_line(event.subagent, _MAX_SUBAGENT_NAME) or "?")
    if len(event.text) + len(event.detail) <= MAX_ROW_TEXT:
        text = printable(event.text).rstrip()
        detail = printable(event.detail).rstrip()
        yield Event(
            event.kind, text, tool, detail, event.failed, event.cost, event.time, event.subagent
        )
        return
    # A call's detail is its arguments, which get rows of their own. A result's is a short label.
    is_call = event.kind == "tool_call"
    label = "" if is_call else printable(event.detail)
    for part in split_long(event.text):
        yield event._replace(text=part, tool=tool, detail=label)
    if is_call:
        for part in split_long(event.detail):
            yield event._replace(text="", tool=tool, detail=part)


def split_long(text: str, length: int = MAX_ROW_TEXT) -> Iterator[str]:
    """Yield the text in printable parts of at most `length`, cut between lines if it can be."""
    start = 0
    while start < len(text):
        end = start + length
        if end < len(text):
            middle = start + length // 2
            end = text.rfind("\n", middle, end) + 1 or text.rfind(" ", middle, end) + 1 or end
        yield printable(text[start:end]).rstrip()
        start = end


def summary(outcome: Outcome) -> Event | None:
    """Return the closing row, or None if no figure is known."""
    facts = [outcome.model, counted(outcome.turns, "turn") if outcome.turns else None]
    if outcome.tokens:
        facts.append(
            "tokens {:,} in, {:,} out, {:,} cache read, {:,} written".format(*outcome.tokens)
        )
    if outcome.cost and outcome.cost.estimated:
        facts.append("cost estimated")
    if outcome.unpriced:
        facts.append(f"a cautious price for {', '.join(outcome.unpriced)}")
    if outcome.uncounted:
        facts.append(f"not counted: {'; '.join(outcome.uncounted)}")
    if outcome.denied:
        facts.append(f"denied {', '.join(outcome.denied)}")
    if not any(facts) and not outcome.cost:
        return None
    return Event("summary", " · ".join(filter(None, facts)), cost=outcome.cost and outcome.cost.usd)


def format_moment(moment: float) -> str:
    return datetime.fromtimestamp(moment, UTC).isoformat(timespec="milliseconds")[:-6] + "Z"


def format_row(number: int, moment: str, event: Event) -> str:
    """Return a row's text in the file. `event` must come from `cleaned`."""
    row = f"#{number} {moment} {event.kind}"
    if event.tool:
        row += f" tool={event.tool}"
    if event.failed:
        row += " failed"
    if event.cost is not None:
        row += f" cost={event.cost:.6f}"
    if event.subagent:
        row += f" subagent={event.subagent}"
    for indent, text in (("\n  ", event.text), ("\n |", event.detail)):
        if text:
            row += indent + text.replace("\n", indent)
    return row + "\n"


def parse_rows(block: bytes, iteration: str) -> Iterator[Row]:
    """Yield the rows in a block, skipping a header that a crash left half written."""
    for written in re.split(r"\n(?=#)", block.decode(errors="replace").removesuffix("\n")):
        above, _, detail = written.partition("\n |")
        header, _, text = above.partition("\n  ")
        if facts := _HEADER.fullmatch(header):
            number, moment, kind, tool, failed, cost, subagent = facts.groups("")
            try:
                time = datetime.fromisoformat(moment).timestamp()
            except ValueError:
                continue
            text = text.replace("\n  ", "\n")
            detail = detail.replace("\n |", "\n")
            usd = float(cost) if cost else None
            kind = cast(EventKind, kind)
            event = Event(kind, text, tool, detail, bool(failed), usd, time, subagent)
            yield Row(f"{iteration}/{number}", event)


def blocks_of_rows(file: BinaryIO) -> Iterator[bytes]:
    """Yield the file in blocks that end between two rows."""
    size = BLOCK
    while block := file.read(size):
        end = block.rfind(ROW_START) + 1 if len(block) == size else len(block)
        if not end and size < MAX_LINE:
            size *= 2
            file.seek(-len(block), os.SEEK_CUR)
            continue
        end = end or len(block)
        size = BLOCK
        file.seek(end - len(block), os.SEEK_CUR)
        yield block[:end]


def seek_row(file: BinaryIO, number: int) -> None:
    """Move to a row's start shortly before row `number`, by bisection."""
    low, high = 0, file.seek(0, os.SEEK_END)
    while high - low > _NEAR:
        middle = (low + high) // 2
        header = _next_header(file, middle)
        if header and header.number <= number and header.offset < high:
            low = header.offset
        else:
            high = middle
    file.seek(low)


class _Header(NamedTuple):
    number: int
    offset: int


def _next_header(file: BinaryIO, offset: int) -> _Header | None:
    """Return the number and offset of the first row after `offset`."""
    while piece := os.pread(file.fileno(), _NEAR, offset):
        if header := re.search(rb"\n#(\d{1,15}) ", piece):
            return _Header(int(header[1]), offset + header.start() + 1)
        offset += _NEAR - 20  # a header may straddle two pieces
    return None
