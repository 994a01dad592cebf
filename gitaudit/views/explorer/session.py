"""The explorer's state: the screens that are open, the prompt, and the library behind them."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from rich.text import Text

from gitaudit.git.repo import Repo
from gitaudit.history.selection import Selection
from gitaudit.transcripts.pattern import Pattern
from gitaudit.util.errors import GitauditError
from gitaudit.util.text import one_line
from gitaudit.views.explorer import navigation
from gitaudit.views.explorer.jobs import Jobs, Post
from gitaudit.views.explorer.library import Library
from gitaudit.views.explorer.prompt import Prompt
from gitaudit.views.explorer.target import Target
from gitaudit.views.explorer.view import Level, View


class Terminal(NamedTuple):
    copy: Callable[[str], object]
    suspend: Callable[[], object]
    quit: Callable[[], object]


class Session:
    def __init__(
        self, repos: Sequence[Repo], selection: Selection, post: Post, terminal: Terminal
    ) -> None:
        self.repos, self.terminal = repos, terminal
        self.jobs = Jobs(post)
        self.library = Library(repos, selection, self.jobs, self.refresh)
        self.levels = [navigation.top_level(self)]
        self.prompt: Prompt | None = None
        self.message: Text | None = None
        self.needle: Pattern | None = None
        self.shows_details = True
        self.width = 80
        self._waiting: Callable[[], None] | None = None

    @property
    def view(self) -> View:
        return self.levels[-1].view

    def refresh(self) -> None:
        if self._waiting and self.library.repos:
            waiting, self._waiting = self._waiting, None
            waiting()
        self.view.refresh()

    def when_ready(self, act: Callable[[], None]) -> None:
        """Act once the first look at history has named the repositories."""
        self._waiting = act
        self.refresh()

    def poll(self) -> None:
        self.library.poll()
        self.view.poll()

    def push(self, title: str, *views: View) -> None:
        self.levels.append(Level(title, views))
        self.view.refresh()

    def back(self) -> None:
        if len(self.levels) > 1:
            self.levels.pop()
            self.view.refresh()

    def choose_tab(self, index: int) -> None:
        level = self.levels[-1]
        level.view = level.views[index % len(level.views)]
        self.view.refresh()

    def go(self, target: Target) -> None:
        navigation.go(self, target)

    def descend(self, target: Target) -> None:
        navigation.descend(self, target)

    def ask(self, label: str, submit: Callable[[str], None], text: str = "") -> None:
        self.prompt = Prompt(label, submit, text)

    def say(self, text: str, style: str = "") -> None:
        self.message = Text(one_line(text), style)

    def attempt(self, act: Callable[[], object]) -> None:
        """An error that the user can mend is shown, unless it left nothing to explore."""
        try:
            act()
        except (GitauditError, OSError) as error:
            if not (self.library.repos or self.library.loading):
                raise
            if isinstance(error, GitauditError):
                self.say(f"{error.message}. {error.hint}" if error.hint else error.message, "red")
            else:
                self.say(f"{error.filename or 'error'}: {error.strerror or error}", "red")
