"""Runs the checks and replays that records name again, to see whether each record holds."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Literal, NamedTuple

from gitaudit.config.config_toml import LOOP_PATH
from gitaudit.config.loop_toml import Settings, parse_settings
from gitaudit.fresh.checkout import Failure, Scratch, untrusted_settings
from gitaudit.gate.judge import Judgement
from gitaudit.gate.policy import policy_at
from gitaudit.git.cherry_pick import unsigned_commit
from gitaudit.git.repo import Repo
from gitaudit.history.records import HeldRecord, is_trusted, records_of
from gitaudit.proof.change_digest import change_digest
from gitaudit.record import Record
from gitaudit.replay.output import why_inconclusive
from gitaudit.replay.plan import plan_replay
from gitaudit.trailers import parse_records
from gitaudit.util.errors import GitauditError
from gitaudit.util.secrets.mask import MASK

_OUTPUT_LINES = 10


class Claim(NamedTuple):
    """A record that says that a task is done."""

    commit: str
    record: Record
    obstacle: str | None = None
    """Why none of its commands will be run."""
    settings: Settings = Settings()
    is_rebased: bool = False
    """Whether someone has put its change on another parent than the one it was checked on."""

    @property
    def commands(self) -> list[str]:
        """The recorded checks that can be run, which a masked one cannot."""
        runs = () if self.obstacle else self.record.check_runs or ()
        return [run.command for run in runs if MASK not in run.command]


class Rechecked(NamedTuple):
    claim: Claim
    state: Literal["held", "failed", "unknown", "not-run"]
    """`unknown`: a command failed, and it may be this machine's fault."""
    reason: str = ""
    output: Sequence[str] = ()

    @property
    def is_doubtful(self) -> bool:
        return self.state in ("failed", "unknown")


def claims_in(repo: Repo, judgement: Judgement) -> Iterator[Claim]:
    """Yield the done records of a commit, each with any reason not to run its commands."""
    commit = judgement.commit
    for held in records_of(judgement):
        record = held.record
        if record.status == "done":
            obstacle = _why_unproven(repo, judgement, held) or _why_not_runnable(record)
            same_parent = any(each.startswith(record.parent or "") for each in commit.parents)
            yield Claim(
                commit.id, record, obstacle, is_rebased=bool(held.entry) and not same_parent
            )


def with_settings(repo: Repo, claim: Claim, copy: Sequence[str], env: Sequence[str]) -> Claim:
    """Return the claim with its commit's `setup`, and what the user asked to copy and pass."""
    if claim.obstacle:
        return claim
    try:
        return claim._replace(settings=untrusted_settings(repo, claim.commit, copy, env))
    except GitauditError as error:
        return claim._replace(obstacle=error.message)


def commands_of(claims: Iterable[Claim]) -> list[str]:
    """Return each command line that rechecking these claims runs, once."""
    runnable = [claim for claim in claims if claim.commands]
    setup = [command for claim in runnable for command in claim.settings.setup]
    checks = [command for claim in runnable for command in claim.commands]
    return list(dict.fromkeys([*setup, *checks]))


def _why_unproven(repo: Repo, judgement: Judgement, held: HeldRecord) -> str | None:
    """Return why the commit cannot be taken for the work that the record is about."""
    commit = judgement.commit
    record, entry = held
    if not is_trusted(entry.signature if entry else judgement.signature):
        return "no person's or agent's key in the policy signed its commit"
    if not entry:
        is_alone = parse_records(commit.message).records == (record,)
        return (
            None if is_alone else "its commit was squashed, so it is not the one that was checked"
        )
    if len(commit.parents) == 1 and repo.objects.read(commit.parents[0]):
        [parent] = commit.parents
        config = policy_at(repo, parent).config
        if change_digest(repo, config, record.source, parent, commit.tree) == record.change:
            return None
    return "its commit was squashed or amended, so it holds another change than was checked"


def _why_not_runnable(record: Record) -> str | None:
    if not record.checks:
        return "it was done with no checks"
    if not record.check_runs:
        return "its record names no commands, as none from gitaudit 0.2.0 does"
    if all(MASK in run.command for run in record.check_runs):
        return "its commands hold a masked secret"
    return None


