"""Builds an iteration's record, and its one commit: code, tick, log entry and trailers."""

import time
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from gitaudit.agents.events import Outcome
from gitaudit.commits.create import create_commit
from gitaudit.config.config_toml import LogConfig
from gitaudit.config.loop_toml import settings_at
from gitaudit.gate.policy import policy_at
from gitaudit.gate.repository_id import id_for_signing
from gitaudit.git.diff import TreeEntry
from gitaudit.git.edit_tree import with_entries
from gitaudit.git.repo import Repo
from gitaudit.git.trees import TreeReader
from gitaudit.git.write import Signing, hash_file, write_blob
from gitaudit.log.rotation import add_entry, rotate
from gitaudit.loop.iteration.log_entry import EntryData, format_log_entry
from gitaudit.loop.result import Result
from gitaudit.proof.change_digest import change_digest
from gitaudit.proof.entry_record import with_record
from gitaudit.proof.signed_entry import sign_entry
from gitaudit.record import Fallback, Record, Retries
from gitaudit.trailers import format_message
from gitaudit.util.secrets import mask_secrets

_PARENT_LENGTH = 12


class Attempt(NamedTuple):
    """The facts of an iteration that do not depend on its result. See `Record` for the fields."""

    run: str
    iteration: int
    task: str
    source: str | None
    agent: str
    started: float
    outcome: Outcome
    duration: float = 0
    steps: Mapping[str, float] | None = None
    transcript: str | None = None
    agent_started: bool = True
    sandbox: str | None = None
    withheld: Sequence[str] = ()
    refused_hosts: Sequence[str] = ()
    retries: Retries | None = None
    fallback: Fallback | None = None


class IterationCommit(NamedTuple):
    id: str
    files: dict[str, TreeEntry]
    """What gitaudit itself wrote: the log and the tick."""


def build_record(attempt: Attempt, result: Result, kept: str | None = None) -> Record:
    """Return an iteration's record, with secrets masked."""
    outcome = attempt.outcome
    turns = outcome.turns
    # Interrupted after 0 turns is how a record says that no agent was started.
    if not attempt.agent_started:
        turns = 0
    elif result.status == "interrupted" and turns == 0:
        turns = None
    checks = (run._replace(command=mask_secrets(run.command)) for run in result.check_runs)
    return Record(
        run=attempt.run,
        iteration=attempt.iteration,
        task=attempt.task,
        status=result.status,
        agent=attempt.agent,
        started=attempt.started,
        duration=attempt.duration,
        source=attempt.source,
        model=outcome.model and mask_secrets(outcome.model),
        turns=turns,
        tokens=outcome.tokens,
        cost=outcome.cost,
        steps=attempt.steps,
        checks=result.checks,
        reason=result.reason and mask_secrets(result.reason),
        denied=mask_secrets(", ".join(outcome.denied)) or None,
        kept=kept,
        transcript=attempt.transcript,
        sandbox=attempt.sandbox,
        withheld=tuple(attempt.withheld) or None,
        refused_hosts=tuple(map(mask_secrets, attempt.refused_hosts)) or None,
        check_runs=tuple(checks) or None,
        replay=result.replay,
        tests_changed=result.tests_changed and mask_secrets(result.tests_changed),
        session=outcome.session and mask_secrets(outcome.session),
        retries=attempt.retries,
        fallback=attempt.fallback,
    )


def create_iteration_commit(
    repo: Repo,
    signing: Signing,
    log: LogConfig,
    record: Record,
    entry: EntryData,
    *,
    base: str,
    code: str,
    ticks: Mapping[str, bytes],
) -> IterationCommit:
    """Sign and judge the iteration's commit on `base`; raise Refused if the gate refuses it.

    The tree `code` and the ticks go in only if the record's status is done.
    """
    record = _compared_with_committed_checks(repo, base, record)
    if record.status == "done":
        change = change_digest(repo, policy_at(repo, base).config, record.source, base, code)
        record = record._replace(change=change, parent=base[:_PARENT_LENGTH])
    unsigned = with_record(format_log_entry(record, entry), record)
    texts = _log_files(
        repo, base, log, sign_entry(repo, signing, id_for_signing(repo, base), unsigned)
    )
    files = {path: write_blob(repo, text) for path, text in texts.items()}
    tree = base
    if record.status == "done":
        tree = code
        trees = TreeReader(repo.objects)
        for path, text in ticks.items():
            files[path] = hash_file(repo, path, text, trees.file(code, path))
    message = format_message(record, mask_secrets(entry.title))
    commit = create_commit(repo, with_entries(repo, tree, files), base, message, signing)
    return IterationCommit(commit, files)


def _compared_with_committed_checks(repo: Repo, base: str, record: Record) -> Record:
    """Return the record, saying where the checks that ran are not those that `base` names."""
    if not record.check_runs and record.status != "done":
        return record
    settings = settings_at(repo, base)
    committed = [mask_secrets(command) for command in (*settings.hooks, *settings.checks)]
    runs = [run._replace(committed=run.command in committed) for run in record.check_runs or ()]
    ran = {run.command for run in runs}
    skipped = [command for command in committed if command not in ran]
    return record._replace(check_runs=tuple(runs) or None, skipped_checks=tuple(skipped) or None)


def _log_files(repo: Repo, base: str, config: LogConfig, entry: str) -> dict[str, bytes]:
    """Return the log with the entry added, and an archive file too if the log is rotated."""

    def read(path: str) -> bytes | None:
        return repo.objects.blob(f"{base}:{path}")

    log = add_entry(read(config.path), entry, config)
    today = time.strftime("%Y-%m-%d", time.gmtime())
    return rotate(log, config, today, read) or {config.path: log}
