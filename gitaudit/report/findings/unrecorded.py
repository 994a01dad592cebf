"""Runs that left a trace but no record, and so would pass for a quiet night."""

import re
from collections.abc import Collection, Iterator, Mapping

from gitaudit.git.diff import Entry, FileChange
from gitaudit.git.repo import Repo
from gitaudit.history.query import recent_records
from gitaudit.history.window import find_tips
from gitaudit.report.model import Finding
from gitaudit.runs import folders
from gitaudit.util.text import counted

_HARNESS = re.compile(rb"^- \*\*Harness\*\*: .*, run ([\w.-]+), iteration (\d+)", re.MULTILINE)


def squashed_away(
    repo: Repo, log_changes: Mapping[str, FileChange], recorded: Collection[str]
) -> Iterator[Finding]:
    """A squash under a new message keeps a run's log entries, and drops its records."""
    added = {
        commit: _logged(repo, change.new) - _logged(repo, change.old)
        for commit, change in log_changes.items()
    }
    lost = {run: commit for commit in added for run, _ in added[commit] if run not in recorded}
    if not lost:
        return
    elsewhere = {each.record.run for each in recent_records(repo, find_tips(repo).revisions)}
    for run in sorted(lost.keys() - elsewhere):
        commit = lost[run]
        message = f"{commit[:8]} holds the log entries of run {run}, but not its records"
        evidence = "A squash under a new message loses the cost and the proof; a merge keeps them."
        command = f"gitaudit show {commit[:8]}"
        yield Finding("missing-iteration", commit, message, command, evidence, run)


def _logged(repo: Repo, log: Entry | None) -> set[tuple[str, bytes]]:
    text = (log and repo.objects.blob(log.id)) or b""
    return {(run.decode(), number) for run, number in _HARNESS.findall(text)}


def newest_local_run(repo: Repo, since: float, known: Collection[str | None]) -> Iterator[Finding]:
    """Until its first commit, only the clone that started a run knows of it."""
    runs = folders.list_runs(repo.common_dir)
    if not runs or (run := runs[-1]) in known:
        return
    from gitaudit.runs.status import has_events, run_status

    status = run_status(repo.common_dir, run) if has_events(repo.common_dir, run) else {}
    if not status or (status.get("started", 0) < since and not status["alive"]):
        return
    if status["alive"]:
        message = f"Run {run} is still running here, with nothing recorded yet"
        yield Finding("no-end", None, message, "gitaudit follow")
    elif status["iterations"]:
        message = f"No branch holds the {counted(status['iterations'], 'iteration')} of run {run}"
        evidence = "It ran here. Its branch has since been deleted or rewound."
        yield Finding("missing-iteration", None, message, f"gitaudit outline {run}", evidence)
    elif status["state"] not in ("complete", "stopped"):
        message = f"Run {run} stopped ({status['state']}) before it recorded anything"
        yield Finding("stopped", None, message, "gitaudit status", status.get("message", ""))
