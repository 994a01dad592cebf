"""One line of `gitaudit doctor`."""

from typing import Literal, NamedTuple


class Finding(NamedTuple):
    state: Literal["ok", "warning", "fault"]
    message: str
    mend: str = ""
