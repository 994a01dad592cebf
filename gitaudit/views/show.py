"""What `gitaudit show` prints for one run, task, iteration or commit."""

import os
from collections.abc import Iterator

from gitaudit.git.repo import Repo
from gitaudit.record import Cost, Record
from gitaudit.report.build import Found
from gitaudit.report.detail import Detail, commit_detail, iteration_detail
from gitaudit.report.model import Code, Iteration, Report, Run, StartingRun, tally
from gitaudit.transcripts.checks import check_outputs
from gitaudit.transcripts.pattern import Pattern
from gitaudit.transcripts.stored import StoredTranscript
from gitaudit.util.text import counted, printable
from gitaudit.util.times import format_duration, iso_utc
from gitaudit.views.formatting import (
    PATCH_STYLES,
    STATUS_MARKS,
    colour_of,
    cost_text,
    diff_size,
    format_steps,
    local_time,
    state_name,
    total_cost,
)
from gitaudit.views.output import StyledLine
from gitaudit.views.report import summary
from gitaudit.views.report.checks import checks_text, code_text, command_lines
from gitaudit.views.report.data import Json, iteration_json, run_summary_json, starting_run_json
from gitaudit.views.report.terminal import (
    diff_cell,
    finding_lines,
    review_block,
    reviews_of,
    run_heading,
    step_lines,
)
from gitaudit.views.table import Column, cell, dotted_lines, quoted, table, wrapped

_ITERATIONS = (
    Column("#", right=True),
    Column("task"),
    Column("", flexible=True),
    Column("diff", right=True, optional=2),
    Column("time", right=True, optional=1),
    Column("turns", right=True, optional=4),
    Column("cost", right=True),
    Column("commit", optional=3),
)


def _runs(report: Report) -> list[Run]:
    return sorted(report.all_runs, key=lambda run: run.started)


def show_lines(repo: Repo, found: Found, width: int, patches: bool) -> Iterator[StyledLine]:
    report = found.report
    iterations = [each for run in _runs(report) for each in run.iterations]
    if report.starting and not iterations:
        yield from _starting(report.starting[0], width)
        return
    if found.kind == "commit":
        yield from _commit(repo, found.name, width)
    elif found.kind == "task":
        counts = [counted(len(iterations), "attempt"), *summary.totals(report)[2:]]
        yield from dotted_lines(
            [(f"Task {found.name}", "bold"), *((part, "") for part in counts)], width
        )
        yield []
    if report.findings:
        yield from (*_findings(found, iterations, width), [])
    if found.kind in ("run", "commit"):
        for run in _runs(report):
            yield from _run(report, run, width)
    if found.kind == "commit":
        yield from _detail(commit_detail(repo, found.name), width, patches)
    elif found.kind != "run" or patches:
        for number, iteration in enumerate(iterations):
            if number or found.kind == "run":
                yield from ([], [("─" * width, "dim")])
            yield from _iteration(repo, report, iteration, width, patches)
    else:
        yield from (
            [],
            [(f"→ gitaudit show {iterations[-1].address}", "cyan"), (" or add --diff", "dim")],
        )


def _findings(found: Found, iterations: list[Iteration], width: int) -> Iterator[StyledLine]:
    """Yield the findings, without the commands that would only show this again."""
    names = [found.name, found.name[:8]]
    if len(iterations) == 1:
        names.append(iterations[0].commit[:8])
    here = {f"gitaudit show {name}" for name in names}
    report = found.report
    items = [
        each._replace(command="") if each.command in here else each for each in report.findings
    ]
    return finding_lines(report._replace(findings=items), width)


