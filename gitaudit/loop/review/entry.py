"""The log entry that holds a whole review."""

from collections.abc import Sequence

from gitaudit.gate.repository_id import id_for_signing
from gitaudit.git.repo import Repo
from gitaudit.history.decisions import CHOICES, PAST_TENSE, Decision, decision_line
from gitaudit.history.logged_reverts import REVERTS_FIELD
from gitaudit.log.worktree import user_entry
from gitaudit.loop.review.work import TaskWork
from gitaudit.proof.signed_entry import sign_entry
from gitaudit.signing.programs import stop_signing_agents
from gitaudit.signing.signer import user_signing
from gitaudit.util.text import listed

_MAX_TASKS_NAMED = 20


def review_entry(
    repo: Repo, parent: str, branch: str, decided: Sequence[tuple[TaskWork, Decision]], checks: str
) -> str:
    """Return the entry, signed with the user's key if git has one."""
    decisions = [decision for _, decision in decided]
    fields = {
        "Harness": "gitaudit review",
        "Intent": f"Review the work on {branch}",
        "Actions": f"{summary_of(decisions)}.",
        "Checks": checks,
    }
    entry = user_entry(repo, fields) + "".join(map(decision_line, decisions))
    for task, decision in decided:
        if task.landed and decision.choice != "accept":
            entry += f"- **{REVERTS_FIELD}**: {decision.iteration}\n"
    try:
        signing = user_signing(repo)
        return sign_entry(repo, signing, id_for_signing(repo, parent), entry) if signing else entry
    finally:
        stop_signing_agents()


def summary_of(decisions: Sequence[Decision]) -> str:
    """Return words such as `Accepted T-1, T-3; dropped T-2`."""
    parts = [
        f"{PAST_TENSE[choice]} {listed(tasks, _MAX_TASKS_NAMED)}"
        for choice in CHOICES
        if (tasks := [each.task for each in decisions if each.choice == choice])
    ]
    text = "; ".join(parts)
    return text[:1].upper() + text[1:]
