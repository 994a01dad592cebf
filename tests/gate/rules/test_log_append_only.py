import os

import pytest

from gitaudit.config.config_toml import CONFIG_PATH
from gitaudit.gate.verify import verify
from gitaudit.util.errors import GitauditError
from tests.support.gate import (
    entry,
    judged_everywhere,
    merge,
    pushed,
    rules_broken_by,
    staged,
    verified,
)
from tests.support.nights import Night

RULE = "log-append-only"
LOG = "# Log\n" + entry(1) + entry(2)
ARCHIVE = "log/2026-03-14-log.md"

REFUSED = {
    "edited": {"log.md": LOG.replace("**: 1", "**: one")},
    "removed": {"log.md": "# Log\n" + entry(2)},
    "reordered": {"log.md": "# Log\n" + entry(2) + entry(1)},
    "inserted": {"log.md": "# Log\n" + entry(1) + entry(3) + entry(2)},
    "emptied": {"log.md": ""},
    "deleted": {"log.md": None},
    "renamed": {"log.md": None, "journal.md": LOG},
    "twin folder": {"LOG.md/x": "# Forged\n"},
    "twin": {"LOG.md": "# Forged\n"},
    "rotated with an edit": {"log.md": "# Log\n" + entry(2), ARCHIVE: entry(1, "other")},
    "rotated in part": {"log.md": "# Log\n- None\n" + entry(2), ARCHIVE: entry(1)[:-7]},
    "rotated out of the archive": {"log.md": "# Log\n" + entry(2), "log/notes.md": entry(1)},
}
ACCEPTED = {
    "appended": {"log.md": LOG + entry(3)},
    "saved on Windows": {"log.md": "\ufeff" + (LOG + entry(3)).replace("\n", "\r\n")},
    "final newline lost": {"log.md": LOG[:-1]},
    "rotated": {"log.md": "# Log\n" + entry(2) + entry(3), ARCHIVE: entry(1)},
    "rotated whole": {"log.md": "# Log\n", ARCHIVE: entry(1) + entry(2)},
    "another log folder file": {"log/server.txt": "x"},
}
TITLE = "# Log\n"
E1, E2, E3 = (entry(number) for number in (1, 2, 3))


@pytest.fixture
def logged(clone):
    clone.commit({"log.md": LOG})
    return clone


@pytest.mark.parametrize("case", [*REFUSED, *ACCEPTED])
def test_every_gate_gives_the_same_verdict(logged, case):
    logged.write((REFUSED | ACCEPTED)[case])
    assert judged_everywhere(logged) == ({RULE} if case in REFUSED else set())


def test_the_first_commit_is_accepted(clone):
    clone.write({"log.md": LOG})
    assert staged(clone) == set()


def test_a_symlink_is_no_log_even_if_its_target_is_the_old_text(clone):
    clone.commit({"log.md": "target"})
    os.unlink(clone.path / "log.md")
    os.symlink("target", clone.path / "log.md")
    assert judged_everywhere(clone) == {RULE}


@pytest.mark.parametrize("archive", [None, entry(1, "other"), entry(0) + entry(1)])
def test_archives_only_grow(clone, archive):
    clone.commit({"log.md": "# Log\n", ARCHIVE: entry(1)})
    clone.write({ARCHIVE: archive})
    assert judged_everywhere(clone) == {RULE}


def test_an_edit_is_refused_though_a_later_commit_undoes_it(logged):
    before = logged.head
    edit = logged.commit({"log.md": LOG + "slipped in\n"})
    undo = logged.commit({"log.md": LOG})
    assert edit != undo and pushed(logged, before) == {(undo, RULE)}


def test_attributes_and_settings_change_no_verdict(logged, monkeypatch):
    for setting in [
        "log.showSignature=true",
        "diff.noprefix=true",
        "color.ui=always",
        "core.quotePath=true",
        "diff.ignoreSubmodules=all",
        "core.commentChar=G",
        "trailer.separators=%",
        "diff.renames=copies",
    ]:
        logged.git("config", *setting.split("="))
    monkeypatch.setenv("LANGUAGE", "de")
    monkeypatch.setenv("LC_ALL", "de_DE.UTF-8")
    logged.write({".gitattributes": "log.md -diff\n", "log.md": "rewritten\n"})
    assert judged_everywhere(logged) == {RULE}


def test_a_replace_ref_hides_nothing(logged):
    clean = logged.commit({"a": "1"})
    logged.git("reset", "--hard", "HEAD^")
    edit = logged.commit({"log.md": "rewritten\n"})
    logged.git("replace", edit, clean)
    assert verified(logged) == {(edit, RULE)}


