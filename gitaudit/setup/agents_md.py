"""Adds gitaudit's instructions to AGENTS.md, without committing the user's own edits to it."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from string import Template

from gitaudit.config.toml_edit import with_line_endings_of
from gitaudit.git.repo import Repo
from gitaudit.git.worktree import checkout_content, is_ignored, refresh_index, staged_entry
from gitaudit.git.write import set_entries, write_blob
from gitaudit.setup.worktree_file import spelling_on_disk
from gitaudit.util.shipped import shipped

_MARK = b"## The work log (gitaudit)"


def directive_path(repo: Repo) -> str | None:
    """Return the path of AGENTS.md, or of the file that it links to.

    Return None if git ignores it or it is outside the repository.
    """
    root = Path(repo.root)
    file = (root / spelling_on_disk(repo, "AGENTS.md")).resolve()
    if not file.is_relative_to(root) or file.is_dir():
        return None
    path = file.relative_to(root).as_posix()
    return None if file.exists() and is_ignored(repo, path) else path


def committed_with_directive(repo: Repo, path: str, log_path: str) -> bytes:
    """Return HEAD's version of the file, with the instructions added."""
    if repo.objects.blob(f"HEAD:{path}") is None:
        return _with_directive(b"", log_path)
    # The commit applies git's filters, as `git add` does, so start from the checked-out form.
    return _with_directive(checkout_content(repo, "HEAD", path), log_path)


@contextmanager
def keeping_edits(repo: Repo, path: str | None, log_path: str) -> Iterator[None]:
    """Restore the user's staged and unstaged edits after the commit, with the instructions."""
    if path is None:
        yield
        return
    file = Path(repo.root, path)
    edited = file.read_bytes() if file.is_file() else None
    staged = staged_entry(repo, path)
    try:
        yield
        edited = None if edited is None else _with_directive(edited, log_path)
    finally:
        if edited is not None:
            file.write_bytes(edited)
    if staged:
        blob = write_blob(repo, _with_directive(repo.objects.blob(staged.id) or b"", log_path))
        set_entries(repo, {path: blob._replace(mode=staged.mode)})
        refresh_index(repo)


def _with_directive(before: bytes, log_path: str) -> bytes:
    if _MARK in before:
        return before
    text = Template(shipped("templates/AGENTS.md").read_text()).substitute(log=log_path)
    if before:
        text = ("\n" if before.endswith(b"\n") else "\n\n") + text
    return before + with_line_endings_of(before, text)
