"""Adds the logging directive to AGENTS.md, and keeps the user's edits there out of the commit."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from string import Template

from gitaudit.config.toml_edit import with_line_endings_of
from gitaudit.git.repo import Repo
from gitaudit.git.write import set_entries, write_blob
from gitaudit.setup.worktree_file import any_case, is_ignored
from gitaudit.util.shipped import shipped

_MARK = b"## The work log (gitaudit)"


def directive_path(repo: Repo) -> str | None:
    """AGENTS.md, or the file that it links to; None if that is not this repository's to change."""
    root = Path(repo.root)
    file = (root / any_case(repo, "AGENTS.md")).resolve()
    if not file.is_relative_to(root) or file.is_dir():
        return None
    path = file.relative_to(root).as_posix()
    return None if file.exists() and is_ignored(repo, path) else path


def committed_with_directive(repo: Repo, path: str, log_path: str) -> bytes:
    if repo.objects.blob(f"HEAD:{path}") is None:
        return _with_directive(b"", log_path)
    # As a checkout would write it, since it goes back in as `git add` would take it.
    return _with_directive(repo.run("cat-file", "--filters", f"HEAD:{path}"), log_path)


@contextmanager
def keeping_edits(repo: Repo, path: str | None, log_path: str) -> Iterator[None]:
    """Around the adoption commit: what was edited or staged stays so, with the directive added."""
    if path is None:
        yield
        return
    file = Path(repo.root, path)
    edited = file.read_bytes() if file.is_file() else None
    mode, *staged = repo.text("ls-files", "--stage", "--", path).split(" ", 2)
    try:
        yield
        edited = None if edited is None else _with_directive(edited, log_path)
    finally:
        if edited is not None:
            file.write_bytes(edited)
    if staged:
        blob = write_blob(repo, _with_directive(repo.objects.blob(staged[0]) or b"", log_path))
        set_entries(repo, {path: blob._replace(mode=mode)})
        repo.attempt("update-index", "-q", "--refresh")


def _with_directive(before: bytes, log_path: str) -> bytes:
    if _MARK in before:
        return before
    text = Template(shipped("templates/AGENTS.md").read_text()).substitute(log=log_path)
    gap = "" if not before else "\n" if before.endswith(b"\n") else "\n\n"
    return before + with_line_endings_of(before, gap + text)
