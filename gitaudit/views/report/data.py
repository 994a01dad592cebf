"""The report for programs: JSON as templates/report.schema.json describes it, and CSV."""

import json
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from gitaudit.report.compare import Group, compare
from gitaudit.report.model import (
    AgentCommit,
    Code,
    Diff,
    Iteration,
    Report,
    Run,
    Source,
    StartingRun,
    Tally,
    seconds_by_step,
    tally,
)
from gitaudit.report.other_tools import CommitGroup, commit_groups, most_changed
from gitaudit.util.grouping import grouped
from gitaudit.util.times import iso_utc
from gitaudit.views.output import SCHEMA, csv_text
from gitaudit.views.report.checks import command_lines

Json = dict[str, Any]

_CSV_COLUMNS = (
    *("repository", "run", "number", "task", "title", "status", "reason", "agent", "model"),
    *("started", "seconds", "turns", "cost_usd", "cost_estimated", "files", "added", "removed"),
    *("trust", "signer", "commit", "code", "binary_bytes"),
    *("decision", "reviewer", "review_signed", "review_note"),
    *("reverted", "checks_passed", "checks_total", "check_commands", "sandbox", "findings"),
    "cost_partial",
)


def json_pieces(report: Report, by: str | None = None) -> Iterator[str]:
    """Yield one JSON document a run at a time, so that history is never in memory twice."""
    head = {
        "schema": SCHEMA,
        "made": iso_utc(report.made),
        "selection": selection_json(report),
        "repositories": [_source_json(source) for source in report.sources],
        "totals": _totals_json(report),
        "most_changed": [file._asdict() for file in most_changed(report.other_agents)],
        "left_out": report.left_out,
        "attention_left_out": report.findings_left_out,
        "all_clear": report.all_clear,
    }
    if by:
        head |= {
            "by": by,
            "groups": [_group_json(group) for group in compare(report, by)],
            "other_groups": [_commit_group_json(group) for group in commit_groups(report, by)],
        }
    yield json.dumps(head).removesuffix("}")
    yield from _array("attention", (finding._asdict() for finding in report.findings))
    yield from _array("attention_outside", (finding._asdict() for finding in report.outside))
    yield from _array("runs", (run_json(report, run) for run in report.runs))
    yield from _array("starting", map(starting_run_json, report.starting))
    yield from _array("unverified", (run_json(report, run) for run in report.unverified))
    yield from _array("other_agents", map(_agent_commit_json, report.other_agents))
    yield "}\n"


def _array(name: str, items: Iterable[Json]) -> Iterator[str]:
    yield f', "{name}": ['
    for number, item in enumerate(items):
        yield (", " if number else "") + json.dumps(item)
    yield "]"


def selection_json(report: Report) -> Json:
    selection = report.selection
    fields = selection._asdict() | {
        "since": _iso_time(selection.since),
        "until": _iso_time(selection.until),
    }
    fields["all"] = fields.pop("everything")
    return fields


def _source_json(source: Source) -> Json:
    last = source.last_run
    return {
        "name": source.name,
        "path": source.path,
        "branches": source.branches,
        "commits": source.commits,
        "fetched": _iso_time(source.fetched),
        "last_run": last and {"id": last[0], "ended": iso_utc(last[1])},
        "notes": source.notes,
    }


def _totals_json(report: Report) -> Json:
    return {
        "commits": report.commits,
        "agent_commits": report.agent_commits,
        "agent_share": report.agent_commits / report.commits if report.commits else None,
        "inferred_commits": sum(commit.inferred for commit in report.other_agents),
        "runs": len(report.runs),
        **tally_json(report.tally),
        "not_landed": tally_json(report.not_landed),
        "steps": seconds_by_step(report.iterations),
    }


def tally_json(tally: Tally) -> Json:
    return tally._asdict() | {"seconds": round(tally.seconds, 1), "diff": _diff_json(tally.diff)}


def run_summary_json(run: Run) -> Json:
    return {
        "id": run.id,
        "repository": run.repository,
        "branch": run.branch,
        "agents": run.agents,
        "models": run.models,
        "started": iso_utc(run.started),
        "ended": iso_utc(run.ended),
        "stop": run.stop and run.stop.reason,
        "tasks_left": run.stop and run.stop.tasks_left,
        "fresh_check": run.fresh_check and run.fresh_check._asdict(),
        "cut": run.cut,
        "live": run.live,
        "crashed": run.crashed,
        "totals": tally_json(run.tally),
    }


def starting_run_json(run: StartingRun) -> Json:
    """Return the fields of `run_summary_json`, for a run that has no iteration yet."""
    return {
        "id": run.id,
        "repository": run.repository,
        "branch": run.branch,
        "agents": [run.agent] if run.agent else [],
        "models": [],
        "started": _iso_time(run.started),
        **dict.fromkeys(("ended", "stop", "tasks_left", "fresh_check")),
        "cut": False,
        "live": run.live,
        "crashed": run.state == "crashed",
        "totals": tally_json(tally([])),
    }


def run_json(report: Report, run: Run) -> Json:
    source = report.source_of(run)
    iterations = [iteration_json(iteration, source) for iteration in run.iterations]
    return run_summary_json(run) | {
        "review": _review_json(source, run.id),
        "iterations": iterations,
    }


