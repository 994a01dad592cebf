"""The path of every commit that gitaudit puts on a branch: sign it, judge it, then land it."""

from collections.abc import Callable
from functools import partial

from gitaudit.commits.message import in_project_style
from gitaudit.gate.judge import judge_next
from gitaudit.gate.violation import Violation
from gitaudit.git.refs import update_ref
from gitaudit.git.repo import Repo
from gitaudit.git.write import Signing, commit_tree, commit_tree_signed_by
from gitaudit.util.errors import EXIT_VIOLATIONS, GitauditError

Judge = Callable[[Repo, str], None]
"""Raises if the commit with this id must not land."""


class Refused(GitauditError):
    """The gate refused a commit, so it did not land."""

    def __init__(self, violations: list[Violation]) -> None:
        lines = ["the commit is refused, and nothing changed:"]
        for violation in violations:
            parts = (violation.rule, violation.path, violation.message)
            lines.append("  " + ": ".join(part for part in parts if part))
        super().__init__("\n".join(lines), _hint(violations), EXIT_VIOLATIONS)
        self.violations = violations


def require_gate_passes(repo: Repo, commit: str) -> None:
    """Raise Refused if the commit breaks its parent's policy."""
    if violations := judge_next(repo, commit):
        raise Refused(violations)


def create_commit(
    repo: Repo,
    tree: str,
    parent: str | None,
    message: str,
    signing: Signing | None,
    judge: Judge = require_gate_passes,
    *,
    merged: str | None = None,
) -> str:
    """Sign a commit, judge it and return its id. No ref names it until `land_commit`.

    `merged` is the second parent of a merge.
    """
    message = in_project_style(repo, tree, message)
    commit = _sign(repo, tree, list(filter(None, [parent, merged])), message, signing)
    judge(repo, commit)
    return commit


def land_commit(repo: Repo, commit_id: str, ref: str = "HEAD", reason: str | None = None) -> None:
    """Move `ref` from the commit's parent to the commit; fail if it has moved meanwhile.

    `reason` is for the reflog, and defaults to the commit's subject.
    """
    commit = repo.objects.commit(commit_id)
    parent = commit.parents[0] if commit.parents else ""
    update_ref(repo, ref, commit_id, old=parent, reason=reason or commit.subject)


def _sign(repo: Repo, tree: str, parents: list[str], message: str, signing: Signing | None) -> str:
    settings = dict(setting.split("=", 1) for setting in signing.settings) if signing else {}
    if not signing or settings.get("gpg.format") != "openpgp":
        return commit_tree(repo, tree, parents, message, signing)
    # An agent's OpenPGP key is used in this process: git would start another Python for it.
    from gitaudit.signing.sign_program import detached_signature

    sign = partial(detached_signature, settings["user.signingKey"])
    return commit_tree_signed_by(repo, tree, parents, message, signing.env, sign)


def _hint(violations: list[Violation]) -> str:
    if any(violation.rule == "signature" for violation in violations):
        # That rule's own hint is to amend the commit, and here there is none to amend.
        return "Get a key enrolled (`gitaudit key make` says how), or ask a maintainer to do this."
    return "\n".join(dict.fromkeys(violation.hint for violation in violations if violation.hint))
