"""The sentences and table cells about other agent tools' commits, for every format."""

from collections.abc import Sequence

from gitaudit.report.model import AgentCommit, Report
from gitaudit.report.other_tools import commit_groups, most_changed
from gitaudit.util.text import counted
from gitaudit.views.formatting import diff_size, percent

GROUP_COLUMNS = ("commits", "share", "tasks", "diff")
_FILES_SHOWN = 5


def heading(report: Report) -> str:
    count = len(report.other_agents)
    share = percent(count / report.commits)
    if share == "0%":
        share = "under 1%"
    return f"{counted(count, 'commit')} by other agent tools, {share} of all {report.commits:,}"


def changed_most(report: Report) -> str:
    """Name the files that they changed most often. Nothing, if none was changed twice."""
    names = []
    for file in most_changed(report.other_agents)[:_FILES_SHOWN]:
        where = f"{file.repository}: " if len(report.sources) > 1 else ""
        if file.commits > 1:
            names.append(f"{where}{file.path} ({file.commits:,})")
    return f"Changed most: {', '.join(names)}" if names else ""


def by_agent(commits: Sequence[AgentCommit]) -> dict[str, dict[str | None, list[AgentCommit]]]:
    """Group commits by agent, then by story, the latest first."""
    groups: dict[str, dict[str | None, list[AgentCommit]]] = {}
    for commit in reversed(commits):
        groups.setdefault(commit.agent_name, {}).setdefault(commit.story_name, []).append(commit)
    return groups


def group_rows(report: Report, by: str) -> list[list[str]]:
    """Return a row for each group of `--by`: its name, then GROUP_COLUMNS."""
    return [
        [name, f"{commits:,}", percent(share), f"{tasks:,}", diff_size(diff)]
        for name, commits, share, tasks, diff in commit_groups(report, by)
    ]
