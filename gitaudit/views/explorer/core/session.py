"""The explorer's state, and the base class of the screens that it holds."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

from rich.text import Text

from gitaudit.git.repo import Repo
from gitaudit.history.selection import Selection
from gitaudit.review.notes import Comment
from gitaudit.transcripts.pattern import Pattern
from gitaudit.util.errors import GitauditError
from gitaudit.util.text import one_line
from gitaudit.views.explorer.core.jobs import Jobs, Post
from gitaudit.views.explorer.core.model import Target
from gitaudit.views.explorer.core.prompt import Prompt
from gitaudit.views.explorer.core.store import Store


class Key(NamedTuple):
    names: str
    """The characters, or Textual's names for other keys, separated by spaces."""
    description: str
    action: Callable[[], object]


class Screen:
    """A list of lines with a cursor, and the keys that act on it."""

    name = ""
    hints = ""
    """The keys that a newcomer needs most."""
    has_details = False

    def __init__(self, session: "Session") -> None:
        self.session = session
        self.cursor = 0
        self.top = 0
        self.width = 80
        self.height = 20

    def __len__(self) -> int:
        raise NotImplementedError

    def __bool__(self) -> bool:
        return True

    def line(self, index: int) -> Text:
        raise NotImplementedError

    def empty_message(self) -> str:
        """Return the reason why there are no lines, once everything has loaded."""
        return "Nothing here."

    def why_empty(self) -> str:
        return "Loading…" if self.session.store.loading else self.empty_message()

    def keys(self) -> Sequence[Key]:
        return ()

    def heading(self) -> Sequence[Text]:
        return ()

    def details(self) -> Iterable[Text]:
        """Return the details pane's lines for the row under the cursor."""
        return ()

    def state(self) -> str:
        """Say how the rows are sorted, filtered or followed."""
        return ""

    def target(self) -> Target | None:
        """Return the run, iteration or row under the cursor."""
        return None

    def address(self) -> str | None:
        """Return the address of what is under the cursor, as `gitaudit show` takes it."""
        target = self.target()
        return target.address if target else None

    def text(self) -> str:
        """Return the text under the cursor, for `gitaudit viewer get`."""
        return self.line(self.cursor).plain.strip() if len(self) else ""

    def thread(self) -> Comment | None:
        """Return the comment that a reply would answer."""
        target = self.target()
        threads = self.session.store.threads_on(target) if target else ()
        return threads[-1] if threads else None

    def open(self) -> None:
        """Handle Enter on a row."""

    def reveal(self, identity: Any) -> None:
        """Put the cursor on a run, an iteration or a row."""

    def title(self) -> str:
        return ""

    def refresh(self) -> None:
        """Update the lines: the screen is about to be shown, or the store has changed."""

    def poll(self) -> None:
        """Look for changes; called twice a second while the screen is shown."""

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
        """Return the indexes of the lines to draw, scrolling so that the cursor is among them."""
        self.height = height
        self.cursor = max(0, min(self.cursor, len(self) - 1))
        top = min(max(self.top, self.cursor - height + 1), self.cursor, len(self) - height)
        self.top = max(top, 0)
        return range(self.top, min(self.top + height, len(self)))

    def search_text(self, index: int) -> str:
        """Return the text of a line that a search looks in."""
        return self.line(index).plain

    def find(self, pattern: Pattern, step: int) -> None:
        """Move to the next match in the direction of `step`, wrapping round at the end."""
        count = len(self)
        for distance in range(1, count + 1):
            index = (self.cursor + step * distance) % count
            if pattern.find(self.search_text(index)):
                self.move_to(index)
                self.centre()
                return
        raise GitauditError(f"no match for {pattern.pattern!r}")


class Level:
    """The tabs for one subject (all runs, a run, an iteration), of which one is shown."""

    def __init__(self, title: str, screens: Sequence[Screen]) -> None:
        self.title = title
        self.screens = screens
        self.screen = screens[0]


class Terminal(NamedTuple):
    """What a session can ask the terminal to do."""

    copy: Callable[[str], object]
    suspend: Callable[[], object]
    quit: Callable[[], object]


class Session:
    """The open screens, the prompt and the store.

    `open_target` pushes the screens for a run or an iteration. It is passed in, so that neither the
    session nor a screen needs to import another screen.
    """

    def __init__(
        self,
        repos: Sequence[Repo],
        selection: Selection,
        post: Post,
        terminal: Terminal,
        open_target: Callable[["Session", Target], None],
    ) -> None:
        self.repos = repos
        self.terminal = terminal
        self._open_target = open_target
        self.jobs = Jobs(post)
        self.store = Store(repos, selection, self.jobs, self.refresh)
        self.levels: list[Level] = []
        self.prompt: Prompt | None = None
        self.message: Text | None = None
        self.pattern: Pattern | None = None
        self.shows_details = True
        self.width = 80
        self._waiting: Callable[[], None] | None = None

    @property
    def screen(self) -> Screen:
        return self.levels[-1].screen

    def refresh(self) -> None:
        if self._waiting and self.store.repos:
            waiting = self._waiting
            self._waiting = None
            waiting()
        self.screen.refresh()

    def when_ready(self, action: Callable[[], None]) -> None:
        """Call `action` once the first read of history has named the repositories."""
        self._waiting = action
        self.refresh()

    def poll(self) -> None:
        self.store.poll()
        self.screen.poll()

    def push(self, title: str, *screens: Screen) -> None:
        self.levels.append(Level(title, screens))
        self.screen.refresh()

    def back(self) -> None:
        if len(self.levels) > 1:
            self.levels.pop()
            self.screen.refresh()

    def choose_tab(self, index: int) -> None:
        level = self.levels[-1]
        level.screen = level.screens[index % len(level.screens)]
        self.screen.refresh()

    def go(self, target: Target) -> None:
        """Show a target as if the user had come down to it from the list of runs."""
        del self.levels[1:]
        self.choose_tab(0)
        self.screen.reveal(target.whole_run)
        self.descend(target.whole_run)
        if target.iteration is not None:
            self.screen.reveal(target.iteration)
            self.descend(target)

    def descend(self, target: Target) -> None:
        """Open a target above the current screen, so that Esc comes back here."""
        self._open_target(self, target)

    def ask(self, label: str, submit: Callable[[str], None], text: str = "") -> None:
        self.prompt = Prompt(label, submit, text)

    def say(self, text: str, style: str = "") -> None:
        self.message = Text(one_line(text), style)

    def attempt(self, action: Callable[[], object]) -> None:
        """Call `action`, and show any error that the user can fix.

        The error is raised instead if it left nothing to explore.
        """
        try:
            action()
        except (GitauditError, OSError) as error:
            if self.repos and not (self.store.repos or self.store.loading):
                raise
            if isinstance(error, GitauditError):
                self.say(f"{error.message}. {error.hint}" if error.hint else error.message, "red")
            else:
                self.say(f"{error.filename or 'error'}: {error.strerror or error}", "red")
