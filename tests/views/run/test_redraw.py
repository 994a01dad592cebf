"""`status -f` in a terminal."""

import click

from gitaudit.views.output import say
from gitaudit.views.run.redraw import redrawing


def test_a_frame_is_drawn_over_the_last_and_the_screen_is_never_cleared(monkeypatch, capsys):
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.delenv("NO_COLOR", raising=False)
    with click.Context(click.Command("status")), redrawing() as redraw:
        redraw(lambda: say("Run 1\n  Step one", "green"))
        redraw(lambda: say("Run 1: [complete]"))
    between = capsys.readouterr().out.partition("Step one")[2].partition("Run 1: [complete]")[0]
    up, erase_line = "\x1b[1A", "\x1b[2K"
    assert between == f"\x1b[0m\r{erase_line}{up}{erase_line}"
