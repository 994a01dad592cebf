"""Which screens open for each target, and how to get to an address."""

import os
from collections.abc import Sequence

from gitaudit.git.repo import Repo
from gitaudit.history.address import locate
from gitaudit.history.selection import Selection
from gitaudit.transcripts.stored import Address
from gitaudit.util.errors import GitauditError
from gitaudit.views.explorer.core.jobs import Post
from gitaudit.views.explorer.core.model import Target
from gitaudit.views.explorer.core.session import Level, Screen, Session, Terminal
from gitaudit.views.explorer.screens.commit import DiffScreen, LogScreen
from gitaudit.views.explorer.screens.iterations import IterationsScreen
from gitaudit.views.explorer.screens.review import CommentsScreen
from gitaudit.views.explorer.screens.runs import RunsScreen
from gitaudit.views.explorer.screens.statistics import CompareScreen, TrendScreen
from gitaudit.views.explorer.screens.timeline import TimelineScreen
from gitaudit.views.explorer.screens.transcript import TranscriptScreen


def new_session(
    repos: Sequence[Repo], selection: Selection, post: Post, terminal: Terminal
) -> Session:
    """Return a session that shows the list of runs."""
    session = Session(repos, selection, post, terminal, _open_target)
    title = ", ".join(os.path.basename(repo.folder) for repo in repos)
    screens: list[Screen] = [
        RunsScreen(session),
        CompareScreen(session),
        TrendScreen(session),
        CommentsScreen(session, None),
    ]
    session.levels.append(Level(title, screens))
    return session


def _open_target(session: Session, target: Target) -> None:
    if target.iteration is None:
        session.push(
            f"run {target.run}", IterationsScreen(session, target), CommentsScreen(session, target)
        )
        return
    iteration = target.at(target.iteration)
    screens = (TranscriptScreen, TimelineScreen, DiffScreen, LogScreen, CommentsScreen)
    session.push("", *(screen(session, iteration) for screen in screens))
    if target.row is not None:
        session.screen.reveal(target.row)
    elif not len(session.screen) and not session.store.is_under_way(iteration):
        session.choose_tab(screens.index(LogScreen))  # this clone has no transcript


def find(repos: Sequence[Repo], typed: str) -> tuple[Repo, Address]:
    """Return the first repository that knows a typed address, and the address in full."""
    if not repos:
        raise GitauditError("a stream file belongs to no run", "Search it with /.")
    errors = []
    for repo in repos:
        try:
            return repo, locate(repo, typed).address
        except GitauditError as error:
            errors.append(error)
    raise errors[0]


def arrive(session: Session, repo: Repo, address: Address) -> None:
    """Show an address, reading its run first if need be."""
    [name] = (name for name, each in session.store.repos.items() if each.folder == repo.folder)
    target = Target(name, *address)
    session.store.require(target)
    session.go(target)
