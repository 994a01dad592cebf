"""Places commits on the mainline, which is the default branch's first-parent line.

Each mainline commit, with all that it merges, is judged by the policy of the mainline commit before
it. Every other commit is judged by the policy at the mainline's tip. The commit that first adds a
policy is the adoption.
"""

from collections.abc import Callable, Collection
from typing import NamedTuple

from gitaudit.config.config_toml import CONFIG_PATH, KEYS_PATH
from gitaudit.gate.blob_cache import BlobCache
from gitaudit.gate.policy import Policies, Policy
from gitaudit.git.default_branch import default_branch
from gitaudit.git.graph import (
    Graph,
    boundary,
    commits_touching,
    first_parent_line,
    parents_first,
    walk,
)
from gitaudit.git.repo import Repo
from gitaudit.signing.keyring import Keyring


class Scope(NamedTuple):
    """The commits to judge, and how to judge them."""

    graph: Graph
    """Parents first. If it holds any ancestor of `tip`, it holds the way from there to `tip`."""
    tip: str | None
    """The mainline's tip."""
    by_clock: bool = False
    """Whether keys expire by the current time, as in hooks, rather than by commit dates."""
    baseline: bool = True
    """Whether the commits before an adoption within the graph are exempt."""
    fixed: Policy | None = None
    """A policy that judges everything, whatever the commits hold."""
    root_keys: Collection[str] = ()
    with_exempt: bool = False
    """Whether exempt commits are wanted too. Without them, a shallow clone is an error."""
    to_land: bool = False
    """Whether the commits that the mainline lacks are about to be merged."""


class Mainline(NamedTuple):
    """The order in which the commits of a graph are judged."""

    line: list[str]
    """The mainline commits, oldest first."""
    order: list[str]
    """All commits: each mainline commit after those it merges, and then the unmerged ones."""
    start: str | None = None
    """The commit whose policy judges the first mainline commit."""
    adoption: str | None = None
    """The first mainline commit that has a policy, if the line starts without one."""


def order_along(graph: Graph, line: list[str]) -> Mainline:
    """Order a graph's commits by the mainline commit that merged each."""
    if len(line) == len(graph):
        return Mainline(line, line)
    merged_at: dict[str, int] = {}
    for position, mainline_commit in enumerate(line):
        pending = [mainline_commit]
        while pending:
            commit = pending.pop()
            if commit in graph and commit not in merged_at:
                merged_at[commit] = position
                pending += graph[commit]
    return Mainline(line, sorted(graph, key=lambda commit: merged_at.get(commit, len(line))))


def with_adoption(
    repo: Repo, graph: Graph, mainline: Mainline, adopted: Callable[[str], bool]
) -> Mainline:
    """Return a mainline that starts without a policy, with its adoption filled in.

    If a merge brings in history that had adopted already, the mainline runs through that history.
    Otherwise one merge onto a fresh root would make all of it exempt.
    """
    line, order = mainline.line, mainline.order
    if not line:
        return mainline
    landed = order[: order.index(line[-1]) + 1]
    outside = boundary({commit: graph[commit] for commit in landed})
    first = next(filter(adopted, [*outside, order[0]]), None)
    if first is None:
        span = [line[-1], *(f"^{commit}" for commit in outside)]
        touching = commits_touching(repo, span, [CONFIG_PATH, KEYS_PATH])
        first = next((commit for commit in landed if commit in touching and adopted(commit)), None)
    if first is None or first in line:
        return mainline._replace(adoption=first)
    since: Graph = {first: ()}
    for commit in landed:
        if parents := tuple(parent for parent in graph[commit] if parent in since):
            since[commit] = parents
    next_commit = list(since)[1]
    if next_commit in line and adopted(next_commit):
        return mainline._replace(adoption=next_commit)  # a pull request of the adoption alone
    _, *through = first_parent_line(since, line[-1])
    if first not in graph:
        return order_along(graph, through)._replace(start=first)
    before = [commit for commit in line if commit not in since]
    return order_along(graph, [*before, first, *through])._replace(
        start=mainline.start, adoption=first
    )


def mainline_tip(repo: Repo) -> str | None:
    """Return the default branch's tip, or HEAD while only HEAD has a policy."""
    tip = default_branch(repo).tip
    if tip and repo.objects.read(f"{tip}:{CONFIG_PATH}"):
        return tip
    return repo.resolve("HEAD") if repo.objects.read(f"HEAD:{CONFIG_PATH}") else tip


def with_landed_keys(repo: Repo, policy: Policy) -> Policy:
    """Return a branch's policy with the mainline's keys too, which may be newer than the branch."""
    landed = Policies(BlobCache(repo)).at(mainline_tip(repo)).keyring.files
    if not policy.has_keys or landed == policy.keyring.files:
        return policy
    return policy.with_keys(Keyring({**policy.keyring.files, **landed}))


def scope_around(repo: Repo, wanted: Graph, tip: str | None) -> Scope:
    """Return a scope of the wanted commits, and the way up to the tip from those it contains."""
    if not wanted:
        return Scope({}, tip)
    parents = {parent for commit_parents in wanted.values() for parent in commit_parents}
    heads = [commit for commit in wanted if commit not in parents]
    if tip and heads == [tip]:
        return Scope(parents_first(wanted), tip)
    elsewhere = walk(repo, revisions=[*heads, f"^{tip}"]) if tip else wanted
    landed = {commit: wanted[commit] for commit in wanted if commit not in elsewhere}
    graph: Graph = {}
    # A backdated commit leaves a gap in the set, and what lies below it takes another walk.
    while missing := {commit: landed[commit] for commit in landed if commit not in graph}:
        graph |= walk(repo, revisions=[str(tip), *(f"^{commit}" for commit in boundary(missing))])
    return Scope(parents_first(graph | wanted), tip)
