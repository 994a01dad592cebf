"""Finds questions, blocked tasks and runs that ended badly or not at all, and how to resume."""

import os
import shlex
import tomllib
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from functools import cached_property

from gitaudit.config.config_toml import LOOP_PATH
from gitaudit.git.refs import branch_checkouts
from gitaudit.git.repo import Repo
from gitaudit.record import NEEDS_A_PERSON, Record, Stop, StopReason
from gitaudit.report.model import Finding, FindingKind, Iteration, Note, Run
from gitaudit.runs.task_messages import TaskMessages
from gitaudit.util.text import counted

_BY_CTRL_C = "stopped by Ctrl-C"


def is_inside(repo: Repo) -> bool:
    return f"{os.getcwd()}/".startswith(f"{repo.folder}/")


class Resume:
    """Builds the command that resumes a run on its own branch, with its own task list.

    A plain `gitaudit run` on another branch would do, and pay for, the night's tasks again.
    """

    def __init__(self, repo: Repo) -> None:
        self._repo = repo
        self._starts: dict[str | None, str] = {}

    def command(self, run: Run, *arguments: str) -> str:
        return self.on(run.branch, run.iterations[-1].record.source, *arguments)

    def on(self, branch: str | None, task_list: str | None, *arguments: str) -> str:
        if branch not in self._starts:
            self._starts[branch] = self._start(branch)
        words = [*self._list_option(task_list), *arguments]
        return " ".join([self._starts[branch], *map(shlex.quote, words)])

    def listing(self, task_list: str | None) -> str:
        """Return the command that shows a task list."""
        return shlex.join(["gitaudit", "tasks", *self._list_option(task_list)])

    def _list_option(self, task_list: str | None) -> list[str]:
        if not task_list or task_list == self._usual_task_list:
            return []
        if is_inside(self._repo):
            task_list = os.path.relpath(os.path.join(self._repo.folder, task_list))
        return ["--tasks", task_list]

    def has_answer(self, record: Record) -> bool:
        """Return whether a new message waits in this clone for the record's task."""
        messages = TaskMessages(self._repo.common_dir).new_for(record.source)
        return any(message.task == record.task for message in messages)

    def _start(self, branch: str | None) -> str:
        repo = self._repo
        here = repo.branch()
        trees = self._work_trees
        local = f"refs/heads/{branch}" in trees
        ref = f"refs/heads/{branch}" if local else f"refs/remotes/{branch}"
        if (
            not branch
            or ref not in trees
            or (repo.resolve("HEAD") and repo.is_ancestor(ref, "HEAD"))
        ):
            return "gitaudit run"
        if local:
            worktree = "--worktree " if trees[ref] else ""
            return f"gitaudit run {worktree}--branch {shlex.quote(branch)}"
        remote, _, name = branch.partition("/")
        if f"refs/heads/{name}" not in trees:
            return f"gitaudit run --branch {shlex.quote(name)}"
        switch = "" if name == here else f"git switch {shlex.quote(name)} && "
        return f"{switch}git pull {shlex.join([remote, name])} && gitaudit run"

    @cached_property
    def _work_trees(self) -> dict[str, str]:
        """Each branch, with the folder where it is checked out, if any."""
        return branch_checkouts(self._repo)

    @cached_property
    def _usual_task_list(self) -> str | None:
        with suppress(ValueError):
            settings = self._repo.objects.blob(f"HEAD:{LOOP_PATH}") or b""
            return os.path.normpath(str(tomllib.loads(settings.decode("utf-8-sig")).get("tasks")))
        return None


def find_stops(
    runs: Sequence[Run], ending_outside: Collection[str], ran_here: Collection[str], resume: Resume
) -> Iterator[Finding | Note]:
    """Yield the stops in `runs`, oldest first, that later work has not resolved."""
    latest = _latest_attempts(runs)
    by_id = {run.id: run for run in runs}
    for iteration in latest.values():
        if iteration.record.status in NEEDS_A_PERSON:
            branch = by_id[iteration.record.run].branch
            yield waiting_for_a_person(iteration.record, iteration.commit, branch, resume)
    finished = {
        run.iterations[-1].record.source: run.started
        for run in runs
        if run.stop and not run.stop.tasks_left and run.iterations[-1].verified
    }
    for run in runs:
        last = run.iterations[-1]
        last_attempt = latest[last.task_key]
        task_done_since = last_attempt.done and last_attempt.record.run != run.id
        settled = task_done_since or finished.get(last.record.source, 0) >= int(run.ended)
        if run.live:
            yield Note(f"Run {run.id} is still running here: gitaudit follow")
        elif run.stop is None:
            # From another clone, a run with no end may be alive whatever others have done since.
            if run.id not in ending_outside and (not settled or run.id not in ran_here):
                yield _no_end(run, run.id in ran_here, resume)
        elif not settled:
            yield from _early_end(run, run.stop, resume)


