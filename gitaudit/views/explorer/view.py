"""What every screen is: a list of lines with a cursor, and the keys that act on it."""

from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from rich.text import Text

from gitaudit.review.notes import Comment
from gitaudit.transcripts.pattern import Pattern
from gitaudit.util.errors import GitauditError
from gitaudit.views.explorer.target import Target

if TYPE_CHECKING:
    from gitaudit.views.explorer.session import Session


class Key(NamedTuple):
    names: str
    """The characters, or Textual's names for other keys, with spaces between."""
    meaning: str
    act: Callable[[], object]


class View:
    name = ""
    hints = ""
    """The keys that a newcomer needs most."""
    has_details = False

    def __init__(self, session: "Session") -> None:
        self.session = session
        self.cursor = self.top = 0
        self.width, self.height = 80, 20

    def __len__(self) -> int:
        raise NotImplementedError

    def __bool__(self) -> bool:
        return True

    def line(self, index: int) -> Text:
        raise NotImplementedError

    def nothing(self) -> str:
        """Why there are no lines."""
        return "Nothing here."

    def why_empty(self) -> str:
        return "Loading…" if self.session.library.loading else self.nothing()

    def keys(self) -> Sequence[Key]:
        return ()

    def heading(self) -> Sequence[Text]:
        return ()

    def details(self) -> Iterable[Text]:
        """More about the row under the cursor."""
        return ()

    def state(self) -> str:
        """How the rows are sorted, filtered or followed."""
        return ""

    def target(self) -> Target | None:
        """What the cursor is on."""
        return None

    def text(self) -> str:
        """The row under the cursor, for `viewer get`."""
        return self.line(self.cursor).plain.strip() if len(self) else ""

    def thread(self) -> Comment | None:
        """The comment that a reply would answer."""
        target = self.target()
        threads = self.session.library.threads_on(target) if target else ()
        return threads[-1] if threads else None

    def open(self) -> None:
        """Enter was pressed on a row."""

    def reveal(self, identity: Any) -> None:
        """Put the cursor on a run, an iteration or a row."""

    def title(self) -> str:
        return ""

    def refresh(self) -> None:
        """It is about to be shown, or the library has changed."""

    def poll(self) -> None:
        """Called twice a second while it is shown."""

    def resize(self, width: int) -> None:
        self.width = width

    def move_to(self, index: int) -> None:
        self.cursor = max(0, min(index, len(self) - 1))

    def scroll(self, lines: int) -> None:
        self.top += lines
        self.move_to(self.cursor + lines)

    def centre(self) -> None:
        if not self.top <= self.cursor < self.top + self.height:
            self.top = self.cursor - self.height // 2

    def visible(self, height: int) -> range:
        """The lines to draw, scrolled so that the cursor is among them."""
        self.height = height
        self.cursor = max(0, min(self.cursor, len(self) - 1))
        top = min(max(self.top, self.cursor - height + 1), self.cursor, len(self) - height)
        self.top = max(top, 0)
        return range(self.top, min(self.top + height, len(self)))

    def searched(self, index: int) -> str:
        return self.line(index).plain

    def find(self, needle: Pattern, step: int) -> None:
        """Move to the next match in the direction of `step`, going round at the end."""
        count = len(self)
        for distance in range(1, count + 1):
            index = (self.cursor + step * distance) % count
            if needle.find(self.searched(index)):
                self.move_to(index)
                self.centre()
                return
        raise GitauditError(f"no match for {needle.pattern!r}")


class Level:
    """One step down from the runs: screens that share a subject, of which one is shown."""

    def __init__(self, title: str, views: Sequence[View]) -> None:
        self.title, self.views, self.view = title, views, views[0]
