import os

import pytest

from gitaudit.config.config_toml import CONFIG_PATH, LOCK_PATH
from gitaudit.gate.generated_lock import format_lock, parse_lock
from gitaudit.gate.staged import judge_work
from gitaudit.gate.verify import verify
from gitaudit.git.diff import TreeEntry, tree_entries
from tests.support.gate import (
    entry,
    judged_everywhere,
    merge,
    record,
    rules_broken_by,
    verified,
)
from tests.support.keys import adopt

RULE = "generated-path"
CONFIG = """
[[generated]]
name = "types"
paths = ["src/types.ts", "gen/**", "out/api"]
command = "make types"
inputs = ["schema.json"]

[[generated]]
name = "vendored"
paths = ["vendor"]
"""
FILES = {"src/types.ts": "1", "gen/a": "1", "vendor/lib": "1", "plain": "1"}
TITLE, ARCHIVE = "# Log\n", "log/2026-03-14-log.md"
GENERATED = '[[generated]]\nname = "api"\npaths = ["out/api"]\ncommand = "make"\n'


def write_lock(clone):
    clone.git("add", "-A")
    files = tree_entries(clone.open(), clone.git("write-tree"), "src/types.ts", "gen", "vendor")
    clone.write({LOCK_PATH: format_lock(files)})


@pytest.fixture
def locked(clone):
    clone.write(FILES)
    write_lock(clone)
    clone.commit({".gitaudit/config.toml": CONFIG})
    return clone


@pytest.mark.parametrize(
    "files",
    [
        {"src/types.ts": "2"},
        {"gen/deep/new": "1"},
        {"gen/a": None},
        {"gen/a": None, "moved": "1"},
        {"plain": None, "gen/plain": "1"},
        {'gen/a "b"\nc é \udcff': "1"},
    ],
    ids=["edit", "add", "delete", "rename out", "rename in", "odd name"],
)
def test_a_change_needs_its_digest(locked, files):
    locked.write(files)
    assert judged_everywhere(locked) == {RULE}
    locked.git("reset", "--soft", "HEAD^")
    write_lock(locked)
    assert judged_everywhere(locked) == set()


def test_removing_a_file_that_was_never_locked_says_how(clone):
    clone.commit(FILES | {".gitaudit/config.toml": CONFIG})
    clone.commit({"gen/a": None})
    [found] = verify(clone.open()).violations
    assert found.rule == RULE and "Put it back" in found.hint


def test_a_mode_change(locked):
    (locked.path / "gen/a").chmod(0o755)
    assert judged_everywhere(locked) == {RULE}


def test_another_letter_case(locked):
    locked.write({"SRC/Types.ts": "2"})
    assert judged_everywhere(locked) == {RULE}


def test_a_link_in_place_of_a_parent_folder(locked):
    os.symlink("elsewhere", locked.path / "out")
    assert judged_everywhere(locked) == {RULE}


def test_the_lock_cannot_move_ahead_of_its_file(locked):
    locked.write({"gen/a": "2"})
    write_lock(locked)
    locked.write({"gen/a": "1"})
    assert judged_everywhere(locked) == {RULE}


def test_a_file_may_be_put_back_to_its_digest(locked):
    locked.commit({"gen/a": "by hand"})
    locked.write({"gen/a": "1"})
    assert judged_everywhere(locked) == set()


def test_a_change_of_policy_may_drop_the_digests_that_it_stops_guarding(locked):
    locked.write({".gitaudit/config.toml": "", LOCK_PATH: None})
    assert judged_everywhere(locked) == set()


def test_a_person_may_lock_a_group_with_no_command(locked):
    locked.write({"vendor/lib": "2"})
    write_lock(locked)
    assert judged_everywhere(locked) == set()


@pytest.mark.parametrize(
    ("files", "what", "hint"),
    [
        ({"gen/a": "2"}, "changed", "Edit schema.json instead, run `gitaudit regen types`"),
        ({"gen/b": "1"}, "added", "Edit schema.json instead"),
        ({"vendor/lib": None}, "removed", "`gitaudit regen --accept vendored`"),
    ],
)
def test_a_refusal_says_what_happened_and_what_to_run(locked, files, what, hint):
    locked.commit(files)
    [found] = verify(locked.open()).violations
    assert f"was {what} without" in found.message and hint in found.hint


def test_an_agent_is_told_how_to_undo_an_edit_and_an_addition(locked):
    base = locked.head
    locked.write({"vendor/lib": "2", "vendor/new file": "1"})
    locked.git("add", "-A")
    for found in judge_work(locked.open(), base, locked.git("write-tree")):
        locked.run("sh", "-c", found.hint.split("`")[1])
    assert locked.git("status", "--porcelain") == ""


def test_a_commit_cannot_unguard_what_it_edits(locked):
    locked.write({".gitaudit/config.toml": "", "gen/a": "2"})
    assert judged_everywhere(locked) == {RULE}


@pytest.mark.parametrize(("path", "refused"), [("gen/a", False), ("vendor/lib", True)])
def test_an_agent_may_lock_only_a_group_with_a_command(clone, path, refused):
    team = adopt(clone, FILES, CONFIG)
    clone.write({path: "2", "log.md": "# Log\n" + entry(1)})
    write_lock(clone)
    commit = clone.commit(None, record(), env=team.agent.env)
    assert verified(clone) == ({(commit, RULE)} if refused else set())


@pytest.mark.parametrize("tamper", [None, {"gen/a": "1"}, {"src/types.ts": "3"}])
def test_a_merge_answers_only_for_what_it_does_not_inherit(locked, tamper):
    locked.git("checkout", "-qb", "side")
    for path in ("gen/a", "src/types.ts"):
        locked.write({path: "2"})
        write_lock(locked)
        locked.commit()
        locked.git("checkout", "-q", "main")
    commit = merge(locked, "side", tamper)
    assert verified(locked) == ({(commit, RULE)} if tamper else set())


def test_the_lock_survives_any_path_and_a_windows_editor():
    entries = {path: TreeEntry("100644", "a" * 40) for path in ("a b", "100%", "x\ny", "é\udcff")}
    assert parse_lock(b"\xef\xbb\xbf" + format_lock(entries).replace(b"\n", b"\r\n")) == entries


class TestGenerated:
    def test_a_file_that_was_never_locked_cannot_just_be_removed(self, clone):
        clone.commit({CONFIG_PATH: GENERATED, "out/api": "1"})
        assert rules_broken_by(clone, {"out/api": None}) == {"generated-path"}

    def test_only_a_link_in_place_of_a_folder_is_refused_in_any_case(self, clone):
        clone.commit({CONFIG_PATH: GENERATED})
        os.symlink("README.md", clone.path / "AGENTS.md")
        assert rules_broken_by(clone, {"out": "a plain file"}) == set()
        assert rules_broken_by(clone, {"out": None}) == set()
        os.symlink("elsewhere", clone.path / "OUT")
        assert rules_broken_by(clone) == {"generated-path"}

    def test_the_lock_is_checked_beside_other_changes_and_only_for_guarded_files(self, clone):
        clone.commit({CONFIG_PATH: GENERATED})
        digest = TreeEntry("100644", "a" * 40)
        assert rules_broken_by(clone, {LOCK_PATH: format_lock({"plain": digest})}) == set()
        ahead = {LOCK_PATH: format_lock({"out/api": digest}), "log.md": TITLE}
        assert rules_broken_by(clone, ahead) == {"generated-path"}
        assert rules_broken_by(clone, {LOCK_PATH: format_lock({})}) == set()
