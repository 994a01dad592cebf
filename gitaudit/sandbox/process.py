"""Runs an agent, a check or a generator, in bounded memory, and leaves nothing of it running."""

import math
import os
import selectors
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import IO, Literal, NamedTuple, cast

from gitaudit.git.repo import environment_outside_git
from gitaudit.sandbox.process_tree import ProcessTree, adopting_orphans, end_all
from gitaudit.sandbox.tee import Tee
from gitaudit.util.errors import GitauditError

TAIL_BYTES = 64 << 10
LINGER_SECONDS = 10.0
# Only Linux lets the loop adopt orphans. Elsewhere it must see each while its parent lives.
TRACK_INTERVAL = 1.0 if sys.platform == "linux" else 0.25
_CHUNK = 64 << 10
_TICK = 0.05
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
    """Return the arguments that run a command line."""
    # The settings are UTF-8, whatever the locale is.
    return ["sh", "-c", os.fsdecode(command.encode(errors="surrogateescape"))]


def run_process(
    argv: Sequence[str],
    *,
    cwd: str,
    timeout: float,
    env: Mapping[str, str] | None = None,
    tee: Tee | None = None,
    merge_stderr: bool = False,
    on_output: Callable[[bytes], object] | None = None,
    on_stderr: Callable[[bytes], object] | None = None,
    has_other_news: Callable[[], bool] | None = None,
    stall_after: float = math.inf,
    on_stall: Callable[[float], object] | None = None,
    should_stop: Callable[[], bool] | None = None,
    has_answered: Callable[[], bool] | None = None,
    linger: float = LINGER_SECONDS,
) -> Finished:
    """Run a command to its end, then end all that it started, even if a callback raises.

    `env` is added to the environment. Only with a `tee` is there anything on stdin.
    `on_output` gets stdout as it comes, in pieces of any size, and `on_stderr` stderr.
    `has_other_news` says whether the command has shown life elsewhere since it was last asked,
    which ends a silence as output does.
    `on_stall` gets the seconds of silence, once for each silence. `should_stop` is asked 20 times a
    second. A command that `has_answered` and is then silent for `linger` seconds has "lingered".
    """
    started = time.monotonic()
    tree = ProcessTree()
    # Some agents trust PWD over their real folder.
    variables = {**environment_outside_git(), **(env or {}), **tree.marks, "PWD": cwd}
    with adopting_orphans(), _start(argv, cwd, variables, tee, merge_stderr) as child:
        tree.set_root(child.pid)
        pipes = _Pipes(child, tee, on_output, on_stderr)

        def watch() -> Ending:
            last_tick = last_tracked = started
            reported_silence = 0.0
            while child.poll() is None:
                pipes.pump(_TICK)
                now = time.monotonic()
                if now - last_tick < _TICK or child.poll() is not None:
                    continue
                last_tick = now
                if has_other_news and has_other_news():
                    pipes.last_output = now
                silence = now - pipes.last_output
                if should_stop and should_stop():
                    return "stopped"
                overdue = now - started >= timeout
                if (overdue or silence >= linger) and has_answered and has_answered():
                    return "lingered"
                if overdue:
                    return "timeout"
                if on_stall and silence >= stall_after and reported_silence != pipes.last_output:
                    reported_silence = pipes.last_output
                    on_stall(silence)
                if now - last_tracked >= TRACK_INTERVAL:
                    last_tracked = now
                    tree.track()
            # Ctrl-C can reach it too, in the instant before it has a session of its own.
            return "stopped" if child.returncode < 0 and should_stop and should_stop() else "exited"

        try:
            ending = watch()
            signals = [signal.SIGTERM]
            if ending != "exited":
                tree.pause_bubblewrap()
                signals.insert(0, signal.SIGINT)  # after which Claude Code reports what it cost
            end_all(tree.members, *signals, pause=pipes.pump)
            pipes.drain()
        except BaseException:
            end_all(tree.members)
            raise
        finally:
            pipes.close()
    return Finished(ending, child.returncode, time.monotonic() - started, *pipes.tails())


def _start(
    argv: Sequence[str],
    cwd: str,
    variables: Mapping[str, str],
    tee: Tee | None,
    merge_stderr: bool,
) -> "subprocess.Popen[bytes]":
    try:
        return subprocess.Popen(
            argv,
            bufsize=0,
            cwd=cwd,
            env=variables,
            stdin=tee.agent_stdin if tee else subprocess.DEVNULL,
            stdout=tee.agent_stdout if tee else subprocess.PIPE,
            stderr=subprocess.STDOUT if merge_stderr else subprocess.PIPE,
            start_new_session=True,  # so it cannot reach the terminal, nor Ctrl-C reach it
        )
    except (FileNotFoundError, PermissionError) as error:
        raise GitauditError(
            f"cannot run {argv[0]}: {error.filename}: {error.strerror}",
            "Check that it is installed, executable and on PATH.",
        ) from None
    finally:
        if tee:
            tee.agent_stdout.close()  # or the stream would have no end


class _Pipes:
    """Feeds a child's stdin and reads its output, without ever blocking on either."""

    def __init__(
        self,
        child: "subprocess.Popen[bytes]",
        tee: Tee | None,
        on_output: Callable[[bytes], object] | None,
        on_stderr: Callable[[bytes], object] | None,
    ) -> None:
        self.last_output = time.monotonic()
        self._child = child
        self._on_output = on_output
        self._on_stderr = on_stderr
        self._unsent = memoryview(tee.unsent if tee else b"")
        self._stdout = bytearray()
        self._stderr = bytearray()
        self._selector = selectors.DefaultSelector()
        for pipe, event, tail in (
            (tee.to_agent if tee else None, selectors.EVENT_WRITE, None),
            (tee.from_agent if tee else child.stdout, selectors.EVENT_READ, self._stdout),
            (child.stderr, selectors.EVENT_READ, self._stderr),
        ):
            if pipe:
                os.set_blocking(pipe.fileno(), False)
                self._selector.register(pipe, event, tail)

    def pump(self, wait: float) -> None:
        """Write and read what the pipes are ready for within `wait` seconds."""
        if not self._selector.get_map():
            if self._child.returncode is not None:
                time.sleep(wait)
            with suppress(subprocess.TimeoutExpired):
                self._child.wait(wait)
            return
        for key, _ in self._selector.select(wait):
            has_more = self._send(key.fd) if key.data is None else self._receive(key.fd, key.data)
            if not has_more:
                self._selector.unregister(key.fileobj)
                cast(IO[bytes], key.fileobj).close()

    def drain(self) -> None:
        """Read the output to its end."""
        # Bounded, because a process that could not be ended may still be writing.
        deadline = time.monotonic() + _DRAIN_SECONDS
        keys = self._selector.get_map().values()
        while any(key.data is not None for key in keys) and time.monotonic() < deadline:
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
            self.last_output = time.monotonic()
        tail += chunk
        del tail[:-TAIL_BYTES]
        listener = self._on_output if tail is self._stdout else self._on_stderr
        if chunk and listener:
            listener(chunk)
        return bool(chunk)
