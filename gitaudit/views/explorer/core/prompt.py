"""The line that the user types on.

Keys reach it in the order typed. With a widget that takes focus, the `q` in a quickly typed
comment could arrive before the focus did, and quit.
"""

import re
from collections.abc import Callable

from rich.text import Text

from gitaudit.util.text import printable


class Prompt:
    def __init__(self, label: str, submit: Callable[[str], None], text: str = "") -> None:
        self.label = label
        self.submit = submit
        self._before = text  # the text on each side of the caret
        self._after = ""

    @property
    def text(self) -> str:
        return self._before + self._after

    def insert(self, text: str) -> None:
        self._before += printable(re.sub(r"\r\n?", "\n", text))

    def edit(self, key: str) -> None:
        before, after = self._before, self._after
        self._before, self._after = {
            "backspace": (before[:-1], after),
            "delete": (before, after[1:]),
            "left": (before[:-1], before[-1:] + after),
            "right": (before + after[:1], after[1:]),
            "home": ("", self.text),
            "ctrl+a": ("", self.text),
            "end": (self.text, ""),
            "ctrl+e": (self.text, ""),
            "ctrl+u": ("", after),
            "ctrl+k": (before, ""),
            "ctrl+w": (before.rstrip()[: before.rstrip().rfind(" ") + 1], after),
            "ctrl+j": (before + "\n", after),
        }.get(key, (before, after))

    def line(self, room: int) -> Text:
        """Return the label and the text, scrolled to keep the caret within `room` characters."""
        before, after = (re.sub(r"[\n\t]", "↵", part) for part in (self._before, self._after))
        room = max(room - len(self.label) - 1, 1)
        before = before if len(before) <= room else "…" + before[1 - room :]
        caret = (after[:1] or " ", "reverse")
        return Text.assemble((self.label, "bold"), before, caret, after[1 : room - len(before)])
