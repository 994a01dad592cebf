"""Copies an agent's output to a file with `tee`, which carries on if the loop is killed."""

import os
import signal
import subprocess
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from io import FileIO
from pathlib import Path
from typing import IO, NamedTuple

from gitaudit.sandbox.process_tree import GRACE, run_marks
from gitaudit.util.errors import GitauditError
from gitaudit.util.text import one_line

# A pipe, since an agent that held the file itself would empty it with `> /dev/stdout`.
# The prompt is looked at only when stdin closes, which says that the loop has finished or died.
_SCRIPT = """
trap '' TERM PIPE
stream=$1 receipt=$2 output=/dev/fd/$3 prompt=/dev/fd/$4
echo > "$receipt"
tee -a "$stream" < "$output"
exec >&-
read -r line
if read -r line < "$prompt"; then true > "$receipt"; fi
"""


class Tee(NamedTuple):
    """The agent's ends of two pipes, and the loop's."""

    agent_stdin: IO[bytes]
    agent_stdout: IO[bytes]
    to_agent: IO[bytes]
    unsent: bytes
    """The part of the prompt that did not fit in the pipe."""
    from_agent: IO[bytes]


@contextmanager
def tee_output(prompt: str, stream: str, receipt: Path) -> Iterator[Tee]:
    """Yield the agent's pipes, and append all that it prints to the file `stream`.

    `receipt` is made at once. It ends up empty if the agent left a line of the prompt unread.
    """
    with ExitStack() as pipes:
        agent_stdin, to_agent = map(pipes.enter_context, _pipe())
        output, agent_stdout = map(pipes.enter_context, _pipe())
        os.set_blocking(to_agent.fileno(), False)
        data = prompt.encode(errors="replace")
        unsent = data[to_agent.write(data) :]
        descriptors = (output.fileno(), agent_stdin.fileno())
        with subprocess.Popen(
            ["sh", "-c", _SCRIPT, "sh", stream, receipt, *map(str, descriptors)],
            bufsize=0,
            cwd="/",
            env={**os.environ, **run_marks()},  # so that recovery waits for it
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            pass_fds=descriptors,
            start_new_session=True,
        ) as shell:
            assert shell.stdout
            try:
                yield Tee(agent_stdin, agent_stdout, to_agent, unsent, shell.stdout)
            finally:
                pipes.close()
                error = _wait_for_stderr(shell)
    if error:
        raise GitauditError(
            f"cannot keep what the agent printed: {error}", "Fix that, and run again."
        )


def _pipe() -> tuple[FileIO, FileIO]:
    reading, writing = os.pipe()
    return FileIO(reading, "r"), FileIO(writing, "w")


def _wait_for_stderr(shell: "subprocess.Popen[bytes]") -> str:
    """Wait for the shell to end, and return its stderr."""
    assert shell.stdin and shell.stdout and shell.stderr
    shell.stdin.close()
    shell.stdout.close()
    try:
        shell.wait(GRACE)
    except subprocess.TimeoutExpired:  # a process that could not be ended holds the agent's stdout
        os.killpg(shell.pid, signal.SIGKILL)
        return ""
    return one_line(shell.stderr.read().decode(errors="replace"), 300)
