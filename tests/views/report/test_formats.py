import csv
import io
import json
import re
from html.parser import HTMLParser

import jsonschema
import pytest
from markdown_it import MarkdownIt
from rich.cells import cell_len

from gitaudit.record import STATUSES, Cost, Stop
from gitaudit.report.model import FindingKind
from gitaudit.util.shipped import shipped
from gitaudit.views.formatting import STATUS_MARKS
from gitaudit.views.report.charts import cost_chart
from gitaudit.views.report.data import json_pieces, report_csv
from gitaudit.views.report.html import render_report
from gitaudit.views.report.markdown import markdown_lines
from tests.support.nights import Night, example_night
from tests.support.reports import HOSTILE, hostile_night, report_of, screen

SCHEMA = json.loads(shipped("templates/report.schema.json").read_text())


@pytest.fixture
def hostile(clone):
    hostile_night(clone)
    return report_of(clone)


def test_a_normal_night_fits_one_screen(clone):
    example_night(clone)
    text = screen(report_of(clone, since="12h"), 80)
    assert len(text.split("\n")) <= 23
    assert text.index("US-06 asks") < text.index("Run 20") < text.index("5 tasks done")
    assert re.search(
        r"✓ US-03  Round tax once for each order +✗✓ +\+\d+ −\d+  20m 18s +51  \$2.89", text
    )
    assert "$2.63 and 19m 00s went on 2 attempts that did not land." in text


@pytest.mark.parametrize("width", [40, 60, 80, 200])
@pytest.mark.parametrize("by", [None, "task"])
def test_nothing_but_a_command_is_wider_than_the_screen(hostile, width, by):
    lines = screen(hostile, width, by=by).split("\n")
    assert [line for line in lines if cell_len(line) > width and "→" not in line] == []


def test_a_task_that_another_key_signed_is_named(clone):
    with Night(clone) as night:
        night.iteration("A")
        night.iteration("B", by="developer/dev")
        night.iteration("C", stop=Stop("complete", 0))
    assert "signed by agent/claude · B re-signed by developer/dev" in screen(report_of(clone), 200)


def test_many_faults_of_a_kind_are_counted_until_asked_for(clone):
    with Night(clone) as night:
        for _ in range(10):
            night.commit(by=None)
    report = report_of(clone)
    assert screen(report).count("is not signed") == 3
    assert "and 7 more like these" in screen(report)
    assert screen(report, full=True).count("is not signed") == 10


def closed(schema):
    """The schema with no field allowed that it does not describe."""
    if not isinstance(schema, dict):
        return schema
    found = {key: closed(value) for key, value in schema.items()}
    extended = "cost_per_task_usd" in found.get("required", ()) or "tasks_done" in found.get(
        "required", ()
    )
    return (
        found | {"unevaluatedProperties": False}
        if "properties" in found and not extended
        else found
    )


@pytest.mark.parametrize("by", [None, "day"])
def test_json_keeps_to_the_published_schema(hostile, by):
    document = json.loads("".join(json_pieces(hostile, by)))
    jsonschema.validate(document, closed(SCHEMA))
    assert all(document[part] for part in ("attention", "runs", "unverified", "other_agents"))
    assert document["runs"][0]["iterations"][0]["signer"] == "agent/claude"


def test_the_schema_and_the_marks_know_every_kind_and_status():
    assert SCHEMA["properties"]["attention"]["items"]["properties"]["kind"]["enum"] == list(
        FindingKind
    )
    assert SCHEMA["$defs"]["iteration"]["properties"]["status"]["enum"] == list(STATUSES)
    assert set(STATUS_MARKS) == {*STATUSES, "reverted"}


def test_an_unknown_cost_is_null_and_a_known_zero_is_zero(clone):
    with Night(clone) as night:
        night.iteration("A", cost=None, turns=None)
        night.iteration("B", cost=Cost(0), stop=Stop("complete", 0))
    for task, cost in (("A", None), ("B", 0)):
        document = json.loads("".join(json_pieces(report_of(clone, task=task))))
        assert (
            document["totals"]["cost_usd"]
            == document["runs"][0]["iterations"][0]["cost_usd"]
            == cost
        )


def test_a_cost_at_the_cautious_price_is_named_as_that(clone):
    with Night(clone) as night:
        night.iteration("A")
        night.iteration("B", cost=Cost(9, estimated=True, cautious=True), stop=Stop("complete", 0))
    document = json.loads("".join(json_pieces(report_of(clone))))
    assert [each["cost_cautious"] for each in document["runs"][0]["iterations"]] == [False, True]
    assert document["totals"]["cost_cautious"]
    assert "a cautious price" in clone.gitaudit("report").stdout
    assert "~$9.00, at a cautious price" in clone.gitaudit("show", "latest/2").stdout


@pytest.mark.parametrize("by", [None, "task"])
def test_csv_holds_no_formula_and_sums_to_the_totals(hostile, by):
    rows = list(csv.DictReader(io.StringIO(report_csv(hostile, by))))
    cells = [cell for row in rows for cell in row.values()]
    assert not any(cell.startswith(("=", "+", "-", "@", "\t")) or "\x1b" in cell for cell in cells)
    assert any(cell.startswith("'=HYPERLINK") for cell in cells)
    assert sum(float(row["cost_usd"] or 0) for row in rows) == hostile.tally.cost_usd


@pytest.mark.parametrize("by", [None, "day"])
def test_absurd_figures_break_no_format(clone, by):
    with Night(clone) as night:
        for started, duration in ((-2 * 10**10, 0.0), (3 * 10**10, 9e11)):
            night.iteration(
                "A", started=started, duration=duration, cost=Cost(9e11), steps={"X": 0}
            )
    report = report_of(clone)
    texts = [screen(report, by=by), report_csv(report, by), render_report(report, by)]
    texts += ["".join(json_pieces(report, by)), "".join(markdown_lines(report, by))]
    assert all("00000000000" in text.replace(",", "") for text in texts)


def test_only_an_estimated_task_is_charted_as_one(clone):
    with Night(clone) as night:
        night.iteration("A", "failed", cost=Cost(1))
        night.iteration("A", cost=Cost(3))
        night.iteration("B", cost=Cost(2, estimated=True))
        night.iteration("C", cost=None)
    assert cost_chart(report_of(clone)).bars == [
        ("A", "$4.00", [("failed", 25), ("done", 75)]),
        ("B", "~$2.00", [("done", 50)]),
    ]


def test_markdown_keeps_text_as_text(hostile):
    page = MarkdownIt("commonmark").enable("table").render("\n".join(markdown_lines(hostile)))
    assert tags_in(page) <= {
        "h2",
        "h3",
        "p",
        "ul",
        "li",
        "strong",
        "code",
        "table",
        "thead",
        "tbody",
        "tr",
        "th",
        "td",
    }
    assert "&lt;script&gt;alert(1)&lt;/script&gt; ![x](" in page
    assert "@all" not in re.sub("<code>.*?</code>", "", page)


def test_html_keeps_text_as_text(hostile):
    page = render_report(hostile, "task")
    assert not tags_in(page) & {"script", "img", "iframe"}
    assert "\x1b" not in page
    assert page.count("&lt;script&gt;alert(1)") > 5
    assert f'<span class="added">+{HOSTILE[:10]}' in page


def tags_in(page):
    found = set()
    parser = HTMLParser()
    parser.handle_starttag = lambda tag, attributes: found.add(tag)
    parser.feed(page)
    return found
