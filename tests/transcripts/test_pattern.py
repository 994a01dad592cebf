import json
import random

import pytest

from gitaudit.transcripts.pattern import Pattern


def test_the_prefilter_loses_no_match_of_random_text():
    chance = random.Random(1)
    matches = 0
    for _ in range(5000):
        text = "".join(chance.choices('abABéÉ中."] \n', k=12))
        start = chance.randrange(12)
        phrase = chance.choice([str, str.upper, str.lower])(text[start : start + 4])
        if not phrase.strip():
            continue
        pattern = Pattern(phrase, case_sensitive=chance.random() < 0.5)
        if pattern.find(text):
            matches += 1
            assert pattern.may_be_in(text.encode()), phrase
            in_json = json.dumps(text).encode()
            assert pattern.json_keyword in (in_json.lower() if pattern.ignore_case else in_json)
    assert matches > 300


@pytest.mark.parametrize(
    ("text", "keyword", "json_keyword"),
    [
        ("Permission denied", b"permission", b"permission"),
        ("rm src/a.py", b"src/a.py", b"a.py"),
        ("Étéphant", b"phant", b"phant"),
        ("éé", b"", b""),
    ],
)
def test_plain_text_is_prefiltered_by_its_longest_word(text, keyword, json_keyword):
    pattern = Pattern(text)
    assert (pattern.keyword, pattern.json_keyword) == (keyword, json_keyword)
    assert pattern.may_be_in(b"other") == (not keyword)


@pytest.mark.parametrize(
    ("regex", "keyword"),
    [
        ("warnings?", b"warning"),
        ("permission.*denied", b"permission"),
        (r"exit \d+", b"exit"),
        ("setup.py", b"setup"),
        ("abcd{0}e", b"abc"),
        ("denied|refused", b""),
        ("(?x) a b c", b""),
    ],
)
def test_a_regular_expression_is_prefiltered_by_its_plain_start(regex, keyword):
    assert Pattern(regex, regex=True).keyword == keyword
