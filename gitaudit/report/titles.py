"""Names the tasks that a run did not finish. Only a `done` commit holds its task's title."""

from collections.abc import Callable
from contextlib import ExitStack, closing, suppress
from functools import cache

from gitaudit.git.repo import Repo
from gitaudit.history.committed_tasks import tasks_without_specs
from gitaudit.report.model import Iteration, Report, Run
from gitaudit.util.errors import GitauditError
from gitaudit.util.secrets import mask_secrets


def with_titles(report: Report) -> Report:
    """Return the report with a title for each task of each run, from its list as it then was."""
    with ExitStack() as opened:
        paths = {source.name: source.path for source in report.sources}
        repo_named = cache(lambda name: opened.enter_context(closing(Repo.open(paths[name]))))
        return report._replace(runs=[_titled(run, repo_named) for run in report.runs])


def _titled(run: Run, repo_named: Callable[[str], Repo]) -> Run:
    titles = {each.record.task: each.title for each in run.iterations if each.title}
    if untitled := [each for each in run.iterations if each.record.task not in titles]:
        titles = _listed_titles(repo_named(run.repository), untitled[-1]) | titles
    iterations = [
        each if each.title else each._replace(title=titles.get(each.record.task, ""))
        for each in run.iterations
    ]
    return run._replace(iterations=iterations)


def _listed_titles(repo: Repo, iteration: Iteration) -> dict[str, str]:
    if not (source := iteration.record.source):
        return {}
    with suppress(GitauditError):  # a partial clone may lack the list
        tasks = tasks_without_specs(repo, iteration.commit, source).tasks
        return {task.id: mask_secrets(task.title) for task in tasks}
    return {}
