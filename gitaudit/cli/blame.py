"""`gitaudit blame`. Git starts first, and the rest is imported while it works."""

import os
import posixpath
import re

import click

from gitaudit.blame.source import SourceFile, read_source
from gitaudit.cli.options import csv_and_json_options, path_from_root
from gitaudit.git.blame import BlameOptions, blaming
from gitaudit.git.repo import GitError, Repo
from gitaudit.util.errors import GitauditError

# As compilers and grep print it: a column or a colon may follow the line.
_PLACE = r"(.+?):(\d{1,9})(?::\d+)?:?"


@click.command("blame")
@click.argument(
    "words", metavar="[REVISION] FILE[:LINE]", nargs=-1, required=True, type=click.Path()
)
@click.option("-M", "moves", is_flag=True, help="Follow lines that moved within the file.")
@click.option(
    "-C", "copies", count=True, help="Follow lines from other files. Repeat it to look further."
)
@click.option("-w", "ignore_whitespace", is_flag=True, help="Ignore changes of whitespace.")
@csv_and_json_options
def command(
    words: tuple[str, ...],
    moves: bool,
    copies: int,
    ignore_whitespace: bool,
    as_csv: bool,
    as_json: bool,
) -> None:
    """Show the agent, task and review of each line of a file, and whether that is proven.

    With :LINE it tells that line's story: the task, each attempt, the cost, the checks, the
    findings, the review, and the transcript row that wrote it.

    \b
    Example:
      gitaudit blame Makefile
      gitaudit blame main US-01.txt:1
    """
    *revisions, target = words
    if len(revisions) > 1:
        raise GitauditError(
            "blame takes one file", "Write `gitaudit blame [REVISION] FILE[:LINE]`."
        )
    options = BlameOptions(moves, copies, ignore_whitespace)
    print_blame(Repo.open(), next(iter(revisions), None), target, options, as_json, as_csv)


def print_blame(
    repo: Repo,
    revision: str | None,
    target: str,
    options: BlameOptions,
    as_json: bool,
    as_csv: bool = False,
) -> None:
    """Print the origin of each line of `FILE`, or the story of `FILE:LINE`."""
    path, line = split_target(repo, target)
    source = read_source(repo, path, revision)
    if line is not None:
        source.require_line(line)
    try:
        _print(repo, source, line, options, as_json, as_csv)
    except GitError as error:
        if "no such path" not in error.message:
            raise
        raise GitauditError(f"git does not track {path}", "Commit it first.") from None


def split_target(repo: Repo, target: str) -> tuple[str, int | None]:
    """Return the path from the root, and the line if `target` names one."""
    parts = None if os.path.lexists(target) else re.fullmatch(_PLACE, target)
    typed = parts[1] if parts else target
    path = posixpath.normpath(typed) if repo.bare else path_from_root(repo, typed)
    return path, int(parts[2]) if parts else None


def _print(
    repo: Repo,
    source: SourceFile,
    line: int | None,
    options: BlameOptions,
    as_json: bool,
    as_csv: bool,
) -> None:
    with blaming(repo, source.revisions, source.path, options, line) as batches:
        from gitaudit.blame.trace import trace
        from gitaudit.views.blame import blame_json, print_blame_csv, print_file
        from gitaudit.views.output import print_json
        from gitaudit.views.table import print_lines, screen_width

        stretches = trace(repo, source, options, batches)
    if as_csv:
        print_blame_csv(source, stretches)
        return
    if line is None:
        if as_json:
            print_json(blame_json(source, stretches))
        else:
            print_file(source, stretches)
        return
    from gitaudit.blame.story import tell
    from gitaudit.views.line_story import story_json, story_lines

    story = tell(repo, stretches[0], source.lines[line - 1])
    if as_json:
        print_json(story_json(source, story))
    else:
        print_lines(story_lines(source, story, screen_width()))
