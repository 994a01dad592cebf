"""The report as one HTML file, with no script and nothing to load from elsewhere."""

import base64
import mimetypes
import os
import time
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from gitaudit.git.patch import PatchLine, patch_lines
from gitaudit.git.repo import Repo
from gitaudit.leaks.known import KnownSecrets
from gitaudit.report.compare import compare
from gitaudit.report.detail import Detail, iteration_detail
from gitaudit.report.model import Iteration, Report, Run, seconds_by_step, tally, total_diff
from gitaudit.util.secrets.mask import mask_lines, mask_secrets
from gitaudit.util.shipped import shipped
from gitaudit.util.text import counted, printable
from gitaudit.util.times import END_OF_TIME, format_duration
from gitaudit.views import formatting
from gitaudit.views.formatting import total_cost
from gitaudit.views.report import summary
from gitaudit.views.report.summary import COMPARISON_COLUMNS, comparison_row
from gitaudit.views.reviews import review_lines

MAX_DETAILED = 200
MAX_PATCH_BYTES = 100_000
MAX_SCREENSHOT_BYTES = 25_000_000


@cache
def environment() -> Environment:
    """Return the template environment, which escapes values and strips control characters."""
    templates = Environment(
        loader=FileSystemLoader(shipped("templates/html")),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=_printable_value,
    )
    templates.globals |= {"formatting": formatting, "summary": summary, "counted": counted}
    templates.globals |= {"tally": tally, "total_diff": total_diff, "review_lines": review_lines}
    templates.globals |= {"patch_lines": _masked_patch_lines, "masked": mask_secrets}
    templates.filters |= {"duration": format_duration, "when": formatting.local_time}
    return templates


def _printable_value(value: object) -> object:
    return printable(value) if isinstance(value, str) and not isinstance(value, Markup) else value


def _masked_patch_lines(patch: str) -> list[PatchLine]:
    lines = patch_lines(patch)
    texts = mask_lines([line.text for line in lines])
    return [line._replace(text=text) for line, text in zip(lines, texts, strict=True)]


def render_report(
    report: Report,
    by: str | None = None,
    link: Callable[[str], str] | None = None,
    template: str = "report.html",
    **more: object,
) -> str:
    """Return the report as a page.

    `link` gives the URL of an iteration's transcript from its address; by default, its file's.
    Another `template` may extend `report.html`, and is given `more`.
    """
    transcripts = {
        address: link(address) if link else Path(files.transcript).as_uri()
        for source in report.sources
        for address, files in source.files.items()
        if files.transcript
    }
    return (
        environment()
        .get_template(template)
        .render(
            report=report,
            by=by,
            comparison=by
            and [[by, *COMPARISON_COLUMNS], *map(comparison_row, compare(report, by))],
            timeline=report.runs and timeline(report.runs),
            cost_bars=cost_bars(report),
            step_bars=step_bars(report),
            details=_details(report),
            screenshots=_screenshots(report),
            transcripts=transcripts,
            recorded={each.commit for run in report.all_runs for each in run.iterations},
            **more,
        )
    )


def _details(report: Report) -> dict[str, Detail]:
    """Return the log entries and diffs of the newest iterations, by commit."""
    repos = {source.name: Repo.open(source.path) for source in report.sources}
    for repo in repos.values():
        KnownSecrets().read_ignored_files(repo)  # so that their values are masked
    rows = [
        (run.repository, each)
        for run in (*report.unverified, *report.runs)
        for each in run.iterations
    ]
    return {
        iteration.commit: iteration_detail(repos[name], iteration, MAX_PATCH_BYTES)
        for name, iteration in rows[-MAX_DETAILED:]
    }


def _screenshots(report: Report) -> dict[str, list[tuple[str, str | None]]]:
    """Return each screenshot's name and data URL, by its iteration's address.

    The newest are embedded first. One for which there is no room has no URL.
    """
    room = MAX_SCREENSHOT_BYTES
    found: dict[str, list[tuple[str, str | None]]] = {}
    for run in reversed(report.runs):
        for iteration in reversed(run.iterations):
            files = report.source_of(run).files.get(iteration.address)
            if not files:
                continue
            for path in files.screenshots:
                url = None
                if (size := os.path.getsize(path)) <= room:
                    room -= size
                    data = base64.b64encode(Path(path).read_bytes()).decode()
                    url = f"data:{mimetypes.guess_type(path)[0] or 'image/webp'};base64,{data}"
                found.setdefault(iteration.address, []).append((os.path.basename(path), url))
    return found


