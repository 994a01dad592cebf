"""The edges of each rule."""

import os
from contextlib import chdir

import pytest

from gitaudit.cli.hook import merge_log, pre_commit
from gitaudit.config.config_toml import CONFIG_PATH, KEYS_PATH, LOCK_PATH
from gitaudit.gate.generated_lock import format_lock
from gitaudit.gate.judge import judge_next
from gitaudit.gate.policy import policy_at, policy_in_folder
from gitaudit.gate.rules import one_commit_per_task
from gitaudit.gate.staged import judge_work
from gitaudit.gate.violation import Violation
from gitaudit.gate.waivers import Waiver, format_waiver, read_waivers
from gitaudit.git.diff import Entry
from gitaudit.setup.hooks.watch_list import WATCH_FILE
from gitaudit.util.errors import GitauditError
from tests.support.gate import entry, merge, pushed, record, staged, verified
from tests.support.keys import UNSIGNED, adopt, ssh_key

TITLE, ARCHIVE = "# Log\n", "log/2026-03-14-log.md"
E1, E2, E3 = (entry(number) for number in (1, 2, 3))
GENERATED = '[[generated]]\nname = "api"\npaths = ["out/api"]\ncommand = "make"\n'


def rules(clone, *arguments, **options):
    """The rules that one more commit breaks."""
    commit = clone.commit(*arguments, **options)
    return {found.rule for found in judge_next(clone.open(), commit)}


def driver(clone, files, path):
    """Whether the merge driver merges these files cleanly."""
    with chdir(clone.path):
        return merge_log([*map(str, files), path]) == 0


class TestLog:
    def test_a_newest_first_archive_may_grow_at_either_end(self, clone):
        clone.commit({CONFIG_PATH: '[log]\ngrows = "top"', ARCHIVE: E1})
        assert rules(clone, {ARCHIVE: E2 + E1}) == set()
        assert rules(clone, {ARCHIVE: E2 + E1 + E3}) == set()
        assert rules(clone, {ARCHIVE: E2 + E3}) == {"log-append-only"}

    def test_an_entry_may_leave_the_log_for_an_archive_and_never_leave_that(self, clone):
        later = "log/2026-03-15-log.md"
        clone.commit({"log.md": TITLE + E1 + E2, ARCHIVE: E1, later: E3})
        assert rules(clone, {"log.md": TITLE + E2}) == set()
        assert rules(clone, {ARCHIVE: "", later: E3 + E1}) == {"log-append-only"}

    def test_a_link_is_no_archive_to_rotate_into(self, clone):
        (clone.path / "log").mkdir()
        os.symlink(E1, clone.path / ARCHIVE)
        clone.commit({"log.md": TITLE + E1})
        assert rules(clone, {"log.md": TITLE}) == {"log-append-only"}

    def test_a_twin_is_refused_only_beside_the_real_file_and_may_be_removed(self, clone):
        clone.commit({CONFIG_PATH: '[log]\npath = "Docs/LOG.md"\narchive = "Old"'})
        assert rules(clone, {"docs/log.md": "x"}) == set()
        clone.commit({"Docs/LOG.md": TITLE, "Old/2026-03-14-log.md": E1})
        assert rules(clone, {"docs/log.md": "y"}) == {"log-append-only"}
        assert rules(clone, {"docs/log.md": None}) == set()
        assert rules(clone, {"old/2026-03-14-log.md": E2}) == {"log-append-only"}
        assert rules(clone, {"old/2026-03-15-log.md": E2}) == set()
        assert rules(clone, {"DOCS": "a file"}) == {"log-append-only"}

    def test_a_rewritten_branch_need_not_keep_what_the_default_branch_holds(self, clone):
        old = clone.commit({"log.md": TITLE})
        main = clone.commit({"log.md": TITLE + E1})
        side = clone.commit({"a": "1"})
        assert pushed(clone, {"main": main, "side": side}, {"side": old}) == set()

    @pytest.mark.parametrize(("theirs", "clean"), [("a\nb\nC\n", True), ("x\nb\nc\n", False)])
    def test_the_driver_merges_a_header_as_git_does(self, clone, tmp_path, theirs, clean):
        clone.commit({CONFIG_PATH: '[log]\nheader_ends = "## Log"'})
        texts = [("a\nb\nc\n", E1), ("A\nb\nc\n", E1 + E2), (theirs, E1 + E3)]
        files = [tmp_path / name for name in ("base", "ours", "theirs")]
        for file, (header, entries) in zip(files, texts, strict=True):
            file.write_text(f"{header}## Log\n{entries}")
        assert driver(clone, files, "log.md") is clean
        header, _, entries = files[1].read_text().partition("## Log\n")
        assert entries == E1 + E2 + E3
        assert header == "A\nb\nC\n" if clean else header.startswith("<<<<<<< ours\nA\n")

    def test_the_driver_keeps_our_header_if_git_cannot_merge_it(self, clone, tmp_path):
        clone.commit({CONFIG_PATH: '[log]\nheader_ends = "## Log"'})
        files = [tmp_path / name for name in ("base", "ours", "theirs")]
        for file in files:
            file.write_text(f"\0{file.name}\n## Log\n")
        assert not driver(clone, files, "log.md")
        assert files[1].read_text() == "\0ours\n## Log\n"

    def test_the_driver_finds_no_header_in_an_archive(self, clone, tmp_path):
        clone.commit({CONFIG_PATH: '[log]\nheader_ends = "## Log"'})
        files = [tmp_path / name for name in ("base", "ours", "theirs")]
        for file, text in zip(files, ["", f"{E1}## Log\n"[1:], f"{E2}## Log\n"[1:]], strict=True):
            file.write_text(text)
        assert driver(clone, files, ARCHIVE)
        assert files[1].read_text() == f"{E1}## Log\n{E2}## Log\n"[1:]


