"""An iteration that was cut short before its agent began. It cost nothing, and counts as none."""

from pathlib import Path

from gitaudit.agents.registry import PLAIN
from gitaudit.live.rows import STREAM_FILE
from gitaudit.live.store import SCREENSHOTS
from gitaudit.loop.desk import Desk
from gitaudit.loop.intent import Intent


def receipt(desk: Desk) -> Path:
    """Where the relay says whether the agent read its prompt."""
    return desk.state.folder / "prompted"


def is_false_start(desk: Desk, intent: Intent) -> bool:
    """No agent read the prompt, printed anything or changed anything. `intent.work` is set."""
    work = intent.work
    if not work or work.appended or work.notes or work.set_aside:
        return False
    # A plain command need not read its stdin, so it counts from the moment that it is started.
    prompted = receipt(desk).exists() if intent.agent == PLAIN else _holds_anything(receipt(desk))
    untouched = work.tree in (intent.resumed, desk.repo.objects.commit(work.base).tree)
    printed = _holds_anything(Path(desk.folder(intent, STREAM_FILE)))
    pictured = any(Path(desk.folder(intent, SCREENSHOTS)).glob("*"))
    return untouched and not (prompted or printed or pictured)


def _holds_anything(file: Path) -> bool:
    return file.exists() and file.stat().st_size > 0
