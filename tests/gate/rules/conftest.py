import pytest

from tests.support.keys import adopt


@pytest.fixture
def team(clone):
    return adopt(clone)
