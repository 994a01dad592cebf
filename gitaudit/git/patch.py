"""Reads the text of `git diff -p` into files and lines. Import it only where a diff is read."""

import re
from collections.abc import Iterator, Sequence
from itertools import takewhile
from typing import Literal, NamedTuple

from unidiff.patch import PatchSet

from gitaudit.git.numstat import PATHSPEC_MAGIC, all_but
from gitaudit.git.repo import Repo
from gitaudit.git.stream import streaming

LineKind = Literal["file", "hunk", "added", "removed", "context", "meta"]
"""`file` names a file, and `meta` is any other line that is not a file's content."""

FILE_START = "diff --git "
_HUNK_START = "@@ "
_KINDS: dict[str, LineKind] = {"+": "added", "-": "removed", " ": "context", "\\": "meta"}


class PatchLine(NamedTuple):
    kind: LineKind
    text: str
    """The line as git wrote it, with its leading sign and any carriage return."""
    old_number: int | None = None
    new_number: int | None = None


class FilePatch(NamedTuple):
    path: str | None
    """The path after the change; a deleted file's last path; None for text outside any file."""
    lines: list[PatchLine]


def read_patch(patch: str) -> list[FilePatch]:
    """Split a patch into its files, keeping every line in order.

    The patch may be cut after any line, and may end with a note in square brackets.
    """
    # No line of content can look like a file's start: each begins with a sign.
    sections = re.split(f"(?m)^(?={FILE_START})", patch)
    return [_read_file(each.removesuffix("\n").split("\n")) for each in sections if each]


def patch_lines(patch: str) -> list[PatchLine]:
    """Return every line of a patch with its kind."""
    return [line for file in read_patch(patch) for line in file.lines]


def _read_file(texts: list[str]) -> FilePatch:
    if not texts[0].startswith(FILE_START):
        return FilePatch(None, [PatchLine("meta", text) for text in texts])
    header = list(takewhile(lambda text: not text.startswith(_HUNK_START), texts))
    hunks = list(takewhile(lambda text: not text.startswith("["), texts[len(header) :]))
    notes = texts[len(header) + len(hunks) :]
    lines = [
        PatchLine("file" if text.startswith((FILE_START, "--- ", "+++ ")) else "meta", text)
        for text in header
    ]
    if hunks:
        lines += _read_hunks(hunks)
    lines += [PatchLine("meta", text) for text in notes]
    return FilePatch(_new_path(header), lines)


def _read_hunks(texts: list[str]) -> Iterator[PatchLine]:
    # unidiff gets a stand-in header, since it refuses git's own when a path holds " b/".
    source = ["--- old", "+++ new", *_with_last_hunk_recounted(texts)]
    [file] = PatchSet(f"{text}\n" for text in source)
    originals = iter(texts)
    for hunk in file:
        yield PatchLine("hunk", next(originals))
        for line in hunk:
            kind = _KINDS[line.line_type]
            yield PatchLine(kind, next(originals), line.source_line_no, line.target_line_no)


def _with_last_hunk_recounted(texts: list[str]) -> list[str]:
    """Make the last hunk's header count the lines that follow it: unidiff refuses a cut hunk."""
    last = max(index for index, text in enumerate(texts) if text.startswith(_HUNK_START))
    body = texts[last + 1 :]
    old_length = sum(not text.startswith(("+", "\\")) for text in body)
    new_length = sum(not text.startswith(("-", "\\")) for text in body)
    old_start, new_start = (part.partition(",")[0] for part in texts[last].split(" ")[1:3])
    return [*texts[:last], f"@@ {old_start},{old_length} {new_start},{new_length} @@", *body]


def _new_path(header: list[str]) -> str:
    """Return the file's path. The first line alone is ambiguous only for a rename or a copy."""
    for text in header:
        if text.startswith(("rename to ", "copy to ")):
            return unquoted_path(text.split(" ", 2)[2])
    same_path_twice = header[0].removeprefix(FILE_START)
    return unquoted_path(same_path_twice[len(same_path_twice) // 2 + 1 :]).removeprefix("b/")


def unquoted_path(path: str) -> str:
    """Undo the C-style quoting that git gives a path with unusual characters."""
    if not (path.startswith('"') and path.endswith('"')):
        return path
    as_latin1 = path[1:-1].encode().decode("unicode_escape")
    return as_latin1.encode("latin-1").decode(errors="replace")


def patch_between(repo: Repo, before: str, after: str, ignored: Sequence[str], limit: int) -> bytes:
    """Return up to `limit` bytes of the patch from `before` to `after`, without `ignored` paths."""
    command = ("diff-tree", "-r", "-p", "-M", "--no-ext-diff", "--no-textconv", before, after)
    with streaming(repo, *command, "--", *all_but(ignored), env=PATHSPEC_MAGIC) as stdout:
        return stdout.read(limit)
