"""Makes the one signed commit of an iteration: code, tick, entry and trailers."""

import time
from collections.abc import Mapping
from typing import NamedTuple

from gitaudit.commits.sign import signed_commit
from gitaudit.config.config_toml import LogConfig
from gitaudit.gate.judge import judge_next
from gitaudit.gate.violation import Violation
from gitaudit.git.diff import Entry
from gitaudit.git.edit_tree import with_entries
from gitaudit.git.repo import Repo
from gitaudit.git.trees import TreeReader
from gitaudit.git.write import Signing, write_blob
from gitaudit.log.rotation import add_entry, rotate
from gitaudit.loop.iteration.log_entry import Story, entry_for
from gitaudit.record import Record, format_message
from gitaudit.util.secrets import mask_secrets


class Recorded(NamedTuple):
    commit: str
    """No ref names it yet."""
    files: dict[str, Entry]
    """What was written besides the code."""
    violations: list[Violation]


def masked(record: Record) -> Record:
    reason, denied, model = (
        text and mask_secrets(text) for text in (record.reason, record.denied, record.model)
    )
    return record._replace(reason=reason, denied=denied, model=model)


def make_commit(
    repo: Repo,
    signing: Signing,
    log: LogConfig,
    record: Record,
    story: Story,
    *,
    base: str,
    code: str,
    ticks: Mapping[str, bytes],
) -> Recorded:
    """Sign and judge a commit on `base`. The tree `code` and the ticks go in only if it is done."""
    record, done = masked(record), record.status == "done"
    texts = _log_files(repo, base, log, entry_for(record, story))
    files = {path: write_blob(repo, text) for path, text in texts.items()}
    if done:
        files |= {path: _ticked(repo, code, path, text) for path, text in ticks.items()}
    tree = with_entries(repo, code if done else base, files)
    message = format_message(record, mask_secrets(story.title))
    commit = signed_commit(repo, tree, base, message, signing)
    return Recorded(commit, files, judge_next(repo, commit))


def _log_files(repo: Repo, base: str, config: LogConfig, entry: str) -> dict[str, bytes]:
    def read(path: str) -> bytes | None:
        return repo.objects.blob(f"{base}:{path}")

    log = add_entry(read(config.path), entry, config)
    return rotate(log, config, time.strftime("%Y-%m-%d", time.gmtime()), read) or {config.path: log}


def _ticked(repo: Repo, tree: str, path: str, text: bytes) -> Entry:
    # The text is as the work tree has it, so git's line-ending rules for its path apply.
    blob = repo.text("hash-object", "-w", "--stdin", "--path", path, input=text)
    before = TreeReader(repo.objects).file(tree, path)
    return Entry(before.mode if before else "100644", blob)
