import random

from gitaudit.trailers import read_trailers
from gitaudit.util.folding import fold


def test_any_value_survives_folding_and_the_indent_of_a_squash():
    pieces = [" ", "  ", "\\", ", ", "🎉", "word", "x" * 120, "Gitaudit-Status: done"]
    choose = random.Random(1)
    for _ in range(500):
        value = "".join(choose.choices(pieces, k=30)).strip()
        folded = fold(f"Gitaudit-Reason: {value}", 100)
        for line in folded.split("\n"):
            assert len(line.encode("utf-16-le")) <= 200 and line == line.rstrip()
        for margin, end in (("", "\n"), ("    ", "\n"), ("", "\r\n")):
            body = "".join(margin + line + end for line in folded.split("\n"))
            assert read_trailers(f"Subject\n\n{body}") == [("reason", value)]


def test_no_line_starts_with_a_breaking_change():
    assert "\n      BREAKING" not in fold("word " * 20 + "BREAKING CHANGE: none", 100)
