"""The events, failures and outcome that every agent's stream is read into."""

from typing import Literal, NamedTuple, get_args

from gitaudit.record import Cost, IterationStatus, Tokens

EventKind = Literal[
    "prompt",
    "model",  # what the model said
    "thinking",
    "tool_call",
    "tool_result",
    "error",
    "notice",  # the agent program's own words: a retry, a warning
    "output",  # a line that is no event, or the output of a plain command
    "summary",  # the closing figures
]
KINDS: tuple[EventKind, ...] = get_args(EventKind)

FailureKind = Literal[
    "credit",  # the account is empty: waiting will not help
    "auth",  # a bad or missing login: waiting will not help
    "usage_limit",  # a plan's allowance is used up, perhaps with a reset time
    "rate_limit",  # the agent gave up retrying; likely to pass
    "outage",  # an overload, a server's error or no network; likely to pass
    "unusable",  # a fallback that could not begin, such as for a model that does not exist
    "budget",  # the dollar cap that gitaudit passed on
    "max_turns",
    "interrupted",
    "error",
]
_PASSING = ("rate_limit", "outage")
_PROVIDERS = ("credit", "usage_limit", "unusable", *_PASSING)


class Event(NamedTuple):
    """One thing that an agent said or did.

    `text` is untrusted. For a tool call it is the command or the path.
    """

    kind: EventKind
    text: str
    tool: str = ""
    detail: str = ""
    """The rest of a tool call's arguments, such as the text that it writes.

    For a result that does not directly follow its call, that call's command or path, in brief.
    """
    failed: bool = False
    cost: float | None = None
    """Dollars: for one model call, or in a summary for them all."""
    time: float | None = None
    """Only where the stream has its own clock."""
    subagent: str = ""
    """The name of the subagent that said or did it, if the main agent did not."""


class Failure(NamedTuple):
    """Why an agent did not end normally."""

    kind: FailureKind
    message: str
    resets_at: float | None = None

    @property
    def is_providers(self) -> bool:
        """Whether the provider turned the agent away, so that another agent might get further."""
        return self.kind in _PROVIDERS

    @property
    def passes_by_itself(self) -> bool:
        return self.kind in _PASSING

    @property
    def status(self) -> IterationStatus:
        """The iteration's status in the record."""
        if self.is_providers or self.kind == "budget":
            return "limit"
        if self.kind == "max_turns":
            return "unfinished"
        return "interrupted" if self.kind == "interrupted" else "error"


class Outcome(NamedTuple):
    """The result of a whole stream. A figure that is not known is None, never 0."""

    final_message: str = ""
    """Empty after a failure, so that no signal is read from a run that was cut short."""
    model: str | None = None
    turns: int | None = None
    tokens: Tokens | None = None
    cost: Cost | None = None
    failure: Failure | None = None
    denied: tuple[str, ...] = ()
    """The tools that the agent asked for and was refused, each once."""
    session: str | None = None
    """The agent's own id for this session."""
    uncounted: tuple[str, ...] = ()
    """What a partial cost leaves out, in words."""
    unpriced: tuple[str, ...] = ()
    """The models that were counted at the cautious price."""
