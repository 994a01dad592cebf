"""Sets aside the history from before gitaudit, which is most of a large repository's."""

from collections.abc import Collection, Sequence

from gitaudit.config.config_toml import FOLDER
from gitaudit.gate.blob_cache import BlobCache
from gitaudit.gate.policy import Policies
from gitaudit.git.graph import Graph, first_parent_line, parents_first, unseen_ancestors
from gitaudit.git.repo import Repo


def prehistory(graph: Graph, tip: str | None, holders: Collection[str]) -> set[str]:
    """Return all that the mainline reached before it first reached one of `holders`.

    Every commit is looked at. A bisection could find a second adoption, made to excuse all that
    came between it and the first.
    """
    seen: set[str] = set()
    for commit in first_parent_line(graph, tip):
        merged = unseen_ancestors(commit, graph, seen)
        if any(each in holders for each in merged):
            seen.difference_update(merged)
            break
    return seen


def whole_history(repo: Repo, tip: str, others: Sequence[str] = ()) -> tuple[Graph, set[str]]:
    """Return all that the mainline's tip and `others` reach, and the part that is surely exempt.

    The graph has the newest commit first.
    """
    # Here, because few pushes are a host's first.
    from gitaudit.git.holders import Holders
    from gitaudit.git.log import trees_and_parents

    graph: Graph = {}
    holders = Holders(repo, [FOLDER])
    for commit, tree, parents in trees_and_parents(repo, [tip, *others]):
        graph[commit] = parents
        holders.add(commit, tree)
    found = holders.found()
    is_adopted = Policies(BlobCache(repo)).at(tip).adopted
    return graph, prehistory(graph, tip, found) if is_adopted else set()


def without(graph: Graph, exempt: Collection[str]) -> Graph:
    """Return the rest of a graph that has the newest commit first, with parents first."""
    return parents_first({each: graph[each] for each in reversed(graph) if each not in exempt})
