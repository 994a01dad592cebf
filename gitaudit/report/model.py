"""What a report holds. A figure that is not known is None, never 0."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from enum import StrEnum
from typing import TYPE_CHECKING, NamedTuple, Self

from gitaudit.history.selection import Selection
from gitaudit.record import FreshCheck, Record, Stop, sum_costs
from gitaudit.util.grouping import grouped
from gitaudit.util.times import END_OF_TIME

if TYPE_CHECKING:
    from gitaudit.review.notes import Review


class Trust(StrEnum):
    """Who vouches for a record."""

    SIGNED = "signed"  # by an agent's key: the commit, or its log entry
    RESIGNED = "re-signed"  # by a person's key, as after a rebase
    UNVERIFIED = "unverified"


class Code(StrEnum):
    """How a commit's code relates to the change that its record was checked with."""

    CHECKED = "checked"  # the same change on the same parent
    REBASED = "rebased"  # the same change on another parent
    ALTERED = "altered"  # another change, under the record's trailers
    UNPROVEN = "unproven"  # as after a squash


class FindingKind(StrEnum):
    """What can need the reader's attention, the most urgent first."""

    # What stopped a run
    DECIDE = "decide"
    BLOCKED = "blocked"
    LIMIT = "limit"
    STOPPED = "stopped"
    NO_END = "no-end"

    # Doubts about the record or the policy
    BAD_SIGNATURE = "bad-signature"
    REVOKED_SIGNER = "revoked-signer"
    UNKNOWN_SIGNER = "unknown-signer"
    UNSIGNED = "unsigned"
    VIOLATION = "violation"
    UNVERIFIED = "unverified"
    AGENT_POLICY_CHANGE = "agent-policy-change"
    UNSIGNED_CHANGE = "unsigned-change"
    WAIVER = "waiver"
    POLICY_CHANGE = "policy-change"
    MISSING_ITERATION = "missing-iteration"
    ALTERED_RECORD = "altered-record"
    CODE_ALTERED = "code-altered"
    BACKDATED = "backdated"
    TRANSCRIPT = "transcript"
    SHALLOW = "shallow"
    FETCH_FAILED = "fetch-failed"

    # Harm to what git does not hold
    NOT_RESTORED = "not-restored"

    # An agent going round in circles
    REPEATED_ATTEMPTS = "repeated-attempts"
    SLOWING = "slowing"
    DEBUGGING = "debugging"
    WAITING = "waiting"
    CHURN = "churn"

    # Finished work that deserves a second look
    FRESH_CHECK_FAILED = "fresh-check-failed"
    NO_CHECKS = "no-checks"
    NO_CHANGE = "no-change"
    TESTS_CHANGED = "tests-changed"
    TESTS_WEAKENED = "tests-weakened"
    TESTS_DELETED = "tests-deleted"
    CHECKS_CHANGED = "checks-changed"
    LARGE_DIFF = "large-diff"
    COST_OUTLIER = "cost-outlier"

    # Work that awaits a person, and is no fault
    UNMERGED = "unmerged"

    @property
    def rank(self) -> int:
        """Its place in the order of urgency; 0 is the most urgent."""
        return _RANKS[self]

    @property
    def is_stop(self) -> bool:
        return self.rank <= FindingKind.NO_END.rank

    @property
    def is_integrity(self) -> bool:
        return FindingKind.BAD_SIGNATURE.rank <= self.rank <= FindingKind.FETCH_FAILED.rank


_RANKS = {kind: rank for rank, kind in enumerate(FindingKind)}


class Diff(NamedTuple):
    """The size of a commit, without the log and the task's tick."""

    files: int
    added: int
    removed: int
    written: int = 0
    """The lines added and removed outside generated files and lock files."""
    test_growth: int = 0
    """The lines of tests added, minus those removed."""
    binary_bytes: int = 0
    """The size of the binary files that it adds or changes."""


