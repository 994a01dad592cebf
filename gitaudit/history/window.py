"""Finds the commits in a window of time, in time that depends on the window, not on history.

`git log --since` will not do: it stops at the first older commit, so one backdated commit hides
all that lies below it.
"""

import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from typing import NamedTuple

from gitaudit.git.commit import Commit
from gitaudit.git.default_branch import default_name, list_branches
from gitaudit.git.graph import Graph, parents_of
from gitaudit.git.log import dates_and_parents, range_ends
from gitaudit.git.repo import Repo
from gitaudit.history.selection import Selection
from gitaudit.util.errors import GitauditError

OLDER_IN_A_ROW = 200
"""A walk ends after this many consecutive commits that are older than the window."""
CLOCK_SKEW = 60
_PROBE_BUDGET = 1000
_SHORTEST_PROBE = 3

_Graph = dict[str, tuple[int, tuple[str, ...]]]
"""Each commit's date and parents, newest first."""


class Tips(NamedTuple):
    named: dict[str, str]
    """Each branch or revision with its commit, the most important first."""
    excluded: Sequence[str] = ()
    """`^ID` for the lower end of each range."""
    has_remote: bool = False

    @property
    def revisions(self) -> list[str]:
        return [*self.named.values(), *self.excluded]


class Window(NamedTuple):
    commits: Graph
    """Newest first. At the end of a shallow clone, git lists no parents."""
    main_branch: str | None
    other_branches: dict[str, str]
    """The branch of each commit that `main_branch` lacks."""
    backdated: dict[str, int]
    """Commits dated before a parent, and by how many seconds."""
    has_end: bool
    """Later commits may lie outside it."""

    def branch_of(self, commit: str) -> str | None:
        return self.other_branches.get(commit, self.main_branch)


def find_tips(repo: Repo, revisions: Sequence[str] = ()) -> Tips:
    """Return the tips of `revisions`, or else of every branch, with the default branch first."""
    branches = list_branches(repo)
    has_remote = bool(branches.remote)
    if revisions:
        return _range_tips(repo, revisions, has_remote)
    aliases = {ref.split("/", 2)[2] for ref in branches.aliases}
    tips = branches.local | branches.remote
    named = {name: tip for name, tip in tips.items() if name not in aliases}
    default = default_name(repo, branches)
    copies = [name for name in branches.remote if name.partition("/")[2] == default]
    named = {name: named[name] for name in (default, *copies) if name in named} | named
    if branches.current is None and (detached := repo.resolve("HEAD")):
        named["HEAD"] = detached
    return Tips(named, (), has_remote)


def _range_tips(repo: Repo, revisions: Sequence[str], has_remote: bool) -> Tips:
    named, excluded = {}, []
    for revision in revisions:
        ends = range_ends(repo, revision)
        commits = [repo.resolve(end.removeprefix("^")) for end in ends]
        if not commits or None in commits:
            raise GitauditError(
                f"{revision!r} is no revision or range in {repo.folder}",
                "Give a branch, a commit or a range such as main..feature, or a repository's path. "
                "For a run or a task, use --run or --task.",
            )
        for end, commit in zip(ends, filter(None, commits), strict=True):
            if end.startswith("^"):
                excluded.append(f"^{commit}")
            else:
                name = revision.rpartition("..")[2] or "HEAD"
                named[commit[:8] if name in named else name] = commit
    return Tips(named, excluded, has_remote)


def scan(repo: Repo, tips: Tips, selection: Selection, newest: int | None = None) -> Window:
    """Return the commits between `since` and `until`; with `newest`, at most that many."""
    graph: _Graph = {}
    since = int(selection.since or 0)
    if tips.named and _walk(repo, tips.revisions, since, graph, newest):
        _walk_below_old_dates(repo, tips, since, graph)
    dates, backdated = _corrected_dates(graph)
    commits = {
        commit: parents
        for commit, (date, parents) in graph.items()
        if selection.includes(dates.get(commit, date))
    }
    main_branch = next(iter(tips.named), None)
    has_end = selection.until is not None or bool(selection.revisions)
    return Window(commits, main_branch, _other_branches(tips, graph), backdated, has_end)


