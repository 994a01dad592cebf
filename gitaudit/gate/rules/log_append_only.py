"""`log-append-only`: the log and its archives only grow."""

from collections.abc import Callable, Container, Iterator
from functools import partial
from typing import Final

from gitaudit.config.config_toml import LogConfig
from gitaudit.gate.blob_cache import BlobCache
from gitaudit.gate.change import Change
from gitaudit.gate.policy import Policy
from gitaudit.gate.violation import Violation
from gitaudit.git.diff import REGULAR_MODES, FileChange, TreeEntry
from gitaudit.log.growth import growth, growth_with_rotation
from gitaudit.log.layout import divide, for_archive, is_archive, is_log_file
from gitaudit.util.errors import LimitError
from gitaudit.util.globs import fold

RULE: Final = "log-append-only"
MAX_ARCHIVE_FOLDER_FILES = 100_000
_WHERE = {"end": "at the end", "top": "above the first entry", "anywhere": "as new lines"}


def check(change: Change, policy: Policy) -> Iterator[Violation]:
    log = policy.config.log
    for file in change.guarded:
        try:
            if is_log_file(file.path, log):
                found = _judge_file(change, file, log)
            else:
                found = _judge_look_alike(change, file, policy)
        except LimitError as error:
            hint = "Take the oversized text out of the commit; rotate with `gitaudit log rotate`."
            found = change.violation(RULE, file.path, f"is too large: {error.message}", hint)
        if found:
            yield found


def _judge_file(change: Change, file: FileChange, log: LogConfig) -> Violation | None:
    if file.new is None or file.new.mode not in REGULAR_MODES:
        what = "is no longer a plain file" if file.new else "was deleted or renamed"
        return change.violation(RULE, file.path, what, _restore_hint(change, file.path, log))
    if len(change.parents) > 1:
        return _judge_merge(change, file, log)
    # A forged tree can list a name twice, which makes a rewrite look like a new file.
    old = change.store.read(file.old or change.file_before(file.path))
    new = change.store.read(file.new)
    if file.path == log.path:
        added = growth_with_rotation(old, new, log, partial(_ArchivedEntries, change, log))
    elif (added := growth(old, new, for_archive(log))) is None:
        added = growth(old, new, LogConfig())  # appending suits any archive
    if added is not None:
        return None
    from gitaudit.log.explain import explain

    what, lines = explain(old, new, log if file.path == log.path else for_archive(log))
    return change.violation(RULE, file.path, what, _restore_hint(change, file.path, log), lines)


def _judge_merge(change: Change, file: FileChange, log: LogConfig) -> Violation | None:
    from gitaudit.log.explain import locate
    from gitaudit.log.merge_check import merge_fault

    store = change.store
    is_log = file.path == log.path
    bases = [store.read(store.trees.file(base, file.path)) for base in change.bases]
    parents = [store.read(store.trees.file(parent, file.path)) for parent in change.parents]
    result = store.read(file.new)
    archived: Callable[[], Container[bytes]] = (
        partial(_ArchivedEntries, change, log) if is_log else tuple
    )
    fault = merge_fault(bases, parents, result, log if is_log else for_archive(log), archived)
    if fault is None:
        return None
    hint = (
        "Run `gitaudit install-hooks`, whose merge driver keeps both sides' entries, "
        "then make the merge again with a plain `git merge`."
    )
    lines = locate(fault.block, result, parents)
    return change.violation(RULE, file.path, f"the merge {fault.what}", hint, lines)


def _judge_look_alike(change: Change, file: FileChange, policy: Policy) -> Violation | None:
    """Refuse a path that macOS or Windows would check out over the log or an archive."""
    log = policy.config.log
    name = fold(file.path)
    folded = log._replace(path=fold(log.path), archive=fold(log.archive))
    in_the_way = name in policy.log_folders or name.startswith(f"{folded.path}/")
    if file.new is None or not (is_log_file(name, folded) or in_the_way):
        return None
    real = f"{log.archive}/{name.rpartition('/')[2]}" if is_archive(name, folded) else log.path
    if change.file_after(real) is None:
        return None
    message = f"would overwrite {real} on a file system that ignores letter case"
    return change.violation(RULE, file.path, message, _command("git rm --cached", file.path))


def _restore_hint(change: Change, path: str, log: LogConfig) -> str:
    restore = _command(f"git checkout {change.parents[0][:12]}", path) if change.parents else ""
    return (
        f"{restore} Then add any correction {_WHERE[log.grows]}: `gitaudit log add TEXT`.".strip()
    )


def _command(start: str, path: str) -> str:
    from shlex import quote

    return f"Run `{start} -- {quote(path)}`."


def archives_in(store: BlobCache, tree: str, log: LogConfig) -> dict[str, TreeEntry]:
    """Return the log's archives in a tree, by path."""
    files = store.trees.files_in(tree, log.archive, 1, MAX_ARCHIVE_FOLDER_FILES)
    paths = {f"{log.archive}/{name}": entry for name, entry in files.items()}
    return {
        path: entry
        for path, entry in paths.items()
        if is_archive(path, log) and entry.mode in REGULAR_MODES
    }


class _ArchivedEntries:
    """The entries in a change's archives, which are read only as far as a question needs."""

    def __init__(self, change: Change, log: LogConfig) -> None:
        self._unread = _likeliest_first(change, log)
        self._entries: set[bytes] = set()
        self._store = change.store
        self._log = for_archive(log)

    def __contains__(self, entry: object) -> bool:
        while entry not in self._entries and (archive := next(self._unread, None)):
            self._entries.update(divide(self._store.read(archive), self._log).entries)
        return entry in self._entries


def _likeliest_first(change: Change, log: LogConfig) -> Iterator[TreeEntry]:
    """Yield the archives that this change wrote to, then all of them, newest first."""
    # A forged tree can list a name twice. The last counts, as in `archives_in`.
    for path, new in {file.path: file.new for file in change.files}.items():
        if new and new.mode in REGULAR_MODES and is_archive(path, log):
            yield new
    archives = archives_in(change.store, change.tree, log)
    yield from (archives[path] for path in sorted(archives, reverse=True))
