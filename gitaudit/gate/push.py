"""Reads and judges a push. Pre-receive and pre-push differ only in what they know of the host."""

from collections.abc import Collection, Mapping
from typing import NamedTuple

from gitaudit.gate.audit import Audit
from gitaudit.gate.blob_cache import BlobCache
from gitaudit.gate.mainline import Scope
from gitaudit.gate.policy import Policies
from gitaudit.gate.prehistory import whole_history, without
from gitaudit.gate.rules import history_rewrite, policy_change
from gitaudit.gate.violation import Violation
from gitaudit.git.default_branch import (
    HEADS,
    USUAL_DEFAULTS,
    ask_remote_head,
    host_default,
    list_branches,
    policy_branch,
    remote_head,
)
from gitaudit.git.graph import Graph, MergeBases, first_parent_line, first_parents_since, walk
from gitaudit.git.repo import Repo
from gitaudit.util.errors import GitauditError
from gitaudit.util.globs import matcher
from gitaudit.util.text import counted


class Push(NamedTuple):
    head: str | None
    """The host's pinned branch, or else the one that its HEAD names, which need not exist."""
    branches: Mapping[str, str]
    """The host's branches before the push."""
    updates: Mapping[str, str | None]
    """The new tip of each pushed branch; None deletes it."""

    def branches_after(self) -> dict[str, str]:
        return {name: tip for name, tip in {**self.branches, **self.updates}.items() if tip}


class PushResult(NamedTuple):
    violations: list[Violation]
    notes: list[str]


def judge_push(repo: Repo, push: Push, root_keys: Collection[str] = ()) -> PushResult:
    """Judge how each branch moves, and then every commit that is new to the host."""
    result = PushResult([], [])
    after = push.branches_after()
    old_default = host_default(push.head, push.branches)
    new_default = host_default(push.head, after)
    old_tip = push.branches.get(old_default or "")
    new_tip = after.get(new_default or "")
    store = BlobCache(repo)
    policy = Policies(store).at(old_tip)
    protected = matcher(policy.config.protect_branches)
    for name, tip in push.updates.items():
        if old_tip and (old := push.branches.get(name)):
            guarded = name == old_default or protected(name)
            result.violations.extend(
                history_rewrite.check(store, policy, name, old, tip, guarded, old_tip)
            )
    if old_default and new_default and new_default in push.updates and new_default != old_default:
        old_tip = _judge_new_default(store, push, old_default, new_default, result)
    if new_default and new_default != push.head and new_default in push.updates:
        result.notes.append(f"HEAD names no branch here, so {new_default} counts as the default")
    if result.violations:
        return result
    if new_tip and new_tip != old_tip:
        _judge_default(repo, old_tip, new_tip, root_keys, result)
    # Only branches vouch for commits: a tag or refs/pull/* may name one that nobody judged.
    known = [f"^{tip}" for tip in {*push.branches.values(), new_tip} if tip]
    if tips := [tip for name, tip in push.updates.items() if tip and name != new_default]:
        graph = walk(repo, revisions=[*tips, *known])
        trusted = old_tip if result.violations and old_tip else new_tip
        for found in Audit(repo, Scope(graph, trusted, by_clock=True)).judgements():
            result.violations.extend(found.violations)
    return result


def _judge_default(
    repo: Repo, old: str | None, new: str, root_keys: Collection[str], result: PushResult
) -> None:
    """Judge the commits that the default branch gains, and add the findings to `result`."""
    exempt: Collection[str] = ()
    if old:
        graph = walk(repo, new, f"^{old}")
    else:
        graph, exempt = whole_history(repo, new)
        graph = without(graph, exempt)
    line = first_parent_line(graph, new)
    displaced = old is not None and (not line or graph[line[0]][:1] != (old,))
    if old and displaced and (refusal := policy_change.check_displaced_tip(repo, old, new)):
        result.violations.extend(_judge_pull_merge(repo, old, new, graph, root_keys, refusal))
        return
    audit = Audit(repo, Scope(graph, new, by_clock=True, baseline=old is None, root_keys=root_keys))
    for found in audit.judgements():
        result.violations.extend(found.violations)
    result.violations.extend(audit.mainline.check_root_key())
    if adoption := audit.mainline.adoption:
        before = len(exempt) + len(audit.mainline.before_adoption)
        unjudged = f", and the {counted(before, 'commit')} before it unjudged" if before else ""
        result.notes.append(f"took the adoption {adoption[:12]} as the baseline{unjudged}")
    result.notes.extend(
        f"{violation.rule} is waived for {waiver.commit[:12]}: {waiver.reason}"
        for violation, waiver in audit.waived
    )


