import pytest

from gitaudit.replay.output import failed_tests, short_name, why_inconclusive

FLOOR = "FAIL Required test coverage of 90% not reached. Total coverage: 80.00%\n"


@pytest.mark.parametrize(
    ("output", "name"),
    [
        ("\x1b[31mFAILED\x1b[0m t/test_a.py::test_a[1] - assert 5 == 4", "t/test_a.py::test_a[1]"),
        ("FAIL ./a.test.js\n  ● price › four\n", "price › four"),
        (" FAIL  a.test.js > four\r\n", "a.test.js > four"),
        ("--- FAIL: TestA (0.00s)\nFAIL\ta\t0.002s", "TestA"),
        ("FAIL\tshop/a [build failed]", "shop/a"),
        ("test tests::four ... FAILED\n---- tests::four stdout ----", "tests::four"),
    ],
)
def test_the_failed_test_is_named(output, name):
    assert failed_tests(output) == [name]


@pytest.mark.parametrize(
    ("front", "end"),
    [
        (
            "test/index.test.ts > ",
            "cart > rounds the tax once for each order and not for each line",
        ),
        ("tests/unit/test_cart.py::", "TestTax::test_tax_is_rounded_once_for_each_order_of_lines"),
        ("a.test.js > rounds ", "tax " * 17 + "in > empty"),
        ("xx", "x" * 79),
    ],
)
def test_a_long_name_is_cut_where_a_part_or_a_word_starts(front, end):
    assert short_name(front + end) == f"…{end}"
    assert short_name(end) == end


def test_a_failure_is_inconclusive_only_if_no_test_failed():
    assert "coverage" in why_inconclusive(f"{FLOOR}3 passed")
    assert "no old test" in why_inconclusive("no tests ran in 0.01s")
    assert why_inconclusive(f"{FLOOR}1 failed, 2 passed") is None
    assert why_inconclusive("") is None
