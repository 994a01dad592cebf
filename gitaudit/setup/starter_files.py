"""Builds the files that `init` commits. A file that already exists is kept."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import tomlkit

from gitaudit.config.config_toml import (
    CONFIG_PATH,
    LOOP_PATH,
    PROMPT_PATH,
    Config,
    LogConfig,
    parse_config,
)
from gitaudit.config.loop_toml import Settings, parse_settings
from gitaudit.config.toml_edit import edit_toml, key_as_written
from gitaudit.git.repo import Repo
from gitaudit.git.worktree import is_ignored
from gitaudit.log.rotation import NEW_LOG
from gitaudit.setup.agents_md import committed_with_directive, directive_path
from gitaudit.setup.conventions.fit import Fitted, fit_conventions
from gitaudit.setup.detect import detect_checks, detect_log
from gitaudit.setup.detect_fresh import detect_copy, detect_setup
from gitaudit.setup.protected import paths_to_protect
from gitaudit.setup.worktree_file import read_file, spelling_on_disk
from gitaudit.tasks.load import task_lists
from gitaudit.util.errors import GitauditError
from gitaudit.util.globs import matcher
from gitaudit.util.shipped import shipped
from gitaudit.util.text import one_line

_PATHS_ON_A_LINE = 4


class Starter(NamedTuple):
    files: dict[str, bytes]
    config: Config
    settings: Settings
    found_log: bool
    found_tasks: list[str]
    directive: str | None
    """The file with the instructions for agents; None if AGENTS.md cannot be changed."""
    conventions: Fitted


def starter_files(
    repo: Repo, log_path: str | None = None, started: Callable[[str], object] = lambda command: None
) -> Starter:
    """Return the files. `started` is told of each command that tries the project's hooks."""
    root = Path(repo.root)
    directive = directive_path(repo)
    lists = task_lists(root)
    written = read_file(repo, CONFIG_PATH) or _new_config(repo, log_path, directive, lists)
    log = parse_config(written).log
    check_log_path(log_path, log)
    starter = spelling_on_disk(repo, "tasks.md")
    loop = read_file(repo, LOOP_PATH) or _new_loop(repo, lists or [starter])
    files = {
        CONFIG_PATH: _with_open_branches(repo, written),
        LOOP_PATH: loop,
        PROMPT_PATH: read_file(repo, PROMPT_PATH) or _template("prompt.md"),
    }
    if not lists and not os.path.lexists(root / starter) and read_file(repo, starter) is None:
        files[starter] = _template("tasks.md")
    if directive:
        files[directive] = committed_with_directive(repo, directive, log.path)
    if unfit := _why_unfit_for_log(repo, log.path, [*files, *lists]):
        raise GitauditError(
            f"{log.path} cannot be the log: {unfit}",
            "Name another file with `gitaudit init --log PATH`.",
        )
    found_log = read_file(repo, log.path)
    if repo.objects.blob(f"HEAD:{log.path}") is None:
        files[log.path] = found_log or NEW_LOG
    config = parse_config(files[CONFIG_PATH])
    fitted = fit_conventions(repo, loop, config.log, started)
    files |= fitted.files
    settings = parse_settings(files[LOOP_PATH])
    return Starter(files, config, settings, found_log is not None, lists, directive, fitted)


def check_log_path(named: str | None, log: LogConfig) -> None:
    """Refuse a `--log` that differs from the log in the config."""
    if named not in (None, log.path):
        raise GitauditError(
            f"{CONFIG_PATH} names another log, {log.path}", "Edit it there, and drop --log."
        )


def _why_unfit_for_log(repo: Repo, path: str, taken: list[str]) -> str | None:
    file = Path(repo.root, path)
    if file.resolve() != file:
        return f"it is a link to {os.path.relpath(file.resolve())}, which would stay unguarded"
    if file.is_dir():
        return "it is a folder"
    if file.exists() and is_ignored(repo, path):
        return "git ignores it"
    if path.lower() in map(str.lower, taken):
        return "it has another use"
    return None


def _new_config(
    repo: Repo, log_path: str | None, directive: str | None, task_lists: list[str]
) -> bytes:
    log = detect_log(repo, log_path)
    groups = paths_to_protect(repo, [log.path, log.archive, *task_lists])
    instructions = groups["agents' instructions"]
    if directive and not matcher(instructions)(directive):
        instructions.append(directive)

    def fill(config: Any) -> None:
        protected = config["protected"]
        for control, paths in groups.items():
            protected.add_line(comment=control)
            for start in range(0, len(paths), _PATHS_ON_A_LINE):
                protected.add_line(*paths[start : start + _PATHS_ON_A_LINE])
        protected.add_line(indent="")
        config["log"].update(path=log.path, grows=log.grows, archive=log.archive)
        if log.header_ends:
            config["log"]["header_ends"] = log.header_ends
            config["log"].item("header_ends").comment("what stands above this line may be edited")

    return edit_toml(_template("config.toml"), fill)


def _with_open_branches(repo: Repo, config: bytes) -> bytes:
    """Exempt the unmerged branches, whose commits were made before there were rules."""
    unmerged = ["--no-merged=HEAD"] if repo.resolve("HEAD") else []
    refs = repo.refs(*unmerged, "refs/heads", "refs/remotes")
    listed = parse_config(config).exempt_tips
    tips = {tip: ref.split("/", 2)[2] for ref, tip in reversed(refs.items()) if tip not in listed}

    def add(document: Any) -> None:
        table = tomlkit.table()
        table.add(tomlkit.comment("The branches that were open then. Their history is not judged."))
        adoption = document.setdefault(key_as_written(document, "adoption"), table)
        exempt = tomlkit.array()
        for tip, branch in [*((tip, None) for tip in listed), *sorted(tips.items())]:
            exempt.add_line(tip, comment=branch and one_line(branch))
        exempt.add_line(indent="")
        adoption[key_as_written(adoption, "exempt")] = exempt

    return edit_toml(config, add) if tips else config


def _new_loop(repo: Repo, task_lists: list[str]) -> bytes:
    def fill(loop: Any) -> None:
        loop["checks"] = detect_checks(Path(repo.root))
        loop["setup"] = detect_setup(repo)
        loop["copy"] = detect_copy(repo)
        if len(task_lists) == 1:
            loop["tasks"] = task_lists[0]
        else:
            del loop["tasks"]  # the user must choose one

    return edit_toml(_template("loop.toml"), fill)


def _template(name: str) -> bytes:
    return shipped(f"templates/{name}").read_bytes()
