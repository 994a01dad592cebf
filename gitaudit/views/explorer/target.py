"""A run, an iteration or a row, with the repository that holds it."""

from typing import NamedTuple

from gitaudit.transcripts.stored import Address


class Target(NamedTuple):
    repository: str
    run: str
    iteration: int | None = None
    row: int | None = None

    @property
    def address(self) -> str:
        return str(Address(self.run, self.iteration, self.row))

    @property
    def its_run(self) -> "Target":
        return Target(self.repository, self.run)

    def at(self, iteration: int | None, row: int | None = None) -> "Target":
        """Another place in the same run."""
        return Target(self.repository, self.run, iteration, row)
