"""Real pushes to a guarded host, by people who follow each refusal's mend to the letter."""

import re

import pytest

from gitaudit.setup.guard import guard
from gitaudit.setup.hooks.install import install_hooks
from tests.support.gate import entry
from tests.support.keys import UNSIGNED, adopt

LOG = "# Log\n" + entry(1)


@pytest.fixture
def team(clone, host):
    team = adopt(clone, {"log.md": LOG})
    install_hooks(host.open())
    install_hooks(clone.open())
    clone.git("remote", "add", "origin", host.path)
    clone.git("push", "-qu", "origin", "main")
    return team


def refusal(clone, *options):
    return clone.run("git", "push", *options, code=1).stderr


def follow(clone, rule, command):
    said = refusal(clone).partition(f"{rule} ")[2]
    clone.run("sh", "-c", re.search(f"hint: .*`({command}[^`]*)`", said)[1])


def test_a_pull_merge_across_a_change_of_policy(team, clone, host, tmp_path):
    theirs = host.clone_to(tmp_path / "theirs")
    team.developer.configure(theirs)
    theirs.commit({"work": "1"})
    clone.commit({".gitaudit/config.toml": "format = 1\nprotected = []\n"})
    clone.git("push")
    theirs.git("pull", "--no-rebase", "--no-edit")
    follow(theirs, "policy-change", "git rebase")
    theirs.git("push")
    assert host.git("show", "main:work") == "1"


def test_an_unsigned_commit(team, clone, host):
    clone.commit({"work": "1"}, env=UNSIGNED)
    follow(clone, "signature", "git commit")
    clone.git("push")
    assert host.head == clone.head


@pytest.mark.parametrize("replay", [["cherry-pick", "side"], ["rebase", "main", "side"]])
def test_an_edit_replayed_past_pre_commit_stops_at_pre_push(team, clone, replay):
    clone.git("switch", "-c", "side")
    clone.commit({"log.md": "doctored\n"}, "Edit", "--no-verify")
    clone.git("switch", "main")
    clone.commit({"work": "1"})
    clone.git(*replay)
    said = refusal(clone, "origin", "HEAD:main")
    assert "log-append-only" in said and "remote:" not in said


def test_odd_file_names_meet_every_hook(team, clone):
    names = ["gen/a b", 'gen/"quoted"', "gen/two\nlines", "gen/café", "gen/caf\udce9"]
    clone.commit(dict.fromkeys(names, "generated"))
    assert len(guard(clone.open(), ["gen"]).files) == len(names)
    clone.git("push")
    clone.write(dict.fromkeys(names, "by hand"))
    refusals = [clone.run("git", "commit", "-am", "Edit", code=1).stderr]
    clone.git("commit", "-qam", "Edit", "--no-verify")
    refusals += [refusal(clone), refusal(clone, "--no-verify")]
    assert [said.count("generated-path") for said in refusals] == [len(names)] * 3
