"""Finds what waits for a person whatever the window, and so withholds a report's all-clear."""

import shlex
from collections.abc import Iterator

from gitaudit.config.loop_toml import settings_at
from gitaudit.git.repo import Repo
from gitaudit.history.committed_tasks import tasks_at
from gitaudit.history.nights import find_nights, load_with_nights
from gitaudit.history.query import recent_records
from gitaudit.history.standings import find_held_up
from gitaudit.history.task_history import Attempt, read_task_history
from gitaudit.history.unreviewed import UnreviewedBranch, find_unreviewed
from gitaudit.record import NEEDS_A_PERSON
from gitaudit.report.findings.stops import Resume, waiting_for_a_person
from gitaudit.report.model import Finding, FindingKind, Report
from gitaudit.report.repository import with_repository
from gitaudit.tasks import TaskList, load_tasks
from gitaudit.tasks.load import task_lists
from gitaudit.util.errors import GitauditError
from gitaudit.util.text import counted, listed


def find_outside(repo: Repo, name: str, report: Report) -> list[Finding]:
    """Return unmerged work, and the questions and blockers that the report's findings leave out."""
    branches = find_unreviewed(repo)
    nights = find_nights(repo, branches)
    found = [
        item
        for tasks in _current_lists(repo)
        for item in _held_up(repo, name, tasks, nights, report)
    ]
    found += _unmerged(repo, branches, report)
    return list(with_repository(found, repo, name))


def _unmerged(repo: Repo, branches: list[UnreviewedBranch], report: Report) -> Iterator[Finding]:
    """Yield an item for each branch, oldest first.

    One that a range asked for is left out, and so is one that holds only a run that is still live.
    """
    known = {
        each.address
        for run in report.all_runs
        if run.live or report.selection.revisions
        for each in run.iterations
    }
    for branch in reversed(branches):
        if branch.addresses <= known:
            continue
        if done := branch.done_tasks:
            held = f"{counted(len(done), 'finished task')} ({listed(done)})"
        else:
            held = f"{counted(len(branch.iterations), 'attempt')} and no finished task"
        if repo.bare:
            command = ["report", f"HEAD..{branch.name}"]
        else:
            command = ["review", branch.name] if len(branches) > 1 else ["review"]
        message = f"{branch.name} is not merged yet: it has {held}"
        yield Finding(FindingKind.UNMERGED, branch.tip, message, shlex.join(["gitaudit", *command]))


def _current_lists(repo: Repo) -> Iterator[TaskList]:
    """Yield the configured task list, and the one that the newest iteration was given."""
    head = repo.resolve("HEAD")
    if not head:
        return
    newest = next((found.record.source for found in recent_records(repo, [head])), None)
    for path in dict.fromkeys(filter(None, [_usual_list(repo), newest])):
        try:
            yield tasks_at(repo, head, path) if repo.bare else load_tasks(repo.root, path)
        except GitauditError:  # it is gone or broken, which `gitaudit tasks` explains
            continue


def _usual_list(repo: Repo) -> str | None:
    try:
        if configured := settings_at(repo).tasks:
            return configured
    except GitauditError:
        return None
    lists = [] if repo.bare else task_lists(repo.root)
    return lists[0] if len(lists) == 1 else None


def _held_up(
    repo: Repo, name: str, tasks: TaskList, nights: list[UnreviewedBranch], report: Report
) -> Iterator[Finding]:
    if not tasks.left:
        return
    branches: dict[str, UnreviewedBranch] = {}
    if nights and not repo.bare:
        tasks, history, branches = load_with_nights(repo, tasks.path, nights)
    else:
        history = read_task_history(repo, tasks)
    resume = Resume(repo)
    held_up = find_held_up(repo, tasks, history)
    listing = resume.listing(tasks.path)
    is_raised = _ended_a_run(tasks.path, name, report)
    marked = []
    for task in tasks.left:
        if last := held_up.get(task.id):
            if not _is_covered(last, name, report):
                branch = branches[task.id].name if task.id in branches else None
                yield waiting_for_a_person(last.record, last.commit, branch, resume)
        elif is_raised:
            continue
        elif task.question:
            message = f"{task.id}: {task.question}"
            yield Finding(FindingKind.DECIDE, None, message, listing, task=task.id)
        elif task.state == "blocked":
            marked.append(task.id)
    if marked:
        message = f"{tasks.path} marks {counted(len(marked), 'task')} as blocked: {listed(marked)}"
        yield Finding(FindingKind.BLOCKED, None, message, listing)


def _ended_a_run(task_list: str, name: str, report: Report) -> bool:
    """Return whether the report already says that this list held back the rest of a run."""
    stopped = {item.run for item in report.findings if item.kind is FindingKind.STOPPED}
    return any(
        run.stop and run.stop.reason in NEEDS_A_PERSON
        for run in report.runs
        if run.id in stopped
        and (run.repository, run.iterations[-1].record.source) == (name, task_list)
    )


def _is_covered(attempt: Attempt, name: str, report: Report) -> bool:
    """Return whether the report raises this attempt, or holds a later one on another branch."""
    record = attempt.record
    is_raised = any(
        item.kind in NEEDS_A_PERSON and (item.run, item.task) == (record.run, record.task)
        for item in report.findings
    )
    return is_raised or any(
        each.task_key == (record.source, record.task) and each.record.started > record.started
        for run in report.runs
        if run.repository == name
        for each in run.iterations
    )
