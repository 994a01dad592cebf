"""The work that a review is about: on another branch, or on the current one already."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache
from itertools import pairwise, takewhile
from pathlib import Path
from typing import NamedTuple

from gitaudit.git.graph import merge_base, parents_of, walk
from gitaudit.git.repo import Repo
from gitaudit.history.committed_tasks import tasks_at
from gitaudit.history.decisions import Decision
from gitaudit.history.query import find_records
from gitaudit.history.rewording import Rewording, Rewordings
from gitaudit.history.selection import Selection
from gitaudit.history.task_history import Attempt, load_with_history, task_list_path
from gitaudit.history.unreviewed import UnreviewedBranch, find_unreviewed
from gitaudit.report.build import read_commits_report
from gitaudit.report.model import Finding, Iteration, Report, Run
from gitaudit.report.own_findings import SHARED_KINDS, find_shared_problems, with_subjects
from gitaudit.review.notes import Review
from gitaudit.runs.lock import require_no_loop
from gitaudit.tasks import Task, TaskList
from gitaudit.util.errors import GitauditError
from gitaudit.util.grouping import grouped
from gitaudit.util.text import listed, one_line


class TaskWork(NamedTuple):
    """One task, with its attempts in the work under review."""

    task: Task
    source: str
    """The task list's path."""
    attempts: Sequence[Iteration]
    """Oldest first."""
    findings: Sequence[Finding]
    recorded: Decision | None
    """The decision that an earlier review signed, as one with `--pr` does."""
    rewording: Rewording | None = None
    is_superseded: bool = False
    """Later work has the same id, and owns the mark in the list."""

    @property
    def id(self) -> str:
        return self.task.id

    @property
    def landed(self) -> Iteration | None:
        """The attempt whose code is on the branch, if there is one."""
        return next((each for each in self.attempts[::-1] if each.done and not each.reverted), None)

    @property
    def last(self) -> Iteration:
        """The attempt that a decision names."""
        return self.landed or self.attempts[-1]


class Work(NamedTuple):
    branch: UnreviewedBranch | None
    """None if it is on the current branch."""
    name: str
    tip: str
    tasks: Sequence[TaskWork]
    """In the order of their last attempts."""
    findings: Sequence[Finding] = ()
    """Those about no one task."""
    other_commits: Sequence[str] = ()
    """The commits that come with the branch, and that no iteration made."""
    also_waiting: Sequence[str] = ()
    """The other branches with unreviewed work."""

    @property
    def task_lists(self) -> list[str]:
        return list(dict.fromkeys(each.source for each in self.tasks))

    @property
    def names(self) -> list[str]:
        """What names each task: its id or, where two have the same, its iteration."""
        uses = Counter(each.id for each in self.tasks)
        return [each.last.address if uses[each.id] > 1 else each.id for each in self.tasks]

    def named(self, name: str) -> TaskWork:
        """Return the task with this id or title."""
        tasks = [
            each.task._replace(id=own, depends_on=(), parts=())
            for own, each in zip(self.names, self.tasks, strict=True)
        ]
        if len(alike := [each for each in self.tasks if each.id == name]) > 1:
            choices = " or ".join(f"{each.last.address} ({each.task.title})" for each in alike)
            raise GitauditError(
                f"{name} names {len(alike)} tasks on {self.name}",
                f"Name one by its iteration: {one_line(choices)}.",
            )
        try:
            wanted = TaskList("", tasks, {}).named(name).id
        except GitauditError:
            raise GitauditError(
                f"{name} is not among the unreviewed tasks on {self.name}",
                f"Those are {listed([task.id for task in tasks], 20)}.",
            ) from None
        return self.tasks[[task.id for task in tasks].index(wanted)]


