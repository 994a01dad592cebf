"""Draws a session as lines: tabs, the screen, details, a title bar and the bottom line."""

from collections.abc import Iterable
from itertools import islice, zip_longest

from rich.text import Text

from gitaudit.util.text import one_line
from gitaudit.views.explorer.core.pager import paragraphs, wrapped
from gitaudit.views.explorer.core.session import Screen, Session
from gitaudit.views.formatting import dotted

SIDE_BY_SIDE_WIDTH = 170
_MIN_HEIGHT_FOR_DETAILS = 14
_BAR_STYLE = "bright_white on blue"


def draw(session: Session, width: int, height: int) -> list[Text]:
    screen = session.screen
    session.width = width
    bottom = list(_bottom(session, width, max(height // 3, 1)))
    room = max(height - 2 - len(bottom), 1)
    if not (screen.has_details and session.shows_details and room >= _MIN_HEIGHT_FOR_DETAILS):
        body = _body(session, width, room)
    elif width >= SIDE_BY_SIDE_WIDTH:
        left = width * 5 // 8
        rows = _body(session, left, room)
        details = _details(session, width - left - 3, room)
        body = [
            Text.assemble(_cut(row, left), (" │ ", "dim"), detail)
            for row, detail in zip_longest(rows, details, fillvalue=Text())
        ]
    else:
        below = (height - 3) // 3
        body = _body(session, width, room - below - 1)
        body += [Text("─" * width, "dim"), *_details(session, width, below)]
    lines = [_tabs(session, width), *body, _title_bar(screen, width), *bottom]
    return [_cut(line, width) for line in lines]


def _body(session: Session, width: int, height: int) -> list[Text]:
    screen = session.screen
    screen.resize(width)
    if not len(screen):
        return _padded_to_height(
            wrapped(paragraphs(f"\n{screen.why_empty()}", "dim"), width), height
        )
    lines = list(screen.heading())[: height - 1]
    for index in screen.visible(height - len(lines)):
        line = screen.line(index)
        if index == screen.cursor:
            line = _cut(Text(line.plain, "reverse"), width)
        lines.append(_highlight_matches(session, line))
    return _padded_to_height(lines, height)


def _details(session: Session, width: int, height: int) -> list[Text]:
    details = session.screen.details() if len(session.screen) else ()
    lines = _padded_to_height(
        wrapped((line[: width * height] for line in details), width), height + 1
    )
    if lines.pop().plain:
        lines[-1] = Text("…", "dim")
    return [_highlight_matches(session, line) for line in lines]


def _highlight_matches(session: Session, line: Text) -> Text:
    start = 0
    while session.pattern and (found := session.pattern.find(line.plain, start)):
        line.stylize("not reverse not dim black on yellow", *found.span())
        start = found.end()
    return line


def _tabs(session: Session, width: int) -> Text:
    level = session.levels[-1]
    tabs = Text()
    for number, screen in enumerate(level.screens, 1):
        name = f" {number} {screen.name} " if len(level.screens) > 1 else f" {screen.name} "
        tabs.append(name, f"bold {_BAR_STYLE}" if screen is session.screen else "")
    return _left_and_right(
        tabs, Text(one_line(session.screen.title() or level.title), "bold"), width
    )


def _title_bar(screen: Screen, width: int) -> Text:
    store = screen.session.store
    left = dotted(screen.address(), screen.state())
    position = f"{screen.cursor + 1:,}/{len(screen):,}" if len(screen) else ""
    reading = "loading…" if store.loading else "" if store.is_loaded else "incomplete; R retries"
    right = dotted(reading, position)
    room = width - len(right) - 3
    bar = _left_and_right(Text(" " + one_line(left, max(room, 1))), Text(f"{right} "), width)
    bar.stylize(_BAR_STYLE)
    return bar


def _bottom(session: Session, width: int, height: int) -> Iterable[Text]:
    if session.message:
        # However long the message, what the user typed stays in view.
        yield from islice(wrapped([session.message], width), height - bool(session.prompt))
    if session.prompt:
        yield session.prompt.line(width)
    elif not session.message:
        always = Text("? help  q quit", "dim")
        yield _left_and_right(
            _cut_beside(Text(session.screen.hints, "dim"), always, width), always, width
        )


def _cut_beside(text: Text, other: Text, width: int) -> Text:
    """Cut `text` to the room that `other` leaves on a line."""
    text.truncate(max(width - other.cell_len - 1, 1), overflow="ellipsis")
    return text


def _left_and_right(left: Text, right: Text, width: int) -> Text:
    """Put two texts at the two ends of a line, cutting the right one if need be."""
    right = _cut_beside(right, left, width)
    return Text.assemble(left, " " * (width - left.cell_len - right.cell_len), right)


def _padded_to_height(lines: Iterable[Text], height: int) -> list[Text]:
    taken = list(islice(lines, height))
    return taken + [Text() for _ in range(height - len(taken))]


def _cut(line: Text, width: int) -> Text:
    line.truncate(width, overflow="ellipsis", pad=True)
    return line
