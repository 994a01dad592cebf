"""`verify`: judges a range of history after the fact."""

from collections.abc import Callable, Collection, Sequence
from typing import NamedTuple

from gitaudit.config.config_toml import KEYS_PATH
from gitaudit.gate.audit import Audit
from gitaudit.gate.policy import Policy
from gitaudit.gate.scope import scope_around, timeline_tip
from gitaudit.gate.timeline import Scope, shallow_error
from gitaudit.gate.violation import Violation
from gitaudit.gate.waivers import Waiver
from gitaudit.git.graph import Graph, walk
from gitaudit.git.repo import GitError, Repo
from gitaudit.util.errors import GitauditError


class Verification(NamedTuple):
    checked: int
    exempt: int
    violations: list[Violation]
    waivers: list[Waiver]
    policy: Policy
    """The one in force at the end."""
    newest: str | None


def verify(
    repo: Repo,
    revisions: Sequence[str] = (),
    *,
    fixed: Policy | None = None,
    onto: str | None = None,
    root_keys: Collection[str] = (),
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> Verification:
    """Judge `revisions`, or all of HEAD's history. `onto` stands in for the default branch."""
    tip = _commit(repo, onto) if onto else timeline_tip(repo)
    head = repo.resolve("HEAD") or tip
    if not revisions and head:
        revisions = [head]
    wanted = commits_in(repo, [*revisions, f"^{tip}"] if onto else revisions)
    newest = next(reversed(wanted), None)
    if list(revisions) == [tip] and not onto:
        scope = Scope(wanted, tip)
    else:
        wanted |= _first_keys(repo, tip) if root_keys and tip else {}
        scope = scope_around(repo, wanted, tip)
    if repo.shallow:
        _refuse_cut_history(repo, wanted)
    audit = Audit(repo, scope._replace(fixed=fixed, root_keys=root_keys))
    checked, violations, waivers = 0, list[Violation](), list[Waiver]()
    for found in audit.judgements(wanted):
        checked += not found.exempt
        violations += found.violations
        waivers += found.waivers
        progress(checked, len(wanted))
    violations += audit.timeline.missing_root()
    waivers = list(dict.fromkeys([*waivers, *(waiver for _, waiver in audit.waived)]))
    exempt = len(wanted) - checked
    return Verification(checked, exempt, violations, waivers, audit.timeline.policy, newest)


def _commit(repo: Repo, revision: str) -> str:
    commit = repo.resolve(revision)
    if commit is None:
        raise GitauditError(f"{revision} names no commit", "Check it with `git log`, or fetch it.")
    return commit


def commits_in(repo: Repo, revisions: Sequence[str]) -> Graph:
    try:
        return walk(repo, "--end-of-options", *revisions, "--") if revisions else {}
    except GitError as error:
        raise GitauditError(
            f"{' '.join(revisions)} is not a range of commits here ({error.message})",
            "Write it as for `git log`, like main..HEAD.",
        ) from None


def _first_keys(repo: Repo, tip: str) -> Graph:
    """The step that brought the first keys, which a pinned root key has to have signed."""
    first = next(iter(walk(repo, "--first-parent", tip, "--", KEYS_PATH)), None)
    before = repo.objects.commit(first).parents[:1] if first else ()
    return walk(repo, first, *(f"^{commit}" for commit in before)) if first else {}


def _refuse_cut_history(repo: Repo, graph: Graph) -> None:
    for commit, parents in graph.items():
        if not parents and repo.objects.commit(commit).parents:
            raise shallow_error(commit)
