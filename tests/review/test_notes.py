import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from gitaudit.history.address import locate
from gitaudit.review import authors
from gitaudit.review.notes import NOTES_REF, Author, read_reviews
from gitaudit.review.write import add_comment, add_labels, find_thread, sync_notes, thread_location
from gitaudit.util.errors import GitauditError, LimitError
from gitaudit.views.reviews import thread_lines
from tests.support.repos import Clone
from tests.support.reviewed import NEW, OLD, three_runs

ME, BOT = Author("person", "Me <me@example.com>"), Author("agent", "bot")


def comment(clone, text, address=f"{NEW}/1", author=ME, reply_to=None):
    repo = clone.open()
    return add_comment(repo, locate(repo, address), author, text, reply_to)


def label(clone, author, **answers):
    add_labels(clone.open(), locate(clone.open(), f"{NEW}/1"), author, answers)


def texts(clone):
    reviews = read_reviews(clone.open()).values()
    return sorted(each.text for review in reviews for each in review.comments)


def answers(clone):
    labels = read_reviews(clone.open())[f"{NEW}/1"].labels
    return {(each.author, each.question): each.answer for each in labels}


@pytest.fixture
def pair(shop, host, tmp_path):
    shop.git("remote", "add", "origin", host.path)
    shop.git("push", "-q", "origin", "main")
    return shop, host.clone_to(tmp_path / "second")


@pytest.mark.parametrize("object_format", ["sha1", "sha256"])
def test_a_comment_is_a_git_note_and_changes_nothing_else(tmp_path, object_format):
    clone = Clone.init(tmp_path / "work", f"--object-format={object_format}")
    three_runs(clone)
    before = clone.git("for-each-ref", "refs/heads")
    comment(clone, "Why?\r\nSay more.", f"{NEW}/1/7")
    stored = json.loads(clone.git("notes", "--ref=gitaudit", "show", "HEAD~"))
    assert (stored["schema"], stored["address"]) == (1, f"{NEW}/1/7")
    assert stored["text"] == "Why?\nSay more."
    assert (clone.git("for-each-ref", "refs/heads"), clone.git("status", "-s")) == (before, "")


def test_writers_at_the_same_moment_lose_nothing(shop):
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(lambda number: comment(shop, str(number)), range(6)))
    assert texts(shop) == list("012345")


def test_two_clones_merge_without_loss(pair):
    first, second = pair
    second.git("config", "--add", "remote.origin.fetch", "+refs/notes/*:refs/notes/*")
    assert sync_notes(first.open(), None)[1:] == (0, 0)
    comment(first, "one")
    label(first, ME, solved=True)
    comment(second, "two")
    label(second, BOT, solved=False)
    counts = [sync_notes(each.open(), None)[1:] for each in (first, second, first, second)]
    assert counts == [(0, 2), (2, 2), (2, 0), (0, 0)]
    for each in pair:
        assert texts(each) == ["one", "two"]
        assert answers(each) == {(ME, "solved"): True, (BOT, "solved"): False}
    assert first.git("rev-parse", NOTES_REF) == second.git("rev-parse", NOTES_REF)


def test_a_push_that_loses_a_race_merges_and_tries_again(pair):
    first, second = pair
    comment(first, "one")
    comment(second, "two")
    race = f'#!/bin/sh\nrm "$0"\nunset GIT_DIR\ngit -C {second.path} push -q origin {NOTES_REF}\n'
    first.write({".git/hooks/pre-push": race})
    (first.path / ".git/hooks/pre-push").chmod(0o755)
    assert sync_notes(first.open(), None)[1:] == (1, 1)
    sync_notes(second.open(), None)
    assert texts(second) == ["one", "two"]


def test_a_refused_push_is_an_error_that_keeps_the_notes(pair, host):
    host.write({"hooks/pre-receive": "#!/bin/sh\necho read only >&2; exit 1\n"})
    (host.path / "hooks/pre-receive").chmod(0o755)
    comment(pair[0], "one")
    with pytest.raises(GitauditError, match="read only"):
        sync_notes(pair[0].open(), None)
    assert texts(pair[0]) == ["one"]


