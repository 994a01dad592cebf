"""`history-rewrite`: a push may not rewind a protected branch, or drop log entries."""

from collections.abc import Iterator
from typing import Final

from gitaudit.config.config_toml import LogConfig
from gitaudit.gate.blob_cache import BlobCache
from gitaudit.gate.policy import Policy
from gitaudit.gate.rules.log_append_only import archives_in
from gitaudit.gate.violation import Violation
from gitaudit.git.graph import MergeBases
from gitaudit.log.layout import divide
from gitaudit.util.text import counted

RULE: Final = "history-rewrite"


def check(
    store: BlobCache,
    policy: Policy,
    branch: str,
    old: str,
    new: str | None,
    protected: bool,
    mainline_tip: str,
) -> Iterator[Violation]:
    """Judge the move of a branch from `old` to `new`, which is None if it is deleted."""
    if new is None:
        if protected:
            message = f"{branch} is protected, and cannot be deleted"
            yield Violation(RULE, old, None, message, "Leave the branch in place.")
    elif store.repo.is_ancestor(old, new):
        return
    elif protected:
        message = f"{branch} is protected, and this push would drop its tip {old[:12]}"
        hint = "Run `git pull --rebase`, and push without force; undo work with a new commit."
        yield Violation(RULE, new, None, message, hint)
    elif dropped := _dropped(store, policy.config.log, old, new, mainline_tip):
        message = f"rewriting {branch} drops {counted(len(dropped), 'log entry', 'log entries')}"
        hint = "Keep the entries in the new commits, or push them under another branch name."
        from gitaudit.log.explain import excerpt

        lines = (f"-: {excerpt(text)}" for text in dropped[:3])
        yield Violation(RULE, new, policy.config.log.path, message, hint, tuple(lines))


def _dropped(
    store: BlobCache, log: LogConfig, old: str, new: str, mainline_tip: str
) -> list[bytes]:
    """Return the branch's log entries that are gone, apart from those on the default branch."""
    from gitaudit.log.merge_check import missing_from

    def blocks(commit: str) -> list[bytes]:
        files = [store.trees.file(commit, log.path), *archives_in(store, commit, log).values()]
        return [block for file in files for block in divide(store.read(file), log).blocks]

    forks = MergeBases(store.repo, {}).of([old], [mainline_tip])
    inherited = {block for fork in forks for block in blocks(fork)}
    return missing_from([block for block in blocks(old) if block not in inherited], blocks(new))
