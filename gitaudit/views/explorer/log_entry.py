"""The entry that an iteration added to the log."""

from collections.abc import Iterator

from rich.text import Text

from gitaudit.report.detail import Detail
from gitaudit.views.explorer.iteration_view import CommitView
from gitaudit.views.explorer.iterations import record_lines
from gitaudit.views.explorer.pager import Pager, paragraphs


class LogEntry(CommitView, Pager):
    name = "log"
    hints = "Tab next tab  J K iteration  c comment  L label  Esc back"

    def take(self, detail: Detail) -> None:
        recorded = self.session.library.iteration(self.iteration)
        entry = _entry_lines(detail.entry or "This commit added no entry to the log.")
        self.show([*entry, Text(), *(record_lines(recorded) if recorded else ())])


def _entry_lines(entry: str) -> Iterator[Text]:
    for line in paragraphs(entry):
        line.highlight_regex(r"^#+ .*", "bold")
        line.highlight_regex(r"^- \*\*[^*]{1,40}\*\*", "cyan")
        yield line
