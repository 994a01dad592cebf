"""The base class of the screens that show one iteration."""

from collections.abc import Sequence

from gitaudit.report.detail import Detail, iteration_detail
from gitaudit.util.errors import GitauditError
from gitaudit.views.explorer.core.model import Target
from gitaudit.views.explorer.core.session import Key, Screen, Session
from gitaudit.views.explorer.core.store import Store


def iteration_title(store: Store, iteration: Target) -> str:
    if recorded := store.iteration(iteration):
        status = recorded.record.status if recorded.verified else "unverified"
        return f"{recorded.record.task} {status}"
    under_way = store.is_under_way(iteration)
    return f"{store.local[iteration.whole_run].task} running" if under_way else ""


def without_folder(store: Store, iteration: Target, text: str) -> str:
    """Drop the repository's folder from paths, where it would fill a narrow line."""
    return text.replace(f" {store.repos[iteration.repository].folder}/", " ")


def iteration_keys(session: Session, iteration: Target) -> Sequence[Key]:
    def move(step: int) -> None:
        store = session.store
        level = session.levels[-1]
        other = iteration.at((iteration.iteration or 0) + step)
        if not (store.iteration(other) or store.is_under_way(other)):
            raise GitauditError(f"this is the {'last' if step > 0 else 'first'} iteration")
        session.go(other)
        session.choose_tab(level.screens.index(level.screen))

    return (
        Key("J", "the next iteration", lambda: move(1)),
        Key("K", "the previous iteration", lambda: move(-1)),
    )


class IterationScreen(Screen):
    def __init__(self, session: Session, iteration: Target) -> None:
        super().__init__(session)
        self.iteration = iteration

    def target(self) -> Target:
        return self.iteration

    def title(self) -> str:
        return iteration_title(self.session.store, self.iteration)

    def keys(self) -> Sequence[Key]:
        return iteration_keys(self.session, self.iteration)

    def shortened(self, text: str) -> str:
        return without_folder(self.session.store, self.iteration, text)


class CommitScreen(IterationScreen):
    """Base class of screens that show part of the iteration's commit, once it has one."""

    _commit: str | None = None

    def show_detail(self, detail: Detail) -> None:
        raise NotImplementedError

    def refresh(self) -> None:
        store = self.session.store
        recorded = store.iteration(self.iteration)
        if recorded and recorded.commit != self._commit:
            self._commit = recorded.commit
            repo = store.repos[self.iteration.repository]
            self.session.jobs.run(self, lambda: iteration_detail(repo, recorded), self.show_detail)

    def why_empty(self) -> str:
        if self.session.jobs.is_running(self):
            return "Loading…"
        if self.session.store.is_under_way(self.iteration):
            return "This iteration is under way. This will fill in when it commits."
        if self._commit or self.session.store.loading:
            return super().why_empty()
        return "This iteration left no commit."
