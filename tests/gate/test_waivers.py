import pytest

from gitaudit.commits.user_commit import commit_as_user, refuse_uncommitted
from gitaudit.commits.waive import waive
from gitaudit.gate.waivers import read_waivers
from gitaudit.util.errors import GitauditError
from tests.support.keys import adopt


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


def test_a_waiver_is_made_only_for_a_commit_of_this_branch_and_with_a_reason(clone):
    adopt(clone)
    edit = clone.commit({"log.md": ""})
    with pytest.raises(GitauditError, match="needs a reason"):
        waive(clone.open(), edit, "log-append-only", " ")
    waive(clone.open(), edit, "log-append-only", f"Leaked ghp_{'a1' * 18}")
    assert clone.git("log", "-1", "--format=%B").endswith("Reason: Leaked [masked]")
    clone.git("reset", "--hard", f"{edit}^")
    with pytest.raises(GitauditError, match="commit of this branch"):
        waive(clone.open(), edit, "log-append-only", "Why")


def test_uncommitted_edits_are_refused_or_taken_as_they_are(clone):
    clone.commit({"a": "1", "b": "1"})
    clone.write({"a": "2"})
    refuse_uncommitted(clone.open())
    refuse_uncommitted(clone.open(), "b")
    with pytest.raises(GitauditError, match=r"^a has changes"):
        refuse_uncommitted(clone.open(), "a", "b")
    commit_as_user(clone.open(), {}, "Change\n", ["a"])
    assert clone.git("show", "HEAD:a") == "2"


def test_with_no_keys_a_revert_that_cut_the_log_can_be_waived_and_is_reported(clone):
    clone.commit({"log.md": "# Log\n", ".gitaudit/config.toml": ""})
    clone.commit({"log.md": "# Log\n\n## 2027-01-01\nWork\n"})
    clone.git("revert", "--no-edit", "HEAD")
    clone.gitaudit("verify", code=1)
    clone.gitaudit("waive", "HEAD", "log-append-only", "--reason", "Reverted by hand")
    clone.gitaudit("verify")
    [item] = clone.json("report", "--since", "1d")["attention"]
    assert item["kind"] == "waiver" and item["message"].startswith("Someone with no key")