class TestGenerated:
    def test_a_file_that_was_never_sealed_cannot_just_be_removed(self, clone):
        clone.commit({CONFIG_PATH: GENERATED, "out/api": "1"})
        assert rules(clone, {"out/api": None}) == {"generated-path"}

    def test_only_a_link_in_place_of_a_folder_is_refused_in_any_case(self, clone):
        clone.commit({CONFIG_PATH: GENERATED})
        os.symlink("README.md", clone.path / "AGENTS.md")
        assert rules(clone, {"out": "a plain file"}) == set()
        assert rules(clone, {"out": None}) == set()
        os.symlink("elsewhere", clone.path / "OUT")
        assert rules(clone) == {"generated-path"}

    def test_the_lock_is_checked_beside_other_changes_and_only_for_guarded_files(self, clone):
        clone.commit({CONFIG_PATH: GENERATED})
        digest = Entry("100644", "a" * 40)
        assert rules(clone, {LOCK_PATH: format_lock({"plain": digest})}) == set()
        ahead = {LOCK_PATH: format_lock({"out/api": digest}), "log.md": TITLE}
        assert rules(clone, ahead) == {"generated-path"}
        assert rules(clone, {LOCK_PATH: format_lock({})}) == set()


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
        assert rules(clone, files, record(), env=team.agent.env) == broken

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
        assert rules(clone, {"log.md": TITLE + new}, record(), env=team.agent.env) == broken

    def test_a_copy_in_an_archive_is_no_entry_wherever_that_lies(self, clone):
        archive = "archive/2026-03-14-log.md"
        team = adopt(clone, {"log.md": TITLE + E1, archive: "\n"}, '[log]\narchive = "archive"')
        files = {"log.md": TITLE + E1 + "\n", archive: E1}
        assert rules(clone, files, record(), env=team.agent.env) == {"iteration-record"}

    def test_a_heading_in_another_guarded_file_is_no_entry(self, clone):
        team = adopt(clone)
        files = {"log.md": TITLE + "Words\n", "AGENTS.md": E1}
        assert "iteration-record" in rules(clone, files, record(), env=team.agent.env)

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

    @pytest.mark.parametrize(
        ("message", "signed", "hint"),
        [(record(), False, "ORIG_HEAD"), (record(), True, "enrolled"), ("Work", False, "enrolled")],
        ids=["rebased", "a stranger's", "a person's"],
    )
    def test_a_record_that_lost_its_signature_is_not_to_be_signed_again(
        self, clone, message, signed, hint
    ):
        adopt(clone)
        commit = clone.commit(None, message, env=ssh_key("stranger").env if signed else UNSIGNED)
        [found] = judge_next(clone.open(), commit)
        assert hint in found.hint

    def test_a_file_in_place_of_a_protected_folder_may_be_removed(self, clone):
        base = clone.commit({CONFIG_PATH: 'protected = ["docs/fixed"]', "docs": "a file"})
        clone.git("rm", "docs")
        assert judge_work(clone.open(), base, clone.git("write-tree")) == []

    def test_a_longer_header_adds_no_entry(self, clone):
        config = '[log]\nheader_ends = "## Log"'
        team = adopt(clone, {"log.md": f"## Log\n{E1}"}, config)
        files = {"log.md": f"{E2}## Log\n{E1}"}
        assert rules(clone, files, record(), env=team.agent.env) == {"iteration-record"}

    def test_uncommitted_work_is_an_agents(self, clone):
        base = clone.commit({".github/workflows/ci.yml": "x"})
        clone.write({".GitHub": "a file", "code": "1"})
        clone.git("add", "-A")
        [found] = judge_work(clone.open(), base, clone.git("write-tree"))
        assert (found.rule, found.path) == ("protected-path", ".GitHub")


