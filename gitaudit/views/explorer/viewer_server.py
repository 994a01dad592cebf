"""Answers the requests of `gitaudit viewer` inside a running explorer."""

import asyncio
import json
import os
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from gitaudit.util.errors import GitauditError
from gitaudit.views.explorer import navigation
from gitaudit.views.explorer.core.session import Session

MAX_TEXT = 4000
_WAIT_SECONDS = 0.02


class ViewerServer:
    def __init__(self, session: Session, redraw: Callable[[], object]) -> None:
        self._session = session
        self._redraw = redraw
        self.last_key = time.monotonic()

    async def serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        try:
            answer = await self._answer(json.loads(await reader.readline()))
        except GitauditError as error:
            answer = {"error": error.message, "hint": error.hint}
        except (ValueError, OSError) as error:
            answer = {"error": f"the explorer could not answer: {error}", "hint": ""}
        with suppress(ConnectionError):
            writer.write(json.dumps(answer).encode() + b"\n")
            await writer.drain()
        writer.close()

    async def _answer(self, request: object) -> dict[str, Any]:
        match request:
            case {"do": "get"}:
                return self._position()
            case {"do": "navigate", "to": str(address)}:
                await self._navigate(address)
                return self._position()
        raise GitauditError("the explorer does not know that request", "Restart the explorer.")

    async def _navigate(self, address: str) -> None:
        session = self._session
        found = navigation.find(session.repos, address)
        while not session.store.repos:
            await asyncio.sleep(_WAIT_SECONDS)
        if session.prompt:
            raise GitauditError("someone is typing in the explorer", "Try again in a moment.")
        navigation.arrive(session, *found)
        session.say("Moved here by `gitaudit viewer navigate`.", "magenta")
        self._redraw()

    def _position(self) -> dict[str, Any]:
        session = self._session
        target = session.screen.target()
        text = session.screen.text()
        if len(text) > MAX_TEXT:
            text = text[:MAX_TEXT] + "…"
        repos = [session.store.repos[target.repository]] if target else session.repos
        return {
            "id": os.getpid(),
            "view": session.screen.name,
            "address": session.screen.address(),
            "text": text,
            "repository": repos[0].folder if repos else "",
            "git_dirs": [each.common_dir for each in session.repos],
            "idle_seconds": round(time.monotonic() - self.last_key, 3),
        }