def test_a_tree_that_lists_the_log_twice_is_a_rewrite(logged):
    forged = logged.git("hash-object", "-w", "--stdin", input="forged\n")
    listing = logged.git("ls-tree", "HEAD") + f"\n100644 blob {forged}\tlog.md\n"
    tree = logged.git("mktree", input=listing)
    commit = logged.git("commit-tree", tree, "-p", "HEAD", "-m", "Twice")
    assert pushed(logged, logged.head, {"main": commit}) == {(commit, RULE)}


def test_a_refusal_names_the_lines_and_the_fix(logged):
    before = logged.head
    logged.commit({"log.md": LOG.replace("**: 2", "**: two")})
    [found] = verify(logged.open()).violations
    assert (found.path, found.lines) == ("log.md", ("-10: - **Task**: 2", "+10: - **Task**: two"))
    logged.run("sh", "-c", found.hint.split("`")[1])
    assert logged.git("diff", before) == ""


def test_a_submodule_is_no_log_and_a_log_may_take_its_place(logged):
    logged.git("update-index", "--cacheinfo", f"160000,{'1' * 40},log.md")
    logged.git("commit", "-qm", "Swap")
    swap = logged.head
    logged.git("update-index", "--force-remove", "log.md")
    logged.commit()
    [found] = verify(logged.open()).violations
    assert (found.commit, found.message) == (swap, "is no longer a plain file")


def test_a_first_commit_cannot_make_the_log_a_link(clone):
    os.symlink("elsewhere", clone.path / "log.md")
    assert staged(clone) == {RULE}


@pytest.mark.parametrize("archive", ["deleted", "a link"])
def test_an_entry_is_not_rotated_into_what_is_no_archive(clone, archive):
    clone.commit({"log.md": LOG, ARCHIVE: ""})
    clone.write({"log.md": "# Log\n" + entry(2), ARCHIVE: None})
    if archive == "a link":
        os.symlink(entry(1), clone.path / ARCHIVE)
    clone.commit()
    said = {found.path: found.message for found in verify(clone.open()).violations}
    assert said.keys() == {"log.md", ARCHIVE}
    assert ("deleted" in said[ARCHIVE]) == (archive == "deleted")


def test_a_long_history_is_read_ahead_with_the_same_verdicts(clone):
    edits = set()
    with Night(clone, adopt=False) as night:
        log = LOG
        for number in range(30):
            log = (log.replace("None", "Some", 1) if number % 10 == 5 else log) + entry(number)
            commit = night.commit({"log.md": log})
            edits |= {(commit, RULE)} if number % 10 == 5 else set()
    assert verified(clone) == edits


def test_a_log_that_git_has_lost_is_an_error_and_no_verdict(logged):
    logged.commit({"log.md": "rewritten\n"})
    blob = logged.git("rev-parse", "HEAD^:log.md")
    os.unlink(logged.path / ".git/objects" / blob[:2] / blob[2:])
    with pytest.raises(GitauditError, match=f"{blob} is not in this repository"):
        verified(logged)


def test_the_log_may_be_anywhere_and_newest_first(clone):
    path = ".agent/logs/LOG.md"
    config = f'[log]\npath = "{path}"\ngrows = "top"\nheader_ends = "## Log"\n'
    clone.commit({".gitaudit/config.toml": config, path: "Done: 1\n## Log\n" + entry(1)})
    clone.write({path: "Done: 2\n## Log\n" + entry(2) + entry(1), "log.md": "free\n"})
    assert judged_everywhere(clone) == set()
    clone.append(path, entry(3))
    assert judged_everywhere(clone) == {RULE}


