from datetime import UTC, datetime

import pytest

from gitaudit.gate.verify import verify
from gitaudit.gate.waivers import Waiver, format_waiver
from gitaudit.util.errors import GitauditError
from tests.support.gate import entry, record, verified
from tests.support.keys import UNSIGNED, adopt, ssh_key
from tests.support.nights import MAINTAINER, Night, key_file
from tests.support.reports import DAY


def test_json_holds_the_contract_and_the_exit_code_tells(clone):
    adopt(clone)
    assert clone.json("verify")["checked"] == 1
    commit = clone.commit({"log.md": "doctored\n"})
    (clone.path / "deep").mkdir()
    document = clone.json("-C", "deep", "verify", code=1)
    assert (document["schema"], document["checked"]) == (1, 2)
    [found] = document["violations"]
    assert (found["commit"], found["rule"], found["path"]) == (commit, "log-append-only", "log.md")


def test_a_pull_request_is_judged_by_its_base_and_annotated(clone):
    adopt(clone)
    base = clone.head
    clone.commit({"log.md": "100%\x1b[2J\n", ".gitaudit/config.toml": '[log]\npath = "x"'})
    said = clone.gitaudit("verify", "--onto", base, "--github", code=1).stdout
    assert said.startswith("::error file=log.md,line=1,title=log-append-only::")
    assert "\x1b" not in said and "of 1 commit" in said


@pytest.mark.parametrize(
    "arguments", [["nowhere..HEAD"], ["--onto", "nowhere"], ["--", "--output=x"]]
)
def test_a_wrong_range_is_a_wrong_call(clone, arguments):
    clone.commit()
    assert "hint:" in clone.gitaudit("verify", *arguments, code=64).stderr


def test_an_empty_repository_says_where_it_looked(clone):
    assert "No commits in HEAD" in clone.gitaudit("verify").stdout


def test_a_shallow_clone_cannot_prove_history(clone, tmp_path):
    clone.commit({"log.md": "one\n"})
    adopt(clone)
    clone.commit()
    shallow = clone.clone_to(tmp_path / "shallow", "--depth", "2")
    assert "git fetch --unshallow" in shallow.gitaudit("verify", code=64).stderr
    assert shallow.json("verify", "HEAD^..")["checked"] == 1


def test_a_partial_clone_is_not_fetched_blob_by_blob(clone, tmp_path):
    with Night(clone) as night:
        for number in range(40):
            night.iteration(f"US-{number}")
    clone.git("config", "uploadpack.allowFilter", "true")
    partial = clone.clone_to(tmp_path / "partial", "--filter=blob:none", "--bare")
    assert partial.json("verify")["checked"] == 41
    assert len(list(partial.path.glob("objects/pack/*.pack"))) < 10


def test_a_latin_1_message_and_a_submodule(clone):
    team = adopt(clone)
    clone.git("config", "i18n.commitEncoding", "ISO-8859-1")
    clone.write({"log.md": "# Log\n" + entry(1)})
    clone.git("add", "-A")
    clone.git("update-index", "--add", "--cacheinfo", f"160000,{clone.head},vendor")
    clone.git("config", "diff.ignoreSubmodules", "all")
    clone.git("commit", "-m", record("caf\udce9", "failed"), env=team.agent.env)
    assert verified(clone) == {(clone.head, "one-commit-per-task")}


def test_adoption_on_a_branch_counts_for_readers_before_it_lands(clone):
    clone.commit()
    clone.git("checkout", "-qb", "try-gitaudit")
    adopt(clone)
    unsigned = clone.commit(env=UNSIGNED)
    assert verified(clone) == {(unsigned, "signature")}


def test_a_branch_with_no_commits_yet_verifies_the_default_branch(clone):
    clone.commit({"log.md": "one\n"})
    edit = clone.commit({"log.md": "two\n"})
    clone.git("checkout", "-q", "--orphan", "fresh")
    assert verified(clone) == {(edit, "log-append-only")}


