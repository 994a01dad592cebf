import pytest

from gitaudit.config.config_toml import CONFIG_PATH
from gitaudit.gate.judge import judge_next
from tests.support.gate import entry, record, rules_broken_by, verdict, verified
from tests.support.keys import adopt

LOGGED = {"log.md": "# Log\n" + entry(1)}
TITLE, ARCHIVE = "# Log\n", "log/2026-03-14-log.md"
E1, E2, E3 = (entry(number) for number in (1, 2, 3))


@pytest.mark.parametrize(
    ("files", "message", "rules"),
    [
        (LOGGED | {"code": "1"}, record(), set()),
        (LOGGED, record(status="failed"), set()),
        (LOGGED, record() + "Gitaudit-Future: 1\n", set()),
        (LOGGED, "No record", {"iteration-record"}),
        (LOGGED, record() + "\n" + record("US-2"), {"iteration-record"}),
        (LOGGED, record(status="splendid"), {"iteration-record"}),
        ({"code": "1"}, record(), {"iteration-record"}),
        ({"log.md": "# Log\nno heading\n"}, record(), {"iteration-record"}),
        (LOGGED | {"code": "1"}, record(status="failed"), {"one-commit-per-task"}),
        (LOGGED | {"AGENTS.md": "x"}, record(), {"protected-path"}),
        (LOGGED | {"agents.MD": "x"}, record(), {"protected-path"}),
        (LOGGED | {".github": "x"}, record(), {"protected-path"}),
        (LOGGED | {".gitaudit/loop.toml": ""}, record(), {"protected-path"}),
        (LOGGED | {CONFIG_PATH: ""}, record(), {"protected-path", "policy-change"}),
    ],
)
def test_what_an_agents_key_may_do(clone, team, files, message, rules):
    assert verdict(clone, files, message, env=team.agent.env) == rules


@pytest.mark.parametrize(
    "files",
    [
        {"log.md": "Count\n## Log\n", "log/2026-03-14-log.md": entry(1)},
        {"log.md": "Count\n## Log\n" + entry(1), "log/2026-03-14-log.md": entry(1)},
        {"log.md": f"Count\n{entry(2)}## Log\n" + entry(1)},
    ],
    ids=["rotated", "copied", "in the header"],
)
def test_only_a_new_entry_in_the_log_proper_counts(clone, files):
    config = '[log]\nheader_ends = "## Log"'
    team = adopt(clone, {"log.md": "Count\n## Log\n" + entry(1)}, config)
    assert verdict(clone, files, record(), env=team.agent.env) == {"iteration-record"}


def test_an_agent_may_not_merge(clone, team):
    side = clone.git("commit-tree", "-S", "HEAD^{tree}", "-p", "HEAD", "-m", "Side")
    clone.git("merge", "--no-ff", "--no-commit", side)
    assert verdict(clone, LOGGED, record(), env=team.agent.env) == {"iteration-record"}


class TestAgents:
    @pytest.mark.parametrize(
        ("files", "broken"),
        [
            ({"log.md": TITLE + E2 + E3, ARCHIVE: E1}, set()),
            ({"log.md": (TITLE + E1 + E2 + E3).replace("\n", "\r\n")}, set()),
            ({"log.md": TITLE + E1 + E2 + E2.replace("\n", "\r\n")}, set()),
            ({"log.md": TITLE + E2, ARCHIVE: E1}, {"iteration-record"}),
            ({"log.md": TITLE + E1 + E2 + "\n", ARCHIVE: E1}, {"iteration-record"}),
            (
                {ARCHIVE: E1, "log/2026-03-15-log.md": E1, "log.md": TITLE + E2},
                {"iteration-record"},
            ),
        ],
        ids=["rotated", "CRLF", "repeated", "only rotated", "copied", "moved twice"],
    )
    def test_only_a_new_entry_counts(self, clone, files, broken):
        team = adopt(clone, {"log.md": TITLE + E1 + E2})
        assert rules_broken_by(clone, files, record(), env=team.agent.env) == broken

    @pytest.mark.parametrize(
        ("old", "new", "broken"),
        [
            (E1, "\n- More\n" * 9 + E1, {"iteration-record"}),
            (E1 + "Note: ", E1 + "Note: " + E2[1:], {"iteration-record", "log-append-only"}),
            (E1, "\n" + E1 + E1, set()),
        ],
        ids=["pushed down", "in mid line", "repeated"],
    )
    def test_a_heading_past_the_old_end_need_not_be_a_new_entry(self, clone, old, new, broken):
        team = adopt(clone, {"log.md": TITLE + old}, '[log]\ngrows = "anywhere"')
        assert (
            rules_broken_by(clone, {"log.md": TITLE + new}, record(), env=team.agent.env) == broken
        )

    def test_a_copy_in_an_archive_is_no_entry_wherever_that_lies(self, clone):
        archive = "archive/2026-03-14-log.md"
        team = adopt(clone, {"log.md": TITLE + E1, archive: "\n"}, '[log]\narchive = "archive"')
        files = {"log.md": TITLE + E1 + "\n", archive: E1}
        assert rules_broken_by(clone, files, record(), env=team.agent.env) == {"iteration-record"}

    def test_a_heading_in_another_guarded_file_is_no_entry(self, clone):
        team = adopt(clone)
        files = {"log.md": TITLE + "Words\n", "AGENTS.md": E1}
        assert "iteration-record" in rules_broken_by(clone, files, record(), env=team.agent.env)

    @pytest.mark.parametrize(
        ("message", "fault"),
        [
            ("Work", "no record"),
            (record() + "\n" + record("US-2"), "several records"),
            (record() + "\n" + record("US-2", "splendid"), "a malformed record"),
        ],
        ids=["none", "two", "one and a malformed one"],
    )
    def test_what_is_wrong_with_a_record_is_named(self, clone, message, fault):
        team = adopt(clone)
        commit = clone.commit({"log.md": TITLE + E1}, message, env=team.agent.env)
        [found] = judge_next(clone.open(), commit)
        assert fault in found.message

    def test_a_longer_header_adds_no_entry(self, clone):
        config = '[log]\nheader_ends = "## Log"'
        team = adopt(clone, {"log.md": f"## Log\n{E1}"}, config)
        files = {"log.md": f"{E2}## Log\n{E1}"}
        assert rules_broken_by(clone, files, record(), env=team.agent.env) == {"iteration-record"}


def test_an_entry_that_an_agent_puts_in_the_header_is_no_entry(clone):
    config = 'format = 1\n[log]\nheader_ends = "## Log"\n'
    team = adopt(clone, {"log.md": "# Notes\n"}, config)
    text = f"# Notes\n{entry(1)}\n## Log\n"
    commit = clone.commit({"log.md": text}, record(), env=team.agent.env)
    assert (commit, "iteration-record") in verified(clone)
