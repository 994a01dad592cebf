"""Fits the files that `init` commits to the project's conventions."""

import os
from collections.abc import Callable
from typing import Any, NamedTuple

import tomlkit

from gitaudit.config.config_toml import LOOP_PATH, LogConfig
from gitaudit.config.loop_toml import CommitSettings, parse_settings
from gitaudit.config.toml_edit import edit_toml, key_as_written
from gitaudit.fresh.checkout import Failure
from gitaudit.git.repo import Repo
from gitaudit.git.worktree import has_uncommitted_changes
from gitaudit.setup.conventions.commit_style import CommitStyle, detect_commit_style
from gitaudit.setup.conventions.linters import IgnoreList, lists_without_log, with_log_ignored
from gitaudit.setup.conventions.pre_commit import detect_hooks, try_hooks
from gitaudit.setup.conventions.project_files import ProjectFiles


class Fitted(NamedTuple):
    files: dict[str, bytes]
    """loop.toml, and the tools' settings that were changed."""
    style: CommitStyle
    ignoring: list[IgnoreList]
    by_hand: list[IgnoreList]
    """The lists that are code, or have uncommitted changes."""
    hooks: list[str]
    failed_hooks: dict[str, Failure]
    """Why each of these was not added."""


def fit_conventions(
    repo: Repo, loop: bytes, log: LogConfig, started: Callable[[str], object]
) -> Fitted:
    """Return the files that fit the project. What `loop` already sets is kept.

    `started` is told of each command that runs while the project's hooks are tried.
    """
    project = ProjectFiles(repo)
    settings = parse_settings(loop)
    written = {key.lower() for key in tomlkit.parse(loop.decode("utf-8-sig"))}
    style = CommitStyle() if "commit" in written else detect_commit_style(project)
    found = [] if settings.hooks else detect_hooks(project)
    failed = try_hooks(repo, settings, found, started) if found else {}
    hooks = [hook for hook in found if hook not in failed]

    def fill(document: Any) -> None:
        if hooks:
            document[key_as_written(document, "hooks")] = hooks
        if style.settings != CommitSettings():
            document["commit"] = style.settings._asdict()

    is_changed = hooks or style.settings != CommitSettings()
    files = {LOOP_PATH: edit_toml(loop, fill) if is_changed else loop}
    ignoring = []
    by_hand = []
    for ignore in lists_without_log(project, log):
        new = with_log_ignored(project, ignore, log, files.get(ignore.path))
        if new and _is_as_committed(project, ignore.path):
            files[ignore.path] = new
            ignoring.append(ignore)
        else:
            by_hand.append(ignore)
    return Fitted(files, style, ignoring, by_hand, hooks, failed)


def _is_as_committed(project: ProjectFiles, path: str) -> bool:
    if project.find(path):
        return not has_uncommitted_changes(project.repo, path)
    return not os.path.lexists(os.path.join(project.repo.root, path))
