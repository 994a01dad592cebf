"""Asks the gate for its verdict in process, in a form that is easy to assert."""

from contextlib import chdir

from gitaudit.gate.judge import judge_next
from gitaudit.gate.push import Push, judge_push
from gitaudit.gate.staged import judge_staged
from gitaudit.gate.verify import verify


def entry(number, text=None):
    return f"\n### 2026-03-14T02:{number:02}:00Z - claude\n\n- **Task**: {text or number}\n- None\n"


def record(task="US-1", status="done", iteration=1, run="20260314-021500-7f3a"):
    return (
        f"{task}: Work\n\nGitaudit-Run: {run}\nGitaudit-Iteration: {iteration}\n"
        f"Gitaudit-Task: {task}\nGitaudit-Status: {status}\nGitaudit-Agent: claude\n"
        "Gitaudit-Started: 2026-03-14T02:41:07Z\nGitaudit-Duration: 312.4s\n"
    )


def broken(violations):
    return {(found.commit, found.rule) for found in violations}


def verified(clone, *revisions, **options):
    return broken(verify(clone.open(), revisions, **options).violations)


def pushed(clone, before, after=None, root_keys=(), head="main"):
    """The verdict of a host whose branches are `before`. A plain id stands for main."""
    branches = {"main": before} if isinstance(before, str) else before or {}
    push = Push(head, branches, after or {"main": clone.head})
    return broken(judge_push(clone.open(), push, root_keys).violations)


def staged(clone):
    clone.git("add", "-A")
    with chdir(clone.path):
        return {
            found.rule for found in judge_staged(clone.open(), clone.git("write-tree")).violations
        }


def judged_everywhere(clone):
    """Commit the work tree. Pre-commit, pre-receive and verify must name the same rules."""
    before, rules = clone.head, staged(clone)
    commit = clone.commit()
    expected = {(commit, rule) for rule in rules}
    assert pushed(clone, before) == verified(clone, f"{before}..") == expected
    return rules


def merge(clone, branch, files=None, *options, env=None):
    """Merge with no driver; `files` settles conflicts, or tampers."""
    clone.git("merge", "--no-ff", "--no-commit", "--no-verify", *options, branch, code=None)
    return clone.commit(files, f"Merge {branch}", env=env)


def rules_broken_by(clone, *arguments, **options):
    """The rules that one more commit breaks."""
    commit = clone.commit(*arguments, **options)
    return {found.rule for found in judge_next(clone.open(), commit)}


def verdict(clone, *arguments, **options):
    """The rules that one more commit breaks, by pre-receive and by verify alike."""
    before = clone.head
    commit = clone.commit(*arguments, **options)
    found = pushed(clone, before)
    assert found == verified(clone, f"{before}..") and {at for at, _ in found} <= {commit}
    return {rule for _, rule in found}
