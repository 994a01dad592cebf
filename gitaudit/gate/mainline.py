"""Lays a graph out along the timeline: its steps, what each merges, and where adoption falls."""

from collections.abc import Callable
from typing import NamedTuple

from gitaudit.config.config_toml import CONFIG_PATH, KEYS_PATH
from gitaudit.git.graph import Graph, boundary, first_parent_line, walk
from gitaudit.git.repo import Repo


class Steps(NamedTuple):
    line: list[str]
    """The steps, oldest first."""
    order: list[str]
    """All the commits: each step after what it merges, and then those off the timeline."""
    start: str | None = None
    """The commit whose policy judges the first step."""
    adoption: str | None = None
    """The first step that has a policy, if the line starts without one."""


def lay_out(graph: Graph, line: list[str]) -> Steps:
    if len(line) == len(graph):
        return Steps(line, line)
    step_of: dict[str, int] = {}
    for number, step in enumerate(line):
        reached = [step]
        while reached:
            commit = reached.pop()
            if commit in graph and commit not in step_of:
                step_of[commit] = number
                reached += graph[commit]
    return Steps(line, sorted(graph, key=lambda commit: step_of.get(commit, len(line))))


def with_adoption(repo: Repo, graph: Graph, steps: Steps, adopted: Callable[[str], bool]) -> Steps:
    """Find the adoption, in steps that start without a policy.

    If a merge brings in history that had adopted already, the timeline runs through that history.
    Otherwise one merge onto a fresh root would make all of it exempt.
    """
    line, order = steps.line, steps.order
    if not line:
        return steps
    landed = order[: order.index(line[-1]) + 1]
    outside = boundary({commit: graph[commit] for commit in landed})
    first = next(filter(adopted, [*outside, order[0]]), None)
    if first is None:
        span = [line[-1], *(f"^{commit}" for commit in outside)]
        touching = walk(repo, "--full-history", "--", CONFIG_PATH, KEYS_PATH, revisions=span)
        first = next((commit for commit in landed if commit in touching and adopted(commit)), None)
    if first is None or first in line:
        return steps._replace(adoption=first)
    since: Graph = {first: ()}
    for commit in landed:
        if parents := tuple(parent for parent in graph[commit] if parent in since):
            since[commit] = parents
    next_commit = list(since)[1]
    if next_commit in line and adopted(next_commit):
        return steps._replace(adoption=next_commit)  # a pull request of the adoption alone
    _, *through = first_parent_line(since, line[-1])
    if first not in graph:
        return lay_out(graph, through)._replace(start=first)
    before = [step for step in line if step not in since]
    return lay_out(graph, [*before, first, *through])._replace(start=steps.start, adoption=first)
