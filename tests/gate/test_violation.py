from gitaudit.gate.violation import Violation


def test_a_violations_line_is_that_of_its_first():
    assert Violation("rule", None, None, "", lines=("-12: a: b", "+13: c")).line == 12
    for lines in [(), ("-: a dropped entry",)]:
        assert Violation("rule", None, None, "", lines=lines).line is None
