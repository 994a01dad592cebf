"""Leaves out of tasks' histories the records that a report does not count.

The loop still goes by all of them: a task whose commit only lost its signature is not done again.
"""

from collections.abc import Iterable, Mapping

from gitaudit.gate.audit import audit
from gitaudit.git.repo import Repo
from gitaudit.history.query import find_records
from gitaudit.history.records import is_trusted, records_of
from gitaudit.history.task_history import TaskHistory
from gitaudit.record import Record


def only_verified(repo: Repo, history: Mapping[str, TaskHistory]) -> dict[str, TaskHistory]:
    """Return each task's history with the attempts that a trusted key signed, as it signed them."""
    attempts = [attempt for past in history.values() for attempt in past.attempts]
    signed = _signed_records(repo, (attempt.commit for attempt in attempts))
    if doubted := {each.record.address for each in attempts} - signed.keys():
        # The newest copy of a record may be unsigned where an older one is not.
        copies = (each for each in find_records(repo, ["HEAD"]) if each.record.address in doubted)
        signed |= _signed_records(repo, (copy.commit for copy in copies))
    verified = {}
    for task, past in history.items():
        kept = [
            attempt._replace(record=record)
            for attempt in past.attempts
            if (record := signed.get(attempt.record.address)) and record.task == task
        ]
        verified[task] = TaskHistory(kept, unverified=len(past.attempts) - len(kept))
    return verified


def _signed_records(repo: Repo, commits: Iterable[str]) -> dict[str, Record]:
    """Return these commits' records by address: the signed ones, or all if there were no keys."""
    wanted = set(commits)
    judgements = audit(repo, wanted) if wanted else ()
    return {
        record.address: record
        for judgement in judgements
        for record, entry in records_of(judgement)
        if is_trusted(entry.signature if entry else judgement.signature) or not judgement.has_keys
    }
