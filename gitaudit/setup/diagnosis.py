"""One line of `gitaudit doctor`."""

from typing import Literal, NamedTuple


class Diagnosis(NamedTuple):
    state: Literal["ok", "warning", "fault"]
    message: str
    hint: str = ""
