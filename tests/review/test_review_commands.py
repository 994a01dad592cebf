import json

import pytest

from gitaudit.review.checklist import parse_checklist
from gitaudit.util.errors import GitauditError
from tests.support.reviewed import NEW, OLD

QUESTION = b'[[question]]\nid = "fast"\ntext = "Is it fast?"\n'


def test_a_conversation_from_scripts_reaches_show_and_the_report(shop):
    asked = shop.json("comment", "add", "latest/1/7", "Why a cent?")["id"]
    in_claude = {"CLAUDECODE": "1"}
    shop.gitaudit(
        "comment", "add", "--reply-to", asked[:6], "-", input="Rounding.\n", env=in_claude
    )
    shop.gitaudit("comment", "add", f"{NEW}/1", "Note to self", env=in_claude)
    shop.gitaudit("label", "set", f"{NEW}/1", "solved=no")
    listed = shop.json("comment", "list", NEW)
    [thread] = listed["comments"]
    assert thread["author"] == {"kind": "person", "name": "Test User <user@example.com>"}
    assert (thread["replies"][0]["author"], listed["hidden"]) == (
        {"kind": "agent", "name": "claude"},
        1,
    )
    assert "Note to self" in shop.gitaudit("comment", "list", "--agent-notes").stdout
    assert "No comments" in shop.gitaudit("comment", "list", f"{NEW}/1/2").stdout
    for command in (("show", f"{NEW}/1"), ("report", "--all"), ("show", f"{NEW}/1/7")):
        shown = shop.gitaudit(*command, code=None).stdout
        assert shown.index("Why a cent?") < shown.index("Rounding."), command
        assert "Note to self" not in shown
        assert "Did it do what the task asked?" in shown or command[1].endswith("/7")


def test_labels_export_with_who_gave_each(shop):
    shop.write({".gitaudit/checklist.toml": QUESTION})
    shop.gitaudit("label", "set", "HEAD", "FAST=Yes")
    shop.gitaudit("label", "set", "--agent", "judge.py", f"{OLD}/1", "fast=no")
    rows = [json.loads(line) for line in shop.gitaudit("label", "export").stdout.splitlines()]
    assert [
        (row["address"], row["text"], row["answer"], row["author"]["kind"]) for row in rows
    ] == [
        (f"{OLD}/1", "Is it fast?", False, "agent"),
        (f"{NEW}/2", "Is it fast?", True, "person"),
    ]
    assert (rows[1]["iteration"]["commit"], rows[1]["iteration"]["task"]) == (shop.head, "US-03")


def test_wrong_calls_name_the_cause_and_store_nothing(shop):
    calls = {
        "comment add latest two words": "in quotes",
        "comment add --reply-to abc text": "no comments have",
        "comment sync": "no remote",
        "label set latest/1 solved=yes speed=no": "no question 'speed'",
        "label set latest/1 solved=maybe": "not an answer",
        "label set latest solved=yes": "whole run",
    }
    for call, cause in calls.items():
        assert cause in shop.gitaudit(*call.split(), code=64).stderr
    assert not shop.git("for-each-ref", "refs/notes")


def test_a_checklist_as_people_save_it():
    saved = b"\xef\xbb\xbf" + QUESTION.replace(b"\n", b"\r\n").replace(
        b'id = "fast"', b'ID="Fast "'
    )
    assert parse_checklist(saved) == {"fast": "Is it fast?"}
    wrong = {QUESTION * 2: "question 2 uses", b"": "no question", QUESTION[:25]: "needs a text"}
    for data, cause in wrong.items():
        with pytest.raises(GitauditError, match=cause):
            parse_checklist(data)