MAX_BARS = 12
MAX_LANES = 30
_MAX_TICKS = 6
_ROOM_FOR_TICKS = 0.88  # a label further right would be cut off on a phone
_MINUTE, _HOUR, _DAY = 60, 3600, 86400
_TICK_STEPS = (
    *(1, 5, 15, 30),
    *(_MINUTE * count for count in (1, 2, 5, 15, 30)),
    *(_HOUR * count for count in (1, 2, 3, 6, 12)),
    *(_DAY * count for count in (1, 2, 7, 14, 30, 90, 365)),
)


# The charts are laid out here, in percent, and the templates draw them with CSS.


class Block(NamedTuple):
    iteration: Iteration
    left: float
    width: float


class Timeline(NamedTuple):
    lanes: list[tuple[Run, list[Block]]]
    ticks: list[tuple[float, str]]


class Bar(NamedTuple):
    name: str
    value: str
    parts: Sequence[tuple[str, float]]
    """A status, or `step`, and its width."""


def timeline(runs: Sequence[Run]) -> Timeline:
    """Lay out the newest runs on one time axis, a lane for each."""
    runs = runs[-MAX_LANES:]
    lanes = [list(_spans(run)) for run in runs]
    start = min(lane[0][1] for lane in lanes)
    length = max(lane[-1][2] for lane in lanes) - start or 1

    def block(iteration: Iteration, began: float, ended: float) -> Block:
        left = (began - start) / length
        width = (ended - began) / length
        return Block(iteration, round(100 * left, 3), round(100 * width, 3))

    blocks = ([block(*span) for span in lane] for lane in lanes)
    return Timeline(list(zip(runs, blocks, strict=True)), _ticks(start, length))


def _spans(run: Run) -> Iterator[tuple[Iteration, float, float]]:
    """Yield each iteration with its start and end, moved so that none overlap.

    A record's start is in whole seconds, so it can seem to come before the last one's end.
    """
    ended = 0.0
    for iteration in run.iterations:
        began = max(iteration.record.started, ended)
        ended = min(began + iteration.record.duration, END_OF_TIME)
        yield iteration, began, ended


def _ticks(start: float, length: float) -> list[tuple[float, str]]:
    step = next((step for step in _TICK_STEPS if length / step <= _MAX_TICKS), length / _MAX_TICKS)
    form = "%H:%M:%S" if step < _MINUTE else "%H:%M" if length < _DAY else "%a %H:%M"
    first = start + -(start + time.localtime(start).tm_gmtoff) % step
    moments = [
        first + step * count
        for count in range(int((start + _ROOM_FOR_TICKS * length - first) // step) + 1)
    ]
    return [
        (
            round(100 * (moment - start) / length, 3),
            time.strftime(form if step < _DAY else "%d %b", time.localtime(moment)),
        )
        for moment in moments
    ]


def cost_bars(report: Report) -> list[Bar]:
    """Return a bar for each of the costliest tasks, with a part for each attempt."""
    tasks: dict[tuple[str, str | None, str], list[Iteration]] = {}
    for run in report.runs:
        for each in run.iterations:
            tasks.setdefault((run.repository, *each.task_key), []).append(each)
    totals = {key: tally(attempts).cost_usd or 0 for key, attempts in tasks.items()}
    costliest = sorted(filter(totals.get, totals), key=lambda key: -totals[key])[:MAX_BARS]

    def bar(attempts: list[Iteration]) -> Bar:
        costs = ((each.record.status, each.cost_usd) for each in attempts)
        parts = [
            (status, round(100 * usd / totals[costliest[0]], 2)) for status, usd in costs if usd
        ]
        return Bar(attempts[0].record.task, total_cost(tally(attempts)), parts)

    return [bar(tasks[key]) for key in costliest]


def step_bars(report: Report) -> list[Bar]:
    steps = list(seconds_by_step(report.iterations).items())[:MAX_BARS]
    return [
        Bar(step, format_duration(seconds), [("step", round(100 * seconds / steps[0][1], 2))])
        for step, seconds in steps
    ]