def test_progress_is_told_commit_by_commit(clone):
    clone.commit()
    clone.commit()
    told = []
    verify(clone.open(), progress=lambda *counts: told.append(counts))
    assert told == [(1, 2), (2, 2)]


def test_a_shallow_end_is_not_taken_for_history_before_adoption(clone, tmp_path):
    adopt(clone)
    clone.git("rm", "-rq", ".gitaudit")
    clone.commit(env=UNSIGNED)
    clone.commit({".gitaudit/config.toml": ""})
    with pytest.raises(GitauditError, match="shallow"):
        verified(clone.clone_to(tmp_path / "shallow", "--depth", "2"))


def test_a_real_root_in_a_shallow_clone_is_no_cut(clone, tmp_path):
    clone.commit()
    clone.commit()
    shallow = clone.clone_to(tmp_path / "shallow", "--depth", "1")
    root = shallow.git("commit-tree", "HEAD^{tree}", "-m", "Root")
    assert verify(shallow.open(), [root]).checked == 1


def test_verify_counts_what_it_judged_and_lists_every_waiver(clone):
    clone.commit()
    adopt(clone)
    edit = clone.commit({"log.md": ""})
    waivers = [Waiver(edit, rule, "Why") for rule in ("signature", "log-append-only")]
    for waiver in waivers:
        clone.commit(None, format_waiver(waiver))
    whole, part = verify(clone.open()), verify(clone.open(), [f"{edit}^!"])
    assert (whole.checked, whole.exempt, whole.waivers) == (4, 1, waivers)
    assert (part.checked, part.violations, part.waivers) == (1, [], waivers[1:])


def test_a_checked_out_branch_is_judged_by_the_default_branchs_policy(clone):
    adopt(clone)
    new = ssh_key("new")
    clone.git("checkout", "-qb", "side")
    clone.commit(new.file("developer"))
    work = clone.commit(env=new.env)
    assert verified(clone) == verified(clone, onto="main") == {(work, "signature")}
    assert verify(clone.open(), onto="side").checked == 0
    with pytest.raises(GitauditError, match="names no commit"):
        verify(clone.open(), onto="nowhere")


def test_a_branch_can_be_verified_where_there_is_no_default_one(clone):
    clone.git("switch", "-qc", "side")
    clone.commit({"log.md": "One\n"})
    edit = clone.commit({"log.md": "Two\n"})
    clone.git("switch", "-q", "--orphan", "unborn")
    assert verified(clone, "side") == {(edit, "log-append-only")}
    pinned = verified(clone, "side", root_keys=["A" * 40])
    assert pinned == {(edit, "log-append-only"), (None, "policy-change")}


def test_a_quarter_holds_its_last_day_and_names_what_was_trusted(clone):
    old_key = key_file("developer/left")
    with Night(clone, hours_ago=24 * 30, adopt=False) as night:
        night.adopt("developer/left")
        night.commit({"a": "before"}, by=None, seconds=5 * DAY)
        first = night.commit({"a": "first"}, by="developer/left", seconds=5 * DAY)
        since = datetime.fromtimestamp(night.clock, UTC).date()
        night.commit(dict.fromkeys(old_key), by=MAINTAINER)
        last = night.commit({"a": "last"}, by=None, seconds=5 * DAY)
        until = datetime.fromtimestamp(night.clock, UTC).date()
        night.commit({"a": "after"}, by=None, seconds=5 * DAY)
    found = clone.json("verify", "--since", since, "--until", until, code=1)
    assert (found["checked"], found["tip"], found["mainline"]) == (3, last, clone.head)
    assert [violation["commit"] for violation in found["violations"]] == [last]
    assert sorted(key["name"] for key in found["keys"]) == ["claude", "dev", "lead", "left"]
    said = clone.gitaudit("verify", first, "--since", since).stdout
    assert "1 commit checked" in said and "Only commits since" in said
