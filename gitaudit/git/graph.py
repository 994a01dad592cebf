"""The commit graph: walks and merge bases."""

import heapq
from collections.abc import Iterable, Mapping, Sequence

from gitaudit.git.repo import SMALL_MAPS, Repo

MAX_PATHS_SEARCHED = 100
Graph = dict[str, tuple[str, ...]]
"""Each commit's parents. From `walk`, parents stand before their children."""

_CACHE_SIZE = 256


def walk(repo: Repo, *arguments: str, revisions: Iterable[str] = ()) -> Graph:
    """Return the commits that `git rev-list` finds. There may be any number of `revisions`."""
    lines = "".join(f"{revision}\n" for revision in revisions).encode()
    from_stdin = ["--stdin"] if lines else []
    paths = arguments.index("--") if "--" in arguments else len(arguments)
    listing = repo.text(
        *SMALL_MAPS, "rev-list", "--parents", "--topo-order", "--reverse",
        *arguments[:paths], *from_stdin, *arguments[paths:],
        input=lines, env={"GIT_FLUSH": "0"},
    )  # fmt: skip
    graph: Graph = {}
    shared: dict[str, str] = {}  # one string for each id, however often it is named
    for line in listing.splitlines():
        commit, *parents = line.split(" ")
        shared[commit] = commit
        graph[commit] = tuple([shared.get(parent, parent) for parent in parents])
    return graph


def parents_of(repo: Repo, commits: Iterable[str]) -> Graph:
    """Return a graph of only these commits."""
    commits = list(commits)
    return walk(repo, "--no-walk", revisions=commits) if commits else {}


def walk_range(repo: Repo, revisions: Sequence[str]) -> Graph:
    """Walk revisions that the user typed, none of which can pass for an option or a path."""
    return walk(repo, "--end-of-options", *revisions, "--")


def walk_existing(repo: Repo, revisions: Iterable[str]) -> Graph:
    """Walk these revisions, and ignore any that this repository lacks."""
    return walk(repo, "--ignore-missing", revisions=revisions)


def first_parents_since(repo: Repo, tip: str, other: str) -> Graph:
    """Return the commits on the first-parent line of `tip` that are not on that of `other`."""
    return walk(repo, "--first-parent", "--exclude-first-parent-only", tip, f"^{other}")


def commits_touching(repo: Repo, revisions: Iterable[str], paths: Sequence[str]) -> Graph:
    """Return the commits that change any of the first paths, on every side of each merge."""
    return walk(repo, "--full-history", "--", *paths[:MAX_PATHS_SEARCHED], revisions=revisions)


def file_history(repo: Repo, tip: str, path: str) -> Graph:
    """Return the commits that explain a file's content at `tip`, each with the ones before it."""
    return walk(repo, tip, "--", path)


def first_commit_touching(repo: Repo, tip: str, path: str) -> str | None:
    """Return the oldest commit on the tip's first-parent line that changes `path`."""
    return next(iter(walk(repo, "--first-parent", tip, "--", path)), None)


def commits_mentioning(repo: Repo, commits: Iterable[str], text: str) -> list[str]:
    """Return those of `commits` whose message contains `text`."""
    return list(walk(repo, "--no-walk", "--fixed-strings", f"--grep={text}", revisions=commits))


def boundary(graph: Mapping[str, Sequence[str]]) -> list[str]:
    """Return the parents that are not in the graph themselves."""
    outside = (parent for parents in graph.values() for parent in parents if parent not in graph)
    return list(dict.fromkeys(outside))


def first_parent_line(graph: Graph, tip: str | None) -> list[str]:
    """Return the part of the tip's first-parent line that is in the graph, oldest first."""
    line = []
    while tip in graph:
        assert tip
        line.append(tip)
        tip = next(iter(graph[tip]), None)
    return line[::-1]


def parents_first(graph: Graph) -> Graph:
    """Return the graph with each commit after its parents, and otherwise in its order."""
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


def unseen_ancestors(tip: str, graph: Graph, seen: set[str]) -> list[str]:
    """Return `tip` and its ancestors in the graph that are not in `seen`, and add them to it."""
    found = []
    pending = [tip]
    while pending:
        commit = pending.pop()
        if commit not in seen and commit in graph:
            seen.add(commit)
            found.append(commit)
            pending += graph[commit]
    return found


class MergeBases:
    """Finds merge bases within a graph, and asks git only for those beyond it."""

    def __init__(self, repo: Repo, graph: Graph) -> None:
        self._repo = repo
        self._graph = graph
        self._depth: dict[str, int] = {}
        self._recent: dict[tuple[tuple[str, ...], ...], list[str]] = {}

    def of(self, *sides: Sequence[str]) -> list[str]:
        """Return the merge bases. The first of two sides may be several commits, as if merged."""
        key = tuple(map(tuple, sides))
        if key in self._recent:
            return self._recent[key]
        found = self._within_graph(sides)
        if found is None:
            commits = [commit for side in reversed(sides) for commit in side]
            octopus = ["--octopus"] if len(sides) > 2 else []
            found = (self._repo.answer("merge-base", "--all", *octopus, *commits) or "").split()
        if len(self._recent) > _CACHE_SIZE:
            self._recent.clear()
        self._recent[key] = found
        return found

    def _within_graph(self, sides: Sequence[Sequence[str]]) -> list[str] | None:
        if not self._depth:
            self._depth = {commit: depth for depth, commit in enumerate(self._graph, 1)}
        # One bit for each side that reaches a commit, and one for "below a base already".
        from_all = (1 << len(sides)) - 1
        below_base = from_all + 1
        marks: dict[str, int] = {}
        queue: list[tuple[int, str]] = []

        def mark(commit: str, bits: int) -> None:
            if commit not in marks:
                heapq.heappush(queue, (-self._depth.get(commit, 0), commit))
            marks[commit] = marks.get(commit, 0) | bits

        for number, side in enumerate(sides):
            for commit in side:
                mark(commit, 1 << number)
        bases: list[str] = []
        while any(marks[commit] < below_base for _, commit in queue):
            _, commit = heapq.heappop(queue)
            if commit not in self._graph:
                return [*bases, commit] if not queue and marks[commit] == from_all else None
            if marks[commit] == from_all:
                bases.append(commit)
                marks[commit] |= below_base
            for parent in self._graph[commit]:
                mark(parent, marks[commit])
        return bases


def merge_base(repo: Repo, one: str, other: str) -> str | None:
    """Return a best common ancestor of two commits, if they have one."""
    return (repo.answer("merge-base", one, other) or "").strip() or None
