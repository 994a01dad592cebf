"""Commits a waiver, after checking that the gate will honour it."""

from functools import partial

from gitaudit.commits.create import land_commit
from gitaudit.commits.user_commit import check_can_commit, create_user_commit
from gitaudit.gate.audit import audit
from gitaudit.gate.verify import commits_in
from gitaudit.gate.waivers import MAX_WAIVED, Waiver, format_waiver
from gitaudit.git.repo import Repo
from gitaudit.util.errors import GitauditError
from gitaudit.util.secrets import mask_secrets


def waive(repo: Repo, revision: str, rule: str, reason: str) -> tuple[list[str], str]:
    """Waive a rule for a commit, or for each commit of a range that breaks it.

    Returns the waived commits and the waiver's commit.
    """
    if not reason.strip():
        raise GitauditError("a waiver needs a reason", "Give one with --reason.")
    waived = _commits_breaking(repo, revision, rule)
    message = format_waiver(*(Waiver(commit, rule, mask_secrets(reason)) for commit in waived))
    check_can_commit(repo)
    head = repo.objects.commit("HEAD")
    judge = partial(_require_honoured, waived=waived)
    waiver = create_user_commit(repo, head.tree, head.id, message, judge=judge)
    land_commit(repo, waiver)
    return waived, waiver


def _require_honoured(repo: Repo, waiver: str, waived: list[str]) -> None:
    """Raise unless the waiver counts. HEAD's policy cannot say: a waived commit may have set it."""
    [judged] = (found for found in audit(repo, [*waived, waiver]) if found.commit.id == waiver)
    if not judged.waivers:
        raise GitauditError(
            f"only a maintainer can waive a rule; yours would not count: {judged.signature.detail}",
            "Ask a maintainer; `gitaudit key list` names them.",
        )


def _commits_breaking(repo: Repo, revision: str, rule: str) -> list[str]:
    if rule == "history-rewrite":
        raise GitauditError(
            "history-rewrite is about a push, not a commit, and cannot be waived",
            "Fix the files in a new commit, and waive the rule that this breaks.",
        )
    single = repo.resolve(revision)
    commits = [single] if single else list(commits_in(repo, [revision]))
    if not commits or not repo.is_ancestor(commits[-1], "HEAD"):
        raise GitauditError(
            f"{revision} names no commit of this branch", "Check out the branch that holds it."
        )
    violations = [violation for found in audit(repo, commits) for violation in found.violations]
    breaking = list(dict.fromkeys(str(found.commit) for found in violations if found.rule == rule))
    if not breaking:
        broken = ", ".join(sorted({found.rule for found in violations}))
        raise GitauditError(
            f"{revision} has no violation of {rule} to waive",
            f"It breaks {broken}." if broken else "See `gitaudit verify`.",
        )
    if len(breaking) > MAX_WAIVED:
        raise GitauditError(f"one waiver covers up to {MAX_WAIVED:,} commits", "Split the range.")
    return breaking
