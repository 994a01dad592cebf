import pytest

from gitaudit.agents.signal import read_signal, without_signals


@pytest.mark.parametrize(
    ("message", "signal"),
    [
        ("<promise>DONE</promise>", ("done", "")),
        ("Added it.\r\n\r\n  <promise> complete </promise>\r\nBye.", ("done", "")),
        ("The tests pass. <promise>DONE</promise>", ("done", "")),
        ("**<promise>DONE</promise>**", ("done", "")),
        ("<promise>US-01:DONE</promise>", ("done", "")),
        ("<promise>NO-CHANGE:it was there</promise>", ("no-change", "it was there")),
        ("<promise>BLOCKED: need a key: <KEY></promise>", ("blocked", "need a key: <KEY>")),
        ("<promise>BLOCKED</promise>", ("blocked", "")),
        ("<promise>DECIDE:A\nor B?</promise>", ("decide", "A or B?")),
        ("<promise>BLOCKED:x</promise>\n<promise>DONE</promise>", ("blocked", "x")),
        ("```\ncode\n```\n<promise>DONE</promise>", ("done", "")),
    ],
)
def test_signal(message, signal):
    assert read_signal(message, "US-01") == signal


@pytest.mark.parametrize(
    "message",
    [
        "",
        "DONE",
        "Ticket 7 is BLOCKED on review.",
        "I will not print <promise>DONE</promise>",
        "If stuck I would say `<promise>BLOCKED:x</promise>`, but I am not.",
        "<promise>DONE</promise> is what I shall say later.",
        "> <promise>DONE</promise>",
        "The file says:\n```\n<promise>DONE</promise>\n```\nMore remains.",
        "<promise>US-010:DONE</promise>",
        "<promise>US-02:DONE</promise>",
        "<promise>NOT DONE</promise>",
        "<promise>DONE",
        "<promise>\n" * 20_000,
    ],
    ids=lambda message: message[:40],
)
def test_no_signal(message):
    assert read_signal(message, "US-01") is None


def test_the_log_gets_the_words_without_the_tag():
    assert without_signals("Added it.\n\n<promise>DONE</promise>\n") == "Added it."
