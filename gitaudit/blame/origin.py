"""What is known of who wrote a line."""

from collections.abc import Collection, Sequence
from enum import StrEnum
from typing import NamedTuple

from gitaudit.report.model import Code, Iteration, Trust


class Proof(StrEnum):
    """How sure it is that an agent wrote a line."""

    PROVEN = "proven"  # a trusted key signed the record, and the commit holds the record's code
    UNPROVEN = "code not proven"  # a trusted key signed the record, but not this code
    ALTERED = "code altered"  # the commit kept the record's trailers, and not its code
    CLAIM = "claim"  # anyone could have written it


class Evidence(StrEnum):
    """What names a line's author."""

    RECORD = "record"
    KEY = "key"  # an agent's key signed a commit that has no record
    GIT_AI = "git-ai"
    MARK = "mark"  # another tool's author or trailer
    INFERRED = "inferred"  # only the form of the subject, or the author's name
    SHALLOW = "shallow"  # nothing: the clone's history ends here


class Origin(NamedTuple):
    """With no field set, nothing says that an agent wrote the line."""

    agent: str | None = None
    evidence: Evidence | None = None
    proof: Proof | None = None
    task: str | None = None
    model: str | None = None
    iterations: Sequence[Iteration] = ()
    """The iteration that wrote it, or each one in a squash that may have."""

    @property
    def iteration(self) -> Iteration | None:
        return self.iterations[0] if len(self.iterations) == 1 else None


def origin_in(iterations: Sequence[Iteration]) -> Origin:
    """Return the origin of a line that one of these iterations wrote."""
    records = [each.record for each in iterations]
    return Origin(
        "/".join(sorted({record.agent for record in records})),
        Evidence.RECORD,
        max(map(_proof_of, iterations), key=list(Proof).index),
        _only({record.task for record in records}),
        _only({record.model for record in records}),
        iterations,
    )


def _proof_of(iteration: Iteration) -> Proof:
    if not iteration.verified:
        return Proof.CLAIM
    if iteration.code is Code.ALTERED:
        return Proof.ALTERED
    is_as_signed = iteration.trust is Trust.SIGNED and not iteration.from_entry
    is_proven = is_as_signed or iteration.code in (Code.CHECKED, Code.REBASED)
    return Proof.PROVEN if is_proven else Proof.UNPROVEN


def _only(values: Collection[str | None]) -> str | None:
    return next(iter(values)) if len(values) == 1 else None
