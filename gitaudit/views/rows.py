"""Transcripts in the terminal and as JSON: `outline`, `search`, and `show` for a row."""

import json
import os
import shutil
import sys
import time
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from functools import cache

import click

from gitaudit.errors import GitauditError
from gitaudit.git.repo import Repo
from gitaudit.history.selection import Selection
from gitaudit.history.transcripts import Reading, choose_transcripts, iteration_facts
from gitaudit.live.loose import Loose, is_loose, split_loose_address
from gitaudit.live.rows import Row, format_moment
from gitaudit.live.search import Line, Search, Transcript
from gitaudit.live.stored import Stored, parse_address, stored_at
from gitaudit.text import counted, one_line, printable
from gitaudit.views.plain import SCHEMA, print_json, say

_COLOURS = {
    "prompt": "magenta",
    "model": "green",
    "tool_call": "cyan",
    "error": "red",
    "notice": "yellow",
    "summary": "blue",
}
_WIDE = 140
_MIN_TEXT_WIDTH = 30
_MAX_NAMED = 3


def print_outline(reading: Reading, kinds: Collection[str], as_json: bool) -> None:
    def lines(transcript: Transcript) -> Iterator[Line]:
        return (Line.of(row) for row in transcript.rows() if row.event.kind in kinds)

    if as_json:
        _stream_json(reading, (line for each in reading.transcripts for line in lines(each)), dict)
        return
    facts_of = cache(iteration_facts)
    for transcript in reading.transcripts:
        if isinstance(transcript, Stored):
            facts = facts_of(os.path.dirname(transcript.folder)).get(transcript.iteration, {})
            about = [facts.get(name) for name in ("task", "title", "agent", "status")]
        else:
            about = [transcript.agent]
        say(one_line(" · ".join([transcript.name, *map(str, filter(None, about))])), "yellow")
        if not _print_lines(lines(transcript), under=transcript.name if _is_narrow() else ""):
            say("no such rows", "dim")
        say()
    say(f"Read {_described(reading)}.", "dim")
    if reading.transcripts and _is_narrow():
        last = reading.transcripts[-1]
        example = f"{last.name}/1" if isinstance(last, Stored) else f"{last.name}:LINE"
        say(f"Expand a row by its whole address: gitaudit show {example}", "dim")


def print_search(reading: Reading, search: Search, limit: int, as_json: bool) -> None:
    """`limit` counts matching rows; 0 is no limit."""
    found, more = 0, False

    def lines() -> Iterator[Line]:
        nonlocal found, more
        for transcript in search.worth_reading(reading.transcripts):
            trailing = 0
            for line in search.lines(transcript):
                full = 0 < limit <= found
                if line.matched and full:
                    more = True
                    return
                found += line.matched
                trailing = search.context if line.matched else trailing - 1
                if not full or trailing >= 0:
                    yield line

    if as_json:
        _stream_json(reading, lines(), lambda: {"matches": found, "truncated": more})
        return
    _print_lines(lines(), search)
    pattern = one_line(search.needle.pattern, 60)
    result = counted(found, "match", "matches") if found else f"No match for '{pattern}'"
    say(f"{'The first ' * more}{result} in {_described(reading)}.", "dim" if found else None)
    if more:
        say("There are more: raise --limit, or give --limit 0.", "dim")
    elif reading.only_newest:
        say("That is the newest run; --all searches every one.", "dim")


def names_rows(target: str) -> bool:
    """Whether `show_row` takes it: a row's address, or a loose stream."""
    address = parse_address(target)
    is_file = is_loose(target) and not os.path.isdir(target)
    return is_file or bool(split_loose_address(target) or (address and address.row is not None))


def show_row(target: str, as_json: bool = False) -> None:
    """One row in full, or every row of a loose stream."""
    transcript, rows = _rows_at(target)
    if as_json and not is_loose(target):
        print_json({"read": [_source_json(transcript)], **_whole_json(next(iter(rows)))})
    elif as_json:
        _stream_json(Reading([transcript], None), rows, dict)
    else:
        for row in rows:
            _print_whole(row)
        say(f"Read {transcript.path}.", "dim")


def show_raw(target: str) -> None:
    """An iteration's stream, byte for byte; on a terminal, with its control characters disarmed."""
    address = parse_address(target)
    if address and address.row is not None and not is_loose(target):
        target = f"{address.run}/{address.iteration}"
    transcripts = choose_transcripts([target], Selection()).transcripts
    if len(transcripts) > 1:
        raise GitauditError(
            f"{target} has {len(transcripts)} streams",
            f"Name one, as in `gitaudit show --raw {transcripts[-1].name}`.",
        )
    with transcripts[0].open_raw() as raw:
        say(f"Reading the stream of {transcripts[0].name}.", "dim", err=True)
        while block := raw.read(1 << 16) + raw.readline(1 << 16):
            safe = printable(block.decode(errors="replace")) if sys.stdout.isatty() else None
            sys.stdout.buffer.write(block if safe is None else safe.encode())


