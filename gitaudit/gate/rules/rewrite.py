"""The rules about a branch as a whole: `history-rewrite`, and a policy pushed off the timeline."""

from collections.abc import Iterator

from gitaudit.config.config_toml import LogConfig
from gitaudit.gate.blob_cache import BlobCache
from gitaudit.gate.policy import Policy, is_policy_path
from gitaudit.gate.rules.log import archives_in
from gitaudit.gate.violation import Violation
from gitaudit.git.diff import commit_changes
from gitaudit.git.graph import MergeBases, walk
from gitaudit.git.repo import Repo
from gitaudit.log.layout import divide
from gitaudit.util.text import counted

RULE = "history-rewrite"


def history_rewrite(
    store: BlobCache,
    policy: Policy,
    branch: str,
    old: str,
    new: str | None,
    protected: bool,
    timeline: str,
) -> Iterator[Violation]:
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
    elif dropped := _dropped(store, policy.config.log, old, new, timeline):
        message = f"rewriting {branch} drops {counted(len(dropped), 'log entry', 'log entries')}"
        hint = "Keep the entries in the new commits, or push them under another branch name."
        from gitaudit.log.explain import excerpt

        lines = (f"-: {excerpt(text)}" for text in dropped[:3])
        yield Violation(RULE, new, policy.config.log.path, message, hint, tuple(lines))


def _dropped(store: BlobCache, log: LogConfig, old: str, new: str, timeline: str) -> list[bytes]:
    """The branch's own entries that are gone. What it shares with the timeline is safe there."""
    from gitaudit.log.merge_check import missing_from

    def blocks(commit: str) -> list[bytes]:
        files = [store.trees.file(commit, log.path), *archives_in(store, commit, log).values()]
        return [block for file in files for block in divide(store.read(file), log).blocks]

    forks = MergeBases(store.repo, {}).of([old], [timeline])
    inherited = {block for fork in forks for block in blocks(fork)}
    return missing_from([block for block in blocks(old) if block not in inherited], blocks(new))


def displaced_policy(repo: Repo, old: str, new: str) -> Violation | None:
    """For a push that makes the old tip a second parent, as a plain `git pull` does.

    Its commits are then judged by the other side's policy, so neither side may have changed it.
    """
    only_line = ("--first-parent", "--exclude-first-parent-only")
    steps = walk(repo, *only_line, old, f"^{new}") | walk(repo, *only_line, new, f"^{old}")
    pairs = [(step, next(iter(parents), None)) for step, parents in steps.items()]
    for (step, before), files in zip(pairs, commit_changes(repo, pairs), strict=True):
        paths = [file.path for file in files if is_policy_path(file.path)]
        if paths and not (before and repo.is_ancestor(old, before)):
            message = (
                f"this push moves the tip {old[:12]} off the first-parent line, "
                f"across the change of policy in {step[:12]}"
            )
            hint = f"Rebase instead of merging: `git rebase {old[:12]}`."
            return Violation("policy-change", new, paths[0], message, hint)
    return None
