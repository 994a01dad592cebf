"""Makes a waiver, once it is sure to count."""

from gitaudit.commits.user_commit import check_can_commit
from gitaudit.gate.audit import audit
from gitaudit.gate.verify import commits_in
from gitaudit.gate.waivers import MAX_WAIVED, Waiver, format_waiver
from gitaudit.git.repo import Repo
from gitaudit.git.write import commit_tree, land
from gitaudit.signing.programs import stop_signing_agents
from gitaudit.signing.signer import user_signing
from gitaudit.util.errors import GitauditError
from gitaudit.util.secrets import mask_secrets


def waive(repo: Repo, revision: str, rule: str, reason: str) -> tuple[list[str], str]:
    """Excuse a commit, or each one of a range that breaks the rule. Returns them and the waiver."""
    if not reason.strip():
        raise GitauditError("a waiver needs a reason", "Give one with --reason.")
    at_fault = _at_fault(repo, revision, rule)
    message = format_waiver(*(Waiver(commit, rule, mask_secrets(reason)) for commit in at_fault))
    check_can_commit(repo)
    head = repo.objects.commit("HEAD")
    try:
        made = commit_tree(repo, head.tree, [head.id], message, user_signing(repo))
    finally:
        stop_signing_agents()
    [judged] = (found for found in audit(repo, [*at_fault, made]) if found.commit.id == made)
    if not judged.waivers:
        raise GitauditError(
            f"only a maintainer can waive a rule; yours would not count: {judged.signature.detail}",
            "Ask a maintainer; `gitaudit key list` names them.",
        )
    land(repo, made, [])
    return at_fault, made


def _at_fault(repo: Repo, revision: str, rule: str) -> list[str]:
    if rule == "history-rewrite":
        raise GitauditError(
            "history-rewrite is about a push, not a commit, and cannot be waived",
            "Mend the files in a new commit, and waive the rule that this breaks.",
        )
    single = repo.resolve(revision)
    commits = [single] if single else list(commits_in(repo, [revision]))
    if not commits or not repo.is_ancestor(commits[-1], "HEAD"):
        raise GitauditError(
            f"{revision} names no commit of this branch", "Check out the branch that holds it."
        )
    violations = [violation for found in audit(repo, commits) for violation in found.violations]
    at_fault = list(dict.fromkeys(str(found.commit) for found in violations if found.rule == rule))
    if not at_fault:
        broken = ", ".join(sorted({found.rule for found in violations}))
        raise GitauditError(
            f"{revision} has no violation of {rule} to waive",
            f"It breaks {broken}." if broken else "See `gitaudit verify`.",
        )
    if len(at_fault) > MAX_WAIVED:
        raise GitauditError(f"one waiver covers up to {MAX_WAIVED:,} commits", "Split the range.")
    return at_fault
