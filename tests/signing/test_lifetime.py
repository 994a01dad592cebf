import pytest

from gitaudit.signing.renewal import parse_lifetime
from gitaudit.util.errors import GitauditError


@pytest.mark.parametrize(
    ("typed", "for_gpg"),
    [
        (" Never ", "0"),
        ("90d", "90d"),
        ("2 years", "730d"),
        ("6m", "180d"),
        ("120m", "3600d"),
        ("36h", "2d"),
        ("1s", "1d"),
    ],
)
def test_as_people_type_it(typed, for_gpg):
    assert parse_lifetime(typed) == for_gpg


@pytest.mark.parametrize("typed", ["", "soon", "0d", "0y", "2 yearly", "99y", "999m", "40000d"])
def test_nonsense_and_what_gpg_would_turn_into_an_expired_key(typed):
    with pytest.raises(GitauditError, match="not a lifetime"):
        parse_lifetime(typed)
