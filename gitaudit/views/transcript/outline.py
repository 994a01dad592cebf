"""Prints transcripts one row to a line, for `outline` and `search`."""

import os
import shutil
import sys
from collections.abc import Callable, Collection, Iterable, Iterator
from functools import cache

from gitaudit.history.transcripts import Transcripts
from gitaudit.runs.events import iteration_facts
from gitaudit.runs.progress import RunEvent
from gitaudit.transcripts.calls import of_kinds
from gitaudit.transcripts.following import follow_rows
from gitaudit.transcripts.search import BriefRow, Search, Transcript
from gitaudit.transcripts.stored import StoredTranscript
from gitaudit.transcripts.stream_file import StreamFile
from gitaudit.util.text import counted, one_line, printable
from gitaudit.views.output import fitted, paint, print_csv, print_json, say
from gitaudit.views.transcript.rows import (
    QUIET_KINDS,
    cost_of,
    line_json,
    print_rows,
    row_colour,
    speaker_mark,
    time_of,
)

_WIDE = 140
_MIN_TEXT_WIDTH = 30
_MAX_NAMED = 3
_CSV_COLUMNS = ("address", "time", "kind", "tool", "subagent", "failed", "cost_usd", "text")
_MORE = "There are more: raise --limit, or give --limit 0."


def print_outline(chosen: Transcripts, kinds: Collection[str], as_json: bool, as_csv: bool) -> None:
    def lines(transcript: Transcript) -> Iterator[BriefRow]:
        return map(BriefRow.of, of_kinds(transcript.rows(), kinds))

    if as_json or as_csv:
        rows = (line_json(row) for each in chosen.transcripts for row in lines(each))
        if as_csv:
            print_csv(_CSV_COLUMNS, rows)
        else:
            print_rows(chosen, rows)
        return
    facts_of = cache(iteration_facts)
    for transcript in chosen.transcripts:
        _print_transcript(transcript, lines(transcript), facts_of)
    say(f"Read {_describe_sources(chosen)}.", "dim")
    if chosen.transcripts and _is_narrow():
        last = chosen.transcripts[-1]
        example = f"{last.name}/1" if isinstance(last, StoredTranscript) else f"{last.name}:LINE"
        say(f"Expand a row by its whole address: gitaudit show {example}", "dim")


def follow_outline(
    transcripts: Iterable[StoredTranscript], kinds: Collection[str], as_json: bool
) -> None:
    """Print each row as it is written."""

    def lines(stored: StoredTranscript) -> Iterator[BriefRow]:
        for row in of_kinds(follow_rows(stored), kinds):
            yield BriefRow.of(row)
            sys.stdout.flush()

    for stored in transcripts:
        if as_json:
            for line in lines(stored):
                print_json(line_json(line))
        else:
            _print_transcript(stored, lines(stored), iteration_facts)
    say("It has ended: there is no more to follow.", "dim", err=True)


def _print_transcript(
    transcript: Transcript,
    lines: Iterable[BriefRow],
    facts_of: Callable[[str], dict[int, RunEvent]],
) -> None:
    if isinstance(transcript, StoredTranscript):
        facts = facts_of(os.path.dirname(transcript.folder)).get(transcript.iteration, {})
        about = [facts.get(name) for name in ("task", "title", "agent", "status")]
    else:
        about = [transcript.agent]
    say(one_line(" · ".join([transcript.name, *map(str, filter(None, about))])), "yellow")
    if not _print_lines(lines, under=transcript.name if _is_narrow() else ""):
        say("no such rows", "dim")
    say()


def print_search(
    chosen: Transcripts, search: Search, limit: int, as_json: bool, as_csv: bool
) -> None:
    """Print the matching rows: at most `limit`, or all of them if that is 0."""
    found = 0
    more = False

    def lines() -> Iterator[BriefRow]:
        nonlocal found, more
        for transcript in search.worth_reading(chosen.transcripts):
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
        print_rows(chosen, map(line_json, lines()), lambda: {"matches": found, "truncated": more})
        return
    if as_csv:
        print_csv((*_CSV_COLUMNS, "match"), map(line_json, lines()))
        if more:
            say(_MORE, err=True)
        return
    _print_lines(lines(), search)
    pattern = one_line(search.pattern.pattern, 60)
    result = counted(found, "match", "matches") if found else f"No match for '{pattern}'"
    say(
        f"{'The first ' if more else ''}{result} in {_describe_sources(chosen)}.",
        "dim" if found else None,
    )
    if not found and "prompt" in search.kinds and not search.whole_prompts:
        say("Of prompts, only the task and steering were searched; see --kind prompt.", "dim")
    if more:
        say(_MORE, "dim")
    elif chosen.only_newest:
        say("Older runs were left out; --all searches every one.", "dim")


def _is_narrow() -> bool:
    return sys.stdout.isatty() and shutil.get_terminal_size().columns < _WIDE


def _print_lines(lines: Iterable[BriefRow], search: Search | None = None, under: str = "") -> bool:
    """Print rows and return whether there were any. `under` is cut from each address."""
    terminal = sys.stdout.isatty()
    width = shutil.get_terminal_size().columns if terminal else None
    styled = paint if terminal else lambda text, _: text
    clock = address = ""
    clock_format = "" if search and _is_narrow() else "%H:%M:%S "
    for row, text, matched in lines:
        event = row.event
        address = printable(row.address.removeprefix(under))
        address = address.ljust(len(address.rstrip("0123456789.")) + 4)
        clock = time_of(row, clock_format) or " " * len(clock)
        kind = event.kind.ljust(11)
        cost = cost_of(row)
        mark = speaker_mark(row) + ("✗ " if event.failed and event.kind == "tool_result" else "")
        used = len(f"{address} {clock}{kind} {mark}") + len(f" {cost}" if cost else "")
        text = one_line(text)
        if width:
            text = fitted(text, max(width - used, _MIN_TEXT_WIDTH))
        if search and matched and (hit := search.pattern.find(text)):
            text = text[: hit.start()] + styled(hit[0], "match") + text[hit.end() :]
        elif search or event.kind in QUIET_KINDS:
            text = styled(text, "dim")
        kind = styled(kind, row_colour(row))
        output = f"{styled(f'{address} {clock}', 'dim')}{kind} {mark}{text} {cost}"
        sys.stdout.write(output.rstrip() + "\n")
    return bool(address)


def _describe_sources(chosen: Transcripts) -> str:
    """Say which transcripts were read, and where they are."""
    transcripts = chosen.transcripts
    runs = list(
        dict.fromkeys(each.run for each in transcripts if isinstance(each, StoredTranscript))
    )
    files = [each.name for each in transcripts if isinstance(each, StreamFile)]
    parts = []
    if chosen.folder:
        stored = counted(len(transcripts) - len(files), "transcript")
        if len(runs) == 1:
            stored += f" of run {runs[0]}"
        elif runs:
            stored += f" of {len(runs)} runs"
        parts.append(f"{stored}, in {chosen.folder}")
    if len(files) > _MAX_NAMED:
        files = [f"{len(files)} files, {files[0]} to {files[-1]}"]
    return "; ".join(parts + files)
