"""Carries out a review: undoes, merges, checks, signs, and only then moves one branch."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from gitaudit.commits.user_commit import create_user_commit
from gitaudit.config.config_toml import LOOP_PATH, Config
from gitaudit.config.loop_toml import settings_at
from gitaudit.fresh.checkout import Watcher, open_scratch
from gitaudit.gate.policy import policy_at
from gitaudit.git.graph import walk
from gitaudit.git.repo import Repo
from gitaudit.history.committed_tasks import tasks_at
from gitaudit.history.decisions import PAST_TENSE, Decision, Decisions
from gitaudit.history.reverts import REVERTS_TRAILER
from gitaudit.history.rewording import Rewordings
from gitaudit.log.rotation import add_entry
from gitaudit.loop.merge import (
    merge_work,
    require_rules_kept,
    undo_work,
    with_files,
    with_generated,
)
from gitaudit.loop.originals import require_own_commit
from gitaudit.loop.review.dependants import kept_dependants
from gitaudit.loop.review.destination import Destination
from gitaudit.loop.review.draft import Draft
from gitaudit.loop.review.entry import review_entry, summary_of
from gitaudit.loop.review.work import TaskWork, Work, list_at
from gitaudit.runs.confirmation import FRESH_CHECKOUT, require_confirmed
from gitaudit.signing.signer import user_signing
from gitaudit.tasks.model import TaskState
from gitaudit.trailers import MAX_SUBJECT_LENGTH
from gitaudit.util.errors import EXIT_VIOLATIONS, GitauditError
from gitaudit.util.secrets import mask_secrets
from gitaudit.util.text import counted, listed, one_line

_OUTPUT_LINES = 20
_SAVED = "Nothing has moved, and your decisions are saved."


class Finished(NamedTuple):
    commit: str
    checks: str
    """What the fresh checkout showed, as a sentence."""
    decisions: list[tuple[TaskWork, Decision]]
    """As the log now gives them, so that each says whether it is signed."""
    held_back: list[str]
    """The open tasks that depend on a dropped one."""


def finish_review(
    repo: Repo, draft: Draft, to: Destination, inform: Callable[[str], object], *, check: bool
) -> Finished:
    """Land a review in which every task has a decision. On any error, no branch has moved."""
    work = draft.work
    config = policy_at(repo, "HEAD").config
    new = draft.new
    tip = work.tip
    for task, decision in reversed(new):
        if task.landed and decision.choice != "accept":
            tip = _undo(repo, config, draft, task, decision, tip)
    tip = _merge(repo, config, work, to, tip)
    require_rules_kept(repo, tip, to.base)
    to.require_room_for(with_files(repo, tip, _bookkeeping(repo, config, tip, new, "-")))
    checks = _check(repo, draft, tip, inform) if check else "Skipped at the reviewer's request."
    if new:
        decisions = [decision for _, decision in new]
        entry = review_entry(repo, tip, work.name, new, checks)
        files = _bookkeeping(repo, config, tip, new, entry)
        tree = with_files(repo, repo.objects.commit(tip).tree, files)
        subject = one_line(f"Review {counted(len(new), 'task')}: {summary_of(decisions)}")
        message = f"{one_line(subject, MAX_SUBJECT_LENGTH)}\n\nGitaudit-Reviews: {work.tip}\n"
        tip = create_user_commit(repo, tree, tip, message)
    to.move_to(repo, tip)
    draft.clear()
    since = min((task.attempts[0].record.started for task in work.tasks), default=0)
    logged = Decisions(repo, [tip], since)
    decided = [(task, made) for task in work.tasks if (made := logged.on(task.last.record))]
    return Finished(tip, checks, decided, _held_back(repo, tip, decided))


def require_key_if_needed(repo: Repo, to: Destination) -> None:
    """Raise before the reader decides anything, if the review's commit would need a missing key."""
    if not user_signing(repo):
        create_user_commit(repo, repo.objects.commit(to.base).tree, to.base, "Review\n")


def _undo(
    repo: Repo, config: Config, draft: Draft, task: TaskWork, decision: Decision, onto: str
) -> str:
    """Commit the task's undoing on top of `onto`, and return that commit."""
    done = require_own_commit(repo, config, task.last.commit, task.last.record)
    is_in_squash = done != task.last.commit
    tasks = list_at(repo, onto, task.source)
    undone = undo_work(repo, config, {task.source, *tasks.paths}, done, onto)
    if undone.conflicts:
        raise _not_alone(repo, draft, task, undone.conflicts)
    tree = with_generated(repo, config, undone, onto)
    if tasks.find(task.id) and not task.is_superseded:
        tree = with_files(repo, tree, tasks.reopened(task.task))
    subject = one_line(mask_secrets(f"Revert {task.id}: {task.task.title}"), MAX_SUBJECT_LENGTH)
    note = f": {one_line(decision.note, 2000)}" if decision.note else "."
    reason = f"Reason: {PAST_TENSE[decision.choice]} in review{note}"
    # To name a squash would be to revert all of its tasks. The review's entry names this one.
    trailer = "" if is_in_squash else f"\n{REVERTS_TRAILER}: {done}\n"
    return create_user_commit(repo, tree, onto, f"{subject}\n\n{reason}\n{trailer}")


