"""Makes a waiver, once it is sure to count."""

from gitaudit.errors import GitauditError
from gitaudit.gate.audit import audit
from gitaudit.gate.policy import policy_at
from gitaudit.gate.scope import timeline_tip
from gitaudit.gate.signed_commit import check_can_commit
from gitaudit.gate.waivers import Waiver, format_waiver
from gitaudit.git.repo import Repo
from gitaudit.git.write import commit_paths, land
from gitaudit.ledger.secrets import mask_secrets
from gitaudit.trust.signer import stop_signing_agents, user_signing


def waive(repo: Repo, revision: str, rule: str, reason: str) -> tuple[Waiver, str]:
    """The waiver, and the commit that grants it."""
    if not reason.strip():
        raise GitauditError("a waiver needs a reason", "Give one with --reason.")
    waiver = Waiver(_at_fault(repo, revision, rule), rule, mask_secrets(reason))
    check_can_commit(repo)
    try:
        made = commit_paths(repo, [], format_waiver(waiver), user_signing(repo))
    finally:
        stop_signing_agents()
    commit = repo.objects.commit(made)
    verdict = policy_at(repo, timeline_tip(repo)).keyring.check(commit, commit.committer.time)
    if verdict.state != "good" or not verdict.key or verdict.key.role != "maintainer":
        raise GitauditError(
            f"only a maintainer can waive a rule; yours would not count: {verdict.detail}",
            "Ask a maintainer; `gitaudit key list` names them.",
        )
    land(repo, made, [])
    return waiver, made


def _at_fault(repo: Repo, revision: str, rule: str) -> str:
    if rule == "history-rewrite":
        raise GitauditError(
            "history-rewrite is about a push, not a commit, and cannot be waived",
            "Mend the files in a new commit, and waive the rule that this breaks.",
        )
    commit = repo.resolve(revision)
    if commit is None or not repo.is_ancestor(commit, "HEAD"):
        raise GitauditError(
            f"{revision} is not a commit of this branch", "Check out the branch that holds it."
        )
    broken = {violation.rule for found in audit(repo, [commit]) for violation in found.violations}
    if rule not in broken:
        raise GitauditError(
            f"{commit[:12]} has no violation of {rule} to waive",
            f"It breaks {', '.join(sorted(broken))}." if broken else "See `gitaudit verify`.",
        )
    return commit
