import csv
import io
import json

import pytest

from gitaudit.report.attribution import model_in
from gitaudit.views.report.data import json_pieces, report_csv
from gitaudit.views.report.html import render_report
from gitaudit.views.report.markdown import markdown_lines
from tests.support.nights import Night
from tests.support.reports import DAY, report_of, screen

BY_OPUS = "\n\nCo-Authored-By: Claude Opus 4.5 (1M context) <noreply@anthropic.com>"


def test_every_format_gives_their_share_their_files_and_their_groups(clone):
    with Night(clone, adopt=False) as night:
        night.commit({"README": "a\n"}, by=None)
        night.commit({"app.py": "1\n", "once.py": "1\n"}, f"Start{BY_OPUS}", by=None)
        night.commit({"app.py": "2\n"}, f"Go on{BY_OPUS}", by=None)
        night.commit({"app.py": "3\n"}, "feat: US-001 - Log in", by=None)
    report = report_of(clone)
    for text in (screen(report), "\n".join(markdown_lines(report)), render_report(report)):
        assert "3 commits by other agent tools, 75% of all 4" in text
        assert "Changed most: app.py (3)" in text
        assert "once.py" not in text

    assert "Claude Opus 4.5        2    50%      0  +3 −1" in screen(report, by="model")
    assert "| claude | 2 | 50% | 0 | +3 −1 |" in markdown_lines(report, "agent")
    assert '<td>US-001</td><td class="number">1</td>' in render_report(report, "task")
    rows = csv.DictReader(io.StringIO(report_csv(report, "agent")))
    assert [(row["name"], row["commits"], row["share"]) for row in rows] == [
        ("claude", "2", "0.5"),
        ("loop (inferred)", "1", "0.25"),
    ]
    document = json.loads("".join(json_pieces(report, "day")))
    assert document["totals"]["agent_share"] == 0.75
    assert [(file["path"], file["commits"]) for file in document["most_changed"]] == [
        ("app.py", 3),
        ("once.py", 1),
    ]
    assert sum(group["commits"] for group in document["other_groups"]) == 3


def test_stories_that_share_an_id_stay_apart(clone):
    stories = [
        ("feat: US-001 - Log in", "US-001"),
        ("feat: US-001 - Mark it as passing", "US-001"),
        ("feat: US-002 - Log out", "US-002"),
        ("fix: US-001 - Trim the password", "US-001"),
        ("feat: [US-001] - [Export as CSV]", "US-001 (2)"),
        ("feat: US-002 - log out", "US-002"),
        ("chore: US-001 - Tidy", "US-001 (2)"),
        ("feat: US-001 - Two days later", "US-001 (3)"),
    ]
    with Night(clone, hours_ago=100, adopt=False) as night:
        for subject, _ in stories:
            night.commit(None, subject, by=None, seconds=2 * DAY if "later" in subject else 1)
    report = report_of(clone)
    assert [(each.subject, each.story_name) for each in report.other_agents] == stories
    assert "8 commits · 4 tasks" in screen(report)


@pytest.mark.parametrize(
    ("trailer", "model"),
    [
        (
            "Co-authored-by: aider (gemini/gemini-2.5-pro) <aider@aider.chat>",
            "gemini/gemini-2.5-pro",
        ),
        ("Assisted-by: Claude:claude-3-opus coccinelle", "claude-3-opus"),
        ("Co-Authored-By: Claude <noreply@anthropic.com>", None),
        ("Co-Authored-By: Claude Code <noreply@anthropic.com>", None),
    ],
)
def test_a_trailer_may_name_the_model(trailer, model):
    assert model_in(f"Subject\n\n{trailer}\n") == model
