"""`iteration-record`: an agent's commit carries one record and adds a log entry.

In anyone else's commit, an entry that holds a record is signed by an agent's key.
"""

from collections.abc import Iterator, Sequence
from typing import Final

from gitaudit.gate.added_entries import EntryRecord
from gitaudit.gate.change import Change
from gitaudit.gate.policy import Policy
from gitaudit.gate.violation import Violation
from gitaudit.log.layout import count_entries, divide, is_log_file
from gitaudit.util.text import listed

RULE: Final = "iteration-record"
_RECORD_IT = "Undo it with `git reset --soft HEAD^`, and record the work with `gitaudit commit`."
_RESTORE_IT = (
    "Leave each entry as the agent wrote it, or a maintainer can "
    f"`gitaudit waive COMMIT {RULE} --reason TEXT`. Reports do not count such a record."
)
_ENROL_IT = (
    "If that key is new, a maintainer must `gitaudit key add` it first. If it was retired, land "
    "the agent's own commits with a merge commit."
)


def check(change: Change, policy: Policy) -> Iterator[Violation]:
    if change.role != "agent" or change.records is None:
        return
    records, problems = change.records
    if len(change.parents) > 1:
        hint = "Rebase instead, or have a person make the merge."
        yield change.violation(RULE, None, "an agent's key signed a merge", hint)
    elif problems or len(records) != 1:
        count = "several records" if records else "no record"
        fault = f"a malformed record: {problems[0]}" if problems else count
        yield change.violation(RULE, None, f"an agent's commit has {fault}", _RECORD_IT)
    elif not _adds_entry(change, policy):
        message = "an agent's commit adds no entry"
        yield change.violation(RULE, policy.config.log.path, message, _RECORD_IT)


def check_entries(
    commit: str, entries: Sequence[EntryRecord], policy: Policy
) -> Iterator[Violation]:
    """Yield one violation for each way in which these entries lack an agent's signature."""
    addresses: dict[tuple[str, str], list[str]] = {}
    for record, _, signature in entries:
        if policy.has_keys and signature.state != "good":
            hint = _ENROL_IT if signature.state == "unknown" else _RESTORE_IT
            addresses.setdefault((signature.detail, hint), []).append(record.address)
    for (fault, hint), refused in addresses.items():
        message = f"the log entry of {listed(refused, 3)} proves nothing: {fault}"
        yield Violation(RULE, commit, policy.config.log.path, message, hint)


def _adds_entry(change: Change, policy: Policy) -> bool:
    log = policy.config.log
    read = change.store.read
    files = [file for file in change.guarded if is_log_file(file.path, log)]
    if all(file.path != log.path for file in files):
        return False
    only_log = len(files) == 1
    if only_log and not log.header_ends:
        old, new = read(files[0].old), read(files[0].new)
        if new.startswith(old) and old.endswith(b"\n"):
            return count_entries(new[len(old) :]) > 0
    # An entry that only moved to an archive is not new, and nor is one that was reworded.
    before = [entry for file in files for entry in divide(read(file.old), log).entries]
    after = [entry for file in files for entry in divide(read(file.new), log).entries]
    return len(after) > len(before) and (only_log or not set(after) <= set(before))
