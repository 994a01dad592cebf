"""Lays a session out as lines: tabs, the screen, details, a title bar and the bottom line."""

from collections.abc import Iterable
from itertools import islice, zip_longest

from rich.text import Text

from gitaudit.util.text import one_line
from gitaudit.views.explorer.pager import paragraphs, wrapped
from gitaudit.views.explorer.session import Session
from gitaudit.views.explorer.view import View
from gitaudit.views.formatting import dotted

SIDE_BY_SIDE = 170
_SHORTEST_SPLIT = 14
_BAR = "bright_white on blue"


def draw(session: Session, width: int, height: int) -> list[Text]:
    view, session.width = session.view, width
    bottom = list(_bottom(session, width, max(height // 3, 1)))
    room = max(height - 2 - len(bottom), 1)
    if not (view.has_details and session.shows_details and room >= _SHORTEST_SPLIT):
        body = _body(session, width, room)
    elif width >= SIDE_BY_SIDE:
        left = width * 5 // 8
        rows, details = _body(session, left, room), _details(session, width - left - 3, room)
        body = [
            Text.assemble(_cut(row, left), (" │ ", "dim"), detail)
            for row, detail in zip_longest(rows, details, fillvalue=Text())
        ]
    else:
        below = (height - 3) // 3
        body = _body(session, width, room - below - 1)
        body += [Text("─" * width, "dim"), *_details(session, width, below)]
    lines = [_tabs(session, width), *body, _title_bar(view, width), *bottom]
    return [_cut(line, width) for line in lines]


def _body(session: Session, width: int, height: int) -> list[Text]:
    view = session.view
    view.resize(width)
    if not len(view):
        return _filled(wrapped(paragraphs(f"\n{view.why_empty()}", "dim"), width), height)
    lines = list(view.heading())[: height - 1]
    for index in view.visible(height - len(lines)):
        line = view.line(index)
        if index == view.cursor:
            line = _cut(Text(line.plain, "reverse"), width)
        lines.append(_marked(session, line))
    return _filled(lines, height)


def _details(session: Session, width: int, height: int) -> list[Text]:
    details = session.view.details() if len(session.view) else ()
    lines = _filled(wrapped((line[: width * height] for line in details), width), height + 1)
    if lines.pop().plain:
        lines[-1] = Text("…", "dim")
    return [_marked(session, line) for line in lines]


def _marked(session: Session, line: Text) -> Text:
    start = 0
    while session.needle and (found := session.needle.find(line.plain, start)):
        line.stylize("not reverse not dim black on yellow", *found.span())
        start = found.end()
    return line


def _tabs(session: Session, width: int) -> Text:
    level = session.levels[-1]
    tabs = Text()
    for number, view in enumerate(level.views, 1):
        name = f" {number} {view.name} " if len(level.views) > 1 else f" {view.name} "
        tabs.append(name, f"bold {_BAR}" if view is session.view else "")
    return _ends(tabs, Text(one_line(session.view.title() or level.title), "bold"), width)


def _title_bar(view: View, width: int) -> Text:
    target, library = view.target(), view.session.library
    left = dotted(target and target.address, view.state())
    position = f"{view.cursor + 1:,}/{len(view):,}" if len(view) else ""
    reading = "loading…" if library.loading else "" if library.is_read else "incomplete; R retries"
    right = dotted(reading, position)
    room = width - len(right) - 3
    bar = _ends(Text(" " + one_line(left, max(room, 1))), Text(f"{right} "), width)
    bar.stylize(_BAR)
    return bar


def _bottom(session: Session, width: int, height: int) -> Iterable[Text]:
    if session.message:
        # However long the message, what the user typed stays in view.
        yield from islice(wrapped([session.message], width), height - bool(session.prompt))
    if session.prompt:
        yield session.prompt.line(width)
    elif not session.message:
        always = Text("? help  q quit", "dim")
        yield _ends(_beside(Text(session.view.hints, "dim"), always, width), always, width)


def _beside(text: Text, other: Text, width: int) -> Text:
    """`text`, cut to the room that `other` leaves on a line."""
    text.truncate(max(width - other.cell_len - 1, 1), overflow="ellipsis")
    return text


def _ends(left: Text, right: Text, width: int) -> Text:
    """Two texts at the two ends of a line. The right one gives way."""
    right = _beside(right, left, width)
    return Text.assemble(left, " " * (width - left.cell_len - right.cell_len), right)


def _filled(lines: Iterable[Text], height: int) -> list[Text]:
    taken = list(islice(lines, height))
    return taken + [Text() for _ in range(height - len(taken))]


def _cut(line: Text, width: int) -> Text:
    line.truncate(width, overflow="ellipsis", pad=True)
    return line
