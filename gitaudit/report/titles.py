"""Names the tasks that a run did not finish. Only a `done` commit holds its task's title."""

from contextlib import ExitStack, closing, suppress

from gitaudit.git.repo import Repo
from gitaudit.history.committed_tasks import tasks_at
from gitaudit.report.model import Iteration, Report, Run
from gitaudit.util.errors import GitauditError


def with_titles(report: Report) -> Report:
    """Return the report with a title for each task of each run, from its list as it then was."""
    with ExitStack() as opened:
        repos = {
            source.name: opened.enter_context(closing(Repo.open(source.path)))
            for source in report.sources
        }
        return report._replace(runs=[_titled(run, repos[run.repository]) for run in report.runs])


def _titled(run: Run, repo: Repo) -> Run:
    titles = {each.record.task: each.title for each in run.iterations if each.title}
    if untitled := [each for each in run.iterations if each.record.task not in titles]:
        titles = _listed_titles(repo, untitled[-1]) | titles
    iterations = [each._replace(title=titles.get(each.record.task, "")) for each in run.iterations]
    return run._replace(iterations=iterations)


def _listed_titles(repo: Repo, iteration: Iteration) -> dict[str, str]:
    with suppress(GitauditError):  # the list was not committed, or cannot be read
        if source := iteration.record.source:
            return {task.id: task.title for task in tasks_at(repo, iteration.commit, source).tasks}
    return {}
