"""Sums up the commits of other agent tools, which have no record."""

import re
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

from gitaudit.report.model import AgentCommit, Diff, Report, total_diff
from gitaudit.util.grouping import grouped

FILES_NAMED = 10
_DAY = 24 * 3600
# Loops commit a story as a feature. A fix or a chore under its id follows it up.
_STORY_TITLE = re.compile(r"(?:feat(?:\([^)]*\))?: )?\[?[A-Z][\w-]*\]?(?::| -)? +(.+)")

_KEYS: dict[str, Callable[[AgentCommit], str]] = {
    "agent": lambda commit: commit.agent_name,
    "model": lambda commit: commit.model or "unknown",
    "task": lambda commit: commit.story_name or "none",
    "day": lambda commit: time.strftime("%Y-%m-%d", time.localtime(commit.time)),
}


class CommitGroup(NamedTuple):
    name: str
    commits: int
    share: float
    """Of all commits in the window."""
    tasks: int
    diff: Diff | None


class ChangedFile(NamedTuple):
    repository: str
    path: str
    commits: int


def with_stories(commits: Iterable[AgentCommit]) -> Iterator[AgentCommit]:
    """Number the stories that share an id, as ids start again with each list. Oldest come first.

    A new title starts a story, unless it follows straight on from another with the same id.
    """
    titles: dict[tuple[str, str], dict[str, int]] = {}
    latest: dict[tuple[str, str], AgentCommit] = {}
    previous_task: dict[str, str] = {}
    for commit in commits:
        if commit.task:
            key = (commit.repository, commit.task)
            known = titles.setdefault(key, {})
            before = latest.get(key, commit)
            story = before.story
            if found := _STORY_TITLE.match(commit.subject):
                follows_on = (
                    previous_task.get(commit.repository) == commit.task
                    and commit.time - before.time < _DAY
                )
                new = story if follows_on or not known else max(known.values()) + 1
                story = known.setdefault(found[1].casefold(), new)
                previous_task[commit.repository] = commit.task
            commit = latest[key] = commit._replace(story=story)
        yield commit


def commit_groups(report: Report, by: str) -> list[CommitGroup]:
    """Return the groups for `--by`: days and tasks oldest first, the others busiest first."""
    groups = [
        CommitGroup(
            name,
            len(members),
            len(members) / report.commits,
            len({(each.repository, each.story_name) for each in members if each.task}),
            total_diff(each.diff for each in members),
        )
        for name, members in grouped(report.other_agents, _KEYS[by]).items()
    ]
    if by in ("agent", "model"):
        groups.sort(key=lambda group: -group.commits)
    return groups


def most_changed(commits: Sequence[AgentCommit]) -> list[ChangedFile]:
    """Return the files that the most of these commits changed."""
    counts = Counter((each.repository, path) for each in commits for path in each.paths)
    return [ChangedFile(*file, count) for file, count in counts.most_common(FILES_NAMED)]
