import pytest

from tests.long.fuzz import TARGETS, fuzz


@pytest.mark.parametrize("target", TARGETS)
def test_no_parser_crashes_hangs_or_is_fooled(target):
    assert fuzz(target, seed=1, executions=1000) == (1000, {})
