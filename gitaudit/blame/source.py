"""The file that is asked about. This loads before git starts, so keep its imports light."""

import os
from typing import NamedTuple

from gitaudit.git.repo import Repo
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
    file = os.path.join(repo.folder, path)
    in_work_tree = not (revision or repo.bare or os.path.islink(file)) and os.path.isfile(file)
    if in_work_tree:
        with open(file, "rb") as opened:
            data: bytes | None = opened.read()
    else:
        data = repo.objects.blob(f"{tip}:{path}")
    if data is None:
        raise GitauditError(
            f"{revision or 'HEAD'} has no file {path}",
            "Name one file. For a deleted one, name a commit that has it first.",
        )
    if b"\0" in data:
        raise GitauditError(
            f"{path} is not text, so it has no lines", "`git log -- FILE` lists its commits."
        )
    return SourceFile(path, tip, in_work_tree, lines_of(data))


def lines_of(data: bytes) -> list[str]:
    """Return a file's lines as git numbers them, without their ends."""
    lines = data.decode("utf-8-sig", errors="replace").removesuffix("\n").split("\n")
    return [line.removesuffix("\r") for line in lines] if data else []
