"""Connects a session to Textual: passes keys in, and draws only the lines that changed."""

import asyncio
import os
import shutil
import signal
import subprocess
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from functools import partial
from tempfile import TemporaryDirectory

from rich.text import Text
from textual import events
from textual.app import App, ComposeResult
from textual.geometry import Region
from textual.strip import Strip
from textual.widget import Widget

from gitaudit.git.repo import Repo
from gitaudit.history.selection import Selection
from gitaudit.transcripts.stored import Address
from gitaudit.transcripts.stream_file import StreamFile
from gitaudit.views.explorer import navigation
from gitaudit.views.explorer.core.session import Terminal
from gitaudit.views.explorer.frame import draw
from gitaudit.views.explorer.keys import press
from gitaudit.views.explorer.screens.stream import open_streams
from gitaudit.views.explorer.viewer_server import ViewerServer
from gitaudit.views.explorer.viewer_socket import listening

POLL_SECONDS = 0.5


class Canvas(Widget):
    DEFAULT_CSS = "Canvas { width: 100%; height: 100%; }"
    ALLOW_SELECT = False
    lines: Sequence[Text] = ()

    def show(self, lines: Sequence[Text]) -> None:
        before = self.lines
        self.lines = lines
        for y, line in enumerate(lines):
            if y >= len(before) or line != before[y] or line.style != before[y].style:
                self.refresh(Region(0, y, self.size.width, 1))

    def render_line(self, y: int) -> Strip:
        if y >= len(self.lines):
            return Strip.blank(self.size.width)
        segments = Text.assemble(self.lines[y]).render(self.app.console)
        return Strip(segments).apply_style(self.rich_style)


class Explorer(App[None], inherit_bindings=False):
    ENABLE_COMMAND_PALETTE = False
    ALLOW_SELECT = False

    def __init__(
        self,
        repos: Sequence[Repo],
        selection: Selection,
        start: tuple[Repo, Address] | None = None,
        streams: Sequence[StreamFile] = (),
    ) -> None:
        """Show the repositories' runs, from `start` if that is given, or else the `streams`."""
        super().__init__(ansi_color=True)
        self.theme = "ansi-dark"  # the terminal's own colours, light or dark
        terminal = Terminal(self._copy, self.action_suspend_process, self.exit)
        self.session = navigation.new_session(
            repos, selection, partial(self.call_later, self._act), terminal
        )
        self.canvas = Canvas()
        self.crash: Exception | None = None
        self._viewer_server = ViewerServer(self.session, self._redraw)
        self._cleanup = ExitStack()
        self._is_stale = False
        self._streams = streams
        if start:
            self.session.when_ready(lambda: navigation.arrive(self.session, *start))

    def compose(self) -> ComposeResult:
        yield self.canvas

    async def on_mount(self) -> None:
        if self._streams:
            scratch = self._cleanup.enter_context(TemporaryDirectory(prefix="gitaudit-"))
            self._act(partial(open_streams, self.session, self._streams, scratch))
        self.session.store.load()
        for number in (signal.SIGTERM, signal.SIGHUP):  # restore the terminal, remove the socket
            asyncio.get_running_loop().add_signal_handler(number, self.exit, None, 128 + number)
        self.app_resume_signal.subscribe(self, lambda _: self.canvas.refresh())
        self.set_interval(POLL_SECONDS, partial(self._act, self.session.poll))
        try:
            server = await asyncio.start_unix_server(
                self._viewer_server.serve, sock=self._cleanup.enter_context(listening())
            )
            self._cleanup.callback(server.close)
        except OSError as error:
            self.session.say(f"`gitaudit viewer` cannot reach this explorer: {error}", "yellow")

    def on_unmount(self) -> None:
        self._cleanup.close()

    def on_resize(self) -> None:
        self._redraw()

    def on_key(self, event: events.Key) -> None:
        self._viewer_server.last_key = time.monotonic()
        event.prevent_default()
        name = event.character if event.is_printable and event.character else event.key
        self._act(partial(press, self.session, name))

    def on_paste(self, event: events.Paste) -> None:
        if self.session.prompt:
            self._act(partial(self.session.prompt.insert, event.text))

    def _copy(self, text: str) -> None:
        self.copy_to_clipboard(text)
        _copy_with_programs(text)

    def _act(self, action: Callable[[], object]) -> None:
        self._guarded(action)
        self._redraw()

    def _redraw(self) -> None:
        """Schedule one draw for all the keys that are waiting, so that a held key never lags."""
        if not self._is_stale:
            self._is_stale = True
            self.call_later(self._guarded, self._draw)

    def _draw(self) -> None:
        self._is_stale = False
        self.canvas.show(draw(self.session, *self.size))

    def _guarded(self, action: Callable[[], object]) -> None:
        try:
            self.session.attempt(action)
        except Exception as error:  # reported as any other bug, once the terminal is restored
            self.crash = error
            self.exit()


# Each program, with the variable that says its clipboard is there.
_COPIERS = (
    ("WAYLAND_DISPLAY", ("wl-copy",)),
    ("DISPLAY", ("xclip", "-selection", "clipboard")),
    ("HOME", ("pbcopy",)),
    ("TMUX", ("tmux", "load-buffer", "-w", "-")),
)


def _copy_with_programs(text: str) -> None:
    """Copy through the desktop or tmux, since many terminals ignore the escape sequence."""

    def run(command: tuple[str, ...]) -> None:
        with suppress(OSError, subprocess.TimeoutExpired):
            quiet = subprocess.DEVNULL
            subprocess.run(command, input=text.encode(), stdout=quiet, stderr=quiet, timeout=5)

    for variable, command in _COPIERS:
        if os.environ.get(variable) and shutil.which(command[0]):
            threading.Thread(target=run, args=(command,), daemon=True).start()
