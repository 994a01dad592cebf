import pytest

from gitaudit.config.config_toml import CONFIG_PATH
from gitaudit.history.selection import Selection
from gitaudit.history.window import find_tips
from gitaudit.report.survey import survey
from tests.support.nights import COMPLETE, MAINTAINER, Night, key_file
from tests.support.reports import kinds, report_of

BY_CLAUDE = "Fix it\n\nCo-authored-by: Claude <noreply@anthropic.com>"


@pytest.mark.parametrize("adopts", [True, False])
def test_all_of_history_reads_as_a_short_window_does(clone, adopts):
    with Night(clone, adopt=False) as night:
        root = night.commit({"test_a.py": "def test_a():\n    assert 1\n"}, by=None)
        night.commit({"b": "b"}, by=None, date=night.clock - 3600)
        weakening = night.commit({"test_a.py": None}, BY_CLAUDE, by=None)
        by_a_loop = night.commit({"c": "c\n"}, by=None, author="Ralph Loop <ralph@example.com>")
        night.commit({"d": "d"}, by=None)
        if adopts:
            night.adopt()
        night.iteration("A", stop=COMPLETE)
        night.commit({"log.md": "doctored\n"})
    repo = clone.open()
    early, _ = survey(repo, find_tips(repo), Selection()).worth_reading()
    assert list(early) == [root, weakening, by_a_loop]

    whole, short = report_of(clone), report_of(clone, since="2d")
    assert {"violation", "tests-weakened"} <= set(kinds(whole))
    assert [each.diff.added for each in whole.other_agents] == [0, 1]
    for field in ("findings", "runs", "unverified", "other_agents", "commits", "sources"):
        assert getattr(whole, field) == getattr(short, field)


def test_a_branch_that_was_open_at_adoption_is_skipped_as_far_as_it_is_exempt(clone):
    with Night(clone, adopt=False) as night:
        root = night.commit({"a": "a"}, by=None)
        night.switch("topic")
        exempt = night.commit({"b": "b"}, by=None)
        newer = night.commit({"c": "c"}, by=None)
        night.switch("main", root)
        config = {CONFIG_PATH: f'format = 1\n[adoption]\nexempt = ["{exempt}"]\n'}
        night.commit(config | key_file(MAINTAINER), "Adopt gitaudit", by=MAINTAINER)
    repo = clone.open()
    assert survey(repo, find_tips(repo), Selection()).prehistory == {root, exempt}
    for report in (report_of(clone), report_of(clone, since="2d")):
        assert [(item.kind, item.commit) for item in report.findings] == [("unsigned", newer)]


def test_a_missing_blob_costs_one_commit_its_size(clone):
    for number in range(4):
        clone.commit({f"{number}.txt": f"line {number}\n"}, BY_CLAUDE)
    blob = clone.git("rev-parse", "HEAD:1.txt")
    (clone.path / ".git/objects" / blob[:2] / blob[2:]).unlink()
    (clone.path / "1.txt").unlink()  # or git reads that instead
    sizes = {each.commit: each.diff for each in report_of(clone).other_agents}
    commits = clone.git("rev-list", "--reverse", "HEAD").split()
    assert [sizes[commit] and sizes[commit].added for commit in commits] == [1, None, 1, 1]
