"""One step down from the runs: screens that share a subject, of which one is shown."""

from collections.abc import Sequence

from gitaudit.views.explorer.view import View


class Level:
    def __init__(self, title: str, views: Sequence[View]) -> None:
        self.title, self.views, self.view = title, views, views[0]
