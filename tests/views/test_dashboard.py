import html
import http.client
import re
import shutil
import signal
import socket
import subprocess
from contextlib import closing, contextmanager
from urllib.parse import urlsplit

import psutil
import pytest

from gitaudit.agents.events import Event
from gitaudit.runs import folders
from gitaudit.views.dashboard import Pages
from tests.support.live_runs import live_run
from tests.support.loops import HONEST, Project
from tests.support.transcripts import StreamRecorder

MARKUP = "<img src=x onerror=alert(1)>"


class Server:
    def __init__(self, process):
        self.process = process
        self.address = re.search(r"http://\S+", process.stdout.readline())[0]
        self.parts = urlsplit(self.address)

    def ask(self, target, method="GET", **headers):
        with closing(http.client.HTTPConnection(self.parts.netloc, timeout=60)) as connection:
            connection.request(method, target, headers=headers)
            response = connection.getresponse()
            response.text = response.read().decode()
            return response

    def get(self, path, **options):
        return self.ask(f"{path}{'&' if '?' in path else '?'}{self.parts.query}", **options)


@contextmanager
def serving(clone):
    command = ["gitaudit", "serve"]
    with subprocess.Popen(command, cwd=clone.path, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield Server(process)
        finally:
            process.kill()


def test_only_a_reader_with_the_token_on_loopback_gets_in(clone):
    with serving(clone) as server:
        listening = psutil.Process(server.process.pid).net_connections("inet")
        assert {each.laddr.ip for each in listening} == {"127.0.0.1"}
        for path in ("/", "/runs", "/report", "/refresh.js"):
            assert server.get(path).status == 200
            for query in ("", "?token=", "?token=wrong", "?token=%C3%A9"):
                assert server.ask(path + query).status == 403
            assert server.get(path, Host="rebound.example").status == 400
            assert server.get(path, method="POST").status == 405
        page = server.get("/", Host="localhost:8000")
        assert "No run in" in page.text and page.headers["Referrer-Policy"] == "no-referrer"
        server.process.send_signal(signal.SIGINT)
        assert server.process.wait(30) == 130


def test_every_link_leads_to_a_page_on_which_agent_text_stays_text(tmp_path):
    project = Project.create(tmp_path / "work", tasks=1)
    project.loop(f"echo '<promise>BLOCKED:{MARKUP}</promise>'", code=2)
    with serving(project) as server:
        pages, unread = {}, {f"/?{server.parts.query}"}
        while unread:
            response = server.ask(target := unread.pop())
            assert response.status == 200, target
            pages[target] = response.text
            unread |= set(map(html.unescape, re.findall(r'href="(/[^"]*)', response.text)))
            unread -= set(pages)
        quoting = {
            re.split(r"[/?]", target)[1] for target, page in pages.items() if "&lt;img" in page
        }
        assert quoting == {"", "report", "transcripts"}
        assert not any(MARKUP in page for page in pages.values())
        for path in ("/transcripts/../1", "/transcripts/latest/9", "/report?since=banana"):
            response = server.get(path)
            assert response.status == 404 and "<nav>" in response.text
        assert psutil.Process(server.process.pid).children() == []
    project.assert_sound()


def test_the_history_is_made_again_only_when_git_has_changed(tmp_path, monkeypatch):
    project = Project.create(tmp_path / "work", tasks=1)
    pages = Pages(project.open(), "token")
    with monkeypatch.context() as frozen:
        frozen.setattr("time.time", lambda: 0)
        before = pages.history_version()
        assert pages.history_version() == before
        project.commit()
        assert pages.history_version() != before


def test_a_long_transcript_comes_in_pages(clone):
    with live_run(clone) as events:
        folder = folders.create_iteration(clone.open().common_dir, events.run, 1)
        with StreamRecorder(folder, "command") as writer:
            for number in range(1, 451):
                writer.add(
                    Event(
                        "tool_result", f"line-{number} " + "x" * (30_000 if number == 201 else 99)
                    )
                )
        pages = Pages(clone.open(), "token")
        middle, live = pages.transcript(events.run, 1, 201), pages.live()
    assert "Rows 201 to 400 of 450" in middle and "line-200 " not in middle
    assert middle.count("Cut short") == 1 and f"{events.run}/1/401?" in middle
    assert re.findall(r"line-(\d+)", live) == [str(number) for number in range(439, 451)]


def test_a_port_in_use_is_named(clone):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert f"port {port}" in clone.gitaudit("serve", "--port", port, code=64).stderr


@pytest.mark.real
def test_in_chromium_each_page_follows_a_real_run_by_itself(tmp_path):
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=60_000)
    project = Project.create(tmp_path / "work", tasks=2, loop="")
    wait = f"until [ -e {tmp_path}/$GITAUDIT_TASK ]; do sleep 0.05; done"
    agent = f'echo "Starting $GITAUDIT_TASK {MARKUP}"; echo; {wait}; echo Released; echo; {HONEST}'
    chromium = shutil.which("chromium")
    assert chromium, "chromium is not on PATH"
    with serving(project) as server, sync_playwright() as playwright:
        browser, complaints = playwright.chromium.launch(executable_path=chromium), []

        def tab(*links):
            page = browser.new_page()
            page.on("pageerror", lambda error: complaints.append(error))
            page.on("console", lambda message: complaints.append(message.text))
            page.goto(server.address)
            for link in links:
                page.get_by_role("link", name=link, exact=True).click()
            return page

        live, runs, report = tab(), tab("Runs"), tab("Report")
        expect(live.locator("main")).to_contain_text("No run in")
        with project.started("--command", agent) as loop:
            expect(live.locator("#state")).to_have_text("running")
            expect(live.locator("main")).to_contain_text(f"Starting T-1 {MARKUP}")
            transcript = tab("transcript")
            transcript.locator("#r1 summary").click()
            expect(transcript.locator(".row.output", has_text="Released")).to_have_count(0)
            (tmp_path / "T-1").touch()
            expect(transcript.locator(".row.output", has_text="Released")).to_have_count(1)
            expect(transcript.locator("#r1 pre")).to_be_visible()
            expect(live.locator("dl")).to_contain_text("1 done, 1 open")
            report.locator(".task > summary").click()
            (tmp_path / "T-2").touch()
            assert loop.wait(60) == 0
        expect(live.locator("#state")).to_have_text("complete")
        expect(runs.locator("table")).to_contain_text("complete")
        expect(report.locator(".task")).to_have_count(2)
        expect(report.locator(".task[open]")).to_contain_text("T-1")
        assert complaints == []
        expect(live.locator("#offline")).to_be_hidden()
        server.process.kill()
        expect(live.locator("#offline")).to_be_visible()
