"""Any other program, given with --command. Its final message is the last paragraph of stdout."""

import re

from gitaudit.agents.adapter import MAX_MESSAGE, Adapter, Command, Launch, Reader
from gitaudit.agents.events import Event, Outcome
from gitaudit.agents.failures import failure_from_exit
from gitaudit.util.errors import GitauditError
from gitaudit.util.text import printable

# More lines than this at once are a flood, and make one event.
_MAX_SEPARATE_LINES = 200


class PlainReader(Reader):
    def __init__(self, launch: Launch | None = None) -> None:
        super().__init__(launch)
        self._tail = bytearray()

    def _read_lines(self, lines: bytes) -> list[Event]:
        self._tail += lines
        del self._tail[:-MAX_MESSAGE]
        text = lines.decode(errors="replace")
        pieces = [text] if text.count("\n") > _MAX_SEPARATE_LINES else text.split("\n")
        return [Event("output", piece.rstrip()) for piece in pieces if piece.strip()]

    def finish(self, exit_code: int | None, stderr: str = "") -> Outcome:
        self.drain()
        text = printable(self._tail.decode("utf-8-sig", errors="replace")).strip()
        paragraph = re.split(r"\n[ \t]*\n", text)[-1].strip()
        # A refusal is one line. More of stdout is likelier the work, such as a failed login test.
        reason = stderr.strip() or ("" if "\n" in paragraph else paragraph)
        failure = failure_from_exit(exit_code, reason, ended=exit_code == 0)
        return Outcome(failure=failure) if failure else Outcome(paragraph)


def _command(launch: Launch) -> Command:
    raise GitauditError("the agent `command` has no command line", "Give one with --command.")


ADAPTER = Adapter(name="command", program="", install="", command=_command, reader=PlainReader)
