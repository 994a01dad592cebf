"""`verify`: judges a range of history after the fact."""

from collections.abc import Callable, Collection, Sequence
from typing import NamedTuple

from gitaudit.config.config_toml import KEYS_PATH
from gitaudit.gate.audit import Audit, shallow_error
from gitaudit.gate.judge import Judgement
from gitaudit.gate.mainline import Scope, mainline_tip, scope_around
from gitaudit.gate.policy import Policy
from gitaudit.gate.prehistory import whole_history, without
from gitaudit.gate.violation import Violation
from gitaudit.gate.waivers import Waiver
from gitaudit.git.graph import Graph, first_commit_touching, unseen_ancestors, walk, walk_range
from gitaudit.git.repo import GitError, Repo
from gitaudit.signing.verdict import Key
from gitaudit.util.errors import GitauditError


class Verification(NamedTuple):
    checked: int
    exempt: int
    violations: list[Violation]
    waivers: list[Waiver]
    policy: Policy
    """The one in force at the end."""
    newest: str | None
    mainline: str | None
    """The tip of the branch whose policies judged the commits."""
    keys: list[Key]
    """The keys that were trusted: each that signed a checked commit or entry, and the policy's."""


def verify(
    repo: Repo,
    revisions: Sequence[str] = (),
    *,
    fixed: Policy | None = None,
    onto: str | None = None,
    root_keys: Collection[str] = (),
    only: Graph | None = None,
    progress: Callable[[int, int], None] = lambda done, total: None,
    on_judged: Callable[[Judgement], object] = lambda judgement: None,
) -> Verification:
    """Judge `revisions`, or all of HEAD's history, or else just the commits of `only`.

    `onto` stands in for the default branch.
    """
    tip = _commit(repo, onto) if onto else mainline_tip(repo)
    head = repo.resolve("HEAD") or tip
    early = 0
    if only is not None:
        wanted = without(only, ())
        newest = next(reversed(wanted), None)
    elif tip and head and not (revisions or onto or fixed or repo.shallow):
        revisions = [head]
        wanted, early = _since_prehistory(repo, head, tip)
        newest = head
    else:
        revisions = revisions or ([head] if head else [])
        wanted = commits_in(repo, [*revisions, f"^{tip}"] if onto else revisions)
        newest = next(reversed(wanted), None)
    if list(revisions) == [tip] and not onto and only is None:
        scope = Scope(wanted, tip)
    else:
        if root_keys and tip:
            wanted |= _first_keys(repo, tip)
        scope = scope_around(repo, wanted, tip)
    if repo.shallow:
        _refuse_shallow_history(repo, wanted)
    audit = Audit(repo, scope._replace(fixed=fixed, root_keys=root_keys, to_land=bool(onto)))
    checked = 0
    violations: list[Violation] = []
    waivers: list[Waiver] = []
    signers: set[Key] = set()
    for found in audit.judgements(wanted):
        if not found.exempt:
            checked += 1
            for state, key, _ in (found.signature, *(each.signature for each in found.entries)):
                if key and state == "good":
                    signers.add(key)
        violations += found.violations
        waivers += found.waivers
        on_judged(found)
        progress(checked, len(wanted))
    violations += audit.mainline.check_root_key()
    waivers = list(dict.fromkeys([*waivers, *(waiver for _, waiver in audit.waived)]))
    exempt = early + len(wanted) - checked
    policy = audit.mainline.policy
    current = [key for key in policy.keyring.keys if key.role != "revoked"]
    keys = {(key.role, key.fingerprint): key for key in (*signers, *current)}
    trusted = [keys[name] for name in sorted(keys)]
    return Verification(checked, exempt, violations, waivers, policy, newest, tip, trusted)


def _since_prehistory(repo: Repo, head: str, tip: str) -> tuple[Graph, int]:
    """Return the commits of `head` that may need judging, and the number of its others."""
    graph, exempt = whole_history(repo, tip, [head])
    if head != tip:
        reached = set(unseen_ancestors(head, graph, set()))
        graph = {commit: parents for commit, parents in graph.items() if commit in reached}
    rest = without(graph, exempt)
    return rest, len(graph) - len(rest)


def _commit(repo: Repo, revision: str) -> str:
    commit = repo.resolve(revision)
    if commit is None:
        raise GitauditError(f"{revision} names no commit", "Check it with `git log`, or fetch it.")
    return commit


def commits_in(repo: Repo, revisions: Sequence[str]) -> Graph:
    """Return the commits of a range that the user typed."""
    try:
        return walk_range(repo, revisions) if revisions else {}
    except GitError as error:
        raise GitauditError(
            f"{' '.join(revisions)} is not a range of commits here ({error.message})",
            "Write it as for `git log`, like main..HEAD.",
        ) from None


def _first_keys(repo: Repo, tip: str) -> Graph:
    """Return the commits that brought the first keys, which a pinned root key must have signed."""
    first = first_commit_touching(repo, tip, KEYS_PATH)
    if first is None:
        return {}
    before = repo.objects.commit(first).parents[:1]
    return walk(repo, first, *(f"^{commit}" for commit in before))


def _refuse_shallow_history(repo: Repo, graph: Graph) -> None:
    for commit, parents in graph.items():
        if not parents and repo.objects.commit(commit).parents:
            raise shallow_error(commit)
