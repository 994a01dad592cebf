"""Merges and undoes an agent's work as trees, so that a failure leaves nothing half done.

Git alone would stop at what gitaudit itself writes: the log, ticks on adjacent lines, and the
lock of generated files.
"""

from bisect import bisect_left
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import cache
from typing import NamedTuple

from gitaudit.commits.create import Refused
from gitaudit.config.config_toml import LOCK_PATH, Config, Generated
from gitaudit.config.loop_toml import settings_at
from gitaudit.fresh.checkout import Failure, open_scratch
from gitaudit.gate.audit import audit_graph
from gitaudit.gate.generated_lock import format_lock, parse_lock
from gitaudit.generated.generators import regenerate, stale_groups
from gitaudit.git.cherry_pick import cherry_pick, unsigned_commit
from gitaudit.git.diff import TreeEntry, merge_text, tree_changes, tree_entries
from gitaudit.git.edit_tree import with_entries
from gitaudit.git.graph import MergeBases, walk
from gitaudit.git.repo import Repo
from gitaudit.git.snapshot import snapshot
from gitaudit.git.write import write_blob
from gitaudit.history.unreviewed import entries_at
from gitaudit.log.layout import for_archive, is_log_file
from gitaudit.log.merge import merge_logs
from gitaudit.loop.merge_tasks import merge_task_list
from gitaudit.runs.confirmation import FRESH_CHECKOUT, require_confirmed
from gitaudit.util.errors import EXIT_VIOLATIONS, GitauditError
from gitaudit.util.globs import matcher


class Merged(NamedTuple):
    tree: str
    conflicts: Sequence[str] = ()
    stale: Sequence[Generated] = ()
    """The generated groups that both sides affected. Pass the result to `with_generated`."""


def merge_work(
    repo: Repo, config: Config, task_lists: Iterable[str], ours: str, theirs: str
) -> Merged:
    """Merge the commit `theirs`, which holds an agent's work, into the commit `ours`."""
    bases = MergeBases(repo, {}).of([ours], [theirs])
    if not bases:
        raise GitauditError("the two branches share no history", "Run `git fetch --unshallow`.")
    base = _last_held(repo, bases[0], ours, theirs)
    our_paths = [change.path for change in tree_changes(repo, base, ours)]
    their_paths = [change.path for change in tree_changes(repo, base, theirs)]
    stale = _stale_on_both(config, our_paths, their_paths)
    is_regenerated = matcher([LOCK_PATH, *(glob for group in stale for glob in group.paths)])
    picked = cherry_pick(repo, base, f"{theirs}^{{tree}}", ours)
    tree = repo.objects.commit(theirs).tree if base == ours else picked.tree
    conflicts = set(picked.conflicts)
    files: dict[str, bytes] = {}
    for path in set(our_paths).intersection(their_paths):
        if is_log_file(path, config.log):
            versions = [_read(repo, commit, path) for commit in (base, ours, theirs)]
            if (text := _merge_log(repo, config, path, *versions)) is not None:
                files[path] = text
    for path in task_lists if conflicts else ():
        files |= merge_task_list(repo, path, conflicts, base, ours, theirs)
    to_rewrite = [path for path in conflicts if is_regenerated(path)]
    tree = with_entries(repo, with_files(repo, tree, files), _entries(repo, ours, to_rewrite))
    return Merged(tree, sorted(conflicts.difference(files, to_rewrite)), stale)


def undo_work(
    repo: Repo, config: Config, task_files: Collection[str], done: str, onto: str
) -> Merged:
    """Take the code of the commit `done` out of the commit `onto`. The log and ticks stay."""
    commit = repo.objects.commit(done)
    changes = tree_changes(repo, commit.parents[0] if commit.parents else None, done)
    since = [change.path for change in tree_changes(repo, done, onto)]
    stale = _stale_on_both(config, since, [change.path for change in changes])
    is_regenerated = matcher([LOCK_PATH, *(glob for group in stale for glob in group.paths)])
    earlier = {
        path: old
        for path, old, _ in changes
        if not (path in task_files or is_log_file(path, config.log) or is_regenerated(path))
    }
    picked = cherry_pick(repo, done, with_entries(repo, commit.tree, earlier), onto)
    return Merged(picked.tree, picked.conflicts, stale)