class Iteration(NamedTuple):
    record: Record
    commit: str
    title: str
    """The task's title, which only a `done` commit holds."""
    trust: Trust
    signer: str | None
    """`ROLE/NAME` of the key in the policy that made the signature."""
    signature: str
    """The state of the signature: `good`, `unsigned`, `unknown`, `revoked` and so on."""
    diff: Diff | None
    """None where it cannot be known: in a squash of several records, or a partial clone."""
    reverted: bool = False
    """A later commit undid it, with `gitaudit revert` or `git revert`."""
    from_entry: bool = False
    """The signer and the signature are those of the log entry, and not of the commit."""
    code: Code | None = None
    """None unless it is done, and for a rewritten commit whose record has no digest."""
    findings: tuple[FindingKind, ...] = ()
    """The kinds that were raised about it, even if a review has closed them."""

    @property
    def address(self) -> str:
        return self.record.address

    @property
    def task_key(self) -> tuple[str | None, str]:
        """The list and the id, since ids start again with each task list."""
        return self.record.source, self.record.task

    @property
    def verified(self) -> bool:
        """Whether a trusted key signed it, so that it is counted in the totals."""
        return self.trust != Trust.UNVERIFIED

    @property
    def done(self) -> bool:
        return self.record.status == "done"

    @property
    def result(self) -> str:
        """Its status, or `reverted` once that has been undone."""
        return "reverted" if self.reverted else self.record.status

    @property
    def failed(self) -> bool:
        """Whether it tried and failed. A limit, a question or a person did not cut it off."""
        return self.record.status in ("unfinished", "failed", "refused", "timeout", "error")

    @property
    def cost_usd(self) -> float | None:
        return self.record.cost.usd if self.record.cost else None

    @property
    def ended(self) -> float:
        return min(self.record.started + self.record.duration, END_OF_TIME)


class Tally(NamedTuple):
    """The sums over some iterations."""

    iterations: int
    tasks_done: int
    """Less those that have since been reverted."""
    seconds: float
    turns: int | None
    cost_usd: float | None
    cost_estimated: bool
    unknown_cost: int
    """How many of the iterations had no known cost."""
    diff: Diff | None
    tasks_reverted: int
    cost_partial: bool
    """The cost leaves something out: whole iterations, or a part of one."""
    cost_cautious: bool
    """Some of it rests on the cautious price for a model that has none."""

    @property
    def success_rate(self) -> float | None:
        return self.tasks_done / self.iterations if self.iterations else None

    @property
    def cost_per_task(self) -> float | None:
        if self.cost_usd is None or not self.tasks_done:
            return None
        return self.cost_usd / self.tasks_done


def tally(iterations: Sequence[Iteration]) -> Tally:
    """Return the totals of some iterations."""
    records = [iteration.record for iteration in iterations]
    cost = sum_costs(record.cost for record in records)
    turns = [record.turns for record in records if record.turns is not None]
    return Tally(
        iterations=len(records),
        tasks_done=sum(iteration.result == "done" for iteration in iterations),
        seconds=sum(record.duration for record in records),
        turns=sum(turns) if turns else None,
        cost_usd=cost.usd if cost else None,
        cost_estimated=bool(cost and cost.estimated),
        unknown_cost=sum(record.cost is None for record in records),
        diff=total_diff(iteration.diff for iteration in iterations if iteration.done),
        tasks_reverted=sum(iteration.reverted for iteration in iterations),
        cost_partial=bool(cost and cost.partial),
        cost_cautious=bool(cost and cost.cautious),
    )


def total_diff(diffs: Iterable[Diff | None]) -> Diff | None:
    known = [diff for diff in diffs if diff]
    return Diff(*map(sum, zip(*known, strict=True))) if known else None


def seconds_by_step(iterations: Iterable[Iteration]) -> dict[str, float]:
    """Return the seconds spent in each step, longest first."""
    spent: Counter[str] = Counter()
    for iteration in iterations:
        spent.update(iteration.record.steps or {})
    return {step: shown for step, seconds in spent.most_common() if (shown := round(seconds, 1))}


class Run(NamedTuple):
    id: str
    repository: str
    """The `name` of one of the report's sources."""
    branch: str | None
    iterations: Sequence[Iteration]
    """The selected iterations, in order; never empty."""
    stop: Stop | None
    """None while it runs, after a crash, and where the window cuts its end off."""
    cut: bool = False
    """Some of its iterations lie outside the window."""
    live: bool = False
    """Its loop is running on this machine."""
    fresh_check: FreshCheck | None = None
    """The result of its closing check."""
    crashed: bool = False
    """Its loop ran on this machine, and died."""

    @property
    def started(self) -> float:
        return self.iterations[0].record.started

    @property
    def ended(self) -> float:
        return self.iterations[-1].ended

    @property
    def agents(self) -> list[str]:
        return list(dict.fromkeys(each.record.agent for each in self.iterations))

    @property
    def models(self) -> list[str]:
        return list(dict.fromkeys(filter(None, (each.record.model for each in self.iterations))))

    @property
    def outcome(self) -> str:
        """Why it stopped, in a word or two."""
        if self.stop:
            return self.stop.reason
        if self.live:
            return "running"
        if self.crashed:
            return "crashed"
        return "cut" if self.cut else "no end"

    @property
    def tally(self) -> Tally:
        return tally(self.iterations)

    @property
    def tasks(self) -> dict[str, list[Iteration]]:
        """Each task's attempts, in the order that the tasks were first tried."""
        return grouped(self.iterations, lambda iteration: iteration.record.task)


