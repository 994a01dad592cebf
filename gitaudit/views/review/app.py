"""Connects the review's screen to Textual."""

from collections.abc import Callable

from textual import events
from textual.app import App, ComposeResult

from gitaudit.views.explorer.app import Canvas
from gitaudit.views.review.screen import ReviewScreen


class ReviewApp(App[None], inherit_bindings=False):
    ENABLE_COMMAND_PALETTE = False
    ALLOW_SELECT = False

    def __init__(self, review: ReviewScreen) -> None:
        super().__init__(ansi_color=True)
        self.theme = "ansi-dark"  # the terminal's own colours, light or dark
        self.review = review
        self.canvas = Canvas()
        self.crash: Exception | None = None

    def compose(self) -> ComposeResult:
        yield self.canvas

    def on_resize(self) -> None:
        self.call_later(self._act, lambda: None)

    def on_key(self, event: events.Key) -> None:
        event.prevent_default()
        is_text = event.is_printable and event.key != "space"
        key = event.character if is_text and event.character else event.key
        self._act(lambda: self.review.press(key))

    def on_paste(self, event: events.Paste) -> None:
        if prompt := self.review.prompt:
            self._act(lambda: prompt.insert(event.text))

    def _act(self, action: Callable[[], object]) -> None:
        try:
            action()
            self.canvas.show(self.review.draw(*self.size))
        except Exception as error:  # reported as any other bug, once the terminal is restored
            self.crash = error
        if self.crash or self.review.is_over:
            self.exit()
