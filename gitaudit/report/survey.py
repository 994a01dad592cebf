"""Scans a long window in one pass, and notes which of its commits need no closer look."""

import time
from collections.abc import Generator, Sequence
from contextlib import closing

from gitaudit.config.config_toml import CONFIG_PATH, FOLDER, LogConfig
from gitaudit.gate.mainline import mainline_tip
from gitaudit.gate.prehistory import prehistory
from gitaudit.git.graph import Graph, boundary, first_parent_line, unseen_ancestors
from gitaudit.git.log import DatedCommit, described_commits
from gitaudit.git.objects import promisor_remote
from gitaudit.git.repo import Repo
from gitaudit.history.selection import Selection
from gitaudit.history.window import Tips, Window, scan
from gitaudit.report.attribution import attribute
from gitaudit.report.repository import config_at

_LONG_WINDOW_SECONDS = 30 * 86400


def survey(repo: Repo, tips: Tips, selection: Selection, newest: int | None = None) -> Window:
    """Do as `scan`, and fill in a long window's `prehistory` and `marked`."""
    is_short = selection.since and selection.since > time.time() - _LONG_WINDOW_SECONDS
    if is_short or newest or not (tip := mainline_tip(repo)):
        return scan(repo, tips, selection, newest)
    paths = [FOLDER]
    if not repo.objects.read(f"{tip}:{CONFIG_PATH}"):
        if promisor_remote(repo):  # to look for the log there is to fetch each version by itself
            return scan(repo, tips, selection)
        paths.append(LogConfig().path)  # no commit is exempt, and the default policy guards it
    found = _Survey(repo, tip, paths)
    window = scan(repo, tips, selection, list_commits=found.list_commits)
    return window._replace(prehistory=found.prehistory(), marked=found.marked)


class _Survey:
    def __init__(self, repo: Repo, tip: str, paths: Sequence[str]) -> None:
        from gitaudit.git.holders import Holders  # a short window starts quicker without it

        self._repo = repo
        self._tip = tip
        self._graph: Graph = {}
        self.marked: set[str] = set()
        self._holders = Holders(repo, paths)

    def list_commits(
        self, repo: Repo, revisions: Sequence[str], limit: int | None
    ) -> Generator[DatedCommit, None, None]:
        with closing(described_commits(repo, revisions, limit)) as commits:
            for dated, tree, people, message in commits:
                commit, _, parents = dated
                self._graph[commit] = parents
                self._holders.add(commit, tree)
                # A commit with no parent may be the edge of a shallow clone.
                if not parents or "gitaudit-" in message.lower() or attribute(*people, message):
                    self.marked.add(commit)
                yield dated

    def prehistory(self) -> set[str]:
        for commit in boundary(self._graph):
            self._graph[commit] = ()
            self._holders.add(commit, commit)
        holders = self._holders.found()
        before = prehistory(self._graph, self._tip, holders)
        return before | self._still_unmerged(before).difference(holders)

    def _still_unmerged(self, before: set[str]) -> set[str]:
        """Return the commits that are only on branches which have been exempt since adoption."""
        exempt_now = config_at(self._repo, self._tip).exempt_tips
        line = first_parent_line(self._graph, self._tip) if exempt_now else []
        adoption = next((commit for commit in line if commit not in before), None)
        if not (adoption and before):
            return set()
        seen = set(before)
        unseen_ancestors(self._tip, self._graph, seen)
        tips = set(config_at(self._repo, adoption).exempt_tips).intersection(exempt_now)
        return {commit for tip in tips for commit in unseen_ancestors(tip, self._graph, seen)}
