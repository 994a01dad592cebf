"""The keys, listed from the same tables that act on them."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from rich.text import Text

from gitaudit.views.explorer.pager import Pager
from gitaudit.views.explorer.view import Key

if TYPE_CHECKING:
    from gitaudit.views.explorer.session import Session

_SPELLINGS = {
    "up": "↑",
    "down": "↓",
    "left": "←",
    "right": "→",
    "escape": "Esc",
    "pageup": "PgUp",
    "pagedown": "PgDn",
}


class Help(Pager):
    name = "help"
    hints = "Esc back"

    def __init__(self, session: "Session", groups: Mapping[str, Sequence[Key]]) -> None:
        super().__init__(session)
        lines, taken = [], set()
        for title, keys in groups.items():
            if keys:
                lines.append(Text(title, "bold"))
            for key in keys:
                names = [name for name in key.names.split() if name not in taken]
                taken.update(names)
                if spelled := " ".join(map(_spelled, names)):
                    lines.append(Text.assemble((f"  {spelled:16}", "cyan"), key.meaning))
        self.show(lines)


def _spelled(name: str) -> str:
    if name.startswith("ctrl+"):
        return f"^{name[-1].upper()}"
    return _SPELLINGS.get(name, name.title() if len(name) > 1 else name)
