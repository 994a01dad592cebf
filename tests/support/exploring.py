"""Drives the explorer with Textual's pilot, and reads what it draws."""

import asyncio
import time
from contextlib import asynccontextmanager

from textual.events import Key

from gitaudit.history.selection import Selection
from gitaudit.views.explorer.app import Explorer
from gitaudit.views.explorer.navigation import find


class Driver:
    def __init__(self, pilot):
        self.pilot, self.app = pilot, pilot.app

    @property
    def lines(self):
        canvas = self.app.canvas
        return [canvas.render_line(y).text.rstrip() for y in range(self.app.size.height)]

    @property
    def screen(self):
        return "\n".join(self.lines)

    @property
    def bar(self):
        """The title bar, which begins with the address under the cursor."""
        return self.lines[-2].strip()

    @property
    def address(self):
        return self.bar.split()[0]

    def column(self, index):
        """The words at one position in each row of a table."""
        rows = self.lines[2 : self.lines.index("", 2)]
        return [row.split()[index] for row in rows]

    async def press(self, *keys):
        for key in keys:
            await self.pilot.press(key)
            await self.settle()

    async def enter(self, key, text):
        """Open a prompt and answer it, all at once, as a fast typist would."""
        for character in key + text:
            self.app.post_message(Key(character, character))
        await self.press("enter")

    async def settle(self):
        await self.until(lambda: not self.app.session.jobs.busy)
        await self.pilot.pause(0)

    async def until(self, condition):
        deadline = time.monotonic() + 60
        while not condition():
            assert not self.app.crash, repr(self.app.crash)
            assert time.monotonic() < deadline, f"it never happened:\n{self.screen}"
            await asyncio.sleep(0.01)

    async def sees(self, text):
        await self.until(lambda: text in self.screen)


@asynccontextmanager
async def exploring(*clones, at=None, size=(80, 24), wait=True, streams=(), **flags):
    repos = [clone.open() for clone in clones]
    app = Explorer(repos, Selection(**flags), at and find(repos, at), streams)
    async with app.run_test(size=size) as pilot:
        driver = Driver(pilot)
        if wait:
            await driver.settle()
        yield driver
    if app.crash:
        raise app.crash
