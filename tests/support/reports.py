"""Reads reports in process."""

from gitaudit.history.selection import Selection
from gitaudit.history.window import OLDER_IN_A_ROW
from gitaudit.record import Cost, Stop
from gitaudit.report.build import read_report
from gitaudit.views.report.terminal import report_lines
from tests.support.nights import COMPLETE, Night

HOSTILE = (
    '=HYPERLINK("x") <script>alert(1)</script> ![x](http://example.invalid/x) | [red]`b`[/red] '
    "@all \x1b[31m\x1b]0;title\x07 日本語のとても長い題名 " + "w" * 90
)

DAY = 86400


def report_of(*clones, revisions=(), **flags):
    selection = Selection.from_flags(**flags)._replace(revisions=revisions)
    return read_report([clone.open() for clone in clones], selection)


def kinds(report):
    return [item.kind for item in report.findings]


def screen(report, width=80, **options):
    lines = report_lines(report, width, **options)
    return "\n".join("".join(text for text, _ in line).rstrip() for line in lines)


def hostile_night(clone):
    """Hostile text in every place that a report prints, and a row of every sort."""
    task = HOSTILE[:80]
    with Night(clone) as night:
        night.iteration(
            task, title=HOSTILE, files={"<script>.py": HOSTILE}, agent=HOSTILE, model=HOSTILE
        )
        night.iteration("US-02", "decide", reason=HOSTILE, stop=Stop("decide", 1))
        night.new_run()
        night.iteration("US-03", by=None, title=HOSTILE, stop=Stop(HOSTILE, 1))
        message = f"{HOSTILE}\n\nAssisted-by: <iframe>"
        night.commit({"a": "a"}, message, by=None, author="\x1b[2J@all <a@example.com>")
    return night


def tasks(report):
    return [iteration.record.task for iteration in report.iterations]


def old_history(clone, commits=OLDER_IN_A_ROW + 50):
    night = Night(clone, hours_ago=100)
    for _ in range(commits):
        night.commit()
    night.clock += 4 * DAY
    return night


def two_runs_in(clone):
    with Night(clone, hours_ago=30) as night:
        night.new_run("20260313-aaaa")
        night.iteration("A", "failed", cost=Cost(2))
        night.iteration("A", cost=None, stop=COMPLETE)
        night.clock += DAY
        night.new_run("20260314-bbbb")
        night.iteration("B", agent="codex", cost=Cost(0.5, estimated=True))
        night.iteration("C", agent="codex", stop=COMPLETE)
    return clone
