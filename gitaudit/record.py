"""The iteration record: the facts of one iteration."""

from collections.abc import Iterable, Mapping
from enum import StrEnum
from typing import Literal, NamedTuple, get_args

IterationStatus = Literal[
    "done",
    "unfinished",
    "failed",
    "refused",
    "blocked",
    "decide",
    "limit",
    "timeout",
    "error",
    "interrupted",
]
STATUSES: tuple[IterationStatus, ...] = get_args(IterationStatus)

NEEDS_A_PERSON = ("blocked", "decide")
"""The statuses of an iteration whose task cannot go on without the user."""

AGENT_DOMAIN = "gitaudit.invalid"
"""Of the author's address in an iteration's commit."""


class Tokens(NamedTuple):
    """Token counts. `input` never includes the cache."""

    input: int = 0
    output: int = 0
    cache_read: int = 0
    cache_write: int = 0


class Cost(NamedTuple):
    usd: float
    estimated: bool = False
    partial: bool = False
    """Something was spent that could not be counted, so the whole is at least this."""
    cautious: bool = False
    """The estimate takes a high price for a model whose own is not known."""


def sum_costs(costs: Iterable[Cost | None]) -> Cost | None:
    """Add up costs, with the marks of each. One that is not known makes the sum partial."""
    parts = list(costs)
    known = [cost for cost in parts if cost]
    if not known:
        return None
    return Cost(
        round(sum(cost.usd for cost in known), 6),
        estimated=any(cost.estimated for cost in known),
        partial=len(known) < len(parts) or any(cost.partial for cost in known),
        cautious=any(cost.cautious for cost in known),
    )


class Checks(NamedTuple):
    passed: int
    total: int


class CheckRun(NamedTuple):
    """One check's command, and how it ended."""

    command: str
    """Exactly as it ran, except that secrets are masked."""
    passed: bool
    committed: bool = True
    """Whether the committed loop.toml names it."""
    failed_before: bool = False
    """Whether it already failed when the run began."""

    @property
    def verdict(self) -> str:
        """Such as `passed`, or `failed (failed before the run)`."""
        words = "passed" if self.passed else "failed"
        if not self.committed:
            words += " (not in loop.toml)"
        if self.failed_before:
            words += " (failed before the run)"
        return words


class Replay(NamedTuple):
    """How the checks ended on a task's code, with the tests and harness that its parent had."""

    outcome: Literal["passed", "failed", "not replayed"]
    reason: str | None = None
    """Why it was not replayed."""
    tests: tuple[str, ...] = ()
    """The first of the old tests that fail, as far as the runner's output names them."""
    more_tests: int = 0
    failed_before: bool = False
    """Whether any of them failed on the parent's code too. Known only with `Tests changed`."""
    source_changed: bool = True

    @property
    def doubt(self) -> str:
        """What makes a changed test look bent, whatever the reason given."""
        if not self.source_changed:
            return "no source changed"
        return "failed before the task too" if self.failed_before else ""

    @property
    def summary(self) -> str:
        """Such as `passed`, `failed (no source changed): test_a` or `not replayed: why`."""
        doubt = f" ({self.doubt})" if self.doubt else ""
        reason = f": {self.reason}" if self.reason else ""
        return f"{self.outcome}{doubt}{reason}{self.names(': ')}"

    def names(self, lead: str = "") -> str:
        """Return the failing tests after `lead`, or nothing if none is named."""
        more = f" and {self.more_tests} more" if self.more_tests else ""
        return f"{lead}{', '.join(self.tests)}{more}" if self.tests else ""


class FreshCheck(NamedTuple):
    """How the checks ended in a fresh checkout, before a run's last commit."""

    state: str
    """`passed`, `failed`, `unknown` or `skipped`."""
    reason: str | None = None
    iteration: int | None = None
    """The first iteration whose commit fails, if that was found."""
    task: str | None = None

    @property
    def summary(self) -> str:
        """Such as `passed`, or `failed since T-2 (iteration 3): why`."""
        since = f" since {self.task} (iteration {self.iteration})" if self.iteration else ""
        return f"{self.state}{since}: {self.reason}" if self.reason else f"{self.state}{since}"

    @property
    def advice(self) -> str:
        if self.state == "failed":
            return "Look for a file that git ignores, or a package that no lock file names."
        if self.state == "unknown":
            return (
                "If a fresh checkout needs packages or ignored files, set `setup` or `copy` in "
                ".gitaudit/loop.toml; `gitaudit doctor` suggests both."
            )
        return ""


