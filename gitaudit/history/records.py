"""The one reader of a commit's records: from its log entries, or else from its trailers.

A squash or a rebase loses the agent's signature on the commit, and often the trailers too. The
entries that the commit adds are signed by themselves, so they count first.
"""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from gitaudit.config.config_toml import FOLDER, LogConfig
from gitaudit.gate.added_entries import EntryFinder, EntryRecord, read_records
from gitaudit.gate.audit import audit
from gitaudit.gate.blob_cache import BlobCache
from gitaudit.gate.judge import Judgement
from gitaudit.gate.mainline import mainline_tip
from gitaudit.gate.policy import Policies
from gitaudit.git.diff import commit_changes
from gitaudit.git.log import LoggedCommit
from gitaudit.git.repo import Repo
from gitaudit.record import AGENT_DOMAIN, Record
from gitaudit.signing.verdict import Verdict
from gitaudit.trailers import parse_records, quotes_records

# A forge signs whatever message a pull request's author wrote.
_TRUSTED_ROLES = ("agent", "developer", "maintainer")
_FIRST_BATCH = 8
_LARGEST_BATCH = 4096
_BEFORE_ADOPTION = 500
"""After a batch this large with no gitaudit in it, older commits' entries are not looked for."""


class HeldRecord(NamedTuple):
    record: Record
    entry: EntryRecord | None
    """None if only the trailers hold it, so that the commit's own signature is all its proof."""


def records_of(judgement: Judgement) -> list[HeldRecord]:
    """Return a commit's records, without any whose entry the gate refused."""
    held = [
        HeldRecord(entry.record, entry)
        for entry in judgement.entries
        if entry.signature.state == "good" or not judgement.has_keys
    ]
    in_entries = {entry.record.address for entry in judgement.entries}
    trailers = judgement.records.records
    return held + [HeldRecord(each, None) for each in trailers if each.address not in in_entries]


def is_trusted(signature: Verdict) -> bool:
    """Return whether this signature makes a record count: an agent's or an enrolled person's."""
    key = signature.key
    return signature.state == "good" and key is not None and key.role in _TRUSTED_ROLES


def with_records(
    repo: Repo,
    commits: Iterable[LoggedCommit],
    containing: str = "",
    with_trailers: Iterable[LoggedCommit] | None = None,
) -> Iterator[tuple[LoggedCommit, Sequence[Record]]]:
    """Yield each commit with its records, given the commits newest first.

    Trailers with no entry are taken at their word. With `containing`,
    a record may be missed unless its text has that in it, in any letter case.
    `with_trailers` lists just those of the commits that have a record's trailers, and is read
    in their place once they are from before adoption.
    """
    waiting = iter(commits)
    wanted = containing.lower()
    size = _FIRST_BATCH
    is_adopted = True
    seen: set[str] = set()
    while batch := list(islice(waiting, size)):
        rewritten = [commit for commit in batch if is_adopted and not _is_as_made(commit)]
        adopted = _adopted(repo, rewritten)
        read = adopted if _has_policy(repo, "HEAD") else rewritten
        from_entries = _read_entries(repo, read, wanted) if read else {}
        for commit in batch:
            if commit.id in from_entries:
                yield commit, from_entries[commit.id]
            elif wanted in commit.message.lower():
                yield commit, parse_records(commit.message).records
            else:
                yield commit, ()
        seen.update(commit.id for commit in batch)
        if len(rewritten) >= _BEFORE_ADOPTION and not adopted:
            is_adopted = False
            if with_trailers is not None:
                waiting = (commit for commit in with_trailers if commit.id not in seen)
        size = min(size * 8, _LARGEST_BATCH)


def _adopted(repo: Repo, commits: Sequence[LoggedCommit]) -> Sequence[LoggedCommit]:
    """Return those that may have a policy: all of them, if the oldest has."""
    if len(commits) <= _FIRST_BATCH or _has_policy(repo, commits[-1].id):
        return commits
    return [commit for commit in commits if _has_policy(repo, commit.id)]


def _has_policy(repo: Repo, revision: str) -> bool:
    return repo.objects.read(f"{revision}:{FOLDER}") is not None


def _is_as_made(commit: LoggedCommit) -> bool:
    """Return whether it looks as the loop made it, so that its trailers say all its entry does."""
    return (
        commit.author_email.endswith(f"@{AGENT_DOMAIN}")
        and commit.author_time == commit.time
        and commit.message.count("\nGitaudit-Run:") == 1
    )


def _read_entries(
    repo: Repo, commits: Sequence[LoggedCommit], wanted: str
) -> dict[str, list[Record]]:
    """Return the records with the wanted text, of each commit whose trailers may not tell them.

    Such a commit adds an entry with a record, or quotes other commits' trailers.
    """
    store = BlobCache(repo)
    log = _log_config(store)
    pairs = [(each.id, parent) for each in commits for parent in tuple(each.parents) or (None,)]
    changes = iter(list(commit_changes(repo, pairs)))
    diffs = [list(islice(changes, len(commit.parents) or 1)) for commit in commits]
    logs = (file for each in diffs for file in each[0] if file.path == log.path)
    store.fetch([side.id for file in logs for side in (file.old, file.new) if side])
    finder = EntryFinder(store)
    adding = [
        commit.id
        for commit, diff in zip(commits, diffs, strict=True)
        for entries in [finder.added(commit.parents, diff, log)]
        if any(wanted.encode() in entry.text.lower() for entry, _, _ in read_records(entries))
    ]
    judgements = audit(repo, adding) if adding else ()
    held = {found.commit.id: [each.record for each in records_of(found)] for found in judgements}
    for commit in commits:
        is_wanted = commit.id not in held and wanted in commit.message.lower()
        if is_wanted and quotes_records(commit.message, commit.parents):
            quoted = parse_records(commit.message).records
            held[commit.id] = list(finder.without_copies(commit.parents, quoted, log))
    return held


def _log_config(store: BlobCache) -> LogConfig:
    policies = Policies(store)
    policy = policies.at(mainline_tip(store.repo))
    return (policy if policy.adopted else policies.at(store.repo.resolve("HEAD"))).config.log
