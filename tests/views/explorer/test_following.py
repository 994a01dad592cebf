import asyncio
import threading

from gitaudit.agents.events import Event
from gitaudit.history.selection import Selection
from gitaudit.report.watcher import RunWatcher
from gitaudit.runs import folders
from gitaudit.views.explorer.core import store
from tests.support.exploring import exploring
from tests.support.live_runs import live_run
from tests.support.loops import HONEST, Project
from tests.support.reviewed import NEW, OLD
from tests.support.transcripts import StreamRecorder


async def test_follows_a_real_loop_from_one_iteration_to_the_next(tmp_path):
    project = Project.create(tmp_path / "work")
    gate = f"{tmp_path}/go-$GITAUDIT_ITERATION"
    agent = f'echo "at $GITAUDIT_TASK"; until [ -e {gate} ]; do sleep 0.05; done; echo; {HONEST}'
    async with exploring(project) as ui:
        with project.started("--command", agent) as loop:
            try:
                await ui.sees("running")
                await ui.press("F")
                await ui.sees("at T-1")
                (tmp_path / "go-1").touch()
                await ui.sees("at T-2")
            finally:
                (tmp_path / "go-1").touch()
                (tmp_path / "go-2").touch()
            assert await asyncio.to_thread(loop.wait) == 0
        await ui.sees("The run has ended.")
        await ui.press("3")
        await ui.sees("+++ b/T-2.txt")
        await ui.press("escape", "escape")
        assert "complete" in ui.lines[2]
        assert "2 tasks done in 2 tries" in ui.screen


async def test_moving_up_stops_following_and_a_run_with_no_commit_stays_listed(shop):
    with live_run(shop) as events:
        events.emit("iteration_started", iteration=1, task="US-09", title="Ship")
        folder = folders.create_iteration(str(shop.path / ".git"), events.run, 1)
        with StreamRecorder(folder, "claude") as writer:
            async with exploring(shop) as ui:
                await ui.sees("running")
                await ui.press("enter", "enter")
                assert "Waiting for the agent" in ui.screen
                for text in ("One", "Two"):
                    writer.add(Event("model", text))
                await ui.until(lambda: ui.bar.endswith("2/2"))
                await ui.press("k")
                writer.add(Event("model", "Three"))
                await ui.until(lambda: ui.bar.endswith("1/3"))
                await ui.enter("c", "Early")
    async with exploring(shop) as ui:
        await ui.sees("crashed")
        await ui.press("enter")
        assert "US-09  ! no record" in ui.lines[2]
        await ui.press("enter")
        assert "│ Early" in ui.lines


def test_a_run_that_found_nothing_to_do_is_no_news(clone):
    with live_run(clone) as events:
        events.emit("run_ended", state="complete")
    assert list(RunWatcher(clone.open(), Selection()).poll(recorded=[])) == []


async def test_rows_fill_in_and_q_does_not_wait_for_them(shop, monkeypatch):
    read_report, rest = store.read_report, threading.Semaphore(0)

    def slowly(repos, selection, newest=None):
        if not newest:
            rest.acquire()
        return read_report(repos, selection, newest=newest)

    monkeypatch.setattr(store, "PREVIEW_COMMITS", (2,))
    monkeypatch.setattr(store, "read_report", slowly)
    async with exploring(shop, wait=False) as ui:
        await ui.sees(NEW)
        assert ui.bar.endswith("loading… · 1/1")
        rest.release()
        await ui.settle()
        await ui.press("G")
        assert ui.address == OLD
        await ui.pilot.press("R")
        await ui.sees("loading…")
        await ui.pilot.press("q")
        assert ui.app.return_code == 0
        assert ui.app.session.store.loading
