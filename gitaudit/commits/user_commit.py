"""The commits that gitaudit makes in the user's name."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path

from gitaudit.commits.create import Judge, create_commit, land_commit, require_gate_passes
from gitaudit.git.diff import TreeEntry, tree_entries
from gitaudit.git.operations import require_no_operation
from gitaudit.git.repo import Repo
from gitaudit.git.snapshot import is_within
from gitaudit.git.status import read_status
from gitaudit.git.write import hash_file, scratch_index, set_entries, stage, write_tree
from gitaudit.signing.programs import stop_signing_agents
from gitaudit.signing.signer import try_signing, user_signing
from gitaudit.util.errors import GitauditError


def commit_as_user(
    repo: Repo, files: Mapping[str, bytes | None], message: str, from_work_tree: Sequence[str] = ()
) -> str:
    """Commit only these files (None removes one), write them, and return the commit's id.

    The paths in `from_work_tree` are committed too, as they are on disk. Nothing is written until
    the commit is signed and the gate has passed it.
    """
    check_can_commit(repo)
    head = repo.resolve("HEAD")
    commit = create_user_commit(repo, _build_tree(repo, head, files, from_work_tree), head, message)
    removals_first = sorted(files, key=lambda path: files[path] is not None)
    for path in removals_first:
        _write(Path(repo.root, path), files[path])
    land_commit(repo, commit)
    stage(repo, [*removals_first, *from_work_tree])
    return commit


def create_user_commit(
    repo: Repo,
    tree: str,
    parent: str | None,
    message: str,
    *,
    judge: Judge = require_gate_passes,
    unattended: bool = False,
    merged: str | None = None,
) -> str:
    """Create a commit with the user's own key, as `create_commit` does, and return its id."""
    try:
        signing = user_signing(repo)
        if signing and unattended:
            try_signing(repo, signing)  # this times out on a passphrase that nobody will type
        return create_commit(repo, tree, parent, message, signing, judge, merged=merged)
    finally:
        stop_signing_agents()


def check_can_commit(repo: Repo) -> None:
    """Raise if a merge, rebase or the like is in progress, or the index is locked."""
    require_no_operation(repo)
    # HEAD moves before the index is updated, and a lock must not stop us between the two.
    if os.path.exists(lock := os.path.join(repo.git_dir, "index.lock")):
        raise GitauditError(
            "another git process is using the index", f"Wait for it; if none runs, remove {lock}."
        )


def refuse_uncommitted(repo: Repo, *paths: str) -> None:
    """Raise if a file at or below one of `paths` has changes that a commit would lose or take."""
    for changed in read_status(repo).dirty:
        if is_within(changed, paths):
            raise GitauditError(
                f"{changed} has changes that are not committed",
                "Commit them or undo them, then run this again.",
            )


def _build_tree(
    repo: Repo, head: str | None, files: Mapping[str, bytes | None], from_work_tree: Sequence[str]
) -> str:
    committed = tree_entries(repo, head, *files) if head and files else {}
    entries: dict[str, TreeEntry | None] = dict.fromkeys(files)
    for path, data in files.items():
        if data is not None:
            _refuse_linked_folder(repo, path)
            entries[path] = hash_file(repo, path, data, committed.get(path))
    with scratch_index(repo, head) as index:
        set_entries(repo, entries, index)
        stage(repo, from_work_tree, index)
        return write_tree(repo, index)


def _refuse_linked_folder(repo: Repo, path: str) -> None:
    folder = Path(repo.root, path).parent
    if folder.resolve() != folder:
        raise GitauditError(f"{path} is below a symbolic link", "Make that a real folder.")


def _write(file: Path, data: bytes | None) -> None:
    if data is None or file.is_symlink():
        file.unlink(missing_ok=True)
    if data is not None:
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(data)
