import pytest

from gitaudit.util.text import output_tail


@pytest.mark.parametrize(
    ("output", "tail"),
    [
        ("Error: no module\n at a\n at b\n at c\nNode.js\n", ["Error: no module", "…", "Node.js"]),
        ("TypeError: old\nx\nKeyError: new\ny\nz", ["KeyError: new", "y", "z"]),
        ("a\nb\nc\nd", ["b", "c", "d"]),
        ("", []),
    ],
)
def test_the_tail_of_an_output_names_its_error(output, tail):
    assert output_tail(output, 3) == tail
