"""Says who vouches for a record in a judged commit."""

from sys import intern

from gitaudit.commits.message import title_in
from gitaudit.gate.judge import Judgement
from gitaudit.history.records import HeldRecord
from gitaudit.report.model import Code, Iteration, Trust

_TRUST_BY_ROLE = {"agent": Trust.SIGNED, "developer": Trust.RESIGNED, "maintainer": Trust.RESIGNED}


def iteration_of(judgement: Judgement, held: HeldRecord) -> Iteration:
    """Return a record with its signer. If it was rewritten, `code` is left for a CodeProver."""
    commit = judgement.commit
    record, entry = held
    state, key, _ = entry.signature if entry else judgement.signature
    trust = (
        _TRUST_BY_ROLE.get(key.role, Trust.UNVERIFIED)
        if key and state == "good"
        else Trust.UNVERIFIED
    )
    signer = key and intern(f"{key.role}/{key.name}")
    title = ""
    code = None
    if record.status == "done":
        title = entry.title if entry else title_in(commit.message, record.task)
        if trust is Trust.SIGNED and not entry:
            code = Code.CHECKED
    return Iteration(
        record, commit.id, title, trust, signer, state, None, from_entry=bool(entry), code=code
    )
