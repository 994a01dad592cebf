"""Runs one git process on many lines of input, and reads its output while it still works."""

import fcntl
import subprocess
import sys
import threading
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from io import BufferedReader
from itertools import islice
from typing import IO, cast

from gitaudit.git.repo import SMALL_MAPS, Repo, failure

_CHUNK = 1 << 16
_READ_AHEAD = 1 << 20


@contextmanager
def streaming(
    repo: Repo, *arguments: str, lines: Iterable[str] = (), env: Mapping[str, str] | None = None
) -> Iterator[BufferedReader]:
    """Yield git's stdout, while a thread feeds it `lines`. Leaving early ends the process."""
    git = repo.spawn(*SMALL_MAPS, *arguments, stdin=subprocess.PIPE, env=env)
    assert git.stdin and git.stdout and git.stderr
    if sys.platform == "linux":
        with suppress(OSError):  # a wider pipe lets git work further ahead
            fcntl.fcntl(git.stdout, fcntl.F_SETPIPE_SZ, _READ_AHEAD)
    stderr: list[bytes] = []
    threading.Thread(target=_feed, args=(git.stdin, iter(lines)), daemon=True).start()
    stderr_reader = threading.Thread(target=stderr.extend, args=(git.stderr,), daemon=True)
    stderr_reader.start()
    stdout = cast(BufferedReader, git.stdout)
    finished = False
    try:
        yield stdout
        finished = not stdout.peek(1)
    finally:
        if not finished:
            git.kill()
        git.wait()
        stdout.close()
    stderr_reader.join()
    git.stderr.close()
    if finished and git.returncode:
        raise failure(arguments, b"".join(stderr))


def _feed(stdin: IO[bytes], lines: Iterator[str]) -> None:
    with suppress(BrokenPipeError), stdin:
        while batch := list(islice(lines, 1024)):
            stdin.write(("\n".join(batch) + "\n").encode(errors="surrogateescape"))


def fields(stdout: BufferedReader, separator: str = "\0") -> Iterator[str]:
    """Yield each field of `-z` output as it arrives."""
    end = separator.encode()
    rest = b""
    while chunk := stdout.read1(_CHUNK):
        whole, found, rest = (rest + chunk).rpartition(end)
        if found:
            yield from whole.decode(errors="surrogateescape").split(separator)
