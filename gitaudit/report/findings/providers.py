"""Notes where a provider failed and the run got past it, by waiting or with a fallback."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from gitaudit.record import Record
from gitaudit.report.model import Note, Run
from gitaudit.util.text import counted, listed, one_line

_MAX_REASON = 120


def note_provider_failures(runs: Sequence[Run]) -> Iterator[Note]:
    for run in runs:
        records = [iteration.record for iteration in run.iterations]
        yield from _retries(run, records)
        yield from _fallbacks(run, records)


def _retries(run: Run, records: Sequence[Record]) -> Iterator[Note]:
    if retries := [record.retries for record in records if record.retries]:
        times = counted(sum(each.times for each in retries), "time")
        reason = one_line(retries[-1].reason, _MAX_REASON)
        yield Note(f"In run {run.id} a provider failed {times}, and the loop tried again: {reason}")


def _fallbacks(run: Run, records: Sequence[Record]) -> Iterator[Note]:
    tasks = defaultdict(list)
    reasons = {}
    for record in records:
        if record.fallback:
            agent = record.agent + (f" ({record.model})" if record.model else "")
            change = f"{agent} stood in for {record.fallback.agent}"
            tasks[change].append(record.task)
            reasons[change] = one_line(record.fallback.reason, _MAX_REASON)
    for change, reason in reasons.items():
        yield Note(
            f"In run {run.id} {change} on {listed([*dict.fromkeys(tasks[change])])}: {reason}"
        )
