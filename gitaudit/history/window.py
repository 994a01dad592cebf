"""Finds the commits in a window of time, in time that depends on the window, not on history.

`git log --since` will not do: it stops at the first older commit, so one backdated commit hides
all that lies below it.
"""

import time
from collections.abc import Callable, Collection, Generator, Iterator, Sequence
from contextlib import closing
from typing import NamedTuple

from gitaudit.git.commit import Commit
from gitaudit.git.default_branch import default_name, list_branches
from gitaudit.git.graph import Graph, parents_of, unseen_ancestors, walk
from gitaudit.git.log import DatedCommit, dates_and_parents, range_ends
from gitaudit.git.repo import Repo
from gitaudit.history.selection import Selection
from gitaudit.util.errors import GitauditError

OLDER_IN_A_ROW = 200
"""A walk ends after this many consecutive commits that are older than the window."""
CLOCK_SKEW = 60
_PROBE_BUDGET = 1000
_SHORTEST_PROBE = 3

_Lister = Callable[[Repo, Sequence[str], int | None], Generator[DatedCommit, None, None]]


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
    prehistory: Collection[str] = ()
    """Commits that are known to be older than any file of gitaudit's."""
    marked: Collection[str] = ()
    """Of those, only these can be an agent's, hold a record, or end a shallow clone."""

    def branch_of(self, commit: str) -> str | None:
        return self.other_branches.get(commit, self.main_branch)

    def worth_reading(self) -> tuple[Graph, Graph]:
        """Return the marked commits of the prehistory, oldest first, and all later commits."""
        if not self.prehistory:
            return {}, self.commits
        commits = self.commits
        marked = [commit for commit in reversed(commits) if commit in self.marked]
        early = {commit: commits[commit] for commit in marked if commit in self.prehistory}
        return early, {
            commit: commits[commit] for commit in commits if commit not in self.prehistory
        }


def find_tips(repo: Repo, revisions: Sequence[str] = ()) -> Tips:
    """Return the tips of `revisions`, or else of every branch, with the default branch first."""
    branches = list_branches(repo)
    has_remote = bool(branches.remote)
    if revisions:
        return _range_tips(repo, revisions, has_remote)
    aliases = {ref.split("/", 2)[2] for ref in branches.aliases}
    tips = _nights_first(branches.local) | _nights_first(branches.remote)
    named = {name: tip for name, tip in tips.items() if name not in aliases}
    default = default_name(repo, branches)
    copies = [name for name in branches.remote if name.partition("/")[2] == default]
    named = {name: named[name] for name in (default, *copies) if name in named} | named
    if branches.current is None and (detached := repo.resolve("HEAD")):
        named["HEAD"] = detached
    return Tips(named, (), has_remote)


def _nights_first(tips: dict[str, str]) -> dict[str, str]:
    """Put the branches of `run --worktree` before any that were made from them."""
    return dict(sorted(tips.items(), key=lambda tip: "/gitaudit/" not in f"/{tip[0]}"))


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


def scan(
    repo: Repo,
    tips: Tips,
    selection: Selection,
    newest: int | None = None,
    list_commits: _Lister = dates_and_parents,
) -> Window:
    """Return the commits between `since` and `until`; with `newest`, at most that many."""
    graph: Graph = {}
    dates: dict[str, int] = {}
    since = int(selection.since or 0)

    def extend(revisions: list[str]) -> bool:
        """Add commits to the graph. Return whether the walk stopped early, at OLDER_IN_A_ROW."""
        streak = 0
        with closing(list_commits(repo, revisions, newest)) as commits:
            for commit, date, parents in commits:
                graph[commit] = parents
                dates[commit] = date
                streak = streak + 1 if date < since else 0
                if streak > OLDER_IN_A_ROW:
                    return True
        return False

    if tips.named and extend(tips.revisions) and not newest:
        for start in _hiding_recent_commits(repo, tips, since, graph, dates):
            extend([start, *tips.excluded])
    backdated = _correct_dates(graph, dates)
    commits = {each: parents for each, parents in graph.items() if selection.includes(dates[each])}
    main_branch = next(iter(tips.named), None)
    has_end = selection.until is not None or bool(selection.revisions)
    return Window(commits, main_branch, _other_branches(tips, graph), backdated, has_end)


def window_of(repo: Repo, commits: Sequence[str], tips: Tips) -> Window:
    """Return a window of just these commits. It knows the branch only of those not yet merged."""
    branches = {}
    if len(ends := list(dict.fromkeys(tips.named.values()))) > 1:
        branches = _other_branches(tips, walk(repo, revisions=[*ends[1:], f"^{ends[0]}"]))
    unmerged = {commit: branches[commit] for commit in commits if commit in branches}
    return Window(parents_of(repo, commits), None, unmerged, {}, has_end=False)


def _hiding_recent_commits(
    repo: Repo, tips: Tips, since: int, graph: Graph, dates: dict[str, int]
) -> Iterator[str]:
    """Yield each backdated commit that has recent ones below it, for the caller to walk from.

    Git lists the newest commit first, so one old date sends a whole branch to the back of its
    queue, behind the point where the first walk stopped.
    """
    probed: set[str] = set()
    while True:
        edge = [parent for commit in graph if dates[commit] >= since for parent in graph[commit]]
        unseen = sorted({*tips.named.values(), *edge} - graph.keys() - probed)
        if not unseen:
            return
        probed.update(unseen)
        depth = min(OLDER_IN_A_ROW, max(_SHORTEST_PROBE, _PROBE_BUDGET // len(unseen)))
        for start in unseen:
            if any(date >= since for date in _dates_below(repo, start, depth)):
                yield start


def _dates_below(repo: Repo, start: str, depth: int) -> Iterator[int]:
    parents: Sequence[str] = [start]
    for _ in range(depth + 1):
        found = repo.objects.read(parents[0]) if parents else None
        if found is None:  # a root, or the edge of a shallow clone
            return
        commit = Commit(found.id, found.data)
        yield commit.committer.time
        parents = commit.parents


def _correct_dates(graph: Graph, dates: dict[str, int]) -> dict[str, int]:
    """Correct the dates of commits that claim to be older than an ancestor.

    Return the seconds by which each commit predates its own parent.
    """
    late = [
        (dates[parent], commit)
        for commit, parents in graph.items()
        for parent in parents
        if dates.get(parent, 0) > dates[commit]
    ]
    if not late:
        return {}
    gaps = {commit: floor - dates[commit] for floor, commit in sorted(late)}
    now = time.time() + CLOCK_SKEW
    # A date in the future is itself the wrong one, and must not pull its descendants along.
    floors = sorted((pair for pair in late if pair[0] <= now), reverse=True)
    children: dict[str, list[str]] = {}
    for commit, parents in graph.items():
        for parent in parents:
            children.setdefault(parent, []).append(commit)
    for floor, first in floors:
        pending = [first]
        while pending:
            commit = pending.pop()
            if dates[commit] < floor:
                dates[commit] = floor
                pending += children.get(commit, ())
    return {commit: gap for commit, gap in gaps.items() if gap > CLOCK_SKEW}


def _other_branches(tips: Tips, graph: Graph) -> dict[str, str]:
    if len(set(tips.named.values())) < 2:
        return {}
    seen: set[str] = set()
    main, *others = tips.named
    unseen_ancestors(tips.named[main], graph, seen)
    return {
        commit: name
        for name in others
        for commit in unseen_ancestors(tips.named[name], graph, seen)
    }