class Retries(NamedTuple):
    """How often an iteration's agent was started again because a provider had failed."""

    times: int
    reason: str
    """The last such failure."""

    @property
    def summary(self) -> str:
        return f"{self.times}, the last after: {self.reason}"


class Fallback(NamedTuple):
    """The run's own agent, for which another stood in, and why it could not work."""

    agent: str
    reason: str

    @property
    def summary(self) -> str:
        return f"for {self.agent}: {self.reason}"


class StopReason(StrEnum):
    """Why a run ended. The values are stored in the Gitaudit-Stop trailer."""

    COMPLETE = "complete"
    ITERATION_CAP = "iteration cap"
    DOLLAR_CAP = "dollar cap"
    HOUR_CAP = "hour cap"
    LIMIT = "limit"  # the provider's: credit, a usage or rate limit, or an outage
    BLOCKED = "blocked"
    DECIDE = "decide"
    CLAIMED_ELSEWHERE = "claimed elsewhere"
    KEPT_FAILING = "kept failing"
    ERROR = "error"
    CRASHED = "crashed"
    STOPPED = "stopped"  # by `gitaudit stop`
    INTERRUPTED = "interrupted"  # by a signal
    RECORDED = "recorded"  # `gitaudit commit` made a run of one iteration

    @property
    def is_cap(self) -> bool:
        """Whether the run reached one of the caps that the user set."""
        return self in (StopReason.ITERATION_CAP, StopReason.DOLLAR_CAP, StopReason.HOUR_CAP)

    @property
    def needs_a_person(self) -> bool:
        return self in (StopReason.BLOCKED, StopReason.DECIDE)

    @property
    def is_expected(self) -> bool:
        """Whether the run ended as intended, even if tasks are left."""
        return self in (
            StopReason.COMPLETE,
            StopReason.STOPPED,
            StopReason.RECORDED,
            StopReason.CLAIMED_ELSEWHERE,
        )


class Stop(NamedTuple):
    reason: str
    """The value of a StopReason, or a reason that a later version wrote."""
    tasks_left: int

    @property
    def known_reason(self) -> StopReason | None:
        try:
            return StopReason(self.reason)
        except ValueError:
            return None


class Record(NamedTuple):
    """The facts of one iteration. A figure that is not known is None, never 0."""

    run: str
    iteration: int
    task: str
    status: IterationStatus
    agent: str
    started: float
    duration: float
    source: str | None = None
    """The task list, from the root: ids start again with each one."""
    model: str | None = None
    turns: int | None = None
    tokens: Tokens | None = None
    cost: Cost | None = None
    steps: Mapping[str, float] | None = None
    checks: Checks | None = None
    reason: str | None = None
    denied: str | None = None
    """The tools that the agent asked for and was refused."""
    kept: str | None = None
    """The commit at `attempt_ref` that holds work which did not land."""
    transcript: str | None = None
    stop: Stop | None = None
    sandbox: str | None = None
    """The kind of sandbox that the agent and the checks ran in, or `none`."""
    withheld: tuple[str, ...] | None = None
    """The names of the secret variables that were kept from the agent."""
    refused_hosts: tuple[str, ...] | None = None
    """The hosts that the sandbox did not let a command reach."""
    not_restored: tuple[str, ...] | None = None
    """The user's ignored files that were overwritten, or deleted and not put back."""
    check_runs: tuple[CheckRun, ...] | None = None
    skipped_checks: tuple[str, ...] | None = None
    """The checks in the committed loop.toml that did not run, because others took their place."""
    session: str | None = None
    """The agent's own id for its session."""
    change: str | None = None
    """The digest of a done task's own change: see proof/change_digest.py."""
    parent: str | None = None
    """The start of the id of the commit that the change was checked on."""
    fresh_check: FreshCheck | None = None
    """Only in the last record of a run that has checks and finished a task."""
    replay: Replay | None = None
    """None if the task changed no test and no harness."""
    tests_changed: str | None = None
    """The agent's reason for changing tests, where their replay did not pass."""
    retries: Retries | None = None
    """The figures above include every try."""
    fallback: Fallback | None = None

    @property
    def address(self) -> str:
        return f"{self.run}/{self.iteration}"

    @property
    def attempt_ref(self) -> str:
        return f"refs/gitaudit/attempts/{self.run}/{self.iteration}"

    @property
    def only_closes(self) -> bool:
        """Whether no agent ran, and the record only says why its run ended."""
        idle = self.turns == 0 and self.cost is None
        return idle and self.status == "interrupted" and self.stop is not None
