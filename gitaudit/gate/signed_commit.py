"""The commits that gitaudit makes for the user: signed, judged, and only then landed."""

import os
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from gitaudit.errors import EXIT_VIOLATIONS, GitauditError
from gitaudit.gate.judge import judge_next
from gitaudit.gate.violation import Violation
from gitaudit.git.repo import Repo
from gitaudit.git.write import commit_paths, land
from gitaudit.trust.signer import stop_signing_agents, user_signing

_UNFINISHED = {"MERGE_HEAD": "merge", "CHERRY_PICK_HEAD": "cherry-pick", "REVERT_HEAD": "revert"}


class Refused(GitauditError):
    """The gate refused a commit, so it was not made."""

    def __init__(self, violations: list[Violation]) -> None:
        reasons = "".join(
            f"\n  {found.rule}: {f'{found.path}: ' if found.path else ''}{found.message}"
            for found in violations
        )
        mends = "\n".join(dict.fromkeys(found.mend for found in violations if found.mend))
        super().__init__(f"the commit is refused, and nothing changed:{reasons}", mends)
        self.exit_code = EXIT_VIOLATIONS
        self.violations = violations


def commit_as_user(repo: Repo, files: Mapping[str, bytes | None], message: str) -> str:
    """Write these files (None removes one), commit them alone, and return the commit's id.

    If signing fails or the gate refuses, the work tree, index and HEAD stay as they were.
    """
    check_can_commit(repo)
    paths = list(files)
    with ExitStack() as undo:
        for path, data in sorted(files.items(), key=lambda item: item[1] is not None):
            undo.enter_context(_replaced(Path(repo.root, path), data))
        try:
            commit = commit_paths(repo, paths, message, user_signing(repo))
        finally:
            stop_signing_agents()
        if violations := judge_next(repo, commit):
            raise Refused(violations)
        land(repo, commit, paths)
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


@contextmanager
def _replaced(file: Path, data: bytes | None) -> Iterator[None]:
    """Put `data` in the file, and put back what was there if the block fails."""
    link = file.readlink() if file.is_symlink() else None
    before = file.read_bytes() if not link and file.exists() else None
    mode = file.stat().st_mode if before is not None else None
    new_folders = [folder for folder in file.parents if not folder.exists()]
    try:
        if link or (data is None and before is not None):
            file.unlink()
        if data is not None and data != before:
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(data)
        yield
    except BaseException:
        if before is None:
            file.unlink(missing_ok=True)
        elif data != before and mode is not None:
            file.write_bytes(before)
            file.chmod(mode)
        if link:
            file.symlink_to(link)
        for folder in new_folders:
            with suppress(OSError):
                folder.rmdir()
        raise
