"""Sets up the merge driver that merges the log by whole entries. Nothing is committed."""

import os
import re
import shlex
import sys
from pathlib import Path

from gitaudit.config.config_toml import LogConfig
from gitaudit.git import config
from gitaudit.git.repo import Repo
from gitaudit.setup.hooks.shims import HOOK_ARGUMENTS, write_if_changed

DRIVER = "gitaudit-log"
SETTING = f"merge.{DRIVER}.driver"

# The block brings its own leading newline, so taking it out gives back the very same bytes.
_BLOCK = re.compile(rb"\n?# gitaudit begins\r?\n.*?# gitaudit ends\r?\n", re.DOTALL)


def install(repo: Repo, log: LogConfig) -> list[str]:
    command = shlex.join([sys.executable, *HOOK_ARGUMENTS, "merge-log"]).replace("%", "%%")
    command += " %O %A %B %P"
    changed = repo.setting(SETTING) != command
    if changed:
        config.set_value(repo, SETTING, command)
    patterns = (_literal(log.path), f"{_literal(log.archive)}/*-log*.md")
    lines = "".join(f"{_quoted('/' + pattern)} merge={DRIVER}\n" for pattern in patterns)
    block = os.fsencode(f"# gitaudit begins\n{lines}# gitaudit ends\n")
    file = _attributes(repo)
    before = _without_block(file)
    changed |= write_if_changed(file, block if before is None else before + b"\n" + block, 0o644)
    return [f"Installed the merge driver for {log.path}"] if changed else []


def uninstall(repo: Repo) -> list[str]:
    changed = config.unset(repo, SETTING)
    file = _attributes(repo)
    if file.is_file() and _BLOCK.search(file.read_bytes()):
        changed = True
        before = _without_block(file)
        if before is None:
            file.unlink()
        else:
            file.write_bytes(before)
    return ["Removed the log's merge driver"] if changed else []


def _attributes(repo: Repo) -> Path:
    return Path(repo.common_dir, "info", "attributes").resolve()


def _without_block(file: Path) -> bytes | None:
    """Return the file without gitaudit's lines, or None if gitaudit created the file."""
    if not file.is_file():
        return None
    text = file.read_bytes()
    if text.startswith(b"#") and _BLOCK.fullmatch(text):
        return None
    before, *after = _BLOCK.split(text)
    rest = b"".join(after)
    if rest and before and not before.endswith(b"\n"):
        before += b"\n"
    return before + rest


def _literal(path: str) -> str:
    """Escape a path's glob characters."""
    return re.sub(r"[*?[]", r"\\\g<0>", path)


def _quoted(pattern: str) -> str:
    if not re.search(r'[ "]', pattern):
        return pattern
    return '"' + re.sub(r'["\\]', r"\\\g<0>", pattern) + '"'
