"""The file that is asked about. This loads before git starts, so keep its imports light."""

import os
from typing import NamedTuple

from gitaudit.git.repo import Repo
from gitaudit.git.worktree import attribute
from gitaudit.util.errors import GitauditError
from gitaudit.util.text import counted


class SourceFile(NamedTuple):
    path: str
    """From the root."""
    tip: str
    in_work_tree: bool
    """Its lines are those of the work tree, and not of `tip`."""
    lines: list[str]

    @property
    def revisions(self) -> list[str]:
        """What to give `git blame`."""
        return [] if self.in_work_tree else [self.tip]

    def require_line(self, number: int) -> None:
        if not 1 <= number <= len(self.lines):
            raise GitauditError(
                f"{self.path} has no line {number}", f"It has {counted(len(self.lines), 'line')}."
            )


def read_source(repo: Repo, path: str, revision: str | None) -> SourceFile:
    """Return a text file as a revision has it, or else the work tree, or else HEAD."""
    tip = repo.resolve(revision or "HEAD")
    if tip is None:
        raise GitauditError(
            f"{revision or 'HEAD'} names no commit in {repo.folder}",
            "Name a branch or a commit before the file: `gitaudit blame main FILE`.",
        )
    in_work_tree = not (revision or repo.bare) and _is_plain_file(repo, path)
    if in_work_tree:
        with open(os.path.join(repo.folder, path), "rb") as opened:
            data: bytes | None = opened.read()
    else:
        data = repo.objects.blob(f"{tip}:{path}")
    if data is None:
        branch = waiting_branch_with(repo, path)
        raise GitauditError(
            f"{revision or 'HEAD'} has no file {path}",
            f"It awaits review on {branch}. Write `gitaudit blame {branch} FILE[:LINE]`."
            if branch
            else "Name one file, or one line as FILE:LINE. Before a deleted file, name a commit.",
        )
    if b"\0" in data:
        raise GitauditError(
            f"{path} is not text, so it has no lines", "`git log -- FILE` lists its commits."
        )
    return SourceFile(path, tip, in_work_tree, lines_of(data))


def waiting_branch_with(repo: Repo, path: str) -> str | None:
    """Return a branch of unreviewed work that has the file, such as that of `--worktree`."""
    from gitaudit.git.trees import TreeReader
    from gitaudit.history.unreviewed import find_unreviewed

    trees = TreeReader(repo.objects)
    return next((each.name for each in find_unreviewed(repo) if trees.file(each.tip, path)), None)


def _is_plain_file(repo: Repo, path: str) -> bool:
    """Return False for a link, or a file such as Git LFS's, whose lines git does not store."""
    file = os.path.join(repo.folder, path)
    if os.path.islink(file) or not os.path.isfile(file):
        return False
    return attribute(repo, path, "filter") in ("unspecified", "unset")


def lines_of(data: bytes) -> list[str]:
    """Return a file's lines as git numbers them, without their ends."""
    lines = data.decode("utf-8-sig", errors="replace").removesuffix("\n").split("\n")
    return [line.removesuffix("\r") for line in lines] if data else []
