"""Runs an agent, a check or a generator, in bounded memory, and leaves nothing of it running."""

import math
import os
import selectors
import signal
import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import IO, Literal, NamedTuple, cast

from gitaudit.git.repo import environment_outside_git
from gitaudit.sandbox.process_tree import Family, adopting_orphans, end_all
from gitaudit.sandbox.tee import Relay
from gitaudit.util.errors import GitauditError

TAIL_BYTES = 64 << 10
LINGER_SECONDS = 10.0
_CHUNK = 64 << 10
_TICK = 0.05
_REAP_INTERVAL = 1.0
_DRAIN_SECONDS = 5.0

Ending = Literal["exited", "timeout", "stopped", "lingered"]


class Finished(NamedTuple):
    ending: Ending
    exit_code: int
    """Negative for death by a signal. It says little unless `ending` is "exited"."""
    seconds: float
    stdout: str
    """The last TAIL_BYTES, as `stderr` is."""
    stderr: str

    @property
    def ok(self) -> bool:
        return self.ending == "exited" and self.exit_code == 0


def shell(command: str) -> list[str]:
    # The settings are UTF-8, whatever the locale is.
    return ["sh", "-c", os.fsdecode(command.encode(errors="surrogateescape"))]


def run_process(
    argv: Sequence[str],
    *,
    cwd: str,
    timeout: float,
    env: Mapping[str, str] | None = None,
    relay: Relay | None = None,
    merge_stderr: bool = False,
    on_output: Callable[[bytes], object] | None = None,
    stall_after: float = math.inf,
    on_stall: Callable[[float], object] | None = None,
    should_stop: Callable[[], bool] | None = None,
    has_answered: Callable[[], bool] | None = None,
    linger: float = LINGER_SECONDS,
) -> Finished:
    """Run a command to its end, then end all that it started, even if a callback raises.

    `env` is added to the environment. Only with a `relay` is there anything on stdin.
    `on_output` gets stdout as it comes, in pieces of any size.
    `on_stall` gets the seconds of silence, once for each silence. `should_stop` is asked 20 times a
    second. A command that `has_answered` and is then silent for `linger` seconds has "lingered".
    """
    started, family = time.monotonic(), Family()
    # Some agents trust PWD over their real folder.
    variables = {**environment_outside_git(), **(env or {}), **family.marks, "PWD": cwd}
    with adopting_orphans(), _start(argv, cwd, variables, relay, merge_stderr) as child:
        family.leader = child.pid
        pipes = _Pipes(child, relay, on_output)

        def watch() -> Ending:
            warned_of, asked, reaped = 0.0, started, started
            while child.poll() is None:
                pipes.pump(_TICK)
                now = time.monotonic()
                if now - asked < _TICK or child.poll() is not None:
                    continue
                asked, silence = now, now - pipes.last_heard
                if should_stop and should_stop():
                    return "stopped"
                overdue = now - started >= timeout
                if (overdue or silence >= linger) and has_answered and has_answered():
                    return "lingered"
                if overdue:
                    return "timeout"
                if on_stall and silence >= stall_after and warned_of != pipes.last_heard:
                    warned_of = pipes.last_heard
                    on_stall(silence)
                if now - reaped >= _REAP_INTERVAL:
                    reaped = now
                    family.reap()
            # Ctrl-C can reach it too, in the instant before it has a session of its own.
            return "stopped" if child.returncode < 0 and should_stop and should_stop() else "exited"

        try:
            ending = watch()
            polite = [signal.SIGTERM]
            if ending != "exited":
                family.hold_sandbox()
                polite.insert(0, signal.SIGINT)  # after which Claude Code reports what it cost
            end_all(family.members, *polite, pause=pipes.pump)
            pipes.drain()
        except BaseException:
            end_all(family.members)
            raise
        finally:
            pipes.close()
    return Finished(ending, child.returncode, time.monotonic() - started, *pipes.tails())


def _start(
    argv: Sequence[str],
    cwd: str,
    variables: Mapping[str, str],
    relay: Relay | None,
    merge_stderr: bool,
) -> "subprocess.Popen[bytes]":
    try:
        return subprocess.Popen(
            argv,
            bufsize=0,
            cwd=cwd,
            env=variables,
            stdin=relay.agents_stdin if relay else subprocess.DEVNULL,
            stdout=relay.agents_stdout if relay else subprocess.PIPE,
            stderr=subprocess.STDOUT if merge_stderr else subprocess.PIPE,
            start_new_session=True,  # so it cannot reach the terminal, nor Ctrl-C reach it
        )
    except (FileNotFoundError, PermissionError) as error:
        raise GitauditError(
            f"cannot run {argv[0]}: {error.filename}: {error.strerror}",
            "Check that it is installed, executable and on PATH.",
        ) from None
    finally:
        if relay:
            relay.agents_stdout.close()  # or the stream would have no end


class _Pipes:
    """Feeds a child's stdin and reads its output, without ever blocking on either."""

    def __init__(
        self,
        child: "subprocess.Popen[bytes]",
        relay: Relay | None,
        on_output: Callable[[bytes], object] | None,
    ) -> None:
        self.last_heard = time.monotonic()
        self._child, self._on_output = child, on_output
        self._unsent = memoryview(relay.unsent if relay else b"")
        self._stdout, self._stderr = bytearray(), bytearray()
        self._selector = selectors.DefaultSelector()
        for pipe, event, tail in (
            (relay.to_agent if relay else None, selectors.EVENT_WRITE, None),
            (relay.from_agent if relay else child.stdout, selectors.EVENT_READ, self._stdout),
            (child.stderr, selectors.EVENT_READ, self._stderr),
        ):
            if pipe:
                os.set_blocking(pipe.fileno(), False)
                self._selector.register(pipe, event, tail)

    def pump(self, wait: float) -> None:
        """Move what is ready within `wait` seconds."""
        if not self._selector.get_map():
            if self._child.returncode is not None:
                time.sleep(wait)
            with suppress(subprocess.TimeoutExpired):
                self._child.wait(wait)
            return
        for key, _ in self._selector.select(wait):
            if not (self._send(key.fd) if key.data is None else self._receive(key.fd, key.data)):
                self._selector.unregister(key.fileobj)
                cast(IO[bytes], key.fileobj).close()

    def drain(self) -> None:
        # Bounded, because a process that could not be ended may still be writing.
        give_up, keys = time.monotonic() + _DRAIN_SECONDS, self._selector.get_map().values()
        while any(key.data is not None for key in keys) and time.monotonic() < give_up:
            self.pump(_TICK)

    def close(self) -> None:
        self._selector.close()

    def tails(self) -> tuple[str, str]:
        return self._stdout.decode(errors="replace"), self._stderr.decode(errors="replace")

    def _send(self, descriptor: int) -> bool:
        self._unsent = self._unsent[os.write(descriptor, self._unsent[:_CHUNK]) :]
        return bool(self._unsent)

    def _receive(self, descriptor: int, tail: bytearray) -> bool:
        chunk = os.read(descriptor, _CHUNK)
        if chunk:
            self.last_heard = time.monotonic()
        tail += chunk
        del tail[:-TAIL_BYTES]
        if chunk and self._on_output and tail is self._stdout:
            self._on_output(chunk)
        return bool(chunk)
