"""Slow reads, kept off the thread that draws."""

import threading
from collections.abc import Callable, Iterable
from functools import partial
from typing import TypeVar

Result = TypeVar("Result")
Post = Callable[[Callable[[], object]], object]


class Jobs:
    """The threads are daemons: Textual's own workers are joined on exit, so `q` would wait."""

    def __init__(self, post: Post) -> None:
        self._post = post
        self._running: dict[object, object] = {}

    @property
    def busy(self) -> bool:
        return bool(self._running)

    def is_running(self, name: object) -> bool:
        return name in self._running

    def cancel(self, name: object) -> None:
        self._running.pop(name, None)

    def run(
        self, name: object, work: Callable[[], Result], take: Callable[[Result], object]
    ) -> None:
        self.stream(name, lambda: [work()], take)

    def stream(
        self, name: object, work: Callable[[], Iterable[Result]], take: Callable[[Result], object]
    ) -> None:
        """Hand each result to `take` on the drawing thread. It replaces any job of that name."""
        ticket = self._running[name] = object()

        def is_wanted() -> bool:
            return self._running.get(name) is ticket

        def deliver(result: Result) -> None:
            if is_wanted():
                take(result)

        def finish(error: Exception | None) -> None:
            if is_wanted():
                self.cancel(name)
                if error:
                    raise error

        def thread() -> None:
            try:
                for result in work():
                    if not is_wanted():
                        return
                    self._post(partial(deliver, result))
            except Exception as error:
                self._post(partial(finish, error))
            else:
                self._post(partial(finish, None))

        threading.Thread(target=thread, daemon=True).start()
