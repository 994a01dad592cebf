import re
from pathlib import Path

import pytest

from gitaudit.replay.excerpt import failure_excerpt

CAPTURES = Path(__file__).parents[1] / "data/runners"
# The captures keep one line each of what a test printed, of a coverage table, and of what passed.
REPEATED = re.compile(r"^.*(?:noise 0|m1\.(?:py|js) |TestOk/0).*\n", re.MULTILINE)
GO = ["--- FAIL: TestTotal", "total = 5, want 4", "--- FAIL: TestLog", "log = 5, want 4"]


@pytest.mark.parametrize(
    ("runner", "wanted"),
    [
        ("pytest", [">       assert total == 4", "E       assert 5 == 4", "test_a.py::test_total"]),
        ("jest", ["● total", "Expected: 4", "Received: 5"]),
        ("vitest", ["FAIL  a.test.js > total", "expected 5 to be 4", "a.test.js:2:83"]),
        ("go", GO),
        ("go-verbose", GO),
        ("cargo", ["test total ... FAILED", "src/lib.rs:1:61", "left: 5", "right: 4"]),
    ],
)
def test_a_runners_failure_is_found_in_the_noise(runner, wanted):
    capture = (CAPTURES / f"{runner}.txt").read_text()
    output = "ValueError: only logged\n" + REPEATED.sub(lambda line: line[0] * 400, capture)
    excerpt = failure_excerpt(output, 15)
    assert len(excerpt) <= 15
    assert [text for text in wanted if text not in "\n".join(excerpt)] == []


@pytest.mark.parametrize(
    ("output", "tail"),
    [
        ("Error: no module\n at a\n at b\n at c\nNode.js\n", ["Error: no module", "…", "Node.js"]),
        ("TypeError: old\nx\nKeyError: new\ny\nz", ["KeyError: new", "y", "z"]),
        ("a\nexpected 4, got 5\nerror.py 9%\n0 failed\nz", ["expected 4, got 5", "…", "z"]),
        ("a\nb\nc\nd", ["b", "c", "d"]),
        ("", []),
    ],
)
def test_any_other_output_gives_its_error_and_its_end(output, tail):
    assert failure_excerpt(output, 3) == tail


def test_a_long_line_keeps_both_ends():
    assert failure_excerpt(f"start{'.' * 9000}end", 3) == [f"start{'.' * 195}…{'.' * 197}end"]
