"""The settings in `.gitaudit/config.toml`, and the paths that gitaudit owns."""

import re
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from gitaudit.config.toml_table import Table

FORMAT = 1
FOLDER = ".gitaudit"
CONFIG_PATH = f"{FOLDER}/config.toml"
KEYS_PATH = f"{FOLDER}/keys"
LOCK_PATH = f"{FOLDER}/generated.lock"
LOOP_PATH = f"{FOLDER}/loop.toml"
PROMPT_PATH = f"{FOLDER}/prompt.md"

_SIZE_UNITS = {"": 1, "k": 1000, "m": 1000**2, "ki": 1024, "mi": 1024**2}


class LogConfig(NamedTuple):
    path: str = "log.md"
    grows: str = "end"
    header_ends: str | None = None
    rotate_at: int = 50_000
    archive: str = "log"


class Generated(NamedTuple):
    name: str
    paths: tuple[str, ...]
    command: str | None = None
    inputs: tuple[str, ...] = ()


class Config(NamedTuple):
    protected: tuple[str, ...] = ("AGENTS.md", ".github/workflows/gitaudit.yml")
    log: LogConfig = LogConfig()
    generated: tuple[Generated, ...] = ()
    protect_branches: tuple[str, ...] = ()
    allow_unsigned: bool = False
    exempt_tips: tuple[str, ...] = ()
    """The branches that were open at adoption: their history is not judged."""


_TABLES = {
    "log": LogConfig._fields,
    "generated": Generated._fields,
    "push": ("protect", "unsigned"),
    "adoption": ("exempt",),
}


def parse_config(data: bytes | None, file: str = CONFIG_PATH) -> Config:
    """Return the settings in `data`, or the defaults if there is no file."""
    if data is None:
        return Config()
    from gitaudit.config.toml_table import Table

    top = Table.parse(file, data, ("format", "protected"), _TABLES)
    if top.integer("format", FORMAT) != FORMAT:
        raise top.error(
            "format", f"is not {FORMAT}, which this gitaudit reads", "Upgrade gitaudit."
        )
    push = top.table("push")
    return Config(
        protected=top.paths("protected", Config().protected),
        log=_log(top.table("log")),
        generated=_groups(top.tables("generated")),
        protect_branches=tuple(
            name.strip().removeprefix("refs/heads/") for name in push.texts("protect")
        ),
        allow_unsigned=push.choice("unsigned", ("refuse", "allow")) == "allow",
        exempt_tips=_commit_ids(top.table("adoption"), "exempt"),
    )


def _log(table: "Table") -> LogConfig:
    default = LogConfig()
    return LogConfig(
        path=table.path("path", default.path),
        grows=table.choice("grows", ("end", "top", "anywhere")),
        header_ends=table.text("header_ends", "").strip() or None,
        rotate_at=_size(table, "rotate_at", default.rotate_at),
        archive=table.path("archive", default.archive),
    )


def _groups(tables: list["Table"]) -> tuple[Generated, ...]:
    groups: dict[str, Generated] = {}
    for table in tables:
        name = table.text("name", "").strip()
        paths = table.paths("paths")
        if not name or not paths:
            raise table.error("paths" if name else "name", "is missing", "Each group needs both.")
        if name in groups:
            raise table.error("name", f"{name!r} is used twice", "Give each group its own name.")
        command = table.text("command", "").strip() or None
        groups[name] = Generated(name, paths, command, table.paths("inputs"))
    return tuple(groups.values())


def _size(table: "Table", key: str, default: int) -> int:
    written = str(table.value(key, (str, int), 'a size, like "50KB"', default))
    found = re.fullmatch(r"(\d{1,12}(?:\.\d+)?) *([km]i?)?b?", written.strip().lower())
    if not found or not float(found[1]):
        raise table.error(key, 'must be a size, like "50KB"')
    return int(float(found[1]) * _SIZE_UNITS[found[2] or ""])


def _commit_ids(table: "Table", key: str) -> tuple[str, ...]:
    ids = tuple(written.strip().lower() for written in table.texts(key))
    if not all(re.fullmatch("[0-9a-f]{40}|[0-9a-f]{64}", commit) for commit in ids):
        raise table.error(key, "must list whole commit ids", "Get one with `git rev-parse BRANCH`.")
    return ids