class Rechecker:
    """Rechecks claims, oldest first, each in a fresh checkout of its commit."""

    def __init__(self, scratch: Scratch) -> None:
        self._scratch = scratch
        self._repo = scratch.user
        self._starts: dict[str, str | None] = {}
        """For each run, the parent of its first claim."""
        self._fails_at_start: dict[tuple[str, str], bool] = {}

    def recheck(self, claim: Claim) -> Rechecked:
        if claim.obstacle:
            return Rechecked(claim, "not-run", claim.obstacle)
        result = self._run(claim)
        if result.state == "failed" and claim.is_rebased:
            reason = f"{result.reason}; it was rebased, so the cause may be in its new parent"
            return result._replace(state="unknown", reason=reason)
        return result

    def _run(self, claim: Claim) -> Rechecked:
        parent = next(iter(self._repo.objects.commit(claim.commit).parents), None)
        self._starts.setdefault(claim.record.run, parent)
        self._scratch.settings = claim.settings
        if failure := self._try_twice(claim.commit, claim.commands):
            return self._after_failure(claim, failure)
        if parent and (failure := self._replay(claim, parent)):
            reason = f"with the tests as they were before it, {failure.reason}"
            output = failure.last_lines(_OUTPUT_LINES)
            return Rechecked(
                claim, "failed" if failure.stage == "check" else "unknown", reason, output
            )
        if len(claim.commands) < len(claim.record.check_runs or ()):
            return Rechecked(claim, "not-run", "a check holds a masked secret; the others pass")
        return Rechecked(claim, "held")

    def _try_twice(self, commit: str, commands: Sequence[str]) -> Failure | None:
        """Return a failure only if it happens again, since a test may be flaky."""
        scratch = self._scratch
        return scratch.try_commit(commit, commands) and scratch.try_commit(commit, commands)

    def _after_failure(self, claim: Claim, failure: Failure) -> Rechecked:
        output = failure.last_lines(_OUTPUT_LINES)
        if failure.stage != "check" or self._scratch.missing_large_files:
            return Rechecked(claim, "unknown", failure.reason, output)
        if self._fails_only_here(claim, failure.command):
            reason = f"{failure.reason}, and fails here before the task too"
            return Rechecked(claim, "unknown", reason, output)
        if failure.command in claim.settings.hooks:
            # An earlier commit stages other files, so a pass there does not show that tools work.
            reason = f"{failure.reason}; it is a hook, whose tools may be missing here"
            return Rechecked(claim, "unknown", reason, output)
        return Rechecked(claim, "failed", failure.reason, output)

    def _fails_only_here(self, claim: Claim, command: str) -> bool:
        """Return whether a check fails before the run, where the record says that it passed."""
        start = self._starts[claim.record.run]
        runs = claim.record.check_runs or ()
        if not start or any(run.command == command and run.failed_before for run in runs):
            return False
        if (start, command) not in self._fails_at_start:
            self._fails_at_start[start, command] = bool(self._scratch.try_commit(start, [command]))
        return self._fails_at_start[start, command]

    def _replay(self, claim: Claim, parent: str) -> Failure | None:
        """Run the parent's tests on the commit, unless its record admits that they did not pass."""
        if claim.record.replay and claim.record.replay.outcome != "passed":
            return None
        repo = self._repo
        globs = parse_settings(repo.objects.blob(f"{claim.commit}:{LOOP_PATH}")).tests
        tree = repo.objects.commit(claim.commit).tree
        checks = [command for command in claim.commands if command not in claim.settings.hooks]
        plan = plan_replay(repo, parent, tree, checks, globs)
        if not plan or not plan.tree:
            return None
        commit = unsigned_commit(repo, plan.tree, [parent], "The old tests on the new code")
        failure = self._try_twice(commit, plan.commands)
        is_inconclusive = failure and failure.stage == "check" and why_inconclusive(failure.output)
        return None if is_inconclusive else failure
