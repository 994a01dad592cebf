"""Chooses the ignored files that are worth saving: those that no build makes again."""

import os
import stat
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

from gitaudit.git.repo import Repo
from gitaudit.git.status import read_status
from gitaudit.git.worktree import ignored_among
from gitaudit.util.build_output import is_named_like_a_build, is_surely_build_output
from gitaudit.util.globs import with_parents
from gitaudit.util.litter import is_litter

MAX_FILE_BYTES = 250_000_000
MAX_BYTES = 1_000_000_000
MAX_FILES = 10_000

_PROCESS_SUFFIXES = (".pid", ".swp")  # put back, they would say that a program is still running


class Chosen(NamedTuple):
    paths: list[str]
    """Files, links and folders."""
    too_large: list[str]


def list_ignored(repo: Repo) -> list[str]:
    """Return the ignored files and folders, without the project's build output."""
    root = repo.root
    paths = [each for each in read_status(repo).ignored if not is_surely_build_output(root, each)]
    builds = {path for path in paths if is_named_like_a_build(root, path)}
    # Under a rule such as `notes/*`, git lists notes/build, though not for its name.
    if siblings := {path: f"{os.path.dirname(path)}/any-name" for path in builds if "/" in path}:
        also_ignored = set(ignored_among(repo, siblings.values()))
        builds -= {path for path, other in siblings.items() if other in also_ignored}
    return [path for path in paths if path not in builds]


def choose_files(root: str, ignored: Iterable[str], max_bytes: int) -> Chosen:
    """Return what to save of the ignored files and folders, and what is left.

    A folder such as notes/build may be a build's after all, so it gets only the room that is left.
    """
    chosen = Chosen([], [])
    waiting = list(ignored)
    doubtful = [path for path in waiting if is_named_like_a_build(root, path)]
    waiting = [path for path in waiting if path not in doubtful]
    while waiting or doubtful:
        contents = {
            path: dict(islice(_walk(root, path, doubtful), MAX_FILES + 1)) for path in waiting
        }
        max_bytes -= _take_smallest(contents, max_bytes, chosen)
        too_large = set(chosen.too_large)
        waiting = [path for path in doubtful if too_large.isdisjoint(with_parents(path))]
        doubtful = []
    return Chosen(chosen.paths, sorted(chosen.too_large))


def _take_smallest(contents: dict[str, dict[str, int]], max_bytes: int, chosen: Chosen) -> int:
    """Add what fits to `chosen`, smallest first, and return its size."""
    sizes: dict[str, int] = {}
    for path in sorted(contents, key=lambda path: len(contents[path])):
        if len(chosen.paths) + len(sizes) + len(contents[path]) > MAX_FILES:
            chosen.too_large.append(path)
        else:
            sizes |= contents[path]
    taken = 0
    for path in sorted(sizes, key=sizes.__getitem__):
        if sizes[path] > min(MAX_FILE_BYTES, max_bytes - taken):
            chosen.too_large.append(path)
        else:
            chosen.paths.append(path)
            taken += sizes[path]
    return taken


def _walk(root: str, path: str, doubtful: list[str]) -> Iterator[tuple[str, int]]:
    """Yield `path` and all below it, with sizes. It follows no link, and enters no build folder.

    Those below it that are only named like one are added to `doubtful`.
    """
    if is_litter(path) or path.endswith(_PROCESS_SUFFIXES):
        return
    with suppress(OSError):  # it is gone already, or is another user's
        found = os.lstat(os.path.join(root, path))
        if stat.S_ISDIR(found.st_mode):
            yield path, 0
            for below in (f"{path}/{name}" for name in os.listdir(os.path.join(root, path))):
                if is_surely_build_output(root, below):
                    continue
                if is_named_like_a_build(root, below):
                    doubtful.append(below)
                else:
                    yield from _walk(root, below, doubtful)
        elif stat.S_ISREG(found.st_mode) or stat.S_ISLNK(found.st_mode):
            yield path, found.st_size
