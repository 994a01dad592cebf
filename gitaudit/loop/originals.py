"""Finds the commit that holds one task's change and nothing else, even after a squash."""

from contextlib import closing

from gitaudit.config.config_toml import Config
from gitaudit.git.commit import Commit
from gitaudit.git.log import search_commits
from gitaudit.git.repo import Repo
from gitaudit.history.query import find_records
from gitaudit.proof.change_digest import change_digest
from gitaudit.record import Record
from gitaudit.trailers import parse_records
from gitaudit.util.errors import GitauditError


def find_own_commit(repo: Repo, config: Config, landed: str, record: Record) -> str | None:
    """Return `landed`, or if that is a squash, the task's original commit on any ref.

    An original counts only if its change has the digest in the record.
    """
    if not _holds_other_work(repo, config, repo.objects.commit(landed), record):
        return landed
    revisions = [*repo.refs().values(), f"^{landed}"]
    with closing(search_commits(repo, revisions, [record.run])) as commits:
        for commit in commits:
            addresses = [each.address for each in parse_records(commit.message).records]
            if addresses == [record.address] and _has_digest(
                repo, config, repo.objects.commit(commit.id), record
            ):
                return commit.id
    return None


def require_own_commit(repo: Repo, config: Config, landed: str, record: Record) -> str:
    """Return what `find_own_commit` finds. Raise if the task cannot be told from other work."""
    if own := find_own_commit(repo, config, landed, record):
        return own
    if record.change:
        why = "this clone lacks the task's own commit"
        first = "Fetch the branch that was squashed, and try again. Otherwise:\n"
    else:
        why = "its record has no digest by which to tell its change"
        first = ""
    raise GitauditError(
        f"{landed[:12]} squashes {record.task} with other work, and {why}",
        first + how_to_undo_by_hand(record.task),
    )


def how_to_undo_by_hand(task_id: str) -> str:
    return f"Undo it by hand and commit, then run `gitaudit revert {task_id} --keep-code`."


def _holds_other_work(repo: Repo, config: Config, done: Commit, record: Record) -> bool:
    """Return whether a commit has more than this task's work, and is not just an amended copy."""
    held = find_records(repo, [done.id], walk=False)
    if sum(each.record.status == "done" for each in held) > 1:
        return True
    if not record.change or parse_records(done.message).records == (record,):
        return False
    return not _has_digest(repo, config, done, record)


def _has_digest(repo: Repo, config: Config, commit: Commit, record: Record) -> bool:
    if not commit.parents:
        return False
    digest = change_digest(repo, config, record.source, commit.parents[0], commit.tree)
    return digest == record.change
