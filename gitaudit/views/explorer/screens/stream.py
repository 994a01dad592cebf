"""An agent's saved output, which belongs to no run, shown as a transcript."""

import os
from collections.abc import Iterator, Sequence

from rich.text import Text

from gitaudit.transcripts.format import Row, format_moment, format_row
from gitaudit.transcripts.stored import StoredTranscript
from gitaudit.transcripts.stream_file import StreamFile
from gitaudit.util.errors import GitauditError
from gitaudit.views.explorer.core.session import Key, Session
from gitaudit.views.explorer.screens.transcript import RowsScreen


def open_streams(session: Session, streams: Sequence[StreamFile], scratch: str) -> None:
    """Show the first of the streams. Their rows are written under the folder `scratch`."""
    screens: dict[int, StreamScreen] = {}

    def show(index: int) -> None:
        if not 0 <= index < len(streams):
            raise GitauditError(f"this is the {'first' if index < 0 else 'last'} file")
        if index not in screens:
            keys = (
                Key("J", "the next file", lambda: show(index + 1)),
                Key("K", "the previous file", lambda: show(index - 1)),
            )
            folder = os.path.join(scratch, str(index))
            screens[index] = StreamScreen(session, streams[index], folder, keys)
        session.levels.clear()
        place = f" · {index + 1} of {len(streams)}" if len(streams) > 1 else ""
        session.push(f"{streams[index].name} · {streams[index].agent}{place}", screens[index])

    show(0)


class StreamScreen(RowsScreen):
    """It copies the rows to a transcript file as it reads them, to page and search that."""

    hints = "Enter expand  ] [ error  Space fold  / search  J K file"

    def __init__(
        self, session: Session, stream: StreamFile, folder: str, keys: Sequence[Key]
    ) -> None:
        os.mkdir(folder)
        super().__init__(session, StoredTranscript(folder, "stream", 1))
        self._stream = stream
        self._file_keys = keys
        self._addresses: list[str] = []
        self._is_read = False

    def keys(self) -> Sequence[Key]:
        return (*super().keys(), *self._file_keys)

    def address(self) -> str | None:
        return self._addresses[self.number - 1] if self.number else None

    def margin(self, number: int) -> Text:
        line = self._addresses[number - 1].rpartition(":")[2]
        return Text(f"{line:>{len(str(self.rows.count)) + 2}} ", "dim")

    def why_empty(self) -> str:
        is_reading = self.session.jobs.is_running(self._stream)
        return "Reading…" if is_reading else f"{self._stream.name} holds no rows."

    def refresh(self) -> None:
        if not self._is_read:
            self._is_read = True
            self.session.jobs.run(self._stream, self._copy_rows, lambda _: self.refresh())
        super().refresh()

    def _copy_rows(self) -> None:
        with open(self.rows.stored.path, "wb") as file:
            file.writelines(self._formatted(self._stream.rows()))

    def _formatted(self, rows: Iterator[Row]) -> Iterator[bytes]:
        for number, (address, event) in enumerate(rows, 1):
            self._addresses.append(address)
            yield format_row(number, format_moment(event.time or 0), event).encode()