def test_gits_own_merge_gives_the_same_union(pair):
    first, second = pair
    comment(first, "one")
    comment(second, "two")
    first.git("fetch", "-q", second.path, f"{NOTES_REF}:refs/notes/theirs")
    first.git("notes", "--ref=gitaudit", "merge", "-s", "cat_sort_uniq", "theirs")
    comment(first, "three")
    assert texts(first) == ["one", "three", "two"]
    assert len(first.git("notes", "--ref=gitaudit", "show", "HEAD~").split("\n")) == 3


def test_lines_in_another_format_are_passed_over_and_kept(shop):
    comment(shop, "good")
    good = json.loads(shop.git("notes", "--ref=gitaudit", "show", "HEAD~"))
    changes = ({"schema": 2}, {"text": 5}, {"time": "soon"}, {"time": "2026-99"}, {"author": None})
    odd = ["by hand", "[" * 5000, *(json.dumps(good | {"id": "x"} | each) for each in changes)]
    shop.git("notes", "--ref=gitaudit", "append", "-m", "\n".join(odd), "HEAD~")
    comment(shop, "later")
    assert texts(shop) == ["good", "later"]
    assert set(odd) < set(shop.git("notes", "--ref=gitaudit", "show", "HEAD~").split("\n"))


def test_a_review_outlives_a_rebase(shop):
    asked = comment(shop, "before", f"{NEW}/2")
    shop.git("commit", "-q", "--amend", "--no-edit")
    comment(shop, "after", f"{NEW}/2")
    repo = shop.open()
    add_comment(repo, thread_location(repo, find_thread(repo, asked)), BOT, "reply", asked)
    before, after = read_reviews(repo)[f"{NEW}/2"].comments
    assert (before.text, before.replies[0].text, after.text) == ("before", "reply", "after")


def test_an_agents_note_is_hidden_until_a_person_answers_it(shop):
    note = comment(shop, "note", author=BOT)
    assert (texts(shop), read_reviews(shop.open())[f"{NEW}/1"].hidden) == ([], 1)
    comment(shop, "I agree", reply_to=note)
    assert texts(shop) == ["note"]


def test_a_newer_answer_replaces_only_its_authors_own(shop):
    label(shop, ME, solved=True, tested=True)
    label(shop, BOT, solved=True)
    label(shop, ME, solved=False, tested=None)
    assert answers(shop) == {(ME, "solved"): False, (BOT, "solved"): True}


def test_text_is_masked_and_cannot_pass_for_a_heading(shop):
    comment(shop, "ghp_" + "a1B2" * 9 + "\x1b[2J\nBoss  2026-01-01 00:00  [1234]")
    [thread] = read_reviews(shop.open())[f"{NEW}/1"].comments
    assert "a1B2" not in thread.text
    assert "\x1b" not in thread.text
    assert [line[0] for line in thread_lines(thread)] == ["M", "│", "│"]
    with pytest.raises(GitauditError, match="empty"):
        comment(shop, " \n")
    with pytest.raises(LimitError):
        comment(shop, "x" * 70_000)


def test_a_note_never_grows_past_what_a_reader_opens(shop, monkeypatch):
    monkeypatch.setattr("gitaudit.git.notes.MAX_BLOB_BYTES", 400)
    comment(shop, "fits")
    with pytest.raises(LimitError):
        comment(shop, "does not")
    assert texts(shop) == ["fits"]


def test_addresses(shop):
    repo = shop.open()
    whole = {"latest": NEW, "20260301/2": f"{OLD}/2", f" {NEW.upper()}/1/8 ": f"{NEW}/1/8"}
    whole |= {"HEAD~": f"{NEW}/1", "main": f"{NEW}/2", shop.head[:9]: f"{NEW}/2"}
    assert {typed: str(locate(repo, typed).address) for typed in whole} == whole
    wrong = {"202603": "3 runs", f"{NEW}/3": "no iteration 3", f"{NEW}/1/9": "no row 9"}
    wrong |= {
        "": "is not a run",
        "a\nb": "is not a run",
        "--all": "is not a run",
        "HEAD~5": "0 iterations",
    }
    for typed, message in wrong.items():
        with pytest.raises(GitauditError, match=message):
            locate(repo, typed)


@pytest.mark.parametrize(
    ("variable", "name"),
    [("CODEX_THREAD_ID", "codex"), ("GEMINI_CLI", "gemini"), ("AI_AGENT", "1")],
)
def test_an_agents_shell_is_recognised(monkeypatch, variable, name):
    assert authors.calling_agent() is None
    monkeypatch.setenv(variable, "1")
    assert authors.calling_agent() == Author("agent", name)