class StartingRun(NamedTuple):
    """A run that began in this clone, and has recorded nothing."""

    id: str
    repository: str
    branch: str | None
    agent: str | None
    started: float | None
    task: str | None
    title: str | None
    state: str
    """`running`, or how it ended."""

    @property
    def live(self) -> bool:
        return self.state == "running"


class AgentCommit(NamedTuple):
    """A commit with no record that an agent appears to have made."""

    commit: str
    repository: str
    time: float
    subject: str
    agent: str
    task: str | None
    inferred: bool
    """Known only by its subject or its author's name."""
    diff: Diff | None
    model: str | None = None
    paths: tuple[str, ...] = ()
    story: int = 1
    """Which of the window's stories with this task id it belongs to."""

    @property
    def agent_name(self) -> str:
        return f"{self.agent} (inferred)" if self.inferred else self.agent

    @property
    def story_name(self) -> str | None:
        return self.task if self.story == 1 else f"{self.task} ({self.story})"


class Finding(NamedTuple):
    """Something that needs the reader's attention."""

    kind: FindingKind
    commit: str | None
    message: str
    command: str
    """What to run next."""
    evidence: str = ""
    run: str | None = None
    task: str | None = None
    repository: str = ""
    edited: tuple[str, ...] = ()
    """The RUN/N of each iteration whose log entry its commit changed or removed."""

    @property
    def runs(self) -> set[str]:
        """Its own run, and those whose entries were edited."""
        return {address.rpartition("/")[0] for address in self.edited} | {self.run or ""} - {""}

    @classmethod
    def about(
        cls,
        iteration: Iteration,
        kind: FindingKind,
        message: str,
        evidence: str = "",
        command: str = "",
    ) -> Self:
        """Return a finding about one iteration. The default command shows that iteration."""
        record = iteration.record
        command = command or f"gitaudit show {iteration.commit[:8]}"
        return cls(kind, iteration.commit, message, command, evidence, record.run, record.task)


class Note(NamedTuple):
    """Something that the reader should know, but need not act on."""

    text: str


class LocalFiles(NamedTuple):
    stream: str | None
    transcript: str | None
    screenshots: Sequence[str]


class Source(NamedTuple):
    """One repository, and where in it the report looked."""

    name: str
    path: str
    branches: Sequence[str]
    commits: int
    """How many commits the selection holds."""
    has_remote: bool
    fetched: float | None
    last_run: tuple[str, float] | None
    """When the window holds no run: the id and end of the newest one outside it."""
    notes: Sequence[str]
    """What the reader should know but need not act on."""
    reviews: "Mapping[str, Review]"
    """Comments and labels, by `RUN` or `RUN/ITERATION`."""
    files: Mapping[str, LocalFiles]
    """By `RUN/ITERATION`."""


class Report(NamedTuple):
    selection: Selection
    made: float
    sources: Sequence[Source]
    commits: int
    findings: Sequence[Finding]
    """The most urgent first."""
    runs: Sequence[Run]
    """The oldest first."""
    unverified: Sequence[Run]
    """Records that no trusted key signed. They are not counted in the totals."""
    other_agents: Sequence[AgentCommit]
    left_out: int
    """How many iterations and agent commits the selection's filters hid."""
    findings_left_out: int
    outside: Sequence[Finding] = ()
    """What waits for a person whatever the window. `--strict` does not judge it."""
    starting: Sequence[StartingRun] = ()

    @property
    def all_clear(self) -> bool:
        """Whether a view may say that nothing needs the reader."""
        return not (self.findings or self.findings_left_out or self.outside)

    @property
    def all_runs(self) -> list[Run]:
        """The verified runs, then the unverified."""
        return [*self.runs, *self.unverified]

    @property
    def iterations(self) -> list[Iteration]:
        """The verified iterations."""
        return [iteration for run in self.runs for iteration in run.iterations]

    @property
    def tally(self) -> Tally:
        return tally(self.iterations)

    @property
    def not_landed(self) -> Tally:
        return tally([iteration for iteration in self.iterations if not iteration.done])

    @property
    def agent_commits(self) -> int:
        return len({iteration.commit for iteration in self.iterations}) + len(self.other_agents)

    def source_of(self, run: Run) -> Source:
        return next(source for source in self.sources if source.name == run.repository)
