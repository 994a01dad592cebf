"""Reads and writes the log in the work tree. In a bare repository it reads the one at HEAD."""

import fcntl
import os
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from gitaudit.config.config_toml import CONFIG_PATH, Config, LogConfig, parse_config
from gitaudit.git.diff import tree_entries
from gitaudit.git.hidden_edits import is_skip_worktree
from gitaudit.git.repo import MAX_BLOB_BYTES, Repo
from gitaudit.log.entries import LogEntry, format_entry
from gitaudit.log.layout import divide, is_archive
from gitaudit.log.rotation import add_entry, read_entries, rotate
from gitaudit.util.errors import GitauditError, LimitError
from gitaudit.util.files import write_atomic
from gitaudit.util.times import iso_utc

_POLL_SECONDS = 0.5


def current_config(repo: Repo) -> Config:
    return parse_config(read_current(repo, CONFIG_PATH))


def read_current(repo: Repo, path: str) -> bytes | None:
    """Return a file from the work tree, or from HEAD in a bare or sparse repository."""
    if repo.bare:
        return repo.objects.blob(f"HEAD:{path}")
    file = _path_without_links(repo, path)
    if not file.is_file():
        return repo.objects.blob(f"HEAD:{path}") if is_skip_worktree(repo, path) else None
    if file.stat().st_size > MAX_BLOB_BYTES:
        raise LimitError(f"{path} is over {MAX_BLOB_BYTES:,} bytes", "Make the file smaller.")
    return file.read_bytes()


def read_log(repo: Repo, config: LogConfig) -> list[LogEntry]:
    """Return every entry of the archives and the log, oldest first."""
    files = {path: read_current(repo, path) or b"" for path in _log_paths(repo, config)}
    check_log_is_text(files[config.path], config)
    return read_entries(files, config)


def check_log_is_text(log: bytes | None, config: LogConfig) -> None:
    """Refuse a log in another encoding: one more entry would make a mix that nobody may fix."""
    if not log or (b"\0" not in log and (b"\n" in log or b"\r" not in log)):
        return
    if not divide(log, config).entries:
        raise GitauditError(
            f"{config.path} is not UTF-8 text with LF or CRLF line ends", "Save it as that."
        )


def follow_log(
    repo: Repo, config: LogConfig, known: list[LogEntry], read: Callable[[], list[LogEntry]]
) -> Iterator[LogEntry]:
    """Yield each entry that arrives after `known`, for ever. One that only moves is not new.

    `read` is called whenever the log or a branch has changed.
    """
    seen = {entry.text for entry in known}
    last_version = None
    while True:
        version = _version(repo, config)
        if version != last_version:
            last_version = version
            for entry in read():
                if entry.text not in seen:
                    seen.add(entry.text)
                    yield entry
        time.sleep(_POLL_SECONDS)


def user_entry(
    repo: Repo, fields: Mapping[str, str], agent: str | None = None, model: str | None = None
) -> str:
    """Format an entry made now, in the name of `agent` or else of git's user."""
    return format_entry(time.time(), agent or repo.setting("user.name") or "user", model, fields)


def append_entry(repo: Repo, config: LogConfig, entry: str) -> None:
    with _write_lock(repo):
        log = read_current(repo, config.path)
        check_log_is_text(log, config)
        write_files(repo, {config.path: add_entry(log, entry, config)})


def rotate_log(
    repo: Repo, config: LogConfig, force: bool, save: Callable[[dict[str, bytes]], object]
) -> list[str]:
    """Hand the rotated files to `save` and return their paths; none if there is nothing to move."""
    with _write_lock(repo):
        log = read_current(repo, config.path) or b""
        if force:
            config = config._replace(rotate_at=min(config.rotate_at, len(log)))
        day = iso_utc(time.time()).partition("T")[0]
        files = rotate(log, config, day, lambda path: read_current(repo, path))
        # The archive comes first, so that a crash between the two writes loses no entry.
        files = dict(sorted(files.items(), key=lambda item: item[0] == config.path))
        if files:
            save(files)
        return list(files)


def write_files(repo: Repo, files: Mapping[str, bytes]) -> None:
    """Replace each file atomically, so that a full disk cannot cut it short."""
    for path, data in files.items():
        file = _path_without_links(repo, path)
        file.parent.mkdir(parents=True, exist_ok=True)
        write_atomic(file, data)


def _path_without_links(repo: Repo, path: str) -> Path:
    file = Path(repo.root, path)
    if os.path.realpath(file) != str(file):
        raise GitauditError(f"{path} is a link, or lies behind one", "Make it an ordinary file.")
    return file


def _log_paths(repo: Repo, config: LogConfig) -> list[str]:
    if repo.bare:
        paths = list(tree_entries(repo, "HEAD", config.archive)) if repo.resolve("HEAD") else []
    else:
        folder = Path(repo.root, config.archive)
        paths = [f"{config.archive}/{file.name}" for file in folder.glob("*.md")]
    return [config.path, *(path for path in paths if is_archive(path, config))]


def _version(repo: Repo, config: LogConfig) -> object:
    return repo.refs("refs/heads"), read_current(repo, config.path)


@contextmanager
def _write_lock(repo: Repo) -> Iterator[None]:
    # The folder is locked, since the log itself is replaced and git's directory may be read-only.
    descriptor = os.open(repo.root, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)
