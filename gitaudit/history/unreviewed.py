"""Finds the branches that hold iterations which the current branch lacks.

Every iteration adds a log entry, and the log survives a squash or a rebase. So a branch holds an
iteration if its log does, whatever became of the commit.
"""

import re
from collections.abc import Iterable
from os.path import dirname
from typing import NamedTuple

from gitaudit.config.config_toml import CONFIG_PATH, FOLDER, LogConfig, parse_config
from gitaudit.git.default_branch import default_name, list_branches
from gitaudit.git.diff import tree_entries
from gitaudit.git.graph import Graph, walk
from gitaudit.git.log import search_commits
from gitaudit.git.refs import branch_checkouts
from gitaudit.git.repo import Repo
from gitaudit.git.trees import TreeReader
from gitaudit.history.query import FoundRecord, iterations_among
from gitaudit.history.undone import Undone
from gitaudit.log.entries import LogEntry
from gitaudit.log.layout import is_log_file
from gitaudit.log.rotation import read_entries
from gitaudit.trailers import parse_records
from gitaudit.util.errors import GitauditError

ITERATION_LINE = re.compile(rb"(?m)^- \*\*Harness\*\*: .*, run (\S+), iteration (\d+)\r?$")


class UnreviewedBranch(NamedTuple):
    ref: str
    """Such as `refs/heads/gitaudit/main` or `refs/remotes/origin/night`."""
    tip: str
    worktree: str | None
    """The root of the work tree that has it checked out."""
    iterations: list[FoundRecord]
    """Those that the current branch lacks, oldest first."""
    reverted: frozenset[str] = frozenset()
    """The RUN/N of those that were undone on this branch. A copy of it may still have them."""

    @property
    def name(self) -> str:
        """Such as `gitaudit/main` or `origin/night`."""
        return self.ref.split("/", 2)[2]

    @property
    def is_remote(self) -> bool:
        return self.ref.startswith("refs/remotes/")

    @property
    def addresses(self) -> set[str]:
        return {found.record.address for found in self.iterations}

    @property
    def done_tasks(self) -> list[str]:
        done = (found.record for found in self.iterations if found.record.status == "done")
        return list(dict.fromkeys(each.task for each in done if each.address not in self.reverted))


def find_unreviewed(repo: Repo, *, with_copies: bool = False) -> list[UnreviewedBranch]:
    """Return the branches with iterations that HEAD lacks, the one with the newest first.

    What the default branch holds, here or on origin, has been merged already and does not count.
    Without `with_copies`, a branch is left out if another has all its iterations; of two that
    have the same, the one that is ahead stays, or else the local one, or else the night's own.
    """
    branches = list_branches(repo)
    default = default_name(repo, branches) or ""
    defaults = [branches.local.get(default), branches.remote.get(f"origin/{default}")]
    merged = list(dict.fromkeys(filter(None, [repo.resolve("HEAD"), *defaults])))
    tips = {f"refs/heads/{name}": tip for name, tip in branches.local.items()}
    tips |= {f"refs/remotes/{name}": tip for name, tip in branches.remote.items()}
    # To walk an old or unrelated branch, git would walk as far down the merged ones.
    tips = {
        ref: tip
        for ref, tip in tips.items()
        if ref not in branches.aliases and (tip in merged or _may_hold_records(repo, tip))
    }
    revisions = [*tips.values(), *(f"^{tip}" for tip in merged)]
    lacking = _lacking_iterations(repo, revisions, merged) if tips and merged else {}
    if not lacking:
        return []
    graph = walk(repo, revisions=revisions)
    checkouts = branch_checkouts(repo)
    reached = {ref: _reached(graph, tip) for ref, tip in tips.items()}
    found = []

    def claim_to_the_work(ref: str) -> tuple[int, bool, bool, bool]:
        is_remote = ref.startswith("refs/remotes/")
        return -len(reached[ref]), is_remote, not checkouts.get(ref), "/gitaudit/" not in ref

    for ref in sorted(tips, key=claim_to_the_work):
        commits = [commit for commit in graph if commit in lacking and commit in reached[ref]]
        iterations = {each.record.address: each for commit in commits for each in lacking[commit]}
        if iterations:
            folder = checkouts.get(ref) or None
            found.append(UnreviewedBranch(ref, tips[ref], folder, list(iterations.values())))
    found = found if with_copies else _without_copies(found)
    found = [branch._replace(reverted=_reverted_on(repo, branch, merged[0])) for branch in found]
    return sorted(found, key=lambda branch: -branch.iterations[-1].record.started)


