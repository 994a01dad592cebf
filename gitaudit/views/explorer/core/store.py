"""Holds what the explorer has read. It loads in the background and keeps up with live runs."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial

from gitaudit.git.repo import Repo
from gitaudit.history.address import Location, locate
from gitaudit.history.decisions import Decision
from gitaudit.history.selection import Selection
from gitaudit.report.build import read_report
from gitaudit.report.model import Iteration, Report, Run
from gitaudit.report.watcher import RunUpdate, RunWatcher
from gitaudit.review.notes import NOTES_REF, Comment, Review, read_reviews, subject_of
from gitaudit.runs import folders
from gitaudit.runs.progress import Progress
from gitaudit.transcripts.stored import Address, StoredTranscript
from gitaudit.util.errors import GitauditError
from gitaudit.views.explorer.core.jobs import Jobs
from gitaudit.views.explorer.core.model import RunData, Target, runs_of

PREVIEW_COMMITS = (50, 1000)
"""How many commits are read for the first screen, and then to fill it, before all the rest."""
Reviews = dict[str, Review]


class Store:
    def __init__(
        self, repos: Sequence[Repo], selection: Selection, jobs: Jobs, on_change: Callable[[], None]
    ) -> None:
        self.selection = selection
        self._given_repos = repos
        self._jobs = jobs
        self._on_change = on_change
        self.repos: dict[str, Repo] = {}
        self.runs: dict[Target, RunData] = {}
        self.local: dict[Target, Progress] = {}
        """The runs that are live, that ended while we watched, or that left no commit."""
        self.live: set[Target] = set()
        self.reviews: dict[str, Reviews] = {}
        self.decisions: dict[str, Decision] = {}
        """By RUN/ITERATION. They come with history, while comments are read again at any time."""
        self.agent_notes = False
        self.is_loaded = not repos
        """Whether everything that the selection covers has been read."""
        self._required: set[Target] = set()
        self._watchers: dict[str, RunWatcher] = {}
        self._notes_tips: dict[str, str | None] = {}

    @property
    def loading(self) -> bool:
        return self._jobs.is_running("history")

    @property
    def has_all_history(self) -> bool:
        """Whether all of history has been read, so that a missing record really is missing."""
        return self.is_loaded and self.selection._replace(everything=False) == Selection()

    @property
    def verified_runs(self) -> list[Run]:
        return [data.verified for data in self.runs.values() if data.verified]

    def load(self) -> None:
        if self._given_repos:  # a stream file needs none
            self._jobs.stream("history", self._reports, self._apply_report)

    def poll(self) -> None:
        if self.repos and not self._jobs.is_running("poll"):
            self._jobs.stream("poll", self._updates, lambda update: update())

    def require(self, target: Target) -> None:
        """Read a run now, if the selection or the loading so far has left it out."""
        data = self.runs.get(target.whole_run)
        repo = self.repos[target.repository]
        has_whole_run = data and data.run and not data.run.cut
        if has_whole_run or self.iteration(target) or target.whole_run in self.local:
            return
        self._required.add(target.whole_run)

        def read() -> Report | None:
            with suppress(GitauditError):  # it has made no commit
                return read_report([repo], Selection(run=target.run))
            return None

        self._jobs.run(target.whole_run, read, partial(self._apply_run, target.whole_run))

    def iteration(self, target: Target) -> Iteration | None:
        data = self.runs.get(target.whole_run)
        found = data.iterations if data else ()
        return next((each for each in found if each.record.iteration == target.iteration), None)

    def place(self, target: Target) -> Location:
        """Return the address and commit that a note on `target` attaches to."""
        iteration = self.iteration(target)
        if iteration:
            return Location(Address(target.run, target.iteration, target.row), iteration.commit)
        return locate(self.repos[target.repository], target.address)

    def git_dir_of(self, target: Target) -> str:
        """Return the git folder that holds the run's files: that of the clone that ran it."""
        git_dirs = [repo.common_dir for repo in (self.repos[target.repository], *self._given_repos)]
        with_run = (
            each for each in git_dirs if os.path.isdir(folders.run_folder(each, target.run))
        )
        return next(with_run, git_dirs[0])

    def stored(self, target: Target) -> StoredTranscript:
        number = target.iteration or 0
        common_dir = self.git_dir_of(target)
        return StoredTranscript(
            folders.iteration_folder(common_dir, target.run, number), target.run, number
        )

    def live_progress(self, target: Target) -> Progress | None:
        return self.local[target.whole_run] if target.whole_run in self.live else None

    def is_under_way(self, target: Target) -> bool:
        progress = self.live_progress(target)
        return bool(
            progress and progress.iteration_started and progress.iteration == target.iteration
        )

    def review(self, target: Target) -> Review:
        return self.reviews.get(target.repository, {}).get(subject_of(target.address), Review())

    def threads(self, review: Review) -> list[Comment]:
        shown = [*review.comments, *(review.agent_notes if self.agent_notes else ())]
        return sorted(shown, key=lambda thread: thread.time)

    def threads_on(self, target: Target) -> list[Comment]:
        """Return the comments on a target. An iteration's include those on its rows."""
        threads = self.threads(self.review(target))
        return [each for each in threads if target.row is None or each.address == target.address]

    def reread_reviews(self, repository: str) -> None:
        self._apply_reviews(repository, read_reviews(self.repos[repository]))

    def _reports(self) -> Iterator[tuple[Report, bool]]:
        """Yield ever fuller reports, each with whether it is the final one."""
        is_small_selection = self.selection.run or self.selection.last
        previews = () if self.runs or is_small_selection else PREVIEW_COMMITS
        for newest in previews:
            report = read_report(self._given_repos, self.selection, newest=newest)
            yield report, False
            if report.commits < newest:
                break
        yield read_report(self._given_repos, self.selection), True

    def _apply_report(self, read: tuple[Report, bool]) -> None:
        report, self.is_loaded = read
        by_folder = {repo.folder: repo for repo in self._given_repos}
        self.repos = {source.name: by_folder[source.path] for source in report.sources}
        self.reviews |= {source.name: dict(source.reviews) for source in report.sources}
        self._note_decisions(report)
        self._notes_tips.clear()
        watched = {
            key: self.runs[key] for key in {*self.local, *self._required} if key in self.runs
        }
        self.runs = runs_of(report)
        for key, data in watched.items():  # a live run may have been read since this began
            if key not in self.runs or len(data.iterations) > len(self.runs[key].iterations):
                self.runs[key] = data
        self._on_change()
        self.poll()

    def _updates(self) -> Iterator[Callable[[], None]]:
        """Poll in the background, yielding updates to apply on the drawing thread."""
        for name, repo in self.repos.items():
            if self._notes_tips.get(name, "") != (tip := repo.resolve(NOTES_REF)):
                self._notes_tips[name] = tip
                yield partial(self._apply_reviews, name, read_reviews(repo))
            watcher = self._watchers.setdefault(name, RunWatcher(repo, self.selection))
            recorded = [each.run for each in list(self.runs)] if self.has_all_history else None
            for news in watcher.poll(recorded):
                yield partial(self._apply_news, name, news)

    def _apply_news(self, repository: str, news: RunUpdate) -> None:
        key = Target(repository, news.run)
        self.local[key] = news.progress
        self.live = self.live | {key} if news.alive else self.live - {key}
        self._apply_run(key, news.report)

    def _apply_run(self, key: Target, report: Report | None) -> None:
        reread = runs_of(report).values() if report else ()
        data = next((each for each in reread if each.id == key.run), self.runs.get(key))
        self.runs[key] = data or RunData(key.repository, key.run)
        self.runs[key].repository = key.repository
        if report:
            self._note_decisions(report)
        self._on_change()

    def _note_decisions(self, report: Report) -> None:
        for source in report.sources:
            for address, review in source.reviews.items():
                if review.decision and review.decision.iteration == address:  # not its failed tries
                    self.decisions[address] = review.decision

    def _apply_reviews(self, repository: str, reviews: Reviews) -> None:
        if reviews != self.reviews.get(repository):
            self.reviews[repository] = reviews
            self._on_change()
