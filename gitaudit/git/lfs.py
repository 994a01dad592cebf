"""Git LFS, whose filter writes inside git's directory, and whose uploads are a hook's job."""

import os
import re
import shutil
from pathlib import Path
from typing import NamedTuple

from gitaudit.git import config
from gitaudit.git.repo import MAX_BLOB_BYTES, Repo

SETTINGS_FILE = ".lfsconfig"
_POINTER = rb"version https://git-lfs\S+\n(?:ext-.*\n)*oid sha256:([0-9a-f]{64})\n"


class PrivateStorage(NamedTuple):
    folder: str
    parameters: str
    """What GIT_CONFIG_PARAMETERS must hold for LFS to use it."""


def has_objects(repo: Repo) -> bool:
    """Return whether this clone holds any LFS object, which a push might need to upload."""
    return any(_storage(repo).glob("objects/*/*/*"))


def content_of(repo: Repo, blob: bytes) -> bytes:
    """Return what a blob points to, if this clone has that and can read it; else the blob."""
    if not (pointer := re.match(_POINTER, blob)):
        return blob
    oid = pointer[1].decode()
    file = Path(_storage(repo), "objects", oid[:2], oid[2:4], oid)
    return file.read_bytes() if file.is_file() and file.stat().st_size <= MAX_BLOB_BYTES else blob


def _storage(repo: Repo) -> Path:
    return Path(repo.common_dir, repo.setting("lfs.storage") or "lfs")


def settings_version(repo: Repo, root: str) -> tuple[bytes | None, ...]:
    """Return each .lfsconfig that LFS may take its server from: the file, the index's, HEAD's."""
    file = Path(root, SETTINGS_FILE)
    stored = (repo.attempt("cat-file", "blob", f"{at}:{SETTINGS_FILE}") for at in ("", "HEAD"))
    return (file.read_bytes() if file.is_file() else None, *(each.stdout for each in stored))


def private_storage(repo: Repo) -> PrivateStorage | None:
    """Return an empty LFS store for sandboxed commands, or None if LFS is not set up here.

    Even `git status` writes to the store, and the real one may hold a file's only copy.
    """
    if not (repo.setting("filter.lfs.process") or repo.setting("filter.lfs.clean")):
        return None
    folder = os.path.join(repo.git_dir, "gitaudit-lfs")
    os.makedirs(folder, exist_ok=True)
    shutil.rmtree(os.path.join(folder, "objects"), ignore_errors=True)
    config.set_value(repo, "lfs.storage", folder, file=f"{folder}.config")
    return PrivateStorage(folder, config.include_parameters(repo, f"{folder}.config"))