class TestOneCommitPerTask:
    def test_a_failed_attempt_finishes_nothing(self, clone):
        clone.commit(None, record(status="failed"))
        assert rules(clone, None, record(iteration=2)) == set()
        assert rules(clone, None, record(iteration=3)) == {"one-commit-per-task"}

    def test_both_commits_in_one_push(self, clone):
        before = clone.commit()
        clone.commit(None, record())
        again = clone.commit(None, record(iteration=2))
        assert pushed(clone, before) == {(again, "one-commit-per-task")}

    def test_a_failure_and_then_success_in_one_push(self, clone):
        before = clone.commit()
        clone.commit(None, record(status="failed"))
        clone.commit({"code": "1"}, record(iteration=2))
        assert pushed(clone, before) == set()

    def test_a_squash_of_a_failure_and_a_success_may_hold_code(self, clone):
        squashed = record(status="failed") + "\n" + record(iteration=2)
        assert rules(clone, {"code": "1"}, squashed) == set()

    def test_a_shallow_clone_looks_back_to_where_it_ends(self, clone, tmp_path):
        for number in range(3):
            clone.commit(None, record(f"US-{number}", iteration=number + 1))
        shallow = clone.clone_to(tmp_path / "shallow", "--depth", "2")
        assert judge_next(shallow.open(), clone.head) == []

    @pytest.mark.parametrize(
        ("iteration", "between", "noticed"),
        [(1, 1, True), (1, 2, False), (2, 3, True), (2, 4, False)],
    )
    def test_the_look_back_is_bounded(self, clone, monkeypatch, iteration, between, noticed):
        monkeypatch.setattr(one_commit_per_task, "LOOK_BACK", 4)
        monkeypatch.setattr(one_commit_per_task, "LOOK_BACK_FROM_FIRST", 2)
        clone.commit(None, record())
        for _ in range(between):
            clone.commit(None, record(run="another", status="failed", iteration=2))
        assert bool(rules(clone, None, record(iteration=iteration))) is noticed

    @pytest.mark.parametrize(("between", "noticed"), [(1, True), (2, False)])
    def test_first_iterations_share_one_look_back(self, clone, monkeypatch, between, noticed):
        monkeypatch.setattr(one_commit_per_task, "LOOK_BACK_FROM_FIRST", 2)
        clone.commit(None, record())
        for _ in range(between - 1):
            clone.commit()
        base = clone.commit(None, record(run="another"))
        for run in ("another", "third")[:between]:
            clone.commit(None, record("US-2", run=run))
        again = clone.commit(None, record())
        assert ((again, "one-commit-per-task") in verified(clone, f"{base}..")) is noticed

    def test_a_commit_judged_twice_is_not_its_own_double(self, clone):
        commit, repo = clone.commit(None, record()), clone.open()
        assert judge_next(repo, commit) == judge_next(repo, commit) == []

    def test_the_look_back_goes_on_for_as_long_as_it_meets_the_run(self, clone, monkeypatch):
        monkeypatch.setattr(one_commit_per_task, "LOOK_BACK", 2)
        monkeypatch.setattr(one_commit_per_task, "LOOK_BACK_FROM_FIRST", 1)
        clone.commit(None, record("US-1"))
        for number in (2, 3):
            clone.commit(None, record(f"US-{number}", iteration=number))
            clone.commit()
        clone.commit(None, record("US-4", iteration=4))
        clone.commit()
        assert rules(clone, None, record("US-1", iteration=2)) == {"one-commit-per-task"}