def beyond_head(repo: Repo, branch: str, tip: str) -> UnreviewedBranch:
    """Return a local branch with the iterations that HEAD lacks, even if a host has merged them."""
    head = repo.objects.commit("HEAD").id
    lacking = _lacking_iterations(repo, [tip, f"^{head}"], [head])
    iterations = [each for found in reversed(lacking.values()) for each in found]
    found = UnreviewedBranch(f"refs/heads/{branch}", tip, None, iterations)
    return found._replace(reverted=_reverted_on(repo, found, head))


def night_branch(repo: Repo) -> str:
    """Return the branch on which a plain `run --worktree` from this checkout works."""
    return f"gitaudit/{repo.branch() or 'detached'}"


def nights_among(repo: Repo, branches: Iterable[UnreviewedBranch]) -> list[UnreviewedBranch]:
    """Return the branches on which `run --worktree` has worked for this checkout."""

    def is_night(branch: UnreviewedBranch) -> bool:
        if branch.name.startswith("gitaudit/"):
            return bool(re.fullmatch(rf"{re.escape(night_branch(repo))}(-\d+)?", branch.name))
        return dirname(branch.worktree or "") == f"{repo.folder}.gitaudit"

    return list(filter(is_night, branches))


def entries_at(repo: Repo, commit: str) -> list[LogEntry]:
    """Return the entries of a commit's log and archives, oldest first."""
    return read_entries(logs_at(repo, commit), _log_config(repo, commit))


def logged_iterations(repo: Repo, commit: str) -> set[str]:
    """Return the RUN/N of each iteration in a commit's log and archives."""
    return {
        (b"%s/%s" % pair).decode(errors="replace")
        for text in logs_at(repo, commit).values()
        for pair in ITERATION_LINE.findall(text)
    }


def logs_at(repo: Repo, commit: str) -> dict[str, bytes]:
    """Return the log and its archives in a commit, by path."""
    log = _log_config(repo, commit)
    entries = tree_entries(repo, commit, log.path, log.archive)
    return {
        path: repo.objects.blob(entry.id) or b""
        for path, entry in entries.items()
        if is_log_file(path, log)
    }


def _may_hold_records(repo: Repo, commit: str) -> bool:
    names = TreeReader(repo.objects).children(repo.objects.commit(commit).tree)
    return FOLDER in names or LogConfig().path in names


def _log_config(repo: Repo, commit: str) -> LogConfig:
    try:
        return parse_config(repo.objects.blob(f"{commit}:{CONFIG_PATH}")).log
    except GitauditError:  # the gate reports that, and a report must still be made
        return parse_config(None).log


def _lacking_iterations(
    repo: Repo, revisions: list[str], merged: list[str]
) -> dict[str, list[FoundRecord]]:
    """Return, by commit, the iterations in `revisions` that none of the `merged` tips holds."""
    commits = list(search_commits(repo, revisions, ["Gitaudit-Run:"]))
    if not commits:
        return {}
    held = {address for tip in merged for address in logged_iterations(repo, tip)}
    lacking: dict[str, list[FoundRecord]] = {}
    for commit in commits:
        for record in iterations_among(parse_records(commit.message).records):
            if record.address not in held:
                found = FoundRecord(commit.id, commit.time, record)
                lacking.setdefault(commit.id, []).append(found)
    return lacking


def _reverted_on(repo: Repo, branch: UnreviewedBranch, base: str) -> frozenset[str]:
    undone = Undone(repo, branch.tip, after=base)
    return frozenset(
        found.record.address
        for found in branch.iterations
        if found.record.status == "done" and undone.why(found.commit, found.record)
    )


def _reached(graph: Graph, tip: str) -> set[str]:
    reached: set[str] = set()
    waiting = [tip]
    while waiting:
        commit = waiting.pop()
        if commit in graph and commit not in reached:
            reached.add(commit)
            waiting += graph[commit]
    return reached


def _without_copies(branches: list[UnreviewedBranch]) -> list[UnreviewedBranch]:
    kept: list[UnreviewedBranch] = []
    for branch in sorted(branches, key=lambda branch: -len(branch.iterations)):
        if not any(branch.addresses <= other.addresses for other in kept):
            kept.append(branch)
    return kept
