"""Which screens stand at each level, and how to get to an address."""

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING

from gitaudit.git.repo import Repo
from gitaudit.history.address import locate
from gitaudit.transcripts.stored import Address
from gitaudit.util.errors import GitauditError
from gitaudit.views.explorer.comments import Comments
from gitaudit.views.explorer.compare import Compare
from gitaudit.views.explorer.diff import Diff
from gitaudit.views.explorer.iterations import Iterations
from gitaudit.views.explorer.log_entry import LogEntry
from gitaudit.views.explorer.runs import Runs
from gitaudit.views.explorer.target import Target
from gitaudit.views.explorer.timeline import Timeline
from gitaudit.views.explorer.transcript import Transcript
from gitaudit.views.explorer.trend import Trend
from gitaudit.views.explorer.view import Level

if TYPE_CHECKING:
    from gitaudit.views.explorer.session import Session


def top_level(session: "Session") -> Level:
    title = ", ".join(os.path.basename(repo.folder) for repo in session.repos)
    return Level(title, [Runs(session), Compare(session), Trend(session), Comments(session, None)])


def descend(session: "Session", target: Target) -> None:
    """Open a run or an iteration above what is shown, so that Esc comes back here."""
    if target.iteration is None:
        session.push(f"run {target.run}", Iterations(session, target), Comments(session, target))
        return
    whole = target.at(target.iteration)
    screens = (Transcript, Timeline, Diff, LogEntry, Comments)
    session.push("", *(screen(session, whole) for screen in screens))
    if target.row is not None:
        session.view.reveal(target.row)
    elif not len(session.view) and not session.library.is_under_way(whole):
        session.choose_tab(screens.index(LogEntry))  # in another clone, that is what there is


def go(session: "Session", target: Target) -> None:
    """As if the user had come down to it from the runs."""
    del session.levels[1:]
    session.choose_tab(0)
    session.view.reveal(target.its_run)
    descend(session, target.its_run)
    if target.iteration is not None:
        session.view.reveal(target.iteration)
        descend(session, target)


def find(repos: Sequence[Repo], typed: str) -> tuple[Repo, Address]:
    """The first repository that knows the address."""
    errors = []
    for repo in repos:
        try:
            return repo, locate(repo, typed).address
        except GitauditError as error:
            errors.append(error)
    raise errors[0]


def arrive(session: "Session", repo: Repo, address: Address) -> None:
    [name] = (name for name, each in session.library.repos.items() if each.folder == repo.folder)
    target = Target(name, *address)
    session.library.require(target)
    go(session, target)
