"""The report as one HTML file, with no script and nothing to load from elsewhere."""

import base64
import mimetypes
import os
from collections.abc import Callable
from functools import cache
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from gitaudit.git.patch import patch_lines
from gitaudit.git.repo import Repo
from gitaudit.report.compare import compare
from gitaudit.report.detail import Detail, iteration_detail
from gitaudit.report.model import Report, tally, total_diff
from gitaudit.util.shipped import shipped
from gitaudit.util.text import counted, printable
from gitaudit.util.times import format_duration
from gitaudit.views import formatting
from gitaudit.views.report import charts, summary
from gitaudit.views.report.compare import COMPARISON, comparison_row
from gitaudit.views.reviews import review_lines

MAX_DETAILED = 200
MAX_PATCH_BYTES = 100_000
MAX_SCREENSHOT_BYTES = 25_000_000


@cache
def environment() -> Environment:
    """Escapes every value, and strips it of control characters. Pages extend `base.html`."""
    templates = Environment(
        loader=FileSystemLoader(shipped("templates/html")),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=_disarmed,
    )
    templates.globals |= {"figures": formatting, "words": summary, "counted": counted}
    templates.globals |= {"tally": tally, "total_diff": total_diff, "review_lines": review_lines}
    templates.globals |= {"patch_lines": patch_lines}
    templates.filters |= {"duration": format_duration, "when": formatting.local_time}
    return templates


def _disarmed(value: object) -> object:
    return printable(value) if isinstance(value, str) and not isinstance(value, Markup) else value


def render_report(
    report: Report,
    by: str | None = None,
    link: Callable[[str], str] | None = None,
    template: str = "report.html",
    **more: object,
) -> str:
    """`link` gives the URL of an iteration's transcript from its address; by default, its file.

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
            comparison=by and [[by, *COMPARISON], *map(comparison_row, compare(report, by))],
            timeline=report.runs and charts.timeline(report.runs),
            cost_bars=charts.cost_bars(report),
            step_bars=charts.step_bars(report),
            details=_details(report),
            screenshots=_screenshots(report),
            transcripts=transcripts,
            recorded={each.commit for run in report.all_runs for each in run.iterations},
            **more,
        )
    )


def _details(report: Report) -> dict[str, Detail]:
    """By commit, for the newest iterations."""
    repos = {source.name: Repo.open(source.path) for source in report.sources}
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
    """By address: each file's name and its data URL, while there is room. The newest come first."""
    room = MAX_SCREENSHOT_BYTES
    found: dict[str, list[tuple[str, str | None]]] = {}
    for run in reversed(report.runs):
        for iteration in reversed(run.iterations):
            files = report.source_of(run).files.get(iteration.address)
            for path in files.screenshots if files else ():
                url = None
                if (size := os.path.getsize(path)) <= room:
                    room -= size
                    data = base64.b64encode(Path(path).read_bytes()).decode()
                    url = f"data:{mimetypes.guess_type(path)[0] or 'image/webp'};base64,{data}"
                found.setdefault(iteration.address, []).append((os.path.basename(path), url))
    return found
