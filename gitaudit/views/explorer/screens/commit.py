"""The two screens of an iteration's commit: its diff and its log entry."""

import os
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from rich.text import Text

from gitaudit.report.detail import Detail
from gitaudit.transcripts.edits import Edit, find_edit
from gitaudit.transcripts.stored import StoredTranscript
from gitaudit.util.errors import GitauditError
from gitaudit.util.text import printable
from gitaudit.views.explorer.core.cells import decision_lines
from gitaudit.views.explorer.core.pager import PagerScreen, paragraphs
from gitaudit.views.explorer.core.session import Key
from gitaudit.views.explorer.screens.iteration_base import CommitScreen
from gitaudit.views.explorer.screens.iterations import record_lines
from gitaudit.views.formatting import PATCH_STYLES

if TYPE_CHECKING:
    from gitaudit.git.patch import FilePatch, PatchLine


class DiffScreen(CommitScreen):
    """The code that landed, or the work that was kept aside."""

    name = "diff"
    hints = "Enter who wrote it  ] [ file  ← → scroll  / search  J K iteration  Esc back"
    _lines: Sequence["PatchLine"] = ()
    _paths: Sequence[str | None] = ()
    """The file of each line."""
    _kept: str | None = None
    _left = 0

    def show_detail(self, detail: Detail) -> None:
        def read() -> list["FilePatch"]:
            from gitaudit.git.patch import read_patch  # the first screen does not need unidiff

            files = read_patch(detail.patch) + read_patch(detail.kept_patch)
            return [file._replace(lines=list(map(_printable, file.lines))) for file in files]

        def show(files: list["FilePatch"]) -> None:
            self._lines = [line for file in files for line in file.lines]
            self._paths = [file.path for file in files for _ in file.lines]
            self._kept = detail.kept if detail.kept_patch else None

        self.session.jobs.run(self, read, show)

    def __len__(self) -> int:
        return len(self._lines)

    def empty_message(self) -> str:
        recorded = self.session.store.iteration(self.iteration)
        if recorded and recorded.record.kept:
            return (
                f"Its work did not land. The clone that ran it keeps {recorded.record.attempt_ref}."
            )
        return "This iteration changed nothing but the log."

    def heading(self) -> Sequence[Text]:
        if not self._kept:
            return []
        return [Text(f"This work did not land. It is kept in {self._kept[:8]}.", "bold yellow")]

    def line(self, index: int) -> Text:
        line = self._lines[index]
        style = PATCH_STYLES.get(line.kind, "")
        return Text(line.text.expandtabs(4)[self._left : self._left + self.width + 1], style)

    def search_text(self, index: int) -> str:
        return self._lines[index].text

    def text(self) -> str:
        """Return the line under the cursor, below the header of its file."""
        if not self._lines:
            return ""
        header = self._file_start(self.cursor + 1, -1)
        return "\n".join(self._lines[index].text for index in sorted({header, self.cursor}))

    def keys(self) -> Sequence[Key]:
        return (
            Key("]", "the next file", lambda: self._to_file(1)),
            Key("[", "the previous file", lambda: self._to_file(-1)),
            Key("l right", "scroll right", lambda: self._scroll_sideways(self.width // 2)),
            Key("h left", "scroll left", lambda: self._scroll_sideways(-self.width // 2)),
            *super().keys(),
        )

    def open(self) -> None:
        """Go to the transcript row that wrote the line, in this attempt or an earlier one."""
        path = self._paths[self.cursor] if self._lines else None
        if not path or self._lines[self.cursor].kind != "added":
            raise GitauditError("this is not an added line", "Press Enter on one that has a +.")
        transcripts = self._transcripts()
        if not transcripts:
            raise GitauditError("this clone has no transcript of this task")
        text = self._lines[self.cursor].text[1:]
        self.session.jobs.run((self, "row"), lambda: find_edit(transcripts, path, text), self._go)

    def _transcripts(self) -> list[StoredTranscript]:
        """Return those of this attempt and the task's earlier ones in the run, the newest first."""
        store = self.session.store
        iterations = store.runs[self.iteration.whole_run].iterations
        last = next(each for each in iterations if each.address == self.iteration.address)
        stored = (
            store.stored(self.iteration.at(each.record.iteration))
            for each in reversed(iterations[: iterations.index(last) + 1])
            if each.task_key == last.task_key
        )
        return [each for each in stored if os.path.exists(each.path)]

    def _go(self, edit: Edit | None) -> None:
        if edit is None:
            raise GitauditError("no row of the transcript shows an edit to this file")
        if self.session.screen is self:
            self.session.descend(self.iteration.at(edit.iteration, edit.row.number))
            self.session.say(f"This call {edit.fit.meaning}.")

    def _file_start(self, start: int, step: int) -> int:
        indexes = range(start + step, len(self) if step > 0 else -1, step)
        starts = (index for index in indexes if self._lines[index].text.startswith("diff --git "))
        return next(starts, self.cursor)

    def _to_file(self, step: int) -> None:
        self.top = self.cursor = self._file_start(self.cursor, step)

    def _scroll_sideways(self, columns: int) -> None:
        if columns < 0 and not self._left:
            self.session.back()
        self._left = max(self._left + columns, 0)


class LogScreen(CommitScreen, PagerScreen):
    name = "log"
    hints = "Tab next tab  J K iteration  c comment  L label  Esc back"

    def show_detail(self, detail: Detail) -> None:
        recorded = self.session.store.iteration(self.iteration)
        entry = _entry_lines(detail.entry or "This commit added no entry to the log.")
        decision = decision_lines(self.session.store, self.iteration)
        self.show([*entry, Text(), *(record_lines(recorded) if recorded else ()), *decision])


def _printable(line: "PatchLine") -> "PatchLine":
    return line._replace(text=printable(line.text.removesuffix("\r")))


def _entry_lines(entry: str) -> Iterator[Text]:
    for line in paragraphs(entry):
        line.highlight_regex(r"^#+ .*", "bold")
        line.highlight_regex(r"^- \*\*[^*]{1,40}\*\*", "cyan")
        yield line
