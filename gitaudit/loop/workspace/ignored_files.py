"""Chooses the ignored files that are worth saving: those that no build makes again."""

import os
import stat
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

from gitaudit.util.build_output import is_build_output
from gitaudit.util.litter import is_litter

MAX_FILE_BYTES = 250_000_000
MAX_BYTES = 1_000_000_000
MAX_FILES = 10_000

_PROCESS_SUFFIXES = (".pid", ".swp")  # put back, they would say that a program is still running


class Chosen(NamedTuple):
    paths: list[str]
    """Files, links and folders."""
    too_large: list[str]


def choose_files(root: str, ignored: Iterable[str], max_bytes: int) -> Chosen:
    """Return what to save of the ignored files and folders, smallest first, and what is left."""
    too_large = []
    sizes: dict[str, int] = {}
    contents = {path: dict(islice(_walk(root, path), MAX_FILES + 1)) for path in ignored}
    for path in sorted(contents, key=lambda path: len(contents[path])):
        if len(sizes) + len(contents[path]) > MAX_FILES:
            too_large.append(path)
        else:
            sizes |= contents[path]
    paths = []
    for path in sorted(sizes, key=sizes.__getitem__):
        if sizes[path] > min(MAX_FILE_BYTES, max_bytes):
            too_large.append(path)
        else:
            paths.append(path)
            max_bytes -= sizes[path]
    return Chosen(paths, sorted(too_large))


def _walk(root: str, path: str) -> Iterator[tuple[str, int]]:
    """Yield `path` and all below it, with sizes. It follows no link, and enters no build folder."""
    if is_litter(path) or path.endswith(_PROCESS_SUFFIXES) or is_build_output(root, path):
        return
    with suppress(OSError):  # it is gone already, or is another user's
        found = os.lstat(os.path.join(root, path))
        if stat.S_ISDIR(found.st_mode):
            yield path, 0
            for name in os.listdir(os.path.join(root, path)):
                yield from _walk(root, f"{path}/{name}")
        elif stat.S_ISREG(found.st_mode) or stat.S_ISLNK(found.st_mode):
            yield path, found.st_size
