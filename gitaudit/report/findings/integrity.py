"""Finds signs that records are missing, altered or unverified, or that the policy changed."""

import re
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import suppress
from itertools import pairwise

from gitaudit.config.config_toml import CONFIG_PATH, FOLDER, Config
from gitaudit.gate.judge import Judgement
from gitaudit.gate.policy import Policy, is_policy_path
from gitaudit.git.diff import FileChange, TreeEntry
from gitaudit.git.repo import Repo
from gitaudit.history.query import recent_records
from gitaudit.history.window import find_tips
from gitaudit.report.attribution import attribute_commit
from gitaudit.report.model import Finding, FindingKind, Iteration, Run
from gitaudit.runs.status import QUIET_ENDS, last_statuses
from gitaudit.util.errors import LimitError
from gitaudit.util.text import counted
from gitaudit.util.times import format_duration

_SIGNATURE_PROBLEMS = {
    "unsigned": (FindingKind.UNSIGNED, "is not signed"),
    "unknown": (FindingKind.UNKNOWN_SIGNER, "is signed by a key that the policy does not hold"),
    "revoked": (FindingKind.REVOKED_SIGNER, "is signed by a revoked key"),
    "expired": (FindingKind.BAD_SIGNATURE, "is signed by an expired key"),
}
_BAD_SIGNATURE = (FindingKind.BAD_SIGNATURE, "has an invalid signature")
SIGNATURE_KINDS = {kind for kind, _ in _SIGNATURE_PROBLEMS.values()}


_HARNESS = re.compile(rb"^- \*\*Harness\*\*: .*, run ([\w.-]+), iteration (\d+)", re.MULTILINE)


def signer_of(judgement: Judgement) -> str | None:
    key = judgement.signature.key
    return key and f"{key.role}/{key.name}"


def is_adoption(judgement: Judgement) -> bool:
    return not judgement.has_keys and any(
        change.path == CONFIG_PATH and change.old is None for change in judgement.files
    )


def gate_findings(judgement: Judgement) -> Iterator[Finding]:
    """Yield the violations and waivers that the gate found in one commit."""
    commit = judgement.commit.id
    short = commit[:8]
    for violation in judgement.violations:
        if violation.rule == "signature":
            kind, fault = _SIGNATURE_PROBLEMS.get(judgement.signature.state, _BAD_SIGNATURE)
            message = f"{short} {fault}"
            evidence = _origin(judgement)
            yield Finding(kind, commit, message, f"gitaudit show {short}", evidence)
        else:
            message = f"{short} breaks {violation.rule}: {violation.message}"
            command = f"gitaudit verify {short}^!"
            yield Finding(FindingKind.VIOLATION, commit, message, command, _origin(judgement))
    for waiver in judgement.waivers:
        who = signer_of(judgement) or f"Someone with no key ({judgement.commit.author.name})"
        message = f"{who} waived {waiver.rule} for {waiver.commit[:8]}"
        command = f"gitaudit show {waiver.commit[:8]}"
        yield Finding(FindingKind.WAIVER, commit, message, command, waiver.reason)


def only_tightens(repo: Repo, judgement: Judgement) -> bool:
    """Return whether a maintainer, with no agent, guarded more and allowed nothing new."""
    changes = [change for change in judgement.files if is_policy_path(change.path)]
    by_agent = judgement.records.records or attribute_commit(judgement.commit)
    if judgement.role != "maintainer" or by_agent or len(changes) != 1:
        return False
    [(path, old_file, new_file)] = changes
    if path != CONFIG_PATH or not old_file or not new_file:
        return False
    before, after = (Policy(repo.objects.blob(file.id), {}) for file in (old_file, new_file))
    return not (before.error or after.error) and _is_as_strict(after.config, before.config)


def _is_as_strict(new: Config, old: Config) -> bool:
    def guards(config: Config) -> set[object]:
        generated = {
            (path, group.command, group.inputs)
            for group in config.generated
            for path in group.paths
        }
        return {*config.protected, *generated}

    return (
        guards(new) >= guards(old)
        and set(new.protect_branches) >= set(old.protect_branches)
        and set(new.exempt_tips) <= set(old.exempt_tips)
        and new.allow_unsigned <= old.allow_unsigned
        and new.log._replace(rotate_at=old.log.rotate_at) == old.log
    )


def policy_change(judgement: Judgement) -> Iterator[Finding]:
    commit = judgement.commit
    signer = signer_of(judgement)
    attribution = attribute_commit(commit)
    agent = next(
        (record.agent for record in judgement.records.records), attribution and attribution.agent
    )
    if signer and signer.startswith("agent/"):
        agent = signer
    if is_adoption(judgement) and not agent:
        return
    changes = [_policy_file(change) for change in judgement.files if is_policy_path(change.path)]
    who = f"A commit attributed to an agent ({agent})" if agent else signer or commit.author.name
    message = f"{who} changed the policy: {', '.join(changes[:3])}"
    if len(changes) > 3:
        message += f" and {len(changes) - 3} more"
    kind = FindingKind.AGENT_POLICY_CHANGE if agent else FindingKind.POLICY_CHANGE
    command = f"git show {commit.id[:8]} -- :/{FOLDER}"
    yield Finding(kind, commit.id, message, command, _origin(judgement))


