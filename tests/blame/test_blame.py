"""Blame says who wrote a line only as surely as the record does."""

import json

import pytest

from gitaudit.agents.events import Event
from gitaudit.config.config_toml import KEYS_PATH
from gitaudit.record import Cost
from gitaudit.util.errors import GitauditError
from tests.support.blaming import blame, origins, said
from tests.support.nights import AGENT, MAINTAINER, Night, key_file
from tests.support.reviewed import write_rows

UNPROVEN = "code not proven"
TASKS = "- [ ] T-1: Add up the cart\n  Round only once.\n"


@pytest.fixture
def shop(clone):
    """A person's line, one that took two attempts, and one whose record nobody signed."""
    with Night(clone) as night:
        night.commit({"tasks.md": "- [ ] T-1: Something else entirely\n"})
        night.iteration("T-1", source="tasks.md", cost=Cost(50))
        night.commit({"tasks.md": TASKS, "old.py": "by = 'hand'\n"})
        night.new_run()
        night.iteration("T-1", "failed", source="tasks.md", reason="pytest exited 1")
        night.new_run()
        night.iteration("T-1", source="tasks.md", files={"old.py": "by = 'hand'\ntotal = 1\n"})
        clone.landed = night.record
        night.new_run()
        text = "by = 'hand'\ntotal = 1\nforged = '\x1b[2J'\n"
        night.iteration("T-2", files={"old.py": text}, by=None)
        night.commit({"old.py": None, "shop/the cart.py": text}, "Rename")
    edit = Event("tool_call", "/work/old.py", "Write", "content: by = 'hand'\ntotal = 1")
    write_rows(clone, clone.landed.run, 1, [Event("model", "total = 1"), edit])
    return clone


def test_each_line_has_its_task_and_proof_through_a_rename(shop, tmp_path):
    path = "shop/the cart.py"
    expected = [(None, None, None), ("claude", "T-1", "proven"), ("claude", "T-2", "claim")]
    assert origins(shop, path) == expected
    assert origins(shop.clone_to(tmp_path / "bare", "--bare"), path) == expected
    assert origins(shop, "HEAD~2", "old.py") == expected[:2]
    text = said(shop, "blame", path)
    assert "Agents wrote 2 of 3 lines (67%)." in text
    assert "1 claim: no trusted key signed the record" in text
    assert "\x1b" not in text

    shop.write({path: f"\ufeffnew = 0\r\n{shop.read(path)}"})
    first, _, third, _ = blame(shop, path)["lines"]
    assert (first["commit"], first["agent"], first["text"]) == (None, None, "new = 0")
    assert (third["line"], third["original_line"], third["run"]) == (3, 2, shop.landed.run)
    assert "not committed yet" in said(shop, "blame", f"{path}:1")

    shallow = shop.clone_to(tmp_path / "shallow", "--depth=2")
    assert origins(shallow, path) == [(None, None, None)] * 3
    assert "3 not known: this shallow clone" in said(shallow, "blame", path)


def test_a_lines_story_has_the_attempts_of_its_own_task_and_the_row(shop):
    story = blame(shop, "shop/the cart.py:2")["story"]
    assert story["task"] == {"id": "T-1", "title": "Add up the cart", "body": "Round only once."}
    assert [each["status"] for each in story["attempts"]] == ["failed", "done"]
    assert story["cost_usd"] == 2
    assert story["row"] == {"address": f"{shop.landed.address}/2", "shows": "line"}
    text = said(shop, "show", "shop/the cart.py:2")
    for fact in ("old.py:2", "pytest exited 1", "1 of 1 passed", "no decision", "Round only once."):
        assert fact in text


def test_show_still_reads_an_agents_saved_output(shop):
    event = {
        "type": "assistant",
        "message": {"id": "m", "content": [{"type": "text", "text": "Hi"}]},
    }
    shop.commit({"saved.jsonl": json.dumps(event) + "\n"})
    shop.write({"untracked.txt": "Hello\n"})
    assert "model" in said(shop, "show", "saved.jsonl:1")
    assert "output" in said(shop, "show", "untracked.txt:1")


