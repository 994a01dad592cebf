import shutil
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

from gitaudit.runs import folders
from gitaudit.views.report.html import render_report
from tests.support.nights import example_night
from tests.support.reports import hostile_night, report_of

pytestmark = pytest.mark.real


@pytest.fixture
def page():
    chromium = shutil.which("chromium")
    assert chromium, "chromium is not on PATH"
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium).new_page()
        page.events = []
        page.on("request", lambda request: page.events.append(request.url.partition(":")[0]))
        for event in ("console", "dialog", "pageerror"):
            page.on(event, lambda what: page.events.append(str(what)))
        yield page


def visit(page, clone, tmp_path):
    file = tmp_path / "report.html"
    file.write_text(render_report(report_of(clone), "agent"))
    page.goto(file.as_uri())


def test_the_night_can_be_explored_with_no_network(page, clone, tmp_path):
    night = example_night(clone)
    shots = Path(
        folders.create_iteration(clone.open().common_dir, night.run, 1), folders.SCREENSHOTS
    )
    page.screenshot(path=shots / "cart.png")
    (shots / "link.png").symlink_to(clone.path / "log.md")
    visit(page, clone, tmp_path)

    assert page.locator("img").evaluate_all("all => all.map(one => one.naturalWidth)") == [1280]
    thumbnail = page.locator("img").bounding_box()["width"]
    page.locator("img").click()
    assert page.locator("img").bounding_box()["width"] > 4 * thumbnail
    assert page.locator(".lane a").count() == 7
    added = page.get_by_text("+def receipt_125():")
    expect(added).to_be_hidden()
    page.locator(".lane a", has_text="US-04").click()
    page.locator(".task[open]").get_by_text("Diff", exact=True).click()
    expect(added).to_be_visible()

    background = "getComputedStyle(document.body).backgroundColor"
    light = page.evaluate(background)
    page.emulate_media(color_scheme="dark")
    assert page.evaluate(background) != light
    assert page.events == ["file"]


def test_hostile_text_runs_nothing_and_fits_a_phone(page, clone, tmp_path):
    hostile_night(clone)
    page.set_viewport_size({"width": 360, "height": 740})
    visit(page, clone, tmp_path)
    page.locator("details").evaluate_all("all => all.forEach(one => one.open = true)")
    expect(page.locator(".attention")).to_contain_text("<script>alert(1)</script>")
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    assert page.events == ["file"]
