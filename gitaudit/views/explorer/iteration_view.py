"""What the screens of one iteration share."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from gitaudit.errors import GitauditError
from gitaudit.history.detail import Detail, iteration_detail
from gitaudit.views.explorer.target import Target
from gitaudit.views.explorer.view import Key, View

if TYPE_CHECKING:
    from gitaudit.views.explorer.session import Session


class IterationView(View):
    def __init__(self, session: "Session", iteration: Target) -> None:
        super().__init__(session)
        self.iteration = iteration

    def target(self) -> Target:
        return self.iteration

    def title(self) -> str:
        library = self.session.library
        if recorded := library.iteration(self.iteration):
            status = recorded.record.status if recorded.counts else "unverified"
            return f"{recorded.record.task} {status}"
        under_way = library.is_under_way(self.iteration)
        return f"{library.local[self.iteration[:2]].task} running" if under_way else ""

    def keys(self) -> Sequence[Key]:
        return (
            Key("J", "the next iteration", lambda: self._step(1)),
            Key("K", "the previous iteration", lambda: self._step(-1)),
        )

    def _step(self, step: int) -> None:
        library, level = self.session.library, self.session.levels[-1]
        other = self.iteration._replace(iteration=(self.iteration.iteration or 0) + step)
        if not (library.iteration(other) or library.is_under_way(other)):
            raise GitauditError(f"this is the {'last' if step > 0 else 'first'} iteration")
        self.session.go(other)
        self.session.choose_tab(level.views.index(self))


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