def _rows_at(target: str) -> tuple[Transcript, Iterable[Row]]:
    if is_loose(target):
        return (loose := Loose(target)), loose.rows()
    if place := split_loose_address(target):
        return (loose := Loose(place[0])), [loose.row(place[1])]
    address = parse_address(target)
    if not address or address.row is None:
        raise GitauditError(f"{target} is not a row", "`gitaudit outline` lists rows' addresses.")
    [stored] = stored_at(Repo.open().common_dir, address)
    return stored, [stored.row(address.row)]


def _print_whole(row: Row) -> None:
    event = row.event
    when = _local("%Y-%m-%d %H:%M:%S", event.time)
    facts = (row.address, event.kind, event.tool, "failed" * event.failed, when, _cost(row))
    say(" · ".join(filter(None, facts)), _COLOURS.get(event.kind, "blue"))
    say("\n".join(filter(None, (event.text, event.detail))) + "\n")


def _is_narrow() -> bool:
    return sys.stdout.isatty() and shutil.get_terminal_size().columns < _WIDE


def _print_lines(lines: Iterable[Line], search: Search | None = None, under: str = "") -> bool:
    """Says whether there were any. `under` is the start of each address, to be left out."""
    terminal = sys.stdout.isatty()
    width = shutil.get_terminal_size().columns if terminal else None
    paint = click.style if terminal and not os.environ.get("NO_COLOR") else lambda text, **_: text
    clock = address = ""
    clock_form = "" if search and _is_narrow() else "%H:%M:%S "
    for row, text, matched in lines:
        event = row.event
        address = printable(row.address.removeprefix(under))
        address = address.ljust(len(address.rstrip("0123456789.")) + 4)
        clock = _local(clock_form, event.time) or " " * len(clock)
        kind, cost = event.kind.ljust(11), _cost(row)
        mark = "✗ " if event.failed and event.kind == "tool_result" else ""
        used = len(f"{address} {clock}{kind} {mark}") + len(cost) + bool(cost)
        text = one_line(text, width and max(width - used, _MIN_TEXT_WIDTH))
        if search and matched and (hit := search.needle.find(text)):
            text = text[: hit.start()] + paint(hit[0], bold=True, reverse=True) + text[hit.end() :]
        elif search or event.kind in ("tool_result", "thinking"):
            text = paint(text, dim=True)
        kind = paint(kind, fg="red" if mark else _COLOURS.get(event.kind))
        words = f"{paint(f'{address} {clock}', dim=True)}{kind} {mark}{text} {cost}"
        sys.stdout.write(words.rstrip() + "\n")
    return bool(address)


def _local(form: str, moment: float | None) -> str:
    return time.strftime(form, time.localtime(moment)) if moment else ""


def _cost(row: Row) -> str:
    return "" if row.event.cost is None else f"${row.event.cost:,.4f}"


def _described(reading: Reading) -> str:
    transcripts = reading.transcripts
    runs = list(dict.fromkeys(each.run for each in transcripts if isinstance(each, Stored)))
    files = [each.name for each in transcripts if isinstance(each, Loose)]
    parts = []
    if reading.folder:
        stored = counted(len(transcripts) - len(files), "transcript")
        of = f" of run {runs[0]}" if len(runs) == 1 else f" of {len(runs)} runs" * bool(runs)
        parts.append(f"{stored}{of}, in {reading.folder}")
    if len(files) > _MAX_NAMED:
        files = [f"{len(files)} files, {files[0]} to {files[-1]}"]
    return "; ".join(parts + files)


def _stream_json(
    reading: Reading, rows: Iterable[Line | Row], closing: Callable[[], Mapping[str, object]]
) -> None:
    """As `print_json` would, without holding the rows."""
    read = [_source_json(each) for each in reading.transcripts]
    opening = {"schema": SCHEMA, "read": read, "folder": reading.folder}
    sys.stdout.write(json.dumps(opening)[:-1] + ', "rows": [')
    for number, row in enumerate(rows):
        facts = _whole_json(row) if isinstance(row, Row) else _line_json(row)
        sys.stdout.write(", " * bool(number) + json.dumps(facts))
    rest = "".join(f', "{key}": {json.dumps(value)}' for key, value in closing().items())
    sys.stdout.write(f"]{rest}}}\n")


def _source_json(transcript: Transcript) -> dict[str, str]:
    return {"name": transcript.name, "path": transcript.path}


def _line_json(line: Line) -> dict[str, object]:
    return _whole_json(line.row) | {"text": line.text} | ({"match": True} if line.matched else {})


def _whole_json(row: Row) -> dict[str, object]:
    event = row.event
    known = {
        "time": event.time and format_moment(event.time),
        "tool": event.tool or None,
        "failed": event.failed or None,
        "cost_usd": event.cost,
    }
    facts = {name: fact for name, fact in known.items() if fact is not None}
    return {"address": row.address, "kind": event.kind, "text": row.text, **facts}