def with_generated(repo: Repo, config: Config, merged: Merged, parent: str) -> str:
    """Return the merged tree with its stale files regenerated, and a lock that matches."""
    tree = merged.tree
    if merged.stale:
        tree = with_entries(repo, tree, _regenerated(repo, config, merged, parent))
    is_generated = matcher(glob for group in config.generated for glob in group.paths)
    changed = {path: new for path, _, new in tree_changes(repo, parent, tree) if is_generated(path)}
    if not changed:
        return tree
    entries = parse_lock(_read(repo, parent, LOCK_PATH)) | changed
    lock = format_lock({path: entry for path, entry in entries.items() if entry})
    return with_files(repo, tree, {LOCK_PATH: lock})


def with_files(repo: Repo, tree: str, files: Mapping[str, bytes]) -> str:
    """Return the tree with these contents. A file that is there keeps its mode."""
    entries: dict[str, TreeEntry | None] = {}
    for path, old in _entries(repo, tree, list(files)).items():
        new = write_blob(repo, files[path])
        entries[path] = new._replace(mode=old.mode) if old else new
    return with_entries(repo, tree, entries)


def require_rules_kept(repo: Repo, tip: str, base: str) -> None:
    """Raise if a commit that `tip` adds to `base` breaks a rule: no merge or decision waives it."""
    commits = walk(repo, tip, f"^{base}")
    judged = audit_graph(repo, commits, to_land=True) if commits else ()
    if violations := [violation for each in judged for violation in each.violations]:
        raise Refused(
            [
                each._replace(message=f"{each.message} ({(each.commit or '')[:12]})")
                for each in violations
            ]
        )


def _last_held(repo: Repo, base: str, ours: str, theirs: str) -> str:
    """Return the newest commit of `theirs` that `ours` took in a squash or a rebase, or `base`.

    It is the last to add a log entry, among those whose entries `ours` has.
    """

    @cache
    def entries(commit: str) -> set[str]:
        # A formatter may have had its way with an entry's white space.
        return {"".join(entry.text.split()) for entry in entries_at(repo, commit)}

    held = entries(ours) - entries(base)
    if held.isdisjoint(entries(theirs)):
        return base
    line = list(walk(repo, "--first-parent", theirs, f"^{base}"))
    known = held | entries(base)
    taken = line[: bisect_left(line, True, key=lambda commit: not entries(commit) <= known)]
    if not taken or not (last := entries(taken[-1]) - entries(base)):
        return base
    found = taken[bisect_left(taken, True, key=lambda commit: last <= entries(commit))]
    return found if repo.is_ancestor(base, found) else base


def _stale_on_both(config: Config, ours: list[str], theirs: list[str]) -> list[Generated]:
    also = stale_groups(config, theirs)
    return [group for group in stale_groups(config, ours) if group in also]


def _merge_log(repo: Repo, config: Config, path: str, *versions: bytes) -> bytes | None:
    """Return the merged log, or None if its editable header conflicts."""
    is_clean = True

    def merge_header(base: bytes, ours: bytes, theirs: bytes) -> bytes:
        nonlocal is_clean
        text, is_clean = merge_text(repo, base, ours, theirs)
        return text

    log = config.log if path == config.log.path else for_archive(config.log)
    base, ours, theirs = versions
    merged = merge_logs(base, ours, theirs, log, merge_header)
    return merged if is_clean else None


def _regenerated(
    repo: Repo, config: Config, merged: Merged, parent: str
) -> dict[str, TreeEntry | None]:
    """Run the stale generators in a fresh checkout, and return what they changed."""
    settings = settings_at(repo)
    require_confirmed(repo, "HEAD", FRESH_CHECKOUT)
    commit = unsigned_commit(repo, merged.tree, [parent], "Regenerate")
    is_output = matcher(glob for group in merged.stale for glob in group.paths)
    with open_scratch(repo, settings) as scratch:
        checkout = scratch.ready(commit)
        if isinstance(checkout, Failure):
            raise GitauditError(
                f"the generated files cannot be brought up to date: {checkout.reason}",
                "Make `setup` work in a fresh checkout; `gitaudit doctor` suggests it.",
                EXIT_VIOLATIONS,
            )
        fresh = checkout.repo
        regenerate(fresh, config, merged.stale, checkout.sandbox, settings.caps.check_timeout)
        return {
            path: new
            and write_blob(repo, fresh.objects.blob(new.id) or b"")._replace(mode=new.mode)
            for path, _, new in tree_changes(fresh, commit, snapshot(fresh))
            if is_output(path)
        }


def _entries(repo: Repo, tree: str, paths: Sequence[str]) -> dict[str, TreeEntry | None]:
    found = tree_entries(repo, tree, *paths) if paths else {}
    return {path: found.get(path) for path in paths}


def _read(repo: Repo, commit: str, path: str) -> bytes:
    return repo.objects.blob(f"{commit}:{path}") or b""
