"""The commits that gitaudit makes for the user: signed, judged, and only then landed."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path

from gitaudit.gate.judge import judge_next
from gitaudit.gate.violation import Violation
from gitaudit.git.diff import REGULAR_MODES, Entry, tree_entries
from gitaudit.git.repo import Repo
from gitaudit.git.write import commit_tree, land, nul_list, scratch_index, set_entries
from gitaudit.signing.programs import stop_signing_agents
from gitaudit.signing.signer import user_signing
from gitaudit.util.errors import EXIT_VIOLATIONS, GitauditError

_UNFINISHED = {"MERGE_HEAD": "merge", "CHERRY_PICK_HEAD": "cherry-pick", "REVERT_HEAD": "revert"}


class Refused(GitauditError):
    """The gate refused a commit, so it was not made."""

    def __init__(self, violations: list[Violation]) -> None:
        reasons = "".join(
            f"\n  {': '.join(filter(None, (found.rule, found.path, found.message)))}"
            for found in violations
        )
        hints = "\n".join(dict.fromkeys(found.hint for found in violations if found.hint))
        if any(found.rule == "signature" for found in violations):
            # The rule's own mend is to amend the commit, and here there is none.
            hints = (
                "Get a key enrolled (`gitaudit key make` says how), or ask a maintainer to do this."
            )
        super().__init__(
            f"the commit is refused, and nothing changed:{reasons}", hints, EXIT_VIOLATIONS
        )
        self.violations = violations


def commit_as_user(
    repo: Repo, files: Mapping[str, bytes | None], message: str, as_they_are: Sequence[str] = ()
) -> str:
    """Commit these files alone (None removes one), write them, and return the commit's id.

    The paths in `as_they_are` go in as the work tree has them. Nothing is written until the commit
    is signed and the gate has passed it.
    """
    check_can_commit(repo)
    head = repo.resolve("HEAD")
    tree = _tree(repo, head, files, as_they_are)
    try:
        commit = commit_tree(repo, tree, [head] if head else [], message, user_signing(repo))
    finally:
        stop_signing_agents()
    if violations := judge_next(repo, commit):
        raise Refused(violations)
    removals_first = sorted(files, key=lambda path: files[path] is not None)
    for path in removals_first:
        _write(Path(repo.root, path), files[path])
    land(repo, commit, [*removals_first, *as_they_are])
    return commit


def check_can_commit(repo: Repo) -> None:
    for marker, operation in _UNFINISHED.items():
        if os.path.exists(os.path.join(repo.git_dir, marker)):
            raise GitauditError(
                f"a {operation} is in progress",
                f"Finish it, or run `git {operation} --abort`; then try again.",
            )
    # `land` moves HEAD before it updates the index, and must not stop between the two.
    if os.path.exists(lock := os.path.join(repo.git_dir, "index.lock")):
        raise GitauditError(
            "another git process is using the index", f"Wait for it; if none runs, remove {lock}."
        )


def refuse_uncommitted(repo: Repo, *paths: str) -> None:
    """For files that are about to be replaced, so that no edit is lost or swept in."""
    status = repo.paths("status", "--porcelain", "-z", "--no-renames", "-uall", "--", *paths)
    if paths and status:
        raise GitauditError(
            f"{status[0][3:]} has changes that are not committed",
            "Commit them or undo them, then run this again.",
        )


def _tree(
    repo: Repo, head: str | None, files: Mapping[str, bytes | None], as_they_are: Sequence[str]
) -> str:
    before = tree_entries(repo, head, *files) if head and files else {}
    entries = {
        path: None if data is None else _entry(repo, path, data, before.get(path))
        for path, data in files.items()
    }
    with scratch_index(repo, head) as index:
        set_entries(repo, entries, index)
        if as_they_are:
            stage = ("update-index", "-z", "--add", "--remove", "--stdin")
            repo.run(*stage, input=nul_list(as_they_are), env=index)
        return repo.text("write-tree", env=index)


def _entry(repo: Repo, path: str, data: bytes, before: Entry | None) -> Entry:
    folder = Path(repo.root, path).parent
    if folder.resolve() != folder:
        raise GitauditError(f"{path} is below a symbolic link", "Make that a real folder.")
    # As `git add` does: convert line endings, unless the file was committed with CRLF.
    keep = before and b"\r\n" in data and b"\r\n" in (repo.objects.blob(before.id) or b"")
    filters = "--no-filters" if keep else f"--path={path}"
    blob = repo.text("hash-object", "-w", "--stdin", filters, input=data)
    return Entry(before.mode if before and before.mode in REGULAR_MODES else "100644", blob)


def _write(file: Path, data: bytes | None) -> None:
    if data is None or file.is_symlink():
        file.unlink(missing_ok=True)
    if data is not None:
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(data)
