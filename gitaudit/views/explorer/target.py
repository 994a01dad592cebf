"""A run, an iteration or a row, with the repository that holds it."""

from typing import NamedTuple


class Target(NamedTuple):
    repository: str
    run: str
    iteration: int | None = None
    row: int | None = None

    @property
    def address(self) -> str:
        return "/".join(str(part) for part in self[1:] if part is not None)