def _not_alone(repo: Repo, draft: Draft, task: TaskWork, paths: Sequence[str]) -> GitauditError:
    """Return the error for a task whose lines have been changed since, by a task or a person."""
    kept = kept_dependants(repo, draft, task)
    if clashing := [each.task.id for each in kept if each.inseparable]:
        who = listed(clashing)
        way_out = f"Redo or drop {who} too, or accept {task.id}."
    else:
        later = walk(repo, f"{task.last.commit}..{draft.work.tip}", "--", *paths)
        undone = {each.last.commit for each, made in draft.new if made.choice != "accept"}
        commits = [commit[:12] for commit in later if commit not in undone]
        who = listed(commits) or f"a commit that was squashed into {task.last.commit[:12]}"
        way_out = f"Take that change back first, or accept {task.id} and edit its code by hand."
    message = f"{task.id} cannot be undone alone: {who} changed {listed(paths)} after it"
    return GitauditError(message, f"{way_out} {_SAVED}", EXIT_VIOLATIONS)


def _merge(repo: Repo, config: Config, work: Work, to: Destination, tip: str) -> str:
    """Return `tip` if it holds the base already, and else a new merge of the two."""
    if repo.is_ancestor(to.base, tip):
        return tip
    merged = merge_work(repo, config, work.task_lists, to.base, tip)
    if merged.conflicts:
        touching = walk(repo, work.tip, f"^{to.base}", "--", *merged.conflicts)
        tasks = [task.id for task in work.tasks if task.landed and task.last.commit in touching]
        redo = f"Redo {listed(tasks)}, or merge" if tasks else "Merge"
        raise GitauditError(
            f"{work.name} and {to.base_name} conflict in {listed(merged.conflicts)}",
            f"{redo} {to.base_name} into {work.name} by hand and review again. {_SAVED}",
            EXIT_VIOLATIONS,
        )
    tree = with_generated(repo, config, merged, to.base)
    # The base comes first even on a pull request's branch: its policy judges the merge.
    message = f"Merge {work.name} into {to.base_name}\n"
    return create_user_commit(repo, tree, to.base, message, merged=tip)


def _check(repo: Repo, draft: Draft, commit: str, inform: Callable[[str], object]) -> str:
    """Run the user's own checks in a fresh checkout, and raise if one fails."""
    settings = settings_at(repo)
    if not settings.checks:
        return f"None ran, since {LOOP_PATH} names none."
    require_confirmed(repo, "HEAD", FRESH_CHECKOUT)
    inform("Checking the result in a fresh checkout.")
    watcher = Watcher(started=lambda command: inform(f"  {mask_secrets(command)}"))
    with open_scratch(repo, settings, watcher) as scratch:
        scratch.commands = [*settings.setup, *settings.checks]
        if problem := scratch.sandbox_problem():
            inform(f"There is no sandbox: {problem}")
        failure = scratch.try_commit(commit, settings.checks)
    if failure:
        reason = f"the result fails in a fresh checkout: {mask_secrets(failure.reason)}"
        raise GitauditError(
            "\n  ".join([reason, *failure.last_lines(_OUTPUT_LINES)]),
            f"{_likely_cure(repo, draft)} {_SAVED}",
            EXIT_VIOLATIONS,
        )
    return f"{counted(len(settings.checks), 'check')} passed in a fresh checkout of the result."


def _likely_cure(repo: Repo, draft: Draft) -> str:
    """Return what to do about a result that fails its checks."""
    undone = [task for task, made in draft.new if task.landed and made.choice != "accept"]
    if not undone:
        return (
            "Send back the task that causes it with `gitaudit review --redo TASK`, "
            f"or set `setup` and `copy` in {LOOP_PATH}."
        )
    kept = (each.task.id for task in undone for each in kept_dependants(repo, draft, task))
    suspects = listed(list(dict.fromkeys(kept))) or "A task that you keep"
    return (
        f"{suspects} may need {listed([task.id for task in undone])}, which you undo. "
        "Change a decision with `gitaudit review --redo TASK` or `--accept TASK`."
    )


def _bookkeeping(
    repo: Repo, config: Config, tip: str, new: list[tuple[TaskWork, Decision]], entry: str
) -> dict[str, bytes]:
    """Return the log with the entry, and the task lists with each dropped task marked."""
    if not new:
        return {}
    log = repo.objects.blob(f"{tip}:{config.log.path}")
    files = {config.log.path: add_entry(log, entry, config.log)}
    for source in {task.source for task, _ in new}:
        tasks = list_at(repo, tip, source)
        rewordings = Rewordings(repo, tip, tasks.path)
        choices = {
            task.id: made.choice
            for task, made in new
            if made.choice != "accept"
            and task.source == source
            and not task.is_superseded
            and not rewordings.is_replaced(task.last.record, task.last.commit)
        }
        states: dict[str, TaskState] = {}
        for task in tasks.tasks:
            if choices.get(task.id) == "drop":
                states[task.id] = "skipped"
            elif choices.get(task.id) == "redo" and task.state == "skipped":
                states[task.id] = "open"  # an earlier review dropped it
        files |= tasks.with_states(states)
    return files


def _held_back(repo: Repo, tip: str, decided: list[tuple[TaskWork, Decision]]) -> list[str]:
    return [
        other.id
        for task, decision in decided
        if decision.choice == "drop"
        for other in tasks_at(repo, tip, task.source).left
        if task.id in other.depends_on
    ]
