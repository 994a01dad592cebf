"""Finds a project's formatters and linters, and has each leave gitaudit's files alone."""

import posixpath
import re
from collections.abc import Iterator
from typing import NamedTuple

from tomlkit.exceptions import TOMLKitError

from gitaudit.config.config_toml import CONFIG_PATH, LogConfig
from gitaudit.config.toml_edit import with_line_endings_of
from gitaudit.git.worktree import checkout_content
from gitaudit.setup.conventions import ignore_lists
from gitaudit.setup.conventions.project_files import ProjectFiles


class IgnoreList(NamedTuple):
    """Where one tool lists the files that it ignores."""

    tool: str
    path: str
    key: str = ""
    """Empty for a file with the syntax of .gitignore."""

    @property
    def place(self) -> str:
        return f"`{self.key}` in {self.path}" if self.key else self.path

    def patterns(self, log: LogConfig) -> list[str]:
        """Return the log, its archives and gitaudit's folder, as this tool spells them."""
        globs = [log.path, f"{log.archive}/*-log*.md", f"{posixpath.dirname(CONFIG_PATH)}/**"]
        if self.tool == "codespell":  # it compares a path as it was given, or as it walked to it
            return [*globs, f"./{globs[1]}", *([f"./{log.path}"] if "/" in log.path else [])]
        return globs


def lists_without_log(files: ProjectFiles, log: LogConfig) -> list[IgnoreList]:
    """Return the ignore list of each tool in use that does not name the log yet."""
    name = re.escape(posixpath.basename(log.path)).replace(r"\.", r"(?:\\*\.|\[\.\])")
    pattern = re.compile(rf"(?<![\w-]){name}")
    return [each for each in _lists(files) if not pattern.search(files.text(each.path))]


def _lists(files: ProjectFiles) -> Iterator[IgnoreList]:
    def uses(tool: str, *globs: str) -> bool:
        return bool(files.find(*globs) or re.search(rf"\b{tool}\b", files.tooling))

    project = files.text("pyproject.toml")
    if uses("prettier", ".prettier*", "prettier.config.*"):
        yield IgnoreList("prettier", ".prettierignore")
    if path := files.find("dprint.json*", ".dprint.json*"):
        yield IgnoreList("dprint", path, "excludes")
    if uses("markdownlint-cli2", ".markdownlint-cli2.*"):
        path = files.find(".markdownlint-cli2.*") or ".markdownlint-cli2.yaml"
        yield IgnoreList("markdownlint-cli2", path, "ignores")
    elif uses("markdownlint", ".markdownlint*"):
        yield IgnoreList("markdownlint", ".markdownlintignore")
    if path := files.find(".pre-commit-config.yaml"):
        yield IgnoreList("pre-commit", path, "exclude")
    cspell = ("cspell.json*", ".cspell.json*", "c[sS]pell.*", ".cspell.*", ".config/cspell.*")
    if uses("cspell", *cspell) and not re.search(r'"cspell": *\{', files.text("package.json")):
        yield IgnoreList("cspell", files.find(*cspell) or "cspell.config.yaml", "ignorePaths")
    if "[tool.codespell]" in project and not files.find(".codespellrc"):
        yield IgnoreList("codespell", "pyproject.toml", "tool.codespell.skip")
    elif uses("codespell", ".codespellrc"):
        in_setup = "[codespell]" in files.text("setup.cfg") and not files.find(".codespellrc")
        yield IgnoreList("codespell", "setup.cfg" if in_setup else ".codespellrc", "skip")
    if path := files.find("typos.toml", "_typos.toml", ".typos.toml"):
        yield IgnoreList("typos", path, "files.extend-exclude")
    elif "[tool.typos" in project:
        yield IgnoreList("typos", "pyproject.toml", "tool.typos.files.extend-exclude")
    elif uses("crate-ci/typos"):
        yield IgnoreList("typos", "_typos.toml", "files.extend-exclude")


def with_log_ignored(
    files: ProjectFiles, ignore: IgnoreList, log: LogConfig, edited: bytes | None = None
) -> bytes | None:
    """Return HEAD's file, or `edited`, with the log added. None if it must be done by hand."""
    old = edited or b""
    if not edited and files.text(ignore.path):
        old = checkout_content(files.repo, "HEAD", ignore.path)
    try:
        new = _added(ignore, old.decode().replace("\r\n", "\n"), ignore.patterns(log))
    except (UnicodeDecodeError, TOMLKitError):
        return None
    return with_line_endings_of(old, new) if new else None


def _added(ignore: IgnoreList, text: str, globs: list[str]) -> str | None:
    if not ignore.key:
        return ignore_lists.add_lines(text, globs)
    if ignore.tool == "pre-commit":
        return ignore_lists.add_to_exclude(text, globs)
    if ignore.key == "skip":
        return ignore_lists.add_to_codespell_ini(text, globs)
    match posixpath.splitext(ignore.path)[1]:
        case ".json" | ".jsonc":
            return ignore_lists.add_to_json(text, ignore.key, globs)
        case ".yaml" | ".yml":
            return ignore_lists.add_to_yaml(text, ignore.key, globs)
        case ".toml":
            return ignore_lists.add_to_toml(text, ignore.key.split("."), globs)
    return None
