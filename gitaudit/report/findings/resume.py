"""The command that takes a run up again where it stopped: on its branch, with its task list."""

import os
import shlex
import tomllib
from contextlib import suppress
from functools import cached_property

from gitaudit.config.config_toml import LOOP_PATH
from gitaudit.git.repo import Repo
from gitaudit.report.model import Run


def is_inside(repo: Repo) -> bool:
    return f"{os.getcwd()}/".startswith(f"{repo.folder}/")


class Resume:
    """A bare `gitaudit run` on another branch would do, and pay for, the night's tasks again."""

    def __init__(self, repo: Repo) -> None:
        self._repo = repo
        self._starts: dict[str | None, str] = {}

    def command(self, run: Run, *arguments: str) -> str:
        if run.branch not in self._starts:
            self._starts[run.branch] = self._start(run.branch)
        task_list = run.iterations[-1].record.source
        if task_list and task_list != self._usual_task_list:
            if is_inside(self._repo):
                task_list = os.path.relpath(os.path.join(self._repo.folder, task_list))
            arguments = ("--tasks", task_list, *arguments)
        return " ".join([self._starts[run.branch], *map(shlex.quote, arguments)])

    def _start(self, branch: str | None) -> str:
        repo, here, trees = self._repo, self._repo.branch(), self._work_trees
        local = f"refs/heads/{branch}" in trees
        ref = f"refs/heads/{branch}" if local else f"refs/remotes/{branch}"
        if (
            not branch
            or ref not in trees
            or (repo.resolve("HEAD") and repo.is_ancestor(ref, "HEAD"))
        ):
            return "gitaudit run"
        if local:
            return f"gitaudit run {'--worktree ' * bool(trees[ref])}--branch {shlex.quote(branch)}"
        remote, _, name = branch.partition("/")
        if f"refs/heads/{name}" not in trees:
            return f"gitaudit run --branch {shlex.quote(name)}"
        switch = "" if name == here else f"git switch {shlex.quote(name)} && "
        return f"{switch}git pull {shlex.join([remote, name])} && gitaudit run"

    @cached_property
    def _work_trees(self) -> dict[str, str]:
        """Each branch, with the folder where it is checked out, if any."""
        form = "--format=%(refname) %(worktreepath)"
        listing = self._repo.text("for-each-ref", form, "refs/heads", "refs/remotes")
        return dict(line.partition(" ")[::2] for line in listing.splitlines())

    @cached_property
    def _usual_task_list(self) -> str | None:
        with suppress(ValueError):
            settings = self._repo.objects.blob(f"HEAD:{LOOP_PATH}") or b""
            return os.path.normpath(str(tomllib.loads(settings.decode("utf-8-sig")).get("tasks")))
        return None
