"""What the screens of one iteration share."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from gitaudit.report.detail import Detail, iteration_detail
from gitaudit.util.errors import GitauditError
from gitaudit.views.explorer.library import Library
from gitaudit.views.explorer.target import Target
from gitaudit.views.explorer.view import Key, View

if TYPE_CHECKING:
    from gitaudit.views.explorer.session import Session


def iteration_title(library: Library, iteration: Target) -> str:
    if recorded := library.iteration(iteration):
        status = recorded.record.status if recorded.counts else "unverified"
        return f"{recorded.record.task} {status}"
    under_way = library.is_under_way(iteration)
    return f"{library.local[iteration.its_run].task} running" if under_way else ""


def iteration_keys(session: "Session", iteration: Target) -> Sequence[Key]:
    def move(step: int) -> None:
        library, level = session.library, session.levels[-1]
        other = iteration.at((iteration.iteration or 0) + step)
        if not (library.iteration(other) or library.is_under_way(other)):
            raise GitauditError(f"this is the {'last' if step > 0 else 'first'} iteration")
        session.go(other)
        session.choose_tab(level.views.index(level.view))

    return (
        Key("J", "the next iteration", lambda: move(1)),
        Key("K", "the previous iteration", lambda: move(-1)),
    )


class IterationView(View):
    def __init__(self, session: "Session", iteration: Target) -> None:
        super().__init__(session)
        self.iteration = iteration

    def target(self) -> Target:
        return self.iteration

    def title(self) -> str:
        return iteration_title(self.session.library, self.iteration)

    def keys(self) -> Sequence[Key]:
        return iteration_keys(self.session, self.iteration)

    def shortened(self, text: str) -> str:
        """Agents name files by whole paths, whose start would fill a narrow line."""
        folder = self.session.library.repos[self.iteration.repository].folder
        return text.replace(f" {folder}/", " ")


class CommitView(IterationView):
    """Shows part of the iteration's commit, once it has one."""

    _commit: str | None = None

    def take(self, detail: Detail) -> None:
        raise NotImplementedError

    def refresh(self) -> None:
        library = self.session.library
        recorded = library.iteration(self.iteration)
        if recorded and recorded.commit != self._commit:
            self._commit, repo = recorded.commit, library.repos[self.iteration.repository]
            self.session.jobs.run(self, lambda: iteration_detail(repo, recorded), self.take)

    def why_empty(self) -> str:
        if self.session.jobs.is_running(self):
            return "Loading…"
        if self.session.library.is_under_way(self.iteration):
            return "This iteration is under way. This will fill in when it commits."
        if self._commit or self.session.library.loading:
            return super().why_empty()
        return "This iteration left no commit."
