"""`one-commit-per-task`: a run finishes each task once, and only that commit changes code."""

import heapq
from collections.abc import Iterable, Iterator
from typing import Final

from gitaudit.gate.change import Change
from gitaudit.gate.policy import Policy
from gitaudit.gate.violation import Violation
from gitaudit.git.commit import Commit
from gitaudit.git.repo import Repo
from gitaudit.log.layout import is_log_file
from gitaudit.record import AGENT_DOMAIN, Record
from gitaudit.trailers import parse_records, quotes_records

RULE: Final = "one-commit-per-task"
# The search for a run's first iteration gives up after this many commits without one of its own.
LOOK_BACK = 2_000
# A first iteration has no earlier ones, unless it is a copy, whose original would be close by.
LOOK_BACK_FROM_FIRST = 50
_NEW_RUN = "Run `git reset --soft HEAD^`, and record the work in a new run with `gitaudit commit`."
_LOG_ALONE = "Move the code to a commit of its own; a task's code lands in its done commit."
_NOT_A_RECORD = (
    "If the work is a person's, keep it, and take the `Gitaudit-` lines out of the message: "
    "`git commit --amend`, or `git rebase -i` for an older commit. The log keeps the record."
)


class FinishedTasks:
    """The tasks that each run finished, in the commits being judged and just before them."""

    def __init__(self, repo: Repo) -> None:
        self._repo = repo
        self._done: dict[str, dict[str, tuple[tuple[str, int], ...]]] = {}
        """By run and task, each commit that finished it, with the iteration's number."""
        self._searched_runs: set[str] = set()
        self._queued: set[str] = set()
        self._starts: list[str] = []
        self._commits_read = 0
        self._queue: list[tuple[int, str, Commit]] = []

    def look_back_from(self, commits: Iterable[str]) -> None:
        """Add commits that lie just before those being judged, as places to search from."""
        self._starts += commits

    def add(self, commit: str, record: Record, *, may_repeat: bool) -> str | None:
        """Note a record. If it is `done`, return an ancestor that did the same task in its run.

        With `may_repeat`, the same iteration may land again, as by a cherry-pick after a revert.
        """
        if record.run not in self._searched_runs:
            self._look_back(record)
        for other, iteration in self.note(commit, record):
            if other == commit or (may_repeat and iteration == record.iteration):
                continue
            # The same iteration on another branch is a rebased copy, which is no fault.
            if self._repo.is_ancestor(other, commit):
                return other
        return None

    def note(self, commit: str, record: Record) -> tuple[tuple[str, int], ...]:
        """If a record is `done`, note that, and return the others that finished its task."""
        if record.status != "done":
            return ()
        tasks = self._done.setdefault(record.run, {})
        earlier = tasks.get(record.task, ())
        tasks[record.task] = (*earlier, (commit, record.iteration))
        return earlier

    def _look_back(self, record: Record) -> None:
        """Read earlier commits, newest first, until the first iteration of this record's run."""
        remaining = LOOK_BACK
        if record.iteration <= 1:
            remaining = max(LOOK_BACK_FROM_FIRST - self._commits_read, 0)
        self._enqueue(self._starts)
        self._starts = []
        while self._queue and remaining and record.run not in self._searched_runs:
            _, _, commit = heapq.heappop(self._queue)
            self._enqueue(commit.parents)
            remaining -= 1
            self._commits_read += 1
            for found in parse_records(commit.message).records:
                self.note(commit.id, found)
                if found.iteration == 1:
                    self._searched_runs.add(found.run)
                if found.run == record.run:
                    remaining = LOOK_BACK
        self._searched_runs.add(record.run)

    def _enqueue(self, ids: Iterable[str]) -> None:
        for commit_id in ids:
            if commit_id not in self._queued:
                self._queued.add(commit_id)
                if found := self._repo.objects.read(commit_id):  # a shallow clone just ends
                    commit = Commit(found.id, found.data)
                    heapq.heappush(self._queue, (-commit.committer.time, commit.id, commit))


def check(
    change: Change, commit: Commit, policy: Policy, finished: FinishedTasks
) -> Iterator[Violation]:
    records = change.records.records if change.records else ()
    if not records:
        return
    by_agent = change.role == "agent"
    # Anyone else could leave the trailers out, so to refuse those they quote would guard nothing.
    if not by_agent and quotes_records(commit.message, commit.parents):
        for record in records:
            finished.note(commit.id, record)
        return
    for record in records:
        if earlier := finished.add(commit.id, record, may_repeat=not by_agent):
            message = f"run {record.run} already finished {record.task} in {earlier[:12]}"
            yield change.violation(RULE, None, message, _NEW_RUN if by_agent else _NOT_A_RECORD)
    # A host's squash may take one commit's body as its own, but it has a person as its author.
    is_iteration = by_agent or commit.author.email.endswith(f"@{AGENT_DOMAIN}")
    if is_iteration and all(record.status != "done" for record in records):
        for file in change.files:
            if not is_log_file(file.path, policy.config.log):
                message = f"changed in a commit whose status is {records[0].status}, not done"
                yield change.violation(
                    RULE, file.path, message, _LOG_ALONE if by_agent else _NOT_A_RECORD
                )
