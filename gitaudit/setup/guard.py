"""`gitaudit guard`: marks paths as generated, and records their current hashes in the lock."""

import posixpath
from collections.abc import Sequence
from difflib import get_close_matches
from typing import Any, NamedTuple

import tomlkit
from tomlkit.items import Array

from gitaudit.commits.unmerged_work import find_unmerged_work
from gitaudit.commits.user_commit import commit_as_user, refuse_uncommitted
from gitaudit.config.config_toml import (
    CONFIG_PATH,
    FORMAT,
    KEYS_PATH,
    LOCK_PATH,
    Config,
    Generated,
    parse_config,
)
from gitaudit.config.toml_edit import edit_toml, key_as_written
from gitaudit.gate.generated_lock import format_lock, parse_lock
from gitaudit.git.diff import tree_changes, tree_entries
from gitaudit.git.repo import Repo
from gitaudit.git.snapshot import snapshot
from gitaudit.git.trees import matching_entries
from gitaudit.setup.worktree_file import read_file
from gitaudit.signing.key_store import file_name
from gitaudit.util.errors import GitauditError
from gitaudit.util.globs import literal_prefix, matcher
from gitaudit.util.text import one_line


class Guarded(NamedTuple):
    group: Generated
    files: list[str]
    commit: str | None
    """None if nothing had to change."""
    uncommitted: list[str]
    """The group's files that had uncommitted changes; the commit includes them."""
    unmerged_refs: Sequence[str] = ()
    """The branches and tags with unmerged commits that change the newly guarded files."""


def guard(
    repo: Repo,
    paths: Sequence[str],
    name: str | None = None,
    command: str | None = None,
    inputs: Sequence[str] = (),
) -> Guarded:
    """Add `paths` to a generated group, and commit that.

    The group is the one called `name`, else the one that already has the paths, else a new one.
    """
    refuse_uncommitted(repo, CONFIG_PATH, LOCK_PATH)
    before = read_file(repo, CONFIG_PATH) or f"format = {FORMAT}\n".encode()
    config = parse_config(before)
    head = repo.resolve("HEAD")
    work = snapshot(repo)
    _refuse_own_files(config, paths, list(tree_entries(repo, work, KEYS_PATH)))
    old = _group(config, paths, name)
    group = Generated(
        old.name,
        (*old.paths, *(path for path in dict.fromkeys(paths) if not matcher(old.paths)(path))),
        command or old.command,
        tuple(dict.fromkeys((*old.inputs, *inputs))),
    )
    entries = matching_entries(repo, work, group.paths)
    files = list(entries)
    absent = [path for path in paths if not any(map(matcher([path]), files))]
    if absent and not command:
        raise _no_such_file(absent[0], list(tree_entries(repo, work)))
    if group.inputs and not group.command:
        raise GitauditError("--input needs a generator to run", "Name it with --command.")
    if group == old:
        return Guarded(group, files, None, [])
    # Files that were guarded before keep their hashes, so that this cannot approve an edit to one.
    added = matcher(group.paths[len(old.paths) :])
    was_guarded = matcher(glob for other in config.generated for glob in other.paths)
    sealed = {path: entry for path, entry in entries.items() if not was_guarded(path)}
    changed = (change.path for change in tree_changes(repo, head, work))
    uncommitted = [path for path in changed if added(path) and not was_guarded(path)]
    after = edit_toml(before, lambda document: _put_group(document, group))
    parse_config(after)
    lock = format_lock({**parse_lock(repo.objects.blob(f"HEAD:{LOCK_PATH}")), **sealed})
    message = one_line(f"Guard {', '.join(paths)} as generated", 72) + "\n"
    unmerged = find_unmerged_work(repo, lambda found: any(added(file.path) for file in found.files))
    if unmerged.commits:
        message += f"\n{unmerged.trailers}"
    commit = commit_as_user(repo, {CONFIG_PATH: after, LOCK_PATH: lock}, message, uncommitted)
    return Guarded(group, files, commit, uncommitted, unmerged.refs)


def _refuse_own_files(config: Config, paths: Sequence[str], keys: list[str]) -> None:
    own = (CONFIG_PATH, LOCK_PATH, KEYS_PATH, *keys, config.log.path, config.log.archive)
    for path in paths:
        if mine := next(filter(matcher([path]), own), None):
            raise GitauditError(
                f"{path} covers {mine}, which has rules of its own",
                "Name only the generated files.",
            )


def _no_such_file(path: str, files: list[str]) -> GitauditError:
    near = "".join(f"Did you mean {file}?" for file in get_close_matches(path, files, 1))
    return GitauditError(
        f"{path} matches no file here (ignored files do not count)",
        near or "If it does not exist yet, name its generator with --command.",
    )


def _group(config: Config, paths: Sequence[str], name: str | None) -> Generated:
    """Return the existing group for these paths, or a new one with no paths."""
    owners = [group for group in config.generated if any(map(matcher(group.paths), paths))]
    name = name or (owners[0].name if owners else _free_name(config, paths[0]))
    if other := next((group for group in owners if group.name != name), None):
        path = next(filter(matcher(other.paths), paths))
        raise GitauditError(
            f"{path} is in the group {other.name} already", f"To move it, edit {CONFIG_PATH}."
        )
    return next((group for group in config.generated if group.name == name), Generated(name, ()))


def _free_name(config: Config, path: str) -> str:
    short = posixpath.splitext(posixpath.basename(literal_prefix(path) or path))[0]
    name = file_name(short) or "generated"
    taken = {group.name for group in config.generated}
    names = [name, *(f"{name}-{number}" for number in range(2, len(taken) + 2))]
    return next(name for name in names if name not in taken)


def _put_group(document: Any, group: Generated) -> None:
    """Add the group to the TOML document, or update it there."""
    key = key_as_written(document, "generated")
    groups = document.get(key, ())
    table = next(
        (one for one in groups if one[key_as_written(one, "name")].strip() == group.name), None
    )
    if table is not None:
        _fill(table, group)
        return
    table = tomlkit.inline_table() if isinstance(groups, Array) else tomlkit.table()
    _fill(table, group)
    if not isinstance(groups, Array):
        table.trivia.indent = "\n"
    document.setdefault(key, tomlkit.aot()).append(table)


def _fill(table: Any, group: Generated) -> None:
    for field, value in group._asdict().items():
        written = table.get(key_as_written(table, field))
        if isinstance(written, Array):
            written.extend(value[len(written) :])
        elif value and written != value:
            table[key_as_written(table, field)] = value if isinstance(value, str) else list(value)
