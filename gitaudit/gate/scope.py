"""Places a set of commits on the timeline, reading no more of history than they need."""

from gitaudit.config.config_toml import CONFIG_PATH
from gitaudit.gate.timeline import Scope
from gitaudit.git.default_branch import default_branch
from gitaudit.git.graph import Graph, boundary, walk
from gitaudit.git.repo import Repo


def timeline_tip(repo: Repo) -> str | None:
    """The default branch's tip; HEAD, while it alone has adopted gitaudit."""
    tip = default_branch(repo).tip
    if tip and repo.objects.read(f"{tip}:{CONFIG_PATH}"):
        return tip
    return repo.resolve("HEAD") if repo.objects.read(f"HEAD:{CONFIG_PATH}") else tip


def scope_around(repo: Repo, wanted: Graph, tip: str | None) -> Scope:
    """The wanted commits, and the way from any of them that has landed up to the tip."""
    if not wanted:
        return Scope({}, tip)
    parents = {parent for commit_parents in wanted.values() for parent in commit_parents}
    heads = [commit for commit in wanted if commit not in parents]
    if tip and heads == [tip]:
        return Scope(_parents_first(wanted), tip)
    elsewhere = walk(repo, revisions=[*heads, f"^{tip}"]) if tip else wanted
    landed = {commit: wanted[commit] for commit in wanted if commit not in elsewhere}
    graph: Graph = {}
    # A gap in the set, as a backdated commit leaves, hides what lies below it for one round.
    while missing := {commit: landed[commit] for commit in landed if commit not in graph}:
        graph |= walk(repo, revisions=[str(tip), *(f"^{commit}" for commit in boundary(missing))])
    return Scope(_parents_first(graph | wanted), tip)


def _parents_first(graph: Graph) -> Graph:
    ordered: Graph = {}
    waiting = list(graph)[::-1]
    while waiting:
        commit = waiting[-1]
        unplaced = [parent for parent in graph[commit] if parent in graph and parent not in ordered]
        if unplaced:
            waiting += unplaced
        else:
            ordered[waiting.pop()] = graph[commit]
    return ordered