def _policy_file(change: FileChange) -> str:
    verb = "added" if change.old is None else "removed" if change.new is None else "edited"
    return f"{verb} {change.path[len(FOLDER) + 1 :]}"


def _origin(judgement: Judgement) -> str:
    commit = judgement.commit
    signer = signer_of(judgement)
    who = f"signed by {signer}" if signer else f"whose author line says {commit.author.name}"
    return f"“{commit.subject}”, {who}."


def backdated(judgement: Judgement, seconds: int) -> Finding:
    short = judgement.commit.id[:8]
    message = f"{short} is dated {format_duration(seconds)} before its parent"
    command = f"git log -2 --format=fuller {short}"
    return Finding(FindingKind.BACKDATED, judgement.commit.id, message, command, _origin(judgement))


def altered(kept: Iteration, other: Iteration) -> Finding:
    """Return the finding that two trusted commits record one iteration differently."""
    fields = zip(kept.record._fields, kept.record, other.record, strict=True)
    differing = ", ".join(field for field, one, another in fields if one != another)
    message = f"Two commits record iteration {kept.address} differently"
    command = f"git show --no-patch {kept.commit[:8]} {other.commit[:8]}"
    return Finding.about(
        other, FindingKind.ALTERED_RECORD, message, f"They differ in {differing}.", command
    )


def missing_iterations(run: Run, starts_outside: bool) -> Iterator[Finding]:
    numbers = [iteration.record.iteration for iteration in run.iterations]
    first = numbers[0] - 1 if starts_outside else 0
    for (before, number), after in zip(pairwise([first, *numbers]), run.iterations, strict=True):
        if number - before > 1:
            gap = f"iteration {before + 1}"
            if number - before > 2:
                gap = f"iterations {before + 1} to {number - 1}"
            evidence = "Each iteration leaves one commit, so a commit was dropped or never pushed."
            message = f"Run {run.id} lacks {gap}"
            command = f"gitaudit show {run.id}"
            yield Finding.about(after, FindingKind.MISSING_ITERATION, message, evidence, command)


def unverified_records(
    run: Run, already_raised: Callable[[str], bool], has_keys: bool
) -> Iterator[Finding]:
    """Yield a finding for the records that the gate allows, though no trusted key signed them."""
    quiet = [
        each for each in run.iterations if not each.verified and not already_raised(each.commit)
    ]
    if quiet:
        last = quiet[-1]
        message = f"No trusted key signed {counted(len(quiet), 'record')} of run {run.id}"
        command = ""
        if not has_keys:
            evidence = "The policy holds no keys."
            command = "gitaudit init"
        elif last.signer and last.signer.startswith("forge/"):
            evidence = f"Only {last.signer} did: a squash drops the agent's signature."
        elif last.signature == "unsigned":
            evidence = "The commit is unsigned, and no signed log entry holds its record."
        else:
            evidence = f"The signature is {last.signature}."
        yield Finding.about(last, FindingKind.UNVERIFIED, message, evidence, command)


def records_lost_in_squashes(
    repo: Repo, log_changes: Mapping[str, FileChange], recorded: Collection[str]
) -> Iterator[Finding]:
    """Yield a finding for each run whose log entries survived a squash without its records."""
    added = {}
    for commit, change in log_changes.items():
        with suppress(LimitError):  # the gate has raised an oversized log
            added[commit] = _logged(repo, change.new) - _logged(repo, change.old)
    lost = {run: commit for commit in added for run, _ in added[commit] if run not in recorded}
    if not lost:
        return
    elsewhere = {each.record.run for each in recent_records(repo, find_tips(repo).revisions)}
    for run in sorted(lost.keys() - elsewhere):
        commit = lost[run]
        message = f"{commit[:8]} holds the log entries of run {run}, but not its records"
        evidence = "A squash under a new message loses costs and signatures; a merge keeps them."
        command = f"gitaudit show {commit[:8]}"
        yield Finding(FindingKind.MISSING_ITERATION, commit, message, command, evidence, run)


def _logged(repo: Repo, log: TreeEntry | None) -> set[tuple[str, bytes]]:
    text = (log and repo.objects.blob(log.id)) or b""
    return {(run.decode(), number) for run, number in _HARNESS.findall(text)}


def unrecorded_runs(repo: Repo, since: float, known: Collection[str | None]) -> Iterator[Finding]:
    """Yield a finding for each of this clone's last runs that has no record: it was not quiet."""
    for status in last_statuses(repo.common_dir):
        run = status["run"]
        if run in known or status["alive"] or status.get("started", 0) < since:
            continue
        if count := status["iterations"]:
            message = f"No branch holds the {counted(count, 'iteration')} of run {run}"
            evidence = "It ran here. Its branch has since been deleted or rewound."
            yield Finding(
                FindingKind.MISSING_ITERATION, None, message, f"gitaudit outline {run}", evidence
            )
        elif status["state"] not in QUIET_ENDS:
            message = f"Run {run} stopped ({status['state']}) before it recorded anything"
            command = f"gitaudit status --run {run}"
            yield Finding(FindingKind.STOPPED, None, message, command, status.get("message", ""))