class TestPolicy:
    def test_the_keys_cannot_all_go_nor_start_without_a_maintainer(self, clone):
        clone.commit()
        assert rules(clone, ssh_key("first").file("developer")) == {"policy-change"}
        adopt(clone)
        clone.git("rm", "-rq", KEYS_PATH)
        assert rules(clone) == {"policy-change"}

    def test_an_empty_key_folder_needs_no_maintainer(self, clone):
        clone.commit()
        assert rules(clone, {f"{KEYS_PATH}/.gitkeep": ""}) == set()

    def test_a_command_gets_the_default_policy_or_a_sound_one(self, clone):
        assert not policy_at(clone.open(), "HEAD").adopted
        assert not policy_at(clone.open(), None).adopted
        assert not policy_in_folder(clone.path).adopted
        clone.commit({CONFIG_PATH: "protcted = []"})
        with pytest.raises(GitauditError, match="protcted"):
            policy_at(clone.open(), "HEAD")

    def test_a_key_file_that_was_damaged_before_blocks_no_other_change(self, clone):
        adopt(clone, {f"{KEYS_PATH}/developer/junk.pub": "not a key"})
        assert rules(clone, ssh_key("new").file("developer")) == set()

    def test_another_letter_case_is_policy_too(self, clone):
        team = adopt(clone)
        assert rules(clone, {CONFIG_PATH.upper(): ""}, env=team.developer.env) == {"policy-change"}

    def test_allowing_unsigned_commits_lets_no_stranger_in(self, clone):
        adopt(clone, config='[push]\nunsigned = "allow"\n')
        assert rules(clone, env=ssh_key("stranger").env) == {"signature"}

    def test_a_merge_that_takes_one_of_two_changed_configs_answers_for_it(self, clone):
        team = adopt(clone)
        clone.git("checkout", "-qb", "side")
        clone.commit({CONFIG_PATH: "protected = []"})
        clone.git("checkout", "-q", "main")
        clone.commit({CONFIG_PATH: 'protected = ["x"]'})
        commit = merge(clone, "side", None, "-s", "ours", env=team.developer.env)
        assert verified(clone) == {(commit, "policy-change")}

    def test_with_no_keys_nobody_can_waive(self, clone):
        clone.commit({"log.md": TITLE})
        edit = clone.commit({"log.md": ""})
        clone.commit(None, format_waiver(Waiver(edit, "log-append-only", "Why")), env=UNSIGNED)
        assert verified(clone) == {(edit, "log-append-only")}


@pytest.mark.parametrize(
    "trailers",
    [
        "Gitaudit-Waive: {} signature\n",
        "Gitaudit-Waive: HEAD signature\nGitaudit-Waive-Reason: Why\n",
        "Gitaudit-Waive: {} signature and more\nGitaudit-Waive-Reason: Why\n",
        "Gitaudit-Task: {} signature\nGitaudit-Waive-Reason: Why\n",
    ],
)
def test_a_waiver_needs_a_whole_id_one_rule_and_a_reason(trailers):
    assert read_waivers("Waive\n\n" + trailers.format("a" * 40)) == []


@pytest.mark.parametrize("readable", [True, False])
def test_pre_commit_gets_no_fast_path_while_the_policy_cannot_be_read(clone, readable):
    clone.commit({CONFIG_PATH: "protected = []" if readable else "protcted = []"})
    assert staged(clone) == (set() if readable else {"policy-change"})
    assert not (clone.path / ".git" / WATCH_FILE).exists(), "the gate itself writes nothing"
    with chdir(clone.path):
        assert pre_commit([]) == (0 if readable else 1)
    assert (clone.path / ".git" / WATCH_FILE).exists() is readable


def test_a_violations_line_is_that_of_its_first():
    assert Violation("rule", None, None, "", lines=("-12: a: b", "+13: c")).line == 12
    for lines in [(), ("-: a dropped entry",)]:
        assert Violation("rule", None, None, "", lines=lines).line is None
