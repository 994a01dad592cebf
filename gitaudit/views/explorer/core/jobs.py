"""Runs slow reads off the thread that draws."""

import threading
from collections.abc import Callable, Iterable
from functools import partial
from typing import TypeVar

Result = TypeVar("Result")
Post = Callable[[Callable[[], object]], object]


class Jobs:
    """Named background jobs.

    They use daemon threads: Textual's own workers are joined on exit, so `q` would wait.
    """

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
        self, name: object, work: Callable[[], Result], on_result: Callable[[Result], object]
    ) -> None:
        self.stream(name, lambda: [work()], on_result)

    def stream(
        self,
        name: object,
        work: Callable[[], Iterable[Result]],
        on_result: Callable[[Result], object],
    ) -> None:
        """Run `work` in a thread, passing each result to `on_result` on the drawing thread.

        This replaces any running job of the same name.
        """
        ticket = self._running[name] = object()

        def is_wanted() -> bool:
            return self._running.get(name) is ticket

        def deliver(result: Result) -> None:
            if is_wanted():
                on_result(result)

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