def _latest_attempts(runs: Sequence[Run]) -> dict[tuple[str | None, str], Iteration]:
    """Return the newest attempt at each task that needed a person, or that a run ended on."""
    iterations = [iteration for run in runs for iteration in run.iterations]
    tasks = {run.iterations[-1].task_key for run in runs}
    tasks |= {each.task_key for each in iterations if each.record.status in NEEDS_A_PERSON}
    latest: dict[tuple[str | None, str], Iteration] = {}
    for iteration in (each for each in iterations if each.task_key in tasks):
        earlier = latest.get(iteration.task_key)
        if iteration.verified or not (earlier and earlier.verified):
            latest[iteration.task_key] = iteration
    return latest


def waiting_for_a_person(
    record: Record, commit: str, branch: str | None, resume: Resume
) -> Finding:
    """Return the finding about an attempt that asked a question, or was blocked."""
    reason = record.reason or "it gave no reason"
    evidence = ""
    if record.status == "decide":
        message = f"{record.task} asks: {reason}"
        command = resume.on(branch, record.source, record.task)
        if resume.has_answer(record):
            evidence = "Your answer waits for its next attempt."
        else:
            command = f'gitaudit steer --task {shlex.quote(record.task)} "ANSWER" && {command}'
    else:
        message = f"{record.task} is blocked: {reason}"
        command = f"gitaudit show {shlex.quote(record.task)}"
        if record.denied:
            evidence = f"It was denied: {record.denied}."
    kind = FindingKind(record.status)
    return Finding(kind, commit, message, command, evidence, record.run, record.task)


def _no_end(run: Run, ran_here: bool, resume: Resume) -> Finding:
    last = run.iterations[-1]
    if ran_here:
        message = f"Run {run.id} has no recorded end, and is no longer running here"
        command = resume.command(run)
    elif last.from_entry:
        message = f"Run {run.id} has no recorded end here: perhaps only part of it was merged"
        command = "gitaudit report --fetch"
    else:
        message = f"Run {run.id} has no recorded end: it may still be running, or have crashed"
        command = "gitaudit report --fetch"
    evidence = f"Its last record is iteration {last.record.iteration}, on {last.record.task}."
    return Finding.about(last, FindingKind.NO_END, message, evidence, command)


def _early_end(run: Run, stop: Stop, resume: Resume) -> Iterator[Finding]:
    last = run.iterations[-1]
    status = last.record.status
    reason = stop.known_reason or StopReason.ERROR  # an unknown reason is worth a look too
    left = f"{counted(stop.tasks_left, 'task')} left"
    evidence = "" if last.done else f"{last.record.task} {status}: {last.record.reason or ''}"
    evidence = evidence.removesuffix(": ")
    if reason is StopReason.STOPPED or last.record.reason == _BY_CTRL_C:
        return
    if reason.needs_a_person:
        if stop.tasks_left and all(each.record.status != stop.reason for each in run.iterations):
            message = f"Run {run.id} ended with {left}, which the task list holds back"
            command = resume.listing(last.record.source)
            yield Finding.about(last, FindingKind.STOPPED, message, evidence, command)
    elif status == "limit" or (stop.tasks_left and (reason.is_cap or reason is StopReason.LIMIT)):
        cause = f"its {reason}" if reason.is_cap else "a limit"
        message = f"Run {run.id} stopped at {cause}, with {left}"
        yield Finding.about(last, FindingKind.LIMIT, message, evidence, resume.command(run))
    elif stop.tasks_left and reason is StopReason.INTERRUPTED:  # as by a reboot, or a lost terminal
        message = f"Run {run.id} was ended by a signal, with {left}"
        yield Finding.about(last, FindingKind.STOPPED, message, evidence, resume.command(run))
    elif stop.tasks_left and not reason.is_expected:
        message = f"Run {run.id} stopped ({stop.reason}) with {left}"
        yield Finding.about(last, FindingKind.STOPPED, message, evidence, f"gitaudit show {run.id}")
