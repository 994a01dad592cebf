"""The base class of screens that show wrapped text."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cache

from rich.console import Console
from rich.text import Text

from gitaudit.util.text import printable
from gitaudit.views.explorer.core.session import Screen

_HANGING_MARKS = " │-"


def paragraphs(text: str, style: str = "") -> Iterator[Text]:
    return (Text(line, style) for line in printable(text).expandtabs(4).split("\n"))


def wrapped(lines: Iterable[Text], width: int) -> Iterator[Text]:
    """Wrap lines to `width`. A continued line keeps its indent, and a comment's bar."""
    for line in lines:
        if line.cell_len <= width:
            yield line
            continue
        indent = min(len(line) - len(line.plain.lstrip(_HANGING_MARKS)), width // 2)
        lead = line[:indent]
        hanging = Text(line.plain[:indent].replace("-", " "))
        for part in line[indent:].wrap(_console(), max(width - indent, 2), overflow="fold"):
            yield Text.assemble(lead, part)
            lead = hanging


@cache
def _console() -> Console:
    return Console()


class PagerScreen(Screen):
    _source: Sequence[Text] = ()
    _lines: Sequence[Text] = ()

    def show(self, lines: Iterable[Text]) -> None:
        source = list(lines)
        if source != self._source:
            self._source = source
            self._lines = list(wrapped(source, self.width))

    def resize(self, width: int) -> None:
        if width != self.width:
            self.width = width
            self._lines = list(wrapped(self._source, width))

    def __len__(self) -> int:
        return len(self._lines)

    def line(self, index: int) -> Text:
        return self._lines[index].copy()
