import re
import shutil
import signal
from contextlib import contextmanager
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

from gitaudit.agents.events import Event
from gitaudit.record import Cost, Stop
from gitaudit.runs import folders
from tests.support.dashboards import MARKUP, proxy_to, serving
from tests.support.live_runs import eventually, live_run
from tests.support.loops import HONEST, Project, checklist
from tests.support.nights import COMPLETE, Night
from tests.support.reports import hostile_night
from tests.support.transcripts import StreamRecorder

pytestmark = pytest.mark.real
PATIENCE = 180  # seconds, for a loaded machine
PHONE = {"width": 360, "height": 640}
WIDE = {"wide.py": "x = '" + "wide " * 200 + "'\n"}


@contextmanager
def browsing(address, back_forward_cache=False):
    """Yields a function that opens a tab and follows links. `.complaints` holds the console's."""
    chromium = shutil.which("chromium")
    assert chromium, "chromium is not on PATH"
    expect.set_options(timeout=PATIENCE * 1000)
    unwanted = ["--disable-back-forward-cache"] if back_forward_cache else []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, ignore_default_args=unwanted)

        def tab(*links, viewport=None):
            page = browser.new_page(viewport=viewport)
            page.set_default_timeout(PATIENCE * 1000)
            page.on("pageerror", lambda error: tab.complaints.append(error))
            page.on("console", lambda message: tab.complaints.append(message.text))
            page.goto(address)
            for link in links:
                follow(page, link)
            return page

        tab.complaints = []
        yield tab


def follow(page, link):
    page.get_by_role("link", name=link, exact=True).first.click()
    page.wait_for_load_state()


def top_of(locator):
    return round(locator.bounding_box()["y"])


def transcribe(clone, run, iteration):
    folder = folders.create_iteration(clone.open().common_dir, run, iteration)
    return StreamRecorder(folder, "command")


def forty_tasks(clone):
    with Night(clone) as night:
        for number in range(1, 41):
            night.iteration(f"T-{number}", files=WIDE if number == 30 else None)
            with transcribe(clone, night.run, number) as writer:
                writer.add(Event("model", "It is **done**."))
    return night


def test_each_page_follows_a_real_run_by_itself(tmp_path):
    check = "seq 400; test -e fixed || echo AssertionError: no fix; seq 500 600; test -e fixed"
    loop = f'checks = ["test ! -e T-1.txt || {{ {check}; }}"]\n'
    project = Project.create(tmp_path / "work", tasks=2, loop=loop)
    wait = f"until [ -e {tmp_path}/$GITAUDIT_TASK ]; do sleep 0.05; done"
    work = f'[ "$GITAUDIT_ITERATION" = 1 ] || touch fixed; {HONEST}'
    agent = f'echo "Starting $GITAUDIT_TASK {MARKUP}"; echo; {wait}; echo Released; echo; {work}'
    with serving(project) as server, browsing(server.address) as tab:
        overview, live, runs, report = tab(), tab("Live"), tab("Runs"), tab("Report")
        expect(live.locator("main")).to_contain_text("No run in")
        with project.started("--command", agent) as loop:
            expect(live.locator("#state")).to_have_text("running")
            expect(live.locator("main")).to_contain_text(f"Starting T-1 {MARKUP}")
            expect(overview.locator(".state")).to_have_text("running")
            expect(tab("Live", "Findings and diffs →").locator("main")).to_contain_text("No record")
            transcript, iteration = tab("Live", "transcript"), tab("Live", "Iteration 1")
            expect(iteration.locator("#latest")).to_contain_text("Starting T-1")
            expect(overview.locator("#task-T-1")).to_contain_text("under way")
            transcript.locator("#r1 summary").click()
            expect(transcript.locator(".row.output", has_text="Released")).to_have_count(0)
            (tmp_path / "T-1").touch()
            expect(transcript.locator(".row.output", has_text="Released")).to_have_count(1)
            expect(transcript.locator("#r1 .body")).to_be_visible()
            expect(iteration.locator(".cause")).to_have_text("AssertionError: no fix")
            expect(iteration.locator("#entry")).to_contain_text("AssertionError: no fix")
            expect(iteration.locator(".output")).to_contain_text("1\n2\n3\n")
            expect(live.locator("dl")).to_contain_text("1 done, 1 open")
            report.locator(".task > summary").click()
            (tmp_path / "T-2").touch()
            assert loop.wait(PATIENCE) == 0
        expect(live.locator("#state")).to_have_text("complete")
        expect(live.locator("#verdict")).to_contain_text(re.compile("needs? you"))
        expect(runs.locator("table")).to_contain_text("complete")
        expect(report.locator(".task")).to_have_count(2)
        expect(report.locator(".task[open]")).to_contain_text("T-1")
        expect(overview.locator("#tasks")).to_contain_text("2 done")
        assert tab.complaints == []
        expect(live.locator("#offline")).to_be_hidden()
        server.process.kill()
        expect(live.locator("#offline")).to_be_visible()


