import html
import re
import signal
import socket

import psutil
import pytest

from gitaudit.agents.events import Event
from gitaudit.runs import folders
from gitaudit.views.dashboard.pages import Pages
from tests.support.dashboards import MARKUP, serving
from tests.support.live_runs import live_run
from tests.support.loops import Project
from tests.support.transcripts import StreamRecorder


def test_only_a_reader_with_the_token_on_loopback_gets_in(clone):
    with serving(clone) as server:
        listening = psutil.Process(server.process.pid).net_connections("inet")
        assert {each.laddr.ip for each in listening} == {"127.0.0.1"}
        for path in ("/", "/live", "/runs", "/report", "/refresh.js", "/idiomorph.js"):
            assert server.get(path).status == 200
            for query in ("", "?token=", "?token=wrong", "?token=%C3%A9"):
                assert server.ask(path + query).status == 403
            assert server.get(path, Host="rebound.example").status == 400
            assert server.get(path, method="POST").status == 405
        refusal = server.ask("/").text
        assert "<h1>" in refusal and server.parts.query not in refusal
        page = server.get("/live", Host="localhost:8000")
        assert "No run in" in page.text and page.headers["Referrer-Policy"] == "no-referrer"
        server.process.send_signal(signal.SIGINT)
        assert server.process.wait(120) == 130


@pytest.mark.slow
def test_every_link_leads_to_a_page_on_which_agent_text_stays_text(tmp_path):
    project = Project.create(tmp_path / "work", tasks=1)
    project.loop(f"echo '<promise>BLOCKED:{MARKUP}</promise>'", code=2)
    with serving(project) as server:
        pages, unread = {}, {f"/?{server.parts.query}"}
        while unread:
            response = server.ask(target := unread.pop())
            if response.status == 307:
                response = server.ask(response.headers["Location"])
            assert response.status == 200, target
            pages[target] = response.text
            unread |= set(map(html.unescape, re.findall(r'href="(/[^"#]*)', response.text)))
            unread -= set(pages)
        quoting = {
            re.split(r"[/?]", target)[1] for target, page in pages.items() if "&lt;img" in page
        }
        assert quoting == {"", "live", "runs", "report", "transcripts"}
        assert not any(MARKUP in page for page in pages.values())
        for path in (
            *("/transcripts/../1", "/transcripts/latest/9", "/report?since=banana", "/nowhere"),
            *("/runs/latest0", "/live/..", "/screenshots/../1/0", "/transcripts/latest/1?kind=x"),
        ):
            response = server.get(path)
            assert response.status == 404 and "<nav>" in response.text
        assert psutil.Process(server.process.pid).children() == []
    project.assert_sound()


def test_the_history_is_made_again_only_when_git_has_changed(tmp_path, monkeypatch):
    project = Project.create(tmp_path / "work", tasks=1)
    pages = Pages(project.open(), "token")
    with monkeypatch.context() as frozen:
        frozen.setattr("time.time", lambda: 0)
        before = pages.history.version()
        assert pages.history.version() == before
        project.commit()
        assert pages.history.version() != before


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
        middle, live = pages.transcript(events.run, 1, 201), pages.live(events.run)
    assert "Rows 201 to 400 of 450" in middle and "line-200 " not in middle
    assert middle.count("Cut short") == 1 and f"{events.run}/1/401?" in middle
    assert re.findall(r"line-(\d+)", live) == [str(number) for number in range(439, 451)]


def test_a_port_in_use_is_named(clone):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert f"port {port}" in clone.gitaudit("serve", "--port", port, code=64).stderr
