"""One line's story: what was asked, each attempt, and the tool call that wrote it."""

from collections.abc import Sequence
from typing import NamedTuple

from gitaudit.blame.origin import origin_in
from gitaudit.blame.trace import Stretch
from gitaudit.git.repo import Repo
from gitaudit.history.committed_tasks import tasks_at
from gitaudit.history.query import find_records
from gitaudit.history.selection import Selection
from gitaudit.report.build import read_commits_report
from gitaudit.report.model import Finding, Iteration, Report
from gitaudit.tasks import Task
from gitaudit.transcripts.edits import Edit, Fit, find_edit
from gitaudit.transcripts.stored import StoredTranscript, stored_in


class TaskStory(NamedTuple):
    task: Task
    """As its list had it then."""
    attempts: list[Iteration]
    """Oldest first. The last one landed the line."""
    report: Report
    """Holds the findings and reviews."""
    has_transcript: bool
    edit: Edit | None


class Story(NamedTuple):
    stretch: Stretch
    subject: str | None
    task: TaskStory | None


def tell(repo: Repo, stretch: Stretch, text: str) -> Story:
    """Return the story of a stretch of one line, whose text is given."""
    hunk = stretch.hunk
    subject = repo.objects.commit(hunk.commit).subject if hunk.commit else None
    if len(stretch.origin.iterations) > 1:
        stretch = _narrowed_by_transcripts(repo, stretch, text)
    iteration = stretch.origin.iteration
    if iteration is None:
        return Story(stretch, subject, None)
    task = _task_of(repo, iteration.commit, iteration)
    attempts, report = _attempts(repo, iteration, task)
    transcripts = _transcripts(repo, attempts)
    edit = find_edit(transcripts, hunk.original_path, text)
    review = report.sources[0].reviews.get(iteration.address)
    stretch = stretch._replace(decision=review.decision if review else None)
    return Story(stretch, subject, TaskStory(task, attempts, report, bool(transcripts), edit))


def _narrowed_by_transcripts(repo: Repo, stretch: Stretch, text: str) -> Stretch:
    """Return the stretch with the one task of its squash whose transcript writes the line."""
    writers = [
        each
        for each in stretch.origin.iterations
        for edit in [find_edit(_transcripts(repo, [each]), stretch.hunk.original_path, text)]
        if edit and edit.fit is Fit.LINE
    ]
    return stretch._replace(origin=origin_in(writers)) if len(writers) == 1 else stretch


def _task_of(repo: Repo, commit: str, iteration: Iteration) -> Task:
    record = iteration.record
    listed = tasks_at(repo, commit, record.source).tasks if record.source else ()
    unlisted = Task(record.task, iteration.title)
    return next((task for task in listed if task.id == record.task), unlisted)


def _attempts(repo: Repo, last: Iteration, task: Task) -> tuple[list[Iteration], Report]:
    """Return the attempts that led to an iteration, and a report with their findings."""
    record = last.record
    commits = [last.commit]
    for found in find_records(repo, [last.commit], record.task):
        if (found.record.source, found.record.task) != last.task_key or found.commit in commits:
            continue
        is_earlier_run = found.record.run != record.run
        if is_earlier_run and not _is_same_task(_task_of(repo, found.commit, last), task):
            break  # ids start again with each list
        commits.append(found.commit)
    report = read_commits_report(repo, commits, Selection(task=record.task))
    listed = (each for run in report.all_runs for each in run.iterations)
    earlier = [
        each for each in listed if each.task_key == last.task_key and _order(each) <= _order(last)
    ]
    attempts = sorted(earlier, key=_order) or [last]
    return attempts, report._replace(findings=_own(report.findings, task))


def _order(iteration: Iteration) -> tuple[float, int]:
    return iteration.record.started, iteration.record.iteration


def _own(findings: Sequence[Finding], task: Task) -> list[Finding]:
    return [item for item in findings if item.commit or item.task == task.id]


def _is_same_task(old: Task, new: Task) -> bool:
    return old.title == new.title


def _transcripts(repo: Repo, attempts: Sequence[Iteration]) -> list[StoredTranscript]:
    """Return those of the attempts' transcripts that this clone has, the newest first."""
    return [
        stored
        for attempt in reversed(attempts)
        for stored in stored_in(repo.common_dir, attempt.record.run)
        if stored.iteration == attempt.record.iteration
    ]