def test_no_page_gives_an_all_clear_after_a_question_or_a_doctored_entry(clone):
    with Night(clone) as night:
        night.commit({"tasks.md": checklist(2)})
        night.iteration("T-1", "decide", reason="Which?", cost=Cost(7), stop=Stop("decide", 2))
        night.clock += 60
        night.new_run()
        night.iteration("T-2", title="Honest", cost=Cost(0.2), stop=Stop("stopped", 1))
    with serving(clone) as server, browsing(server.address) as tab:
        overview, report, run = tab(viewport=PHONE), tab("Report"), tab("Report", "Newest run")
        expect(overview.locator("#verdict").get_by_text("T-1 asks: Which?")).to_be_in_viewport()
        expect(report.locator("main")).to_contain_text(re.compile(r"Which\?.*\$7\.20", re.S))
        expect(report.locator(".task", has_text="asks: Which?")).to_contain_text("Build T-1")
        expect(report.locator("#windows [aria-current]")).to_have_text("24 hours")
        expect(run.locator("#verdict h2")).to_have_text("1 thing outside this window needs you")
        with night:
            log = (clone.path / "log.md").read_text()
            night.commit({"log.md": log.replace("Honest", "Doctored")}, seconds=60)
        for page in (overview, report, run):
            expect(page.locator("#verdict")).to_contain_text("breaks log-append-only")


@pytest.mark.parametrize("cache", [False, True])
def test_back_returns_to_the_place_that_the_reader_left(clone, cache):
    night = forty_tasks(clone)
    with (
        serving(clone) as server,
        proxy_to(server, cacheable=cache) as proxy,
        browsing(proxy.address, back_forward_cache=cache) as tab,
    ):
        page = tab("Report")
        task = page.locator(".task", has_text="T-30")
        task.locator("> summary").click()
        task.get_by_text("Diff", exact=True).click()
        # Playwright loses track of a page that comes from the cache, so this asks Chromium itself.
        session = page.context.new_cdp_session(page)

        def evaluate(script):
            answer = session.send("Runtime.evaluate", {"expression": script, "returnByValue": True})
            return answer["result"].get("value")

        patch = "document.querySelector('[open] > .patch')"
        place = f"[Math.round({patch}.getBoundingClientRect().top), {patch}.scrollLeft]"
        evaluate(f"{patch}.scrollIntoView({{block: 'center'}}); {patch}.scrollLeft = 300")

        def leave_and_return(new_task):
            """Returns whether the page came from the cache."""
            evaluate("window.sameDocument = true")
            left = evaluate(place)
            assert left[1] == 300
            task.get_by_role("link", name="transcript").dispatch_event("click")
            expect(page.locator(".row strong")).to_have_text("done")
            with night:
                night.iteration(new_task, "blocked", reason="No key")
            evaluate("history.back()")
            is_updated = f"document.body.textContent.includes('{new_task} is blocked')"
            eventually(lambda: evaluate(is_updated), PATIENCE)
            eventually(lambda: evaluate(place) == pytest.approx(left, abs=1), PATIENCE)
            return evaluate("Boolean(window.sameDocument)")

        # A busy Chromium may decline to cache a page.
        assert any(leave_and_return(f"T-{number}") == cache for number in range(41, 51))


