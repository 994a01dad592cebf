import random

import pytest

from gitaudit.views.explorer.frame import draw
from gitaudit.views.explorer.keys import press
from tests.support.exploring import exploring
from tests.support.reviewed import NEW

KEYS = [*"jkjklllgG12345sSbzp][JKnNAyLxrc/fT:?F ", *["enter"] * 6, *["escape"] * 3]
KEYS += ["tab", "ctrl+d", "ctrl+b", "backspace", "left", "é", "語"]


@pytest.mark.parametrize("seed", range(3))
async def test_any_keys_at_any_size_draw_exactly_the_terminal(shop, seed):
    chance, seen = random.Random(seed), set()
    async with exploring(shop, at=f"{NEW}/1/4") as ui:
        session = ui.app.session
        for turn in range(400):
            key = chance.choice(KEYS)
            session.attempt(lambda key=key: press(session, key))
            if session.prompt and chance.random() < 0.3:
                session.prompt = None
            width, height = chance.choice([(80, 24), (200, 50), (31, 9), (3, 4)])
            assert [line.cell_len for line in draw(session, width, height)] == [width] * height
            seen.add(session.screen.name)
            if not turn % 5:
                await ui.until(lambda: not session.jobs.busy)
    assert len(seen) >= 6
