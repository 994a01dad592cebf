"""Finds files that look generated. They are only ever suggested: the user decides."""

import os
import re
from collections import Counter

from gitaudit.config.config_toml import Config
from gitaudit.git.repo import Repo
from gitaudit.util.globs import matcher, with_parents

_MARK = r"@generated|generated.*do not (edit|modify)|auto-?generated (by|from|file|code)"
_MARK_WITHIN_LINES = 8
_NAME = re.compile(
    r"(^|/)(generated|__generated__)/|[._](gen|generated|pb|pb2|pb2_grpc)\.\w+$"
    r"|\.(g|freezed)\.dart$|(^|/)database\.types\.ts$"
)
# Lock files and snapshots say "generated" too, and change all day.
_NEVER = re.compile(
    r"[.-]lock(\.\w+|b|file)?$|\.snap$|(^|/)(go\.sum|requirements[^/]*\.txt)$"
    r"|(^|/)(vendor|node_modules|third_party|migrations|\.gitaudit)/"
)


def looks_generated(repo: Repo, config: Config) -> list[str]:
    """Tracked files that are not guarded yet. A folder stands for its files if all of them are."""
    tracked = repo.paths("ls-files", "-z")
    guarded = matcher(
        [config.log.path, *(glob for group in config.generated for glob in group.paths)]
    )
    found = {
        path
        for path in (*filter(_NAME.search, tracked), *_marked(repo), *_declared(repo))
        if not _NEVER.search(path) and not guarded(path) and path.isprintable()
    }
    inside = Counter(folder for path in found for folder in with_parents(path))
    total = Counter(folder for path in tracked for folder in with_parents(path) if folder in inside)
    return sorted(
        {
            next((up for up in with_parents(path) if 1 < inside[up] == total[up]), path)
            for path in found
        }
    )


def _marked(repo: Repo) -> list[str]:
    search = ("-c", "grep.column=false", "grep", "-Iinz", "--max-count=1", "-oE", _MARK)
    hits = re.findall(rb"([^\0]*)\0(\d+)\0.*\n", repo.attempt(*search).stdout)
    return [os.fsdecode(path) for path, line in hits if int(line) <= _MARK_WITHIN_LINES]


def _declared(repo: Repo) -> list[str]:
    marks = (":(attr:linguist-generated)", ":(attr:linguist-generated=true)")
    return repo.paths("ls-files", "-z", "--", *marks, env={"GIT_LITERAL_PATHSPECS": "0"})