def _starting(run: StartingRun, width: int) -> Iterator[StyledLine]:
    when = local_time(run.started) if run.started else ""
    heading = [(f"Run {run.id}", "bold"), (when, ""), (state_name(run.state), colour_of(run.state))]
    yield from dotted_lines([*heading, (run.branch or "", "dim"), (run.agent or "", "dim")], width)
    task = ": ".join(filter(None, (run.task, run.title)))
    if run.live:
        doing = f"Its first iteration is on {task}" if task else "It is starting"
    else:
        doing = f"Its first iteration was on {task}" if task else "It began no iteration"
    yield from (*wrapped(doing, "", width), *wrapped("Nothing is recorded yet.", "", width), [])
    yield [(f"→ gitaudit {'follow' if run.live else 'status --run'} {run.id}", "cyan")]


def _commit(repo: Repo, commit_id: str, width: int) -> Iterator[StyledLine]:
    commit = repo.objects.commit(commit_id)
    facts = [commit.author.name, local_time(commit.committer.time)]
    yield from dotted_lines(
        [(f"Commit {commit.id[:12]}", "bold"), *((fact, "") for fact in facts)], width
    )
    yield from (*quoted(commit.message.strip(), width), [])


def _run(report: Report, run: Run, width: int) -> Iterator[StyledLine]:
    if not run.iterations[0].verified:
        yield from wrapped(summary.UNVERIFIED_HEADING, "red", width)
    yield from run_heading(run, report, width)
    rows = []
    for iteration in run.iterations:
        record = iteration.record
        mark, colour = STATUS_MARKS[iteration.result]
        rows.append(
            [
                cell(record.iteration, "dim"),
                [(f"{mark} ", colour), *cell(record.task)],
                cell(summary.headline([iteration]), "" if iteration.result == "done" else colour),
                diff_cell(iteration.diff if iteration.done else None),
                cell(format_duration(record.duration)),
                cell(record.turns),
                cell(total_cost(tally([iteration]))),
                cell(iteration.commit[:8], "dim"),
            ]
        )
    yield from table(_ITERATIONS, rows, width)
    yield from reviews_of(report, run, width)
    if totals := summary.totals(report._replace(runs=[run])):
        yield from ([], *dotted_lines([(part, "bold") for part in totals], width))
    yield from step_lines(run.iterations, width)


def _iteration(
    repo: Repo, report: Report, iteration: Iteration, width: int, patches: bool
) -> Iterator[StyledLine]:
    record = iteration.record
    source = report.sources[0]
    mark, colour = STATUS_MARKS[iteration.result]
    done = "done: " if iteration.result == "done" else ""
    heading = f"{record.task} {done}{summary.headline([iteration])}"
    yield from wrapped(heading, "bold", width, (f"{mark} ", colour))
    detail = iteration_detail(repo, iteration)
    files = source.files.get(iteration.address)
    facts = {
        "iteration": iteration.address,
        "commit": f"{iteration.commit[:12]}, {summary.signature_text(iteration)}"
        + ("" if iteration.verified else " (not verified)"),
        "agent": record.agent + (f" ({record.model})" if record.model else ""),
        "stood in": record.fallback and record.fallback.summary,
        "retries": record.retries and record.retries.summary,
        "time": f"{format_duration(record.duration)}, from {local_time(record.started)}",
        "steps": ", ".join(format_steps(record.steps)),
        "cost": _cost(record.cost),
        "turns": record.turns,
        "tokens": record.tokens
        and "{:,} in, {:,} out, {:,} cache read, {:,} cache write".format(*record.tokens),
        "session": record.session,
        "code": iteration.code is Code.REBASED and record.checks and code_text(iteration),
        "checks": checks_text(iteration, "{} of {} passed"),
        "old tests": record.replay and record.replay.summary,
        "explained": record.tests_changed,
        "reason": iteration.done and record.reason,
        "denied": record.denied,
        "sandbox": record.sandbox,
        "withheld": ", ".join(record.withheld or ()),
        "not restored": ", ".join(record.not_restored or ()),
        "network": record.refused_hosts and f"refused {', '.join(record.refused_hosts)}",
        "diff": iteration.diff
        and iteration.diff.files
        and f"{counted(iteration.diff.files, 'file')}, {diff_size(iteration.diff)}",
        "kept work": _kept_work(iteration, detail),
        "fresh check": record.fresh_check and record.fresh_check.summary,
        "run ended": record.stop and f"{state_name(*record.stop)}, {record.stop.tasks_left} left",
        "transcript": files and files.transcript and f"gitaudit outline {iteration.address}",
    }
    for name, fact in facts.items():
        if fact:
            yield from wrapped(str(fact), "", width, (f"  {name:11} ", "dim"))
        if name == "checks":
            for line in command_lines(iteration):
                yield from wrapped(line, "", width, (f"  {'':12}", "dim"))
    if files and files.transcript:
        yield from _failed_checks(os.path.dirname(files.transcript), record, width)
    screenshots = files.screenshots if files else ()
    for path in screenshots:
        yield [(f"  {'screenshot':12}", "dim"), *cell(path)]
    yield from review_block(source, iteration.address, "Review", width)
    yield from _detail(detail, width, patches)


