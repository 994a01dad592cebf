"""Labels as a data set: each answer beside the record of the iteration that it judges."""

from collections.abc import Iterator, Mapping
from typing import Any

from gitaudit.git.repo import Repo
from gitaudit.history.query import FoundRecord, find_records
from gitaudit.history.window import find_tips
from gitaudit.review.notes import Review


def labelled_rows(repo: Repo, reviews: Mapping[str, Review]) -> Iterator[dict[str, Any]]:
    """`iteration` is None where this clone lacks the commit."""
    labels = [label for subject in sorted(reviews) for label in reviews[subject].labels]
    wanted = {label.address for label in labels}
    records = {
        address: _facts(listed)
        for listed in find_records(repo, find_tips(repo).revisions if labels else ())
        if (address := f"{listed.record.run}/{listed.record.iteration}") in wanted
    }
    for label in labels:
        yield {**label.as_json(), "iteration": records.get(label.address)}


def _facts(listed: FoundRecord) -> dict[str, Any]:
    record = listed.record
    return {
        "commit": listed.commit,
        "task": record.task,
        "status": record.status,
        "agent": record.agent,
        "model": record.model,
        "cost_usd": record.cost.usd if record.cost else None,
        "transcript": record.transcript,
    }
