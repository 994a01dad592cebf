"""Reads the long parts of one commit: its log entry, its diff, and work that did not land."""

from typing import NamedTuple

from gitaudit.config.config_toml import LogConfig
from gitaudit.git.diff import commit_changes, empty_tree
from gitaudit.git.patch import patch_between
from gitaudit.git.repo import Repo
from gitaudit.history.kept_work import as_the_agent_left_it
from gitaudit.log.layout import is_archive
from gitaudit.log.rotation import read_entries
from gitaudit.report.model import Iteration
from gitaudit.report.repository import config_at

MAX_PATCH_BYTES = 2_000_000


class Detail(NamedTuple):
    entry: str
    patch: str
    """What landed, without the log."""
    kept: str | None
    """The commit that holds the work which did not land, if this clone has it."""
    kept_patch: str
    """That work. If it was refused, this has the edits that the loop undid too."""


def iteration_detail(repo: Repo, iteration: Iteration, limit: int = MAX_PATCH_BYTES) -> Detail:
    """Return the detail of an iteration's commit, with the work that did not land."""
    detail = commit_detail(repo, iteration.commit, limit)
    record = iteration.record
    # Prefer the id in the signed record: the ref could have been moved since.
    kept = repo.objects.read(f"{record.kept or record.attempt_ref}^{{commit}}")
    if kept is None:
        return detail
    shown = as_the_agent_left_it(repo, kept.id) if record.status == "refused" else kept.id
    return detail._replace(kept=kept.id, kept_patch=commit_detail(repo, shown, limit).patch)


def commit_detail(repo: Repo, commit: str, limit: int = MAX_PATCH_BYTES) -> Detail:
    """Return the log entry and the patch against the first parent, cut at `limit` bytes."""
    parent = next(iter(repo.objects.commit(commit).parents), None)
    if parent and repo.objects.read(parent) is None:
        return Detail("", "[This shallow clone lacks the commit's parent.]", None, "")
    log = config_at(repo, commit).log
    [changes] = commit_changes(repo, [(commit, parent)])
    logs = [each.path for each in changes if each.path == log.path or is_archive(each.path, log)]
    before = set(_entries(repo, parent, logs, log))
    entry = "\n\n".join(text for text in _entries(repo, commit, logs, log) if text not in before)
    lost_text = not before <= set(_entries(repo, commit, logs, log))
    patch = _patch(repo, parent or empty_tree(repo), commit, [] if lost_text else logs, limit)
    return Detail(entry, patch, None, "")


def _entries(repo: Repo, commit: str | None, paths: list[str], log: LogConfig) -> list[str]:
    files = {path: repo.objects.blob(f"{commit}:{path}") or b"" for path in paths if commit}
    return [entry.text for entry in read_entries(files, log)]


def _patch(repo: Repo, before: str, after: str, ignored: list[str], limit: int) -> str:
    patch = patch_between(repo, before, after, ignored, limit + 1)
    text = patch[:limit].decode(errors="replace")
    if len(patch) > limit:
        return text.rpartition("\n")[0] + f"\n[Cut. For the rest: git show {after[:12]}]"
    return text.removesuffix("\n")