def iteration_json(iteration: Iteration, source: Source) -> Json:
    record = iteration.record
    address = iteration.address
    files = source.files.get(address)
    is_altered = iteration.code is Code.ALTERED
    return {
        "commit": iteration.commit,
        "number": record.iteration,
        "address": address,
        "task": record.task,
        "title": iteration.title or None,
        "status": record.status,
        "reason": record.reason,
        "reverted": iteration.reverted,
        "findings": iteration.findings,
        "agent": record.agent,
        "model": record.model,
        "started": iso_utc(record.started),
        "seconds": record.duration,
        "turns": record.turns,
        "tokens": record.tokens and record.tokens._asdict(),
        "cost_usd": iteration.cost_usd,
        "cost_estimated": bool(record.cost and record.cost.estimated),
        "cost_partial": bool(record.cost and record.cost.partial),
        "cost_cautious": bool(record.cost and record.cost.cautious),
        "steps": record.steps and dict(record.steps),
        "checks": record.checks._asdict() if record.checks and not is_altered else None,
        "check_runs": [check._asdict() for check in record.check_runs or () if not is_altered],
        "skipped_checks": record.skipped_checks or [],
        "change": record.change,
        "code": iteration.code,
        "session": record.session,
        "replay": record.replay and record.replay._asdict() | {"tests": list(record.replay.tests)},
        "tests_changed": record.tests_changed,
        "fresh_check": record.fresh_check and record.fresh_check._asdict(),
        "retries": record.retries and record.retries._asdict(),
        "fallback": record.fallback and record.fallback._asdict(),
        "denied": record.denied,
        "sandbox": record.sandbox,
        "withheld": list(record.withheld or ()),
        "refused_hosts": list(record.refused_hosts or ()),
        "not_restored": list(record.not_restored or ()),
        "kept": record.kept,
        "diff": _diff_json(iteration.diff),
        "signer": iteration.signer,
        "signature": iteration.signature,
        "trust": iteration.trust,
        "proof": "entry" if iteration.from_entry else "commit",
        "transcript": files and files.transcript,
        "screenshots": files.screenshots if files else [],
        "review": _review_json(source, address),
    }


def _review_json(source: Source, address: str) -> Json | None:
    return source.reviews[address].as_json() if address in source.reviews else None


def _agent_commit_json(commit: AgentCommit) -> Json:
    fields = commit._asdict() | {"time": iso_utc(commit.time), "diff": _diff_json(commit.diff)}
    del fields["paths"]
    return fields


def _commit_group_json(group: CommitGroup) -> Json:
    return group._asdict() | {"diff": _diff_json(group.diff)}


def _group_json(group: Group) -> Json:
    def with_rates(tally: Tally) -> Json:
        rates = {"success_rate": tally.success_rate, "cost_per_task_usd": tally.cost_per_task}
        return tally_json(tally) | rates

    return {
        "name": group.name,
        **with_rates(group.tally),
        "trend": list(map(with_rates, group.trend)),
    }


def _diff_json(diff: Diff | None) -> Json | None:
    return diff and {
        "files": diff.files,
        "added": diff.added,
        "removed": diff.removed,
        "binary_bytes": diff.binary_bytes,
    }


def _iso_time(moment: float | None) -> str | None:
    return None if moment is None else iso_utc(moment)


def report_csv(report: Report, by: str | None = None) -> str:
    """Return a row for each iteration and each other tool's commit; with `by`, each group."""
    if by:
        columns = ("name", "iterations", "tasks_done", "success_rate", "seconds", "cost_usd")
        groups = [_group_json(group) for group in compare(report, by)]
        others = (_commit_group_json(group) for group in commit_groups(report, by))
        groups += (row | (row["diff"] or {}) for row in others)
        marks = ("cost_estimated", "cost_partial", "tasks_reverted")
        of_others = ("commits", "share", "tasks", "added", "removed")
        return csv_of((*columns, "cost_per_task_usd", "unknown_cost", *of_others, *marks), groups)
    return csv_of(_CSV_COLUMNS, _csv_rows(report))


def _csv_rows(report: Report) -> Iterator[Json]:
    for run in report.all_runs:
        for iteration in run.iterations:
            row = iteration_json(iteration, report.source_of(run))
            review = row["review"] or {}
            checks = row["checks"] or {}
            row |= {
                "checks_passed": checks.get("passed"),
                "checks_total": checks.get("total"),
                "check_commands": " · ".join(command_lines(iteration)),
                "findings": " ".join(iteration.findings),
                "decision": review.get("decision"),
                "reviewer": review.get("by"),
                "review_signed": review.get("signed"),
                "review_note": review.get("note"),
            }
            if not iteration.verified:  # so that summing a column gives the report's totals
                row |= dict.fromkeys(("seconds", "turns", "cost_usd", "diff"))
            yield row | {"repository": run.repository, "run": run.id} | (row["diff"] or {})
    findings = grouped(report.findings, lambda item: item.commit)
    for commit in report.other_agents:
        kinds = " ".join(dict.fromkeys(item.kind for item in findings.get(commit.commit, ())))
        row = _agent_commit_json(commit)
        trust = "inferred" if commit.inferred else "marked"
        yield (
            row
            | {"title": commit.subject, "started": row["time"], "trust": trust}
            | {"task": commit.story_name, "findings": kinds}
            | (row["diff"] or {})
        )


def csv_of(columns: Sequence[str], rows: Iterable[Json]) -> str:
    return csv_text(columns, (map(row.get, columns) for row in rows))