def _failed_checks(folder: str, record: Record, width: int) -> Iterator[StyledLine]:
    """Yield the command that shows the output of each check that failed."""
    transcript = StoredTranscript(folder, record.run, record.iteration)
    for check in check_outputs(transcript.candidates(Pattern("check failed"))):
        if not check.passed:
            text = f"gitaudit show {check.address} ({check.command})"
            yield from wrapped(text, "", width, (f"  {'output':11} ", "dim"))


def _kept_work(iteration: Iteration, detail: Detail) -> str | None:
    if detail.kept:
        return f"{detail.kept[:12]}, at {iteration.record.attempt_ref}"
    return iteration.record.kept and f"{iteration.record.kept[:12]}, in the clone that ran it"


def _detail(detail: Detail, width: int, patches: bool) -> Iterator[StyledLine]:
    if detail.entry:
        yield from ([], [("Log entry", "bold")], *quoted(detail.entry, width))
    for title, patch in (
        ("Diff", detail.patch),
        ("Kept work, which did not land", detail.kept_patch),
    ):
        if patch and patches:
            yield from ([], [(title, "bold")])
            yield from _patch(patch)


def _patch(patch: str) -> Iterator[StyledLine]:
    from gitaudit.git.patch import patch_lines  # loads unidiff, which only --diff needs

    for line in patch_lines(patch):
        yield [(printable(line.text.removesuffix("\r")), PATCH_STYLES.get(line.kind, ""))]


def show_json(repo: Repo, found: Found, patches: bool) -> Json:
    report = found.report

    def detail_json(detail: Detail) -> Json:
        shown = detail if patches else detail._replace(patch="", kept_patch="")
        texts = {"log_entry": shown.entry, "patch": shown.patch, "kept_patch": shown.kept_patch}
        return {name: text or None for name, text in texts.items()}

    source = report.sources[0]
    document = {
        "kind": found.kind,
        "name": found.name,
        "attention": [finding._asdict() for finding in report.findings],
        "iterations": [
            iteration_json(each, source) | detail_json(iteration_detail(repo, each))
            for run in _runs(report)
            for each in run.iterations
        ],
    }
    if found.kind == "run":
        review = source.reviews.get(found.name)
        run = [*map(run_summary_json, report.all_runs), *map(starting_run_json, report.starting)][0]
        return document | {"run": run | {"review": review and review.as_json()}}
    if found.kind == "commit":
        commit = repo.objects.commit(found.name)
        facts = {
            "author": commit.author.name,
            "time": iso_utc(commit.committer.time),
            "message": commit.message,
        }
        return document | {"commit": facts | detail_json(commit_detail(repo, found.name))}
    return document


def _cost(cost: Cost | None) -> str:
    if not cost:
        return "not known"
    return cost_text(cost) + (", at a cautious price for an unknown model" if cost.cautious else "")