class TestMerges:
    @pytest.fixture
    def forked(self, logged):
        logged.git("checkout", "-qb", "side")
        logged.commit({"log.md": LOG + entry(4)})
        logged.git("checkout", "-q", "main")
        logged.commit({"log.md": LOG + entry(3)})
        return logged

    @pytest.mark.parametrize(
        "log", [LOG + entry(3) + entry(4), LOG + entry(4) + entry(3) + entry(5)]
    )
    def test_both_sides_entries_in_either_order(self, forked, log):
        forked.git("merge", "side", code=1)
        forked.write({"log.md": log})
        assert judged_everywhere(forked) == set()

    @pytest.mark.parametrize(
        "log",
        [
            LOG + entry(3),
            LOG + entry(4),
            LOG.replace("**: 1", "**: one") + entry(3) + entry(4),
            LOG.replace("**: 1", "**: 1\n- slipped in") + entry(3) + entry(4),
            "# Log\n" + entry(2) + entry(1) + entry(3) + entry(4),
            "# Log\n" + entry(1) + entry(9) + entry(2) + entry(3) + entry(4),
            "# Log\n" + entry(1) + entry(4) + entry(2) + entry(3),
            "# Log\nslipped in\n" + entry(1) + entry(2) + entry(3) + entry(4),
            LOG + entry(3).removesuffix("- None\n") + entry(4),  # what merge=union leaves
        ],
    )
    def test_damage_made_only_in_the_merge(self, forked, log):
        forked.git("merge", "side", code=1)
        forked.write({"log.md": log})
        assert judged_everywhere(forked) == {RULE}

    def test_the_merge_itself_may_rotate(self, forked):
        log = "# Log\n" + entry(2) + entry(3) + entry(4)
        merge(forked, "side", {"log.md": log, ARCHIVE: entry(1)})
        assert verified(forked) == set()

    @pytest.mark.parametrize(
        "files",
        [{ARCHIVE: entry(2), "log/2026-03-15-log.md": entry(1)}, {ARCHIVE: f"## Log\n{entry(2)}"}],
        ids=["moved to another", "above a header's end"],
    )
    def test_no_entry_leaves_an_archive_in_a_merge(self, clone, files):
        marker = "## Log\n" if len(files) == 1 else ""
        config = '[log]\nheader_ends = "## Log"'
        clone.commit({".gitaudit/config.toml": config, ARCHIVE: entry(1) + marker + entry(2)})
        side = clone.git("commit-tree", "HEAD^{tree}", "-p", "HEAD", "-m", "Side")
        commit = merge(clone, side, files)
        assert verified(clone) == {(commit, RULE)}

    def test_a_header_stays_editable_in_a_merge(self, clone):
        config = '[log]\nheader_ends = "## Log"'
        clone.commit({".gitaudit/config.toml": config, "log.md": "Old\n## Log\n"})
        side = clone.git("commit-tree", "HEAD^{tree}", "-p", "HEAD", "-m", "Side")
        merge(clone, side, {"log.md": "New\n## Log\n"})
        assert verified(clone) == set()

    def test_strategy_ours_drops_entries(self, forked):
        commit = merge(forked, "side", None, "-s", "ours")
        assert verified(forked) == {(commit, RULE)}

    def test_an_octopus_answers_for_every_parent(self, forked):
        other = forked.git("commit-tree", "main^^{tree}", "-p", "main^", "-m", "Other")
        parents = ("-p", "main", "-p", other, "-p", "side")
        commit = forked.git("commit-tree", "main^{tree}", *parents, "-m", "Octopus")
        assert pushed(forked, forked.head, {"main": commit}) == {(commit, RULE)}

    def test_a_second_root_brings_its_entries(self, logged):
        logged.git("checkout", "-q", "--orphan", "other")
        logged.commit({"log.md": "# Log\n" + entry(7)})
        logged.git("checkout", "-q", "main")
        unrelated = "--allow-unrelated-histories"
        bad = merge(logged, "other", {"log.md": "# Log\n" + entry(7)}, unrelated)
        assert verified(logged) == {(bad, RULE)}
        logged.git("reset", "--hard", "HEAD^")
        merge(logged, "other", {"log.md": LOG + entry(7)}, unrelated)
        assert verified(logged) == set()


class TestArchivesAndLookAlikes:
    def test_a_newest_first_archive_may_grow_at_either_end(self, clone):
        clone.commit({CONFIG_PATH: '[log]\ngrows = "top"', ARCHIVE: E1})
        assert rules_broken_by(clone, {ARCHIVE: E2 + E1}) == set()
        assert rules_broken_by(clone, {ARCHIVE: E2 + E1 + E3}) == set()
        assert rules_broken_by(clone, {ARCHIVE: E2 + E3}) == {"log-append-only"}

    def test_an_entry_may_leave_the_log_for_an_archive_and_never_leave_that(self, clone):
        later = "log/2026-03-15-log.md"
        clone.commit({"log.md": TITLE + E1 + E2, ARCHIVE: E1, later: E3})
        assert rules_broken_by(clone, {"log.md": TITLE + E2}) == set()
        assert rules_broken_by(clone, {ARCHIVE: "", later: E3 + E1}) == {"log-append-only"}

    def test_a_link_is_no_archive_to_rotate_into(self, clone):
        (clone.path / "log").mkdir()
        os.symlink(E1, clone.path / ARCHIVE)
        clone.commit({"log.md": TITLE + E1})
        assert rules_broken_by(clone, {"log.md": TITLE}) == {"log-append-only"}

    def test_a_twin_is_refused_only_beside_the_real_file_and_may_be_removed(self, clone):
        clone.commit({CONFIG_PATH: '[log]\npath = "Docs/LOG.md"\narchive = "Old"'})
        assert rules_broken_by(clone, {"docs/log.md": "x"}) == set()
        clone.commit({"Docs/LOG.md": TITLE, "Old/2026-03-14-log.md": E1})
        assert rules_broken_by(clone, {"docs/log.md": "y"}) == {"log-append-only"}
        assert rules_broken_by(clone, {"docs/log.md": None}) == set()
        assert rules_broken_by(clone, {"old/2026-03-14-log.md": E2}) == {"log-append-only"}
        assert rules_broken_by(clone, {"old/2026-03-15-log.md": E2}) == set()
        assert rules_broken_by(clone, {"DOCS": "a file"}) == {"log-append-only"}