def find_work(
    repo: Repo, branch: str | None, names: Sequence[str], tasks_path: str | None
) -> Work | None:
    """Return the work on `branch`, or else the newest unreviewed work that has the named tasks."""
    require_no_loop(repo)
    if not repo.resolve("HEAD"):
        return None
    if branch and branch == repo.branch():
        return _on_current_branch(repo, names, tasks_path)
    waiting = find_unreviewed(repo, with_copies=bool(branch))
    if branch:
        named = [each for each in waiting if branch in (each.name, each.ref)]
        pushed = [each for each in waiting if each.is_remote and each.name.endswith(f"/{branch}")]
        if not (named or pushed):
            raise GitauditError(
                f"{branch} is not a branch with unreviewed work",
                f"These are: {listed([each.name for each in waiting])}."
                if waiting
                else "There is none. If another machine pushed it, add --fetch.",
            )
        return _ready(repo, _on_branch(repo, (named or pushed)[0], tasks_path))
    first = None
    for each in waiting:
        others = [other.name for other in waiting if other is not each]
        work = _on_branch(repo, each, tasks_path)._replace(also_waiting=others)
        if _has_all(work, names):
            return _ready(repo, work)
        first = first or work
    here = _on_current_branch(repo, names, tasks_path)
    return here if here and (not first or _has_all(here, names)) else first


def _has_all(work: Work, names: Sequence[str]) -> bool:
    try:
        return all(work.named(name) for name in names)
    except GitauditError:
        return False


def _ready(repo: Repo, work: Work) -> Work:
    """Return the work, or raise if a loop is still adding to it."""
    if work.branch and work.branch.worktree and Path(work.branch.worktree).is_dir():
        require_no_loop(Repo.open(work.branch.worktree))
    return work


def _on_branch(repo: Repo, branch: UnreviewedBranch, tasks_path: str | None) -> Work:
    graph = walk(repo, branch.tip, "^HEAD")
    report = read_commits_report(repo, list(graph), Selection())
    iterations = [each for run in report.all_runs for each in run.iterations]
    wanted = branch.addresses
    # A report may go by another copy of the branch, which has undone more or less than this one.
    lacking = [
        each._replace(reverted=each.address in branch.reverted)
        for each in iterations
        if each.address in wanted
    ]
    position = {commit: number for number, commit in enumerate(graph)}
    lacking.sort(key=lambda each: position[each.commit])
    tasks, findings = _by_task(repo, branch.tip, lacking, report, tasks_path)
    others = [
        commit
        for commit, parents in graph.items()
        if len(parents) == 1 and "\nGitaudit-" not in repo.objects.commit(commit).message
    ]
    return Work(branch, branch.name, branch.tip, tasks, findings, others)


def _on_current_branch(repo: Repo, names: Sequence[str], tasks_path: str | None) -> Work | None:
    """Return the attempts at the current list's tasks since the last decision on each.

    A task whose id is in `names` counts if it has only a claim, so that a person can sign one.
    """
    try:
        path = task_list_path(repo, tasks_path)
    except GitauditError:
        return None
    task_list, history = load_with_history(repo, path)
    left = {task.id for task in task_list.left}

    def is_undecided(attempt: Attempt) -> bool:
        made = attempt.decision
        return not made or (attempt.record.task in names and not made.signed)

    attempts = [
        each
        for task_id, past in history.items()
        if past.finished_by or task_id in left  # or else a person has closed it by hand
        for each in takewhile(is_undecided, past.attempts)
    ]
    if not attempts:
        return None
    commits = list(dict.fromkeys(each.commit for each in attempts))
    report = read_commits_report(repo, commits, Selection())
    wanted = {each.record.address for each in attempts}
    reported = {each.address for run in report.all_runs for each in run.iterations}
    if copies := wanted - reported:  # a report counts work only where it first landed
        runs = {each.record.run for each in attempts if each.record.address in copies}
        found = (each for run in runs for each in find_records(repo, ["HEAD"], run))
        commits += {each.commit for each in found if each.record.address in copies}
        report = read_commits_report(repo, list(dict.fromkeys(commits)), Selection())
    iterations = [each for run in report.all_runs for each in run.iterations]
    iterations = [each for each in iterations if each.address in wanted]
    tip = repo.objects.commit("HEAD").id
    tasks, findings = _by_task(repo, tip, iterations, report, path)
    return Work(None, repo.branch() or "HEAD", tip, tasks, findings)