def test_a_page_stays_still_and_with_its_run(clone):
    with Night(clone) as night:
        night.iteration("T-0", stop=COMPLETE)
    with serving(clone) as server, browsing(server.address) as tab:
        with live_run(clone) as events, transcribe(clone, events.run, 1) as writer:
            events.emit("iteration_started", iteration=1, task="T-1", title="Parse")
            writer.add(Event("output", "The first line"))
            overview, live, transcript = tab(), tab("Live"), tab("Live", "transcript")
            row = live.locator("#iterations tr", has_text="T-1")
            link = row.get_by_role("link", name="transcript")
            live.locator("dd", has_text="T-1: Parse").select_text()
            link.focus()
            transcript.locator("#q").fill("half a thought")
            before = top_of(row), top_of(overview.locator("#tasks"))
            events.emit("step", step="Testing " * 40)
            events.emit("output", text="A preview")
            for number in range(30):
                writer.add(Event("output", f"line {number} " + "long " * 60))
            expect(live.locator("#latest")).to_contain_text("line 29")
            expect(overview.locator("dl")).to_contain_text("A preview")
            expect(transcript.locator("#r31")).to_be_attached()
            assert (top_of(row), top_of(overview.locator("#tasks"))) == before
            expect(link).to_be_focused()
            expect(transcript.locator("#q")).to_have_value("half a thought")
            expect(transcript.locator("#q")).to_be_focused()

            live.locator("#latest code", has_text="line 29").select_text()
            overview.locator("dd", has_text="T-1: Parse").select_text()
            for _ in range(20):
                writer.add(Event("output", "later"))
            events.emit("run_ended", state="stopped")
        for page in (live, overview):
            expect(page.locator(".state")).to_have_text("stopped")
        assert live.evaluate("String(getSelection())").startswith("line 29")
        live.evaluate("getSelection().removeAllRanges()")
        expect(live.locator("#latest")).to_contain_text("later")
        with live_run(clone) as newer:
            expect(live.locator("#newer")).to_be_visible()
            expect(overview.locator("main")).to_contain_text(newer.run)
            for page in (live, overview):
                expect(page.locator(".state").first).to_have_text("stopped")
            live.locator("#newer").click()
            expect(live.locator("header")).to_contain_text(newer.run)
        assert tab.complaints == []


def test_a_silent_server_is_named_wherever_the_reader_has_scrolled(clone):
    night = forty_tasks(clone)
    with (
        live_run(clone),
        serving(clone) as server,
        proxy_to(server) as proxy,
        browsing(proxy.address) as tab,
    ):
        live, report = tab("Live"), tab("Report")
        task = report.locator(".task", has_text="T-30")
        task.locator("> summary").click()
        task.get_by_text("Diff", exact=True).click()
        patch = task.locator(".patch")
        patch.evaluate("patch => { patch.scrollIntoView(); patch.scrollLeft = 300 }")
        before = top_of(patch)
        pauses = [
            (proxy.flowing.clear, proxy.flowing.set),
            (
                lambda: server.process.send_signal(signal.SIGSTOP),
                lambda: server.process.send_signal(signal.SIGCONT),
            ),
        ]
        for number, (stall, resume) in enumerate(pauses, 41):
            stall()
            expect(report.locator("#offline")).to_contain_text("not answering")
            expect(report.locator("#offline")).to_be_in_viewport()
            expect(live).to_have_title(re.compile("^Not updating"))
            word = "getComputedStyle(document.querySelector('.state'), '::before').content"
            eventually(lambda word=word: live.evaluate(word) == '"was "', PATIENCE)
            with night:
                night.iteration(f"T-{number}", "blocked", reason="No key")
            resume()
            expect(report.locator("#verdict")).to_contain_text(f"T-{number} is blocked")
            expect(report.locator("#offline")).to_be_hidden()
            expect(live.locator("#offline")).to_be_hidden()
            assert top_of(patch) == pytest.approx(before, abs=1)
            assert patch.evaluate("patch => patch.scrollLeft") == 300