def test_a_retired_key_still_proves_and_a_revoked_or_later_one_does_not(clone):
    with Night(clone, adopt=False) as night:
        night.adopt("agent/old", "agent/stolen")
        text = ""
        for number, key in enumerate(("agent/old", "agent/stolen", "agent/later")):
            text += f"{key}\n"
            night.iteration(f"T-{number}", files={"a": text}, by=key)
        night.commit({"a": f"{text}no record\n"}, by=AGENT)
        gone = {f"{KEYS_PATH}/agent/{name}.pub": None for name in ("old", "stolen")}
        night.commit(gone | key_file("revoked/stolen") | key_file("agent/later"), by=MAINTAINER)
    assert [proof for _, _, proof in origins(clone, "a")] == ["proven", "claim", "claim", "proven"]


def test_moved_lines_are_followed_when_asked(clone):
    code = "".join(f"def a_long_enough_name_{number}(): return {number}\n" for number in range(3))
    with Night(clone) as night:
        night.iteration("T-1", files={"a.py": f"{code}rest\n"})
        night.commit({"a.py": "rest\n", "b.py": code})
    assert {task for _, task, _ in origins(clone, "b.py")} == {None}
    assert {task for _, task, _ in origins(clone, "-C", "b.py")} == {"T-1"}


def test_an_edit_that_git_passes_over_is_not_proven(clone):
    with Night(clone) as night:
        night.iteration("T-1", files={"a.py": "kept = 1\nlimit = 10\nstop()\n"})
        night.commit({"a.py": "top\nkept = 1\nlimit = 10\n    stop()\n"})
    expected = [None, "proven", "proven", UNPROVEN]
    assert [proof for *_, proof in origins(clone, "-w", "a.py")] == expected
    ignored = clone.commit({"a.py": "top\nkept = 1\nlimit = 99\n    stop()\n"})
    clone.write({"ignored": f"{ignored}\n"})
    clone.git("config", "blame.ignoreRevsFile", "ignored")
    assert origins(clone, "a.py")[1:3] == [("claude", "T-1", "proven"), ("claude", "T-1", UNPROVEN)]


def test_a_filtered_file_has_the_lines_that_git_stores(clone):
    clone.git("config", "filter.outputs.clean", "sed /output/d")
    clone.commit({".gitattributes": "book filter=outputs\n", "book": "output\ncode\n"})
    assert [line["text"] for line in blame(clone, "book")["lines"]] == ["code"]


def test_show_and_blame_know_a_staged_name_and_a_file_that_awaits_review(shop):
    shop.git("mv", "shop/the cart.py", "new.py")
    assert "T-1: Add up the cart" in said(shop, "show", "new.py:2:7")
    shop.git("checkout", "-qfB", "night")
    shop.git("checkout", "-qB", "main", "HEAD~3")
    for command in ("show", "blame"):
        with pytest.raises(GitauditError) as refusal:
            said(shop, command, "shop/the cart.py:2")
        assert "gitaudit blame night" in refusal.value.hint


def test_bad_input_is_named(clone):
    clone.commit({"a": "one\n", "empty": "", "binary": b"\0", "folder/b": ""})
    clone.write({"untracked": "one\n"})
    assert "0 of 0 lines" in said(clone, "blame", "empty")
    for words, message in {
        "a:2": "a has no line 2",
        "a:0": "a has no line 0",
        "missing": "has no file missing",
        "folder": "has no file folder",
        "binary": "not text",
        "untracked": "git does not track untracked",
        "nowhere a": "nowhere names no commit",
        "HEAD a a": "one file",
        "../a": "not a path inside",
    }.items():
        with pytest.raises(GitauditError, match=message):
            said(clone, "blame", *words.split())
