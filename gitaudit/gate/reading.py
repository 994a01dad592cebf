"""Reads many commits with their diffs, through three git processes that work ahead."""

from collections.abc import Callable, Iterator, Sequence
from itertools import islice

from gitaudit.config.config_toml import LogConfig
from gitaudit.gate.blob_cache import BlobCache
from gitaudit.git.commit import Commit
from gitaudit.git.diff import REGULAR_MODES, FileChange, commit_changes
from gitaudit.git.graph import Graph
from gitaudit.git.objects import read_commits

_BATCH_COMMITS = 1_000
_BATCH_FILES = 50_000
Diffs = list[list[FileChange]]


def read_with_diffs(
    store: BlobCache, graph: Graph, ids: Sequence[str], log_of: Callable[[str], LogConfig | None]
) -> Iterator[tuple[Commit, Diffs]]:
    """Each commit, and its diff from each parent. `log_of` names the log that will be read."""
    pairs = ((commit, parent) for commit in ids for parent in graph[commit] or (None,))
    changes, commits = commit_changes(store.repo, pairs), read_commits(store.repo, ids)
    waiting = iter(ids)
    while True:
        batch: list[Diffs] = []
        logs: dict[str, str | None] = {}
        size = 0
        for commit in islice(waiting, _BATCH_COMMITS):
            batch.append(diffs := list(islice(changes, len(graph[commit]) or 1)))
            log = log_of(commit)
            for path, old, new in diffs[0]:
                if log and path == log.path and new and new.mode in REGULAR_MODES:
                    logs.setdefault(new.id, old.id if old and log.grows == "end" else None)
            if (size := size + sum(map(len, diffs))) > _BATCH_FILES:
                break
        if not batch:
            return
        store.expect(logs)
        for diffs in batch:
            yield next(commits), diffs
