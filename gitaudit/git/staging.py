"""Runs `git add --all` so that a file which git refuses does not keep the others out."""

import os
import re
from collections.abc import Mapping
from subprocess import CompletedProcess
from typing import NamedTuple

from gitaudit.git.repo import Repo, failure
from gitaudit.git.write import nul_list, write_blob

# With core.ignoreStat, git would mark what it adds as assume-unchanged, and miss the next edit.
NOTICING_EDITS = ("-c", "core.ignoreStat=false")
_ADD = (*NOTICING_EDITS, "add", "--all", "--sparse", "--verbose", "--no-warn-embedded-repo")
_DISK_TROUBLE = re.compile(rb"No space left|quota exceeded|File too large|Input/output error")
_ADDED = re.compile(rb"^(?:add|remove) '(.*?)'$", re.MULTILINE | re.DOTALL)
_CLOSED_FOLDER = re.compile(rb"could not open directory '(.*)/': Permission denied")
_CLOSED_FILE = re.compile(rb"^(?!warning: |error: |fatal: )(.*): Permission denied$", re.MULTILINE)


class Staged(NamedTuple):
    changed: list[str]
    refused: list[str]
    """Such as an unreadable file, a name that git forbids, or a repository with no commit."""
    closed: list[str]
    """The paths that git could not even look at, for lack of permission. It only warns of them."""


def stage_all(repo: Repo, index: Mapping[str, str]) -> Staged:
    """Bring `index` up to date with the files, in a sparse checkout's cone or not."""
    added = repo.attempt(*_ADD, "--ignore-errors", env=index)
    closed = [*_CLOSED_FOLDER.findall(added.stderr), *_CLOSED_FILE.findall(added.stderr)]
    staged = Staged(_added(added) if added.returncode < 2 else [], [], [*map(os.fsdecode, closed)])
    if staged.closed:
        _forget_file_times(repo, index, set(staged.closed))
    if added.returncode:
        _require_writable(repo, index, added)
        listing = ("ls-files", "-z", "--others", "--modified", "--exclude-standard")
        _add_in_halves(repo, index, repo.paths(*listing, env=index), staged)
    return staged


def _forget_file_times(repo: Repo, index: Mapping[str, str], paths: set[str]) -> None:
    """Have git read these files again, once it can.

    It compares times to the second. It rereads a file as new as the index, but an index that is
    written while the file is out of reach loses that doubt, and an edit of the same size with it.
    """
    entries = repo.paths("ls-files", "-z", "--stage", env=index)
    if closed := [entry for entry in entries if entry.partition("\t")[2] in paths]:
        repo.run("update-index", "-z", "--index-info", input=nul_list(closed), env=index)


def _add_in_halves(repo: Repo, index: Mapping[str, str], paths: list[str], staged: Staged) -> None:
    """Add what git will take of `paths`. It dies at some files, and then adds none."""
    if not paths:
        return
    options = ("--force", "--pathspec-from-file=-", "--pathspec-file-nul")
    added = repo.attempt(*_ADD, *options, input=nul_list(paths), env=index)
    if not added.returncode:
        staged.changed.extend(_added(added))
    elif len(paths) == 1:
        _require_writable(repo, index, added)
        staged.refused.append(paths[0].rstrip("/"))
    else:
        middle = len(paths) // 2
        _add_in_halves(repo, index, paths[:middle], staged)
        _add_in_halves(repo, index, paths[middle:], staged)


def _require_writable(repo: Repo, index: Mapping[str, str], added: CompletedProcess[bytes]) -> None:
    """Raise if the fault is not a file's: a full disk must not look like a complete snapshot."""
    if added.returncode < 0 or _DISK_TROUBLE.search(added.stderr):
        raise failure(_ADD, added.stderr)
    write_blob(repo, os.urandom(8))
    repo.run("update-index", "--force-write-index", env=index)


def _added(added: CompletedProcess[bytes]) -> list[str]:
    return [os.fsdecode(path) for path in _ADDED.findall(added.stdout)]
