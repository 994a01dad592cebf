"""Finds the unmerged commits that a change of policy would turn bad, for its message to name."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from gitaudit.config.config_toml import CONFIG_PATH
from gitaudit.gate.audit import audit_graph
from gitaudit.gate.earlier_work import TRAILER
from gitaudit.gate.judge import Judgement
from gitaudit.gate.waivers import MAX_WAIVED
from gitaudit.git.graph import unseen_ancestors, walk
from gitaudit.git.repo import Repo
from gitaudit.util.errors import GitauditError


class UnmergedWork(NamedTuple):
    commits: Sequence[str] = ()
    refs: Sequence[str] = ()
    """The branches and tags that hold them."""

    @property
    def trailers(self) -> str:
        return "".join(f"{TRAILER}: {commit}\n" for commit in self.commits)


def find_unmerged_work(repo: Repo, is_affected: Callable[[Judgement], bool]) -> UnmergedWork:
    """Return the affected commits that some branch or tag has, and HEAD lacks."""
    if not repo.resolve("HEAD"):
        return UnmergedWork()
    refs = repo.refs("--no-merged=HEAD", "refs/heads", "refs/remotes", "refs/tags")
    tips = {
        ref.split("/", 2)[2]: commit.id
        for ref, named in refs.items()
        if not ref.endswith("/HEAD")
        and repo.objects.read(f"{named}:{CONFIG_PATH}")
        and (commit := repo.objects.read(f"{named}^{{commit}}"))
    }
    if not tips:
        return UnmergedWork()
    graph = walk(repo, revisions=[*tips.values(), "^HEAD"])
    judged = audit_graph(repo, graph)
    commits = {found.commit.id for found in judged if not found.exempt and is_affected(found)}
    holding = [
        name
        for name, tip in tips.items()
        if commits and not commits.isdisjoint(unseen_ancestors(tip, graph, set()))
    ]
    if len(commits) > MAX_WAIVED:
        raise GitauditError(
            f"this affects {len(commits):,} unmerged commits, and can name only {MAX_WAIVED:,}",
            "Merge or delete some of their branches first.",
        )
    return UnmergedWork(sorted(commits), holding)
