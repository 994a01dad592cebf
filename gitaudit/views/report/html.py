"""The report as one HTML file, with no script and nothing to load from elsewhere."""

import base64
import mimetypes
import os
from collections.abc import Mapping
from contextlib import ExitStack, closing
from functools import cache
from pathlib import Path
from typing import Protocol

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from gitaudit.git.patch import PatchLine, patch_lines
from gitaudit.git.repo import Repo
from gitaudit.leaks.known import KnownSecrets
from gitaudit.proof.entry_record import title_in
from gitaudit.report.compare import compare
from gitaudit.report.detail import Detail, iteration_detail
from gitaudit.report.model import Report, tally, total_diff
from gitaudit.util.secrets.mask import mask_lines, mask_secrets
from gitaudit.util.shipped import shipped
from gitaudit.util.text import counted, printable
from gitaudit.util.times import format_duration
from gitaudit.views import formatting
from gitaudit.views.report import charts, other_tools, summary
from gitaudit.views.report.checks import command_lines
from gitaudit.views.report.prose import code_spans, log_entries, markdown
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
    templates.globals |= {"log_entries": log_entries, "command_lines": command_lines}
    templates.globals |= {"addresses_by_commit": _addresses_by_commit}
    templates.filters |= {"markdown": markdown, "code_spans": code_spans}
    templates.filters |= {"lookup": lambda key, table: table.get(key)}
    templates.filters |= {"duration": format_duration, "when": formatting.local_time}
    return templates


def _printable_value(value: object) -> object:
    return printable(value) if isinstance(value, str) and not isinstance(value, Markup) else value


def _addresses_by_commit(report: Report) -> dict[str, str]:
    return {each.commit: each.address for run in report.all_runs for each in run.iterations}


def _masked_patch_lines(patch: str) -> list[PatchLine]:
    lines = patch_lines(patch)
    texts = mask_lines([line.text for line in lines])
    return [line._replace(text=text) for line, text in zip(lines, texts, strict=True)]


class Links(Protocol):
    """The pages of a server, which a report links to instead of this machine's files."""

    def record(self, address: str) -> str: ...
    def transcript(self, address: str) -> str: ...
    def screenshot(self, address: str, number: int) -> str: ...


def render_report(
    report: Report,
    by: str | None = None,
    links: Links | None = None,
    template: str = "report.html",
    more: Mapping[str, object] | None = None,
) -> str:
    """Return the report as a page. Another `template` is given `more` as well."""
    transcripts = {
        address: links.transcript(address) if links else Path(files.transcript).as_uri()
        for source in report.sources
        for address, files in source.files.items()
        if files.transcript
    }
    details = _details(report)
    return (
        environment()
        .get_template(template)
        .render(
            more or {},
            report=report,
            by=by,
            links=links,
            other_tools=other_tools,
            comparison=by
            and report.runs
            and [[by, *COMPARISON_COLUMNS], *map(comparison_row, compare(report, by))],
            timeline=report.runs and charts.timeline(report.runs),
            cost_chart=charts.cost_chart(report),
            step_chart=charts.step_chart(report),
            details=details,
            titles=_titles(report, details),
            screenshots=_linked_screenshots(report, links) if links else _screenshots(report),
            transcripts=transcripts,
        )
    )


def _details(report: Report) -> dict[str, Detail]:
    """Return the log entries and diffs of the newest iterations, by commit."""
    rows = [
        (run.repository, each)
        for run in (*report.unverified, *report.runs)
        for each in run.iterations
    ]
    with ExitStack() as opened:
        repos = {
            source.name: opened.enter_context(closing(Repo.open(source.path)))
            for source in report.sources
        }
        for repo in repos.values():
            KnownSecrets().read_ignored_files(repo)  # so that their values are masked
        return {
            iteration.commit: iteration_detail(repos[name], iteration, MAX_PATCH_BYTES)
            for name, iteration in rows[-MAX_DETAILED:]
        }


def _titles(report: Report, details: Mapping[str, Detail]) -> dict[str, str]:
    """Return the task's title for each iteration. Of one that did not land, only the log has it."""
    titles = {}
    for run in report.all_runs:
        for each in run.iterations:
            entry = details[each.commit].entry if each.commit in details else ""
            titles[each.address] = each.title or mask_secrets(title_in(entry, each.record))
    return titles


def _linked_screenshots(report: Report, links: Links) -> dict[str, list[tuple[str, str]]]:
    return {
        address: [
            (os.path.basename(path), links.screenshot(address, number))
            for number, path in enumerate(files.screenshots)
        ]
        for source in report.sources
        for address, files in source.files.items()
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
