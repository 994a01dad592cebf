"""Judges work that is not committed yet: the index for pre-commit, and an agent's tree."""

import os
from collections.abc import Sequence
from typing import NamedTuple

from gitaudit.config.config_toml import FOLDER
from gitaudit.gate.blob_cache import BlobCache
from gitaudit.gate.change import Change, make_change
from gitaudit.gate.policy import Policies, Policy, policy_in_folder
from gitaudit.gate.rules import judge_paths
from gitaudit.gate.violation import Violation
from gitaudit.git.diff import tree_changes
from gitaudit.git.graph import MergeBases
from gitaudit.git.repo import Repo


class StagedResult(NamedTuple):
    violations: list[Violation]
    committed_policy: Policy | None
    """HEAD's policy, if that was the one applied and it is valid."""


def judge_staged(repo: Repo, tree: str) -> StagedResult:
    """Judge the index's tree against HEAD, by HEAD's policy, or by the work tree's if none."""
    store = BlobCache(repo)
    found = repo.objects.read("HEAD")
    head = found.id if found else None
    policy = Policies(store).at(head)
    committed_policy = None if policy.error else policy
    if not policy.adopted and os.path.isdir(FOLDER):
        policy = policy_in_folder(FOLDER)
        committed_policy = None
    parents = [head, *_merge_heads(repo)] if head else []
    violations = judge_paths(_uncommitted(store, policy, tree, parents), policy)
    return StagedResult(violations, committed_policy)


def judge_work(repo: Repo, base: str, tree: str) -> list[Violation]:
    """Judge a tree as an agent's change to the commit `base`."""
    store = BlobCache(repo)
    policy = Policies(store).at(base)
    return judge_paths(_uncommitted(store, policy, tree, [base])._replace(role="agent"), policy)


def _uncommitted(store: BlobCache, policy: Policy, tree: str, parents: Sequence[str]) -> Change:
    diffs = [
        tree_changes(store.repo, parent, tree) for parent in list[str | None](parents) or [None]
    ]
    return make_change(store, policy, tree, parents, diffs, MergeBases(store.repo, {}))


def _merge_heads(repo: Repo) -> list[str]:
    """Return the other parents of the commit that is being made."""
    try:
        with open(os.path.join(repo.git_dir, "MERGE_HEAD")) as merge_heads:
            return merge_heads.read().split()
    except FileNotFoundError:
        # Before pre-merge-commit git has written no MERGE_HEAD, but has set GITHEAD_<id> for each.
        return [name.removeprefix("GITHEAD_") for name in os.environ if name.startswith("GITHEAD_")]
