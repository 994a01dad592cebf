"""Judges a push. Pre-receive and pre-push differ only in what they know of the host."""

from collections.abc import Collection, Mapping
from typing import NamedTuple

from gitaudit.gate.audit import Audit
from gitaudit.gate.blob_cache import BlobCache
from gitaudit.gate.policy import Policies
from gitaudit.gate.rules.rewrite import displaced_policy, history_rewrite
from gitaudit.gate.timeline import Scope
from gitaudit.gate.violation import Violation
from gitaudit.git.default_branch import USUAL_DEFAULTS, host_default
from gitaudit.git.graph import MergeBases, first_parent_line, walk
from gitaudit.git.repo import Repo
from gitaudit.util.globs import matcher
from gitaudit.util.text import counted


class Push(NamedTuple):
    head: str | None
    """The branch that the host's HEAD names, which need not exist."""
    branches: Mapping[str, str]
    """The host's branches before the push."""
    updates: Mapping[str, str | None]
    """The new tip of each pushed branch; None deletes it."""


class Outcome(NamedTuple):
    violations: list[Violation]
    notes: list[str]


def judge_push(repo: Repo, push: Push, root_keys: Collection[str] = ()) -> Outcome:
    outcome = Outcome([], [])
    after = {name: tip for name, tip in {**push.branches, **push.updates}.items() if tip}
    old_default, new_default = (host_default(push.head, tips) for tips in (push.branches, after))
    old_tip, new_tip = push.branches.get(old_default or ""), after.get(new_default or "")
    store = BlobCache(repo)
    policy = Policies(store).at(old_tip)
    protected = matcher(policy.config.protect_branches)
    for name, tip in push.updates.items():
        if old_tip and (old := push.branches.get(name)):
            guarded = name == old_default or protected(name)
            outcome.violations.extend(
                history_rewrite(store, policy, name, old, tip, guarded, old_tip)
            )
    if old_default and new_default and new_default in push.updates and new_default != old_default:
        old_tip = _hand_over(store, push, old_default, new_default, outcome)
    if new_default and new_default != push.head and new_default in push.updates:
        outcome.notes.append(f"HEAD names no branch here, so {new_default} counts as the default")
    if outcome.violations:
        return outcome
    if new_tip and new_tip != old_tip:
        _judge_default(repo, old_tip, new_tip, root_keys, outcome)
    # Only branches vouch for commits: a tag or refs/pull/* may name one that nobody judged.
    known = [f"^{tip}" for tip in {*push.branches.values(), new_tip} if tip]
    if tips := [tip for name, tip in push.updates.items() if tip and name != new_default]:
        graph = walk(repo, revisions=[*tips, *known])
        trusted = old_tip if outcome.violations and old_tip else new_tip
        for found in Audit(repo, Scope(graph, trusted, by_clock=True)).judgements():
            outcome.violations.extend(found.violations)
    return outcome


def _judge_default(
    repo: Repo, old: str | None, new: str, root_keys: Collection[str], outcome: Outcome
) -> None:
    graph = walk(repo, new, *([f"^{old}"] if old else []))
    line = first_parent_line(graph, new)
    displaced = old is not None and (not line or graph[line[0]][:1] != (old,))
    if old and displaced and (refusal := displaced_policy(repo, old, new)):
        outcome.violations.append(refusal)
        return
    audit = Audit(repo, Scope(graph, new, by_clock=True, baseline=old is None, root_keys=root_keys))
    for found in audit.judgements():
        outcome.violations.extend(found.violations)
    outcome.violations.extend(audit.timeline.missing_root())
    if adoption := audit.timeline.adoption:
        before = len(audit.timeline.before_adoption)
        unjudged = f", and the {counted(before, 'commit')} before it unjudged" if before else ""
        outcome.notes.append(f"took the adoption {adoption[:12]} as the baseline{unjudged}")
    outcome.notes.extend(
        f"{violation.rule} is waived for {waiver.commit[:12]}: {waiver.reason}"
        for violation, waiver in audit.waived
    )


def _hand_over(store: BlobCache, push: Push, old_name: str, name: str, outcome: Outcome) -> str:
    """Where the timeline goes on from, when a new branch would replace the default's stand-in."""
    policies, old, new = Policies(store), push.branches[old_name], push.updates[name]
    forks = MergeBases(store.repo, {}).of([old], [new]) if new else []
    if forks and name in (push.head, *USUAL_DEFAULTS):
        # A run's branch may reach an empty host before the branch that it forked from.
        came_early = old_name not in USUAL_DEFAULTS and policies.at(forks[0]) is policies.at(old)
        if forks == [old] or came_early:
            return forks[0]
    message = f"the host's HEAD names no branch, so {name} would replace {old_name} as the default"
    hint = f"On the host, run `git symbolic-ref HEAD refs/heads/{old_name}`."
    outcome.violations.append(Violation("history-rewrite", new, None, message, hint))
    return old
