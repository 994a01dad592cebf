"""Draws docs/report.svg: what `gitaudit report` prints in a terminal for an invented night.

Run it from the root of the checkout: python -m docs.report_picture
"""

import os
import pty
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

from rich.console import Console
from rich.terminal_theme import TerminalTheme
from rich.text import Text

from gitaudit.record import Replay
from tests.support.nights import example_night
from tests.support.repos import Clone

WIDTH = 92
COLOURS = ("0d1117", "ff7b72", "3fb950", "d29922", "58a6ff", "bc8cff", "39c5cf", "e6edf3")


def in_a_terminal(*command, cwd):
    reader, terminal = pty.openpty()
    output = b""
    with subprocess.Popen(
        command, cwd=cwd, stdout=terminal, env=os.environ | {"COLUMNS": str(WIDTH)}
    ):
        os.close(terminal)
        with suppress(OSError):  # Linux ends a terminal's output with an error
            while chunk := os.read(reader, 65536):
                output += chunk
    return output.decode().replace("\r\n", "\n")


def main():
    os.environ.pop("NO_COLOR", None)
    with tempfile.TemporaryDirectory() as folder:
        origin = Clone.init(Path(folder, "origin"), "--initial-branch=main")
        bent = Replay("failed", tests=("test_cart.py::test_total",), failed_before=True)
        example_night(origin, replay=bent, tests_changed="The total was off by a cent.")
        clone = origin.clone_to(Path(folder, "shop"))
        report = in_a_terminal(
            sys.executable, "-m", "gitaudit", "report", "--since", "12h", cwd=clone.path
        )
    console = Console(record=True, width=WIDTH)
    console.print(Text.from_ansi(report.rstrip("\n")))
    colours = [tuple(bytes.fromhex(colour)) for colour in COLOURS]
    picture = console.export_svg(
        title="gitaudit report --since 12h",
        theme=TerminalTheme(colours[0], colours[-1], colours),
        unique_id="report",
    )
    # Rich's template loads a web font, which an image in a README may not.
    start, end = picture.index("@font-face"), picture.index(".report-matrix")
    Path(__file__).with_name("report.svg").write_text(picture[:start] + picture[end:])


if __name__ == "__main__":
    main()
