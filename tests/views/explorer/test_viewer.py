import asyncio
import errno
import signal
import socket
import stat

import pytest

from gitaudit.util.errors import GitauditError
from gitaudit.views.explorer.viewer_socket import ask, choose_explorer, open_explorers
from tests.support.exploring import exploring
from tests.support.loops import wait_for
from tests.support.repos import Clone
from tests.support.reviewed import NEW, OLD
from tests.support.terminals import terminal


def sockets(home):
    return list(home.rglob("*.sock"))


def test_an_agent_reads_and_moves_the_cursor_from_another_terminal(shop, home):
    with terminal(["gitaudit", "explore", f"{NEW}/1/7"], shop.path) as explorer:
        explorer.seconds_until("7/8")
        place = shop.json("viewer", "get")
        assert (place["address"], place["view"]) == (f"{NEW}/1/7", "transcript")
        assert place["text"] == "1 failed\nAssertionError: tax is off by a cent"
        assert shop.gitaudit("viewer", "navigate", "20260301/2").stdout.startswith(f"{OLD}/2 ")
        explorer.seconds_until("Build US-02")
        assert shop.gitaudit("viewer", "list").stdout.split()[0] == str(explorer.process.pid)
        [socket] = sockets(home)
        assert [stat.S_IMODE(each.stat().st_mode) for each in (socket, socket.parent)] == [
            0o600,
            0o700,
        ]
        explorer.seconds_to_quit()
    assert not sockets(home)
    assert "no explorer is open" in shop.gitaudit("viewer", "get", code=64).stderr


def refuses(path):
    with socket.socket(socket.AF_UNIX) as client:
        return client.connect_ex(str(path)) == errno.ECONNREFUSED


@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGHUP, signal.SIGKILL])
def test_the_channel_goes_however_the_explorer_ends(shop, home, ending):
    with terminal(["gitaudit", "explore"], shop.path) as explorer:
        explorer.seconds_until(NEW)
        explorer.process.send_signal(ending)
        if ending != signal.SIGKILL:
            explorer.seconds_until(r"\x1b\[\?1049l")
        explorer.process.wait()
    assert bool(sockets(home)) == (ending == signal.SIGKILL)
    # A git process that it was just starting shares the socket for an instant longer.
    wait_for(lambda: all(map(refuses, sockets(home))))
    assert open_explorers() == []
    assert not sockets(home)


async def test_a_long_home_a_wrong_address_and_someone_typing(shop, home, monkeypatch, tmp_path):
    monkeypatch.setenv("HOME", str(home / ("long" * 40)))
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(home / ".gitconfig"))
    async with exploring(shop) as ui:
        place = await asyncio.to_thread(choose_explorer, None, shop.open().common_dir)

        def navigate(address):
            return asyncio.to_thread(ask, place["id"], {"do": "navigate", "to": address}, 60)

        with pytest.raises(GitauditError, match="has no row 99"):
            await navigate(f"{NEW}/1/99")
        await ui.press("c", "x")
        with pytest.raises(GitauditError, match="typing"):
            await navigate(OLD)
        assert (ui.address, ui.lines[-1]) == (NEW, "Comment on the run: x")
        elsewhere = Clone.init(tmp_path / "other").open().common_dir
        with pytest.raises(GitauditError, match="on this repository"):
            await asyncio.to_thread(choose_explorer, None, elsewhere)
    assert not sockets(home)


async def test_it_opens_where_no_socket_can_be_made(shop, home, monkeypatch):
    monkeypatch.setenv("HOME", str(home / ".gitconfig"))
    async with exploring(shop) as ui:
        assert "cannot reach this explorer" in ui.screen
        assert "complete" in ui.screen


def test_it_needs_a_terminal(shop):
    assert "needs a terminal" in shop.gitaudit("explore", code=64).stderr