def window_of(repo: Repo, commits: Sequence[str]) -> Window:
    """Return a window of just these commits."""
    return Window(parents_of(repo, commits), None, {}, {}, has_end=False)


def _walk(repo: Repo, revisions: list[str], since: int, graph: _Graph, newest: int | None) -> bool:
    """Add commits to `graph`. Return whether the walk stopped early, at OLDER_IN_A_ROW."""
    streak = 0
    with closing(dates_and_parents(repo, revisions, newest)) as commits:
        for commit, date, parents in commits:
            graph[commit] = (date, parents)
            streak = streak + 1 if date < since else 0
            if streak > OLDER_IN_A_ROW:
                return not newest
    return False


def _walk_below_old_dates(repo: Repo, tips: Tips, since: int, graph: _Graph) -> None:
    """Add the recent commits that lie below a backdated one.

    Git lists the newest commit first, so one old date sends a whole branch to the back of its
    queue, behind the point where the first walk stopped.
    """
    probed: set[str] = set()
    while True:
        edge = [parent for date, parents in graph.values() if date >= since for parent in parents]
        unseen = sorted({*tips.named.values(), *edge} - graph.keys() - probed)
        if not unseen:
            return
        probed.update(unseen)
        depth = min(OLDER_IN_A_ROW, max(_SHORTEST_PROBE, _PROBE_BUDGET // len(unseen)))
        for start in unseen:
            if any(date >= since for date in _dates_below(repo, start, depth)):
                _walk(repo, [start, *tips.excluded], since, graph, None)


def _dates_below(repo: Repo, start: str, depth: int) -> Iterator[int]:
    parents: Sequence[str] = [start]
    for _ in range(depth + 1):
        found = repo.objects.read(parents[0]) if parents else None
        if found is None:  # a root, or the edge of a shallow clone
            return
        commit = Commit(found.id, found.data)
        yield commit.committer.time
        parents = commit.parents


def _corrected_dates(graph: _Graph) -> tuple[dict[str, int], dict[str, int]]:
    """Correct the dates of commits that claim to be older than an ancestor.

    Return the corrected dates, and the seconds by which each commit predates its own parent.
    """
    late = [
        (graph[parent][0], commit)
        for commit, (date, parents) in graph.items()
        for parent in parents
        if parent in graph and graph[parent][0] > date
    ]
    if not late:
        return {}, {}
    children: dict[str, list[str]] = {}
    for commit, (_, parents) in graph.items():
        for parent in parents:
            children.setdefault(parent, []).append(commit)
    dates: dict[str, int] = {}
    now = time.time() + CLOCK_SKEW
    # A date in the future is itself the wrong one, and must not pull its descendants along.
    for floor, first in sorted((pair for pair in late if pair[0] <= now), reverse=True):
        pending = [first]
        while pending:
            commit = pending.pop()
            if dates.get(commit, graph[commit][0]) < floor:
                dates[commit] = floor
                pending += children.get(commit, ())
    gaps = {commit: floor - graph[commit][0] for floor, commit in sorted(late)}
    return dates, {commit: gap for commit, gap in gaps.items() if gap > CLOCK_SKEW}


def _other_branches(tips: Tips, graph: _Graph) -> dict[str, str]:
    if len(set(tips.named.values())) < 2:
        return {}
    seen: set[str] = set()
    main, *others = tips.named
    seen.update(_unseen_ancestors(tips.named[main], graph, seen))
    return {
        commit: name
        for name in others
        for commit in _unseen_ancestors(tips.named[name], graph, seen)
    }


def _unseen_ancestors(tip: str, graph: _Graph, seen: set[str]) -> Iterable[str]:
    pending = [tip]
    while pending:
        commit = pending.pop()
        if commit in graph and commit not in seen:
            seen.add(commit)
            pending += graph[commit][1]
            yield commit
