"""Keeps all that a check prints, up to a limit."""

from gitaudit.util.text import format_size

MAX_BYTES = 4_000_000
_HALF = MAX_BYTES // 2


class KeptOutput:
    """A command's output. Over MAX_BYTES, it loses its middle and says so."""

    def __init__(self) -> None:
        self._data = bytearray()
        self._size = 0

    def add(self, chunk: bytes) -> None:
        self._size += len(chunk)
        self._data += chunk
        del self._data[_HALF:-_HALF]

    @property
    def text(self) -> str:
        if self._size <= MAX_BYTES:
            return self._data.decode(errors="replace")
        # Only whole lines are kept, since half a secret would not be masked.
        start, _, _ = self._data[:_HALF].rpartition(b"\n")
        _, _, end = self._data[_HALF:].partition(b"\n")
        gap = f"\n[gitaudit left out {format_size(self._size - len(start) - len(end))} here.]\n"
        return (start + gap.encode() + end).decode(errors="replace")