def test_a_command_is_found_among_five_thousand_rows(clone):
    clone.commit()
    with live_run(clone) as events, serving(clone) as server, browsing(server.address) as tab:
        events.emit("iteration_started", iteration=1, task="T-1", title="Parse")
        with transcribe(clone, events.run, 1) as writer:
            for number in range(2500):
                writer.add(Event("tool_call", "rm -rf build" if number == 1777 else "ls", "Bash"))
                writer.add(Event("tool_result", "rm -rf is risky", "Bash", failed=number == 9))
        page = tab("Live", "transcript")
        page.locator("#q").fill("rm -rf")
        page.locator("#q").press("Enter")
        expect(page.locator("#pager-above")).to_contain_text("of 2501")
        follow(page, "Tool calls")
        expect(page.locator(".row mark")).to_have_text(["rm -rf"])
        page.locator(".row summary").click()
        follow(page, "Show in context")
        expect(page.locator("#r3555")).to_be_in_viewport()
        follow(page, "Failures")
        expect(page.locator(".row .kind")).to_have_text(["tool call", "tool result"])
        assert tab.complaints == []


def test_forty_tasks_with_screenshots_make_a_short_page(clone):
    night = forty_tasks(clone)
    with night:
        night.iteration("T-41", stop=COMPLETE, cost=None)
    with browsing("about:blank") as tab:
        picture = tab().screenshot()
    for number in range(1, 41):
        folder = folders.iteration_folder(clone.open().common_dir, night.run, number)
        Path(folder, folders.SCREENSHOTS, "page.png").write_bytes(picture)
    with serving(clone) as server, browsing(server.address) as tab:
        page = tab("Report")
        assert page.evaluate("document.documentElement.scrollHeight") < 3000
        expect(page.locator("#charts")).to_contain_text("the 12 costliest of 40")
        page.locator(".task > summary").first.click()
        page.locator("img").first.scroll_into_view_if_needed()
        expect(page.locator("img").first).to_have_js_property("naturalWidth", 1280)
        assert tab.complaints == []


def test_hostile_text_runs_nothing_and_hides_no_column_on_a_phone(clone):
    hostile_night(clone)
    with live_run(clone) as events, serving(clone) as server, browsing(server.address) as tab:
        events.emit("iteration_started", iteration=1, task="T-1", title=MARKUP + "w" * 200)
        with transcribe(clone, events.run, 1) as writer:
            writer.add(Event("model", f"# Hello\n{MARKUP} ![x](/refresh.js) {'w' * 200}"))
        cut_off = "cells => cells.filter(cell => cell.getBoundingClientRect().right > innerWidth)"
        for links in (
            *([], ["Live"], ["Runs"], ["Report"]),
            *(["Live", "transcript"], ["Live", "Iteration 1"], ["decide"]),
        ):
            page = tab(*links)
            page.locator("details").evaluate_all("all => all.forEach(one => one.open = true)")
            for viewport in (page.viewport_size, PHONE):
                page.set_viewport_size(viewport)
                assert page.evaluate("document.documentElement.scrollWidth <= innerWidth"), links
                assert page.locator("td, dd").evaluate_all(cut_off) == [], links
            expect(page.locator("main :is(img, script, iframe)")).to_have_count(0)
        assert tab.complaints == []


def test_an_error_page_leads_back(clone):
    clone.commit()
    with serving(clone) as server, browsing(server.address) as tab:
        page = tab(viewport=PHONE)
        assert page.goto(server.address.replace("/?", "/runs/nothing?")).status == 404
        expect(page.locator(".problem")).to_contain_text("gitaudit runs")
        follow(page, "Go to the overview")
        expect(page.locator("#no-run")).to_be_visible()
        assert page.goto(server.address.partition("?")[0]).status == 403
        expect(page.locator(".problem")).to_contain_text("gitaudit serve")
        expect(page.locator(".problem")).to_have_css("border-radius", "10px")
