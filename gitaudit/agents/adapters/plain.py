"""Any other program, given with --command. Its final message is the end of stdout."""

import re
from collections.abc import Sequence
from itertools import takewhile

from gitaudit.agents.adapter import MAX_MESSAGE, Adapter, Command, Launch, Reader
from gitaudit.agents.events import Event, Failure, Outcome
from gitaudit.agents.failures import failure_from_exit
from gitaudit.agents.refusals import find_refusal
from gitaudit.agents.signal import SUMMARY_LABEL, tags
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
        paragraphs = [each.strip() for each in re.split(r"\n\s*\n", text)]
        final_message = _final_message(paragraphs)
        if exit_code == 0:  # which a pipe into `tee` gives, whatever became of the agent
            refusal = None if tags(text) else find_refusal(text, stderr, has_failed=False)
            return Outcome(failure=refusal) if refusal else Outcome(final_message)
        last = paragraphs[-1]
        failure = failure_from_exit(
            exit_code, stderr.strip() or ("" if "\n" in last else last), ended=False
        )
        assert failure
        if failure.kind == "interrupted":
            return Outcome(failure=failure)
        refusal = find_refusal(text, stderr, has_failed=True)
        return Outcome(failure=refusal or Failure("error", failure.message))


def _final_message(paragraphs: Sequence[str]) -> str:
    """Return the last paragraph, with the labelled ones that lead up to it."""
    *earlier, last = paragraphs
    summary = takewhile(lambda each: SUMMARY_LABEL.search(each) and not tags(each), earlier[::-1])
    return "\n\n".join([*reversed(list(summary)), last])


def _command(launch: Launch) -> Command:
    raise GitauditError("the agent `command` has no command line", "Give one with --command.")


ADAPTER = Adapter(name="command", program="", install="", command=_command, reader=PlainReader)
