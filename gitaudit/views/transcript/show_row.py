"""What `show` prints from a transcript: a row in full, or the raw stream."""

import os
import sys
from collections.abc import Sequence

from gitaudit.git.repo import Repo
from gitaudit.history.address import find_address
from gitaudit.history.selection import Selection
from gitaudit.history.transcripts import Transcripts, choose_transcripts
from gitaudit.review.notes import Comment, Review, read_reviews
from gitaudit.transcripts.format import Row
from gitaudit.transcripts.search import Transcript
from gitaudit.transcripts.stored import parse_address, stored_at
from gitaudit.transcripts.stream_file import StreamFile, is_stream_file, split_stream_address
from gitaudit.util.errors import GitauditError
from gitaudit.util.text import printable
from gitaudit.views.formatting import dotted
from gitaudit.views.output import print_json, say
from gitaudit.views.reviews import thread_lines
from gitaudit.views.transcript.json_rows import print_rows, row_json, source_json
from gitaudit.views.transcript.row_text import row_body, row_colour, row_facts


def names_rows(target: str) -> bool:
    """Whether `show_row` takes it: a row's address, or a loose stream."""
    address = parse_address(target)
    is_file = is_stream_file(target) and not os.path.isdir(target)
    return is_file or bool(split_stream_address(target) or (address and address.row is not None))


def show_row(target: str, as_json: bool) -> None:
    """One row in full, with its comments; or every row of a loose stream."""
    if is_stream_file(target):
        _show_stream(StreamFile(target), as_json)
    elif place := split_stream_address(target):
        loose = StreamFile(place[0])
        _show_one(loose, loose.row(place[1]), (), as_json)
    else:
        repo = Repo.open()
        address = find_address(repo, target)
        [stored] = stored_at(repo.common_dir, address)
        row = stored.row(address.row or 0)
        threads = read_reviews(repo).get(stored.name, Review()).comments
        _show_one(stored, row, [each for each in threads if each.address == row.address], as_json)


def show_raw(target: str) -> None:
    """An iteration's stream, byte for byte; on a terminal, with its control characters disarmed."""
    address = parse_address(target)
    if address and not is_stream_file(target):
        target = str(address._replace(row=None))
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


def _show_stream(loose: StreamFile, as_json: bool) -> None:
    if as_json:
        print_rows(Transcripts([loose], None), map(row_json, loose.rows()))
        return
    for row in loose.rows():
        _print_whole(row)
    say(f"Read {loose.path}.", "dim")


def _show_one(source: Transcript, row: Row, threads: Sequence[Comment], as_json: bool) -> None:
    if as_json:
        comments = [thread.as_json() for thread in threads]
        print_json({"read": [source_json(source)], **row_json(row), "comments": comments})
        return
    _print_whole(row)
    say(f"Read {source.path}.", "dim")
    for thread in threads:
        say("\n".join(["", *thread_lines(thread)]))


def _print_whole(row: Row) -> None:
    say(dotted(row.address, row_facts(row, "%Y-%m-%d %H:%M:%S")), row_colour(row) or "blue")
    say(row_body(row) + "\n")
