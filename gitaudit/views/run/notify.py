"""Tells the user that a run needs them or has ended: on the desktop, and by their own command."""

import html
import os
import shutil
import subprocess
import sys
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import NamedTuple

from gitaudit.git.repo import environment_outside_git
from gitaudit.runs.progress import Progress, RunEvent
from gitaudit.util.secrets import mask_secrets
from gitaudit.util.text import one_line
from gitaudit.util.times import format_duration
from gitaudit.views.output import say
from gitaudit.views.run.event_lines import clock, ending_text
from gitaudit.views.run.live import Listener

TIMEOUT_SECONDS = 15
_NEEDS_THE_USER = ("blocked", "decide", "limit")
# The title and message arrive as arguments, so no quote in them can end a string.
_APPLESCRIPT = (
    "on run argv",
    'display notification (item 2 of argv) with title (item 1 of argv) sound name "{}"',
    "end run",
)


class _Sound(NamedTuple):
    macos: str
    freedesktop: str


_SUCCESS = _Sound("Glass", "complete")
_TROUBLE = _Sound("Basso", "dialog-warning")


class Notification(NamedTuple):
    state: str
    message: str
    task: str = ""
    name: str = ""
    """What a run's end is called, which is more exact than its state."""


@contextmanager
def notifier(command: str | None, root: str, repository: str) -> Iterator[Listener]:
    """Yield a listener that sends notifications without holding the loop up.

    `command` is not sandboxed, so it runs in the home folder: in `root`, the agent could have
    written `./notify.sh`.
    """
    sender = _Notifier(command, root, repository)
    try:
        yield sender.listen
    finally:
        sender.finish()


class _Notifier:
    def __init__(self, command: str | None, root: str, repository: str) -> None:
        self._command = command
        self._root = root
        self._repository = repository
        self._progress = Progress()
        self._run = ""
        self._task = ""
        self._has_stalled = False
        self._pending: Notification | None = None
        self._senders: list[threading.Thread] = []

    def listen(self, event: RunEvent) -> None:
        """Handle an event.

        An iteration's notification waits for the next event, so that a run which it ends notifies
        only once.
        """
        self._progress.add(event)
        match event["kind"]:
            case "run_started":
                self._run = event.get("run", "")
            case "iteration_ended" if event.get("status") in _NEEDS_THE_USER:
                self._pending = Notification(
                    event["status"], event.get("reason", ""), event.get("task", "")
                )
            case "iteration_started":
                self._task = event.get("task", "")
                self._has_stalled = False
                self._send_pending()
            case "stall" if not self._has_stalled:  # once an iteration: a slow build stalls often
                self._has_stalled = True
                message = f"No output for {format_duration(event.get('seconds', 0))}."
                self._send(Notification("stalled", message, self._task))
            case "waiting" if self._pending and "until" in event:
                message = f"{self._pending.message} (waiting until {clock(event['until'])})"
                self._pending = self._pending._replace(message=message)
                self._send_pending()
            case "waiting":
                self._send_pending()
            case "run_ended":
                run = self._progress
                name = ending_text(run.stop or run.state, run.tasks_left)
                ending = Notification(run.state, run.message or "", name=name)
                if self._pending and self._pending.state == ending.state:
                    ending = self._pending._replace(message=ending.message or self._pending.message)
                    self._pending = None
                self._send_pending()
                self._send(ending)

    def finish(self) -> None:
        self._send_pending()
        for sender in self._senders:
            sender.join()

    def _send_pending(self) -> None:
        if self._pending:
            self._send(self._pending)
        self._pending = None

    def _send(self, notice: Notification) -> None:
        subject = f"{self._repository}: {notice.task or 'run'}"
        title = one_line(f"gitaudit · {subject} {notice.name or ending_text(notice.state)}", 100)
        message = one_line(mask_secrets(notice.message).partition("\n")[0], 500)
        sound = _SUCCESS if notice.state == "complete" else _TROUBLE
        for argv in _desktop_commands(title, message, sound):
            self._start(argv, {})
        if self._command:
            variables = {
                "GITAUDIT_ROOT": self._root,
                "GITAUDIT_RUN": self._run,
                "GITAUDIT_STATE": notice.state,
                "GITAUDIT_TASK": one_line(notice.task),
                "GITAUDIT_TITLE": title,
                "GITAUDIT_MESSAGE": message,
            }
            self._start(["sh", "-c", self._command], variables)

    def _start(self, argv: list[str], variables: Mapping[str, str]) -> None:
        self._senders.append(threading.Thread(target=self._call, args=(argv, variables)))
        self._senders[-1].start()

    def _call(self, argv: list[str], variables: Mapping[str, str]) -> None:
        try:
            subprocess.run(
                argv,
                cwd=os.path.expanduser("~"),
                env={**environment_outside_git(), **variables},
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=None if variables else subprocess.DEVNULL,
                timeout=TIMEOUT_SECONDS,
                check=True,
            )
        except (OSError, subprocess.SubprocessError) as error:
            if variables:  # the user's own command; ignore a desktop that does not answer
                problem = f"the notify command failed, run from your home folder: {error}"
                say(f"gitaudit: {problem}", "yellow", err=True)


def _desktop_commands(title: str, message: str, sound: _Sound) -> list[list[str]]:
    if sys.platform == "darwin":
        script = [word for line in _APPLESCRIPT for word in ("-e", line.format(sound.macos))]
        commands = [["osascript", *script, title, message]]
    else:
        # The body is markup, in which notify-send also expands backslash escapes.
        body = html.escape(message, quote=False).replace("\\", "\\\\")
        commands = [["notify-send", "--app-name=gitaudit", "--", title, body]]
        # Many notification servers ignore a sound hint, so the sound is played separately.
        players = (
            ["canberra-gtk-play", f"--id={sound.freedesktop}"],
            ["paplay", f"/usr/share/sounds/freedesktop/stereo/{sound.freedesktop}.oga"],
        )
        if player := next((argv for argv in players if shutil.which(argv[0])), None):
            commands.append(player)
        else:
            commands[0].insert(1, f"--hint=string:sound-name:{sound.freedesktop}")
    return commands if shutil.which(commands[0][0]) else []
