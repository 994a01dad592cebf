"""All that the explorer has read. It fills in from the background, and keeps up with live runs."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial

from gitaudit.git.repo import Repo
from gitaudit.history.address import Place, locate
from gitaudit.history.selection import Selection
from gitaudit.report.build import read_report
from gitaudit.report.model import Iteration, Report, Run
from gitaudit.report.watcher import News, RunWatcher
from gitaudit.review.notes import NOTES_REF, Comment, Review, read_reviews, subject_of
from gitaudit.runs import folders
from gitaudit.runs.progress import Progress
from gitaudit.transcripts.stored import Address, StoredTranscript
from gitaudit.util.errors import GitauditError
from gitaudit.views.explorer.jobs import Jobs
from gitaudit.views.explorer.run_entry import RunEntry, entries_of
from gitaudit.views.explorer.target import Target

FIRST_LOOKS = (50, 1000)
"""How many commits are read for the first screen, and then to fill it, before all the rest."""
Reviews = dict[str, Review]


class Library:
    def __init__(
        self, repos: Sequence[Repo], selection: Selection, jobs: Jobs, changed: Callable[[], None]
    ) -> None:
        self._given, self.selection, self._jobs, self._changed = repos, selection, jobs, changed
        self.repos: dict[str, Repo] = {}
        self.entries: dict[Target, RunEntry] = {}
        self.local: dict[Target, Progress] = {}
        """The runs that are live, that ended while we watched, or that left no commit."""
        self.live: set[Target] = set()
        self.reviews: dict[str, Reviews] = {}
        self.agent_notes = False
        self.is_read = False
        """Whether it holds all that the selection does."""
        self._required: set[Target] = set()
        self._watchers: dict[str, RunWatcher] = {}
        self._notes_tips: dict[str, str | None] = {}

    @property
    def loading(self) -> bool:
        return self._jobs.is_running("history")

    @property
    def is_whole(self) -> bool:
        """Whether what it lacks is lacking from history too."""
        return self.is_read and self.selection._replace(everything=False) == Selection()

    @property
    def verified_runs(self) -> list[Run]:
        return [entry.verified for entry in self.entries.values() if entry.verified]

    def load(self) -> None:
        self._jobs.stream("history", self._reports, self._take_report)

    def poll(self) -> None:
        if self.repos and not self._jobs.is_running("poll"):
            self._jobs.stream("poll", self._news, lambda take: take())

    def require(self, target: Target) -> None:
        """Read a run now, if the selection or the loading so far has left it out."""
        entry, repo = self.entries.get(target.its_run), self.repos[target.repository]
        has_whole_run = entry and entry.run and not entry.run.cut
        if has_whole_run or self.iteration(target) or target.its_run in self.local:
            return
        self._required.add(target.its_run)

        def read() -> Report | None:
            with suppress(GitauditError):  # it has made no commit
                return read_report([repo], Selection(run=target.run))
            return None

        self._jobs.run(target.its_run, read, partial(self._take_run, target.its_run))

    def iteration(self, target: Target) -> Iteration | None:
        entry = self.entries.get(target.its_run)
        found = entry.iterations if entry else ()
        return next((each for each in found if each.record.iteration == target.iteration), None)

    def place(self, target: Target) -> Place:
        """Where a note on `target` is kept."""
        iteration = self.iteration(target)
        if iteration:
            return Place(Address(target.run, target.iteration, target.row), iteration.commit)
        return locate(self.repos[target.repository], target.address)

    def maker_of(self, target: Target) -> str:
        """The git folder with the run's files. Of several clones, only the one that ran it has."""
        git_dirs = [repo.common_dir for repo in (self.repos[target.repository], *self._given)]
        makers = (each for each in git_dirs if os.path.isdir(folders.run_folder(each, target.run)))
        return next(makers, git_dirs[0])

    def stored(self, target: Target) -> StoredTranscript:
        number, common_dir = target.iteration or 0, self.maker_of(target)
        return StoredTranscript(
            folders.iteration_folder(common_dir, target.run, number), target.run, number
        )

    def live_progress(self, target: Target) -> Progress | None:
        return self.local[target.its_run] if target.its_run in self.live else None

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
        """An iteration's include those on its rows."""
        threads = self.threads(self.review(target))
        return [each for each in threads if target.row is None or each.address == target.address]

    def reread_reviews(self, repository: str) -> None:
        self._take_reviews(repository, read_reviews(self.repos[repository]))

    def _reports(self) -> Iterator[tuple[Report, bool]]:
        """Each with whether it is the last."""
        is_few = self.selection.run or self.selection.last
        first_looks = () if self.entries or is_few else FIRST_LOOKS
        for newest in first_looks:
            report = read_report(self._given, self.selection, newest=newest)
            yield report, False
            if report.commits < newest:
                break
        yield read_report(self._given, self.selection), True

    def _take_report(self, read: tuple[Report, bool]) -> None:
        report, self.is_read = read
        by_folder = {repo.folder: repo for repo in self._given}
        self.repos = {source.name: by_folder[source.path] for source in report.sources}
        self.reviews |= {source.name: dict(source.reviews) for source in report.sources}
        self._notes_tips.clear()
        watched = {
            key: self.entries[key] for key in {*self.local, *self._required} if key in self.entries
        }
        self.entries = entries_of(report)
        for key, entry in watched.items():  # a live run may have been read since this began
            if key not in self.entries or len(entry.iterations) > len(self.entries[key].iterations):
                self.entries[key] = entry
        self._changed()
        self.poll()

    def _news(self) -> Iterator[Callable[[], None]]:
        """Runs in the background, and yields the changes to make."""
        for name, repo in self.repos.items():
            if self._notes_tips.get(name, "") != (tip := repo.resolve(NOTES_REF)):
                self._notes_tips[name] = tip
                yield partial(self._take_reviews, name, read_reviews(repo))
            watcher = self._watchers.setdefault(name, RunWatcher(repo, self.selection))
            recorded = [each.run for each in list(self.entries)] if self.is_whole else None
            for news in watcher.look(recorded):
                yield partial(self._take_news, name, news)

    def _take_news(self, repository: str, news: News) -> None:
        key = Target(repository, news.run)
        self.local[key] = news.progress
        self.live = self.live | {key} if news.alive else self.live - {key}
        self._take_run(key, news.report)

    def _take_run(self, key: Target, report: Report | None) -> None:
        reread = entries_of(report).values() if report else ()
        entry = next((each for each in reread if each.id == key.run), self.entries.get(key))
        self.entries[key] = entry or RunEntry(key.repository, key.run)
        self.entries[key].repository = key.repository
        self._changed()

    def _take_reviews(self, repository: str, reviews: Reviews) -> None:
        if reviews != self.reviews.get(repository):
            self.reviews[repository] = reviews
            self._changed()