def _require_history(repo: Repo, tip: str, iterations: Sequence[Iteration]) -> None:
    """Raise if a shallow clone cuts the work short: tasks would land that nobody was shown."""
    if not repo.shallow:
        return
    parents = parents_of(repo, [each.commit for each in iterations])
    if not (all(parents.values()) and merge_base(repo, "HEAD", tip)):
        raise GitauditError(
            "this shallow clone lacks some of the work to review",
            "Run `git fetch --unshallow`, then review again.",
        )


def _by_task(
    repo: Repo,
    tip: str,
    iterations: Sequence[Iteration],
    report: Report,
    tasks_path: str | None,
) -> tuple[list[TaskWork], list[Finding]]:
    """Return each task's work, and the findings that belong to none."""
    _require_history(repo, tip, iterations)
    findings = [item for item in report.findings if item.kind not in SHARED_KINDS]
    subjects = list(with_subjects(findings, report.all_runs))
    reviews = report.sources[0].reviews
    found = []
    for work in _tasks_with_attempts(repo, tip, iterations, tasks_path):
        addresses = {each.address for each in work.attempts}
        own = [item for item, about in subjects if any(each.address in addresses for each in about)]
        decision = reviews.get(work.last.address, Review()).decision
        if decision and decision.signed:
            work = work._replace(recorded=decision, rewording=None)
        elif work.landed:
            own += find_shared_problems(Run(work.last.record.run, "", None, [work.landed], None))
        found.append(work._replace(findings=own))
    order = {each.address: number for number, each in enumerate(iterations)}
    found.sort(key=lambda each: order[each.last.address])
    placed = {item for each in found for item in each.findings}
    return found, [item for item in findings if item not in placed]


def _tasks_with_attempts(
    repo: Repo, tip: str, iterations: Sequence[Iteration], tasks_path: str | None
) -> Iterator[TaskWork]:
    """Yield one for each change that would land, even where two have the same id."""
    list_now = cache(lambda source: list_at(repo, tip, source))
    rewordings_in = cache(lambda path: Rewordings(repo, tip, path))
    for (source, task_id), attempts in grouped(iterations, lambda each: each.task_key).items():
        source = source or task_list_path(repo, tasks_path)
        tasks = list_now(source)
        rewordings = rewordings_in(tasks.path)
        replaced = [each for each in attempts if rewordings.is_replaced(each.record, each.commit)]
        current = _apart([each for each in attempts if each not in replaced])
        for own in _apart(replaced):
            task = tasks_at(repo, own[-1].commit, source).find(task_id)
            yield TaskWork(task or Task(task_id, ""), source, own, (), None, is_superseded=True)
        for own in current:
            task = tasks.find(task_id) or Task(task_id, own[-1].title)
            work = TaskWork(task, source, own, (), None, is_superseded=own is not current[-1])
            if done := work.landed:
                work = work._replace(rewording=rewordings.of(done.record, done.commit))
            yield work


def _apart(attempts: Sequence[Iteration]) -> list[Sequence[Iteration]]:
    """Cut a task's attempts into stretches of which each has landed at most once."""
    landed = [number for number, each in enumerate(attempts) if each.result == "done"]
    cuts = [0, *(number + 1 for number in landed[:-1]), len(attempts)]
    return [attempts[start:end] for start, end in pairwise(cuts) if start < end]


def list_at(repo: Repo, commit: str, source: str) -> TaskList:
    """Return the list that a record names or, if the user has moved it, the one now in use."""
    tasks = tasks_at(repo, commit, source)
    with suppress(GitauditError):  # there is no list now
        return tasks if tasks.tasks else tasks_at(repo, commit, task_list_path(repo))
    return tasks