def _judge_pull_merge(
    repo: Repo, old: str, new: str, graph: Graph, root_keys: Collection[str], refusal: Violation
) -> list[Violation]:
    """Judge a push that makes the old tip a second parent, across a change of policy.

    Where people need no keys it may land, if its commits leave today's policy alone and obey it,
    and if `verify` will pass both sides in their new order.
    """
    policy = Policies(BlobCache(repo)).at(old)
    if not (policy.has_keys and policy.config.allow_unsigned):
        return [refusal]
    as_branch = list(Audit(repo, Scope(graph, old, by_clock=True)).judgements())
    if any(found.changes_policy for found in as_branch):
        return [refusal]
    if violations := [violation for found in as_branch for violation in found.violations]:
        return violations
    fork = next(iter(first_parents_since(repo, new, old).values()), ())[:1]
    both_sides = walk(repo, new, *(f"^{commit}" for commit in fork))
    audit = Audit(repo, Scope(both_sides, new, root_keys=root_keys, with_exempt=True))
    today = {found.commit.id: found for found in as_branch}
    for found in audit.judgements():
        now = today.get(found.commit.id, found)
        # An older policy must not hide a change from reports, nor honour a waiver that is void now.
        if found.violations or set(now.unvouched) - set(found.unvouched):
            return [refusal]
        if found.waivers != now.waivers:
            return [refusal]
    return []


def _judge_new_default(
    store: BlobCache, push: Push, old_name: str, name: str, result: PushResult
) -> str:
    """Judge a push that changes which branch counts as the default, while HEAD names none.

    Return the commit from which the mainline continues.
    """
    policies = Policies(store)
    old = push.branches[old_name]
    new = push.updates[name]
    forks = MergeBases(store.repo, {}).of([old], [new]) if new else []
    if forks and name in (push.head, *USUAL_DEFAULTS):
        # A run's branch may reach an empty host before the branch that it forked from.
        came_early = old_name not in USUAL_DEFAULTS and policies.at(forks[0]) is policies.at(old)
        if forks == [old] or came_early:
            return forks[0]
    message = f"the host's HEAD names no branch, so {name} would replace {old_name} as the default"
    hint = f"On the host, run `git symbolic-ref HEAD refs/heads/{old_name}`."
    result.violations.append(Violation(history_rewrite.RULE, new, None, message, hint))
    return old


def incoming_push(repo: Repo, lines: list[list[str]]) -> Push:
    """Return the push that pre-receive is told of. Each line is an old id, a new id and a ref."""
    branches = list_branches(repo, with_remotes=False)
    # Pushing to a symbolic ref, such as `master` kept as an alias, moves the branch that it names.
    updates = {
        branches.aliases.get(ref, ref).removeprefix(HEADS): _unless_zero(new)
        for _, new, ref in lines
        if ref.startswith(HEADS)
    }
    return Push(policy_branch(repo, branches) or repo.branch(), branches.local, updates)


def outgoing_push(repo: Repo, remote: str, lines: list[list[str]]) -> Push:
    """Return the push that pre-push is told of.

    Each line is the local ref and id, then the remote ref and id.
    """
    branches = list_branches(repo).of_remote(remote)
    updates = {}
    for _, new, ref, old in lines:
        if not ref.startswith(HEADS):
            continue
        name = ref.removeprefix(HEADS)
        updates[name] = _unless_zero(new)
        if not _unless_zero(old):
            branches.pop(name, None)
        elif repo.resolve(old):
            branches[name] = old
        elif updates[name]:
            raise GitauditError(
                f"{name} has commits on the remote that this clone lacks (fetch first)",
                "Run `git pull --rebase`, then push again.",
            )
    head = remote_head(repo, remote)
    if head is None and branches and branches.keys().isdisjoint(USUAL_DEFAULTS):
        # A remote that was added by hand, not cloned, has left no record of its HEAD.
        head = ask_remote_head(repo, remote)
    return Push(head, branches, updates)


def _unless_zero(object_id: str) -> str | None:
    return object_id if object_id.strip("0") else None
