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
from gitaudit.views.transcript.rows import (
    print_rows,
    row_body,
    row_colour,
    row_facts,
    row_json,
    source_json,
)


def names_rows(target: str) -> bool:
    """Return whether `target` is for `show_row`: a row's address, or a stream file."""
    address = parse_address(target)
    is_file = is_stream_file(target) and not os.path.isdir(target)
    return is_file or bool(split_stream_address(target) or (address and address.row is not None))


def show_row(target: str, as_json: bool) -> None:
    """Print one row in full with its comments, or every row of a stream file."""
    if is_stream_file(target):
        _show_stream(StreamFile(target), as_json)
    elif file_and_line := split_stream_address(target):
        stream = StreamFile(file_and_line[0])
        _show_one(stream, stream.row(file_and_line[1]), (), as_json)
    else:
        repo = Repo.open()
        address = find_address(repo, target)
        [stored] = stored_at(repo.common_dir, address)
        row = stored.row(address.row or 0)
        threads = read_reviews(repo).get(stored.name, Review()).comments
        _show_one(stored, row, [each for each in threads if each.address == row.address], as_json)


def show_raw(target: str) -> None:
    """Print an iteration's stream byte for byte; on a terminal, without control characters."""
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


def _show_stream(stream: StreamFile, as_json: bool) -> None:
    if as_json:
        print_rows(Transcripts([stream], None), map(row_json, stream.rows()))
        return
    for row in stream.rows():
        _print_in_full(row)
    say(f"Read {stream.path}.", "dim")


def _show_one(source: Transcript, row: Row, threads: Sequence[Comment], as_json: bool) -> None:
    if as_json:
        comments = [thread.as_json() for thread in threads]
        print_json({"read": [source_json(source)], **row_json(row), "comments": comments})
        return
    _print_in_full(row)
    say(f"Read {source.path}.", "dim")
    for thread in threads:
        say("\n".join(["", *thread_lines(thread)]))


def _print_in_full(row: Row) -> None:
    say(dotted(row.address, row_facts(row, "%Y-%m-%d %H:%M:%S")), row_colour(row) or "blue")
    say(row_body(row) + "\n")
