from gitaudit.config.config_toml import CONFIG_PATH
from gitaudit.gate.prehistory import whole_history
from gitaudit.gate.push import Push, judge_push
from gitaudit.gate.verify import verify
from gitaudit.git import holders
from tests.support.nights import AGENT, DEVELOPER, MAINTAINER, Night, key_file

POLICY = [
    CONFIG_PATH,
    *(path for signer in (AGENT, DEVELOPER, MAINTAINER) for path in key_file(signer)),
]


def old_commits(night):
    """Five unsigned commits, one of them a merge."""
    fork = night.commit({"a": "1"}, by=None)
    side = night.commit({"b": "1"}, by=None)
    night.head = fork
    night.commit({"c": "1"}, by=None)
    night.commit({"b": "1"}, by=None, merge=side)
    return night.commit({"a": "2"}, by=None)


def test_old_history_is_set_aside_and_still_counted(clone, monkeypatch):
    monkeypatch.setattr(holders, "_TREES_PER_PROCESS", 2)
    with Night(clone, adopt=False) as night:
        old_tip = old_commits(night)
        night.adopt()
        night.iteration("A")
    _, exempt = whole_history(clone.open(), clone.head)
    assert exempt == set(clone.git("rev-list", old_tip).split())
    found = verify(clone.open())
    assert (found.checked, found.exempt, found.violations) == (2, 5, [])
    [note] = judge_push(clone.open(), Push("main", {}, {"main": clone.head})).notes
    assert note.endswith("the 5 commits before it unjudged")

    clone.git("switch", "--detach", f"{old_tip}~")
    found = verify(clone.open())
    assert (found.checked, found.exempt, found.newest) == (0, 4, clone.head)


def test_a_second_adoption_excuses_nothing(clone):
    with Night(clone, adopt=False) as night:
        old_commits(night)
        night.adopt()
        removal = night.commit(dict.fromkeys(POLICY), by=None)
        hidden = [night.commit({"a": str(number)}, by=None) for number in range(20)]
        night.adopt()
    found = verify(clone.open())
    assert found.exempt == 5
    assert {each.commit for each in found.violations} >= {removal, *hidden}


def test_with_no_adoption_nothing_is_exempt(clone):
    with Night(clone, adopt=False) as night:
        old_commits(night)
        night.commit({".gitaudit/loop.toml": ""}, by=None)
    assert whole_history(clone.open(), clone.head)[1] == set()
