import pytest

from gitaudit.history.address import locate
from gitaudit.report.build import look_up
from gitaudit.report.detail import commit_detail
from gitaudit.review import authors
from gitaudit.review.write import add_comment
from gitaudit.runs import folders
from gitaudit.util.errors import GitauditError
from gitaudit.views.show import show_json, show_lines
from tests.support.nights import COMPLETE, Night
from tests.support.reports import hostile_night


def shown(clone, target, patches=True):
    repo = clone.open()
    lines = show_lines(repo, look_up(repo, target), 100, patches)
    return "\n".join("".join(text for text, _ in line) for line in lines)


@pytest.fixture
def night(clone):
    with Night(clone, rotate_at=300) as night:
        night.new_run("20260314-aaaa")
        night.switch("kept", start := night.head)
        kept = night.commit({"half.py": "half done\n"})
        night.switch("main", start)
        night.iteration("US-01", "failed", reason="pytest exited 1", kept=kept)
        night.iteration("US-01", files={"whole.py": "all done\n"})
        night.iteration("US-010", stop=COMPLETE)
    return night


@pytest.mark.parametrize(
    ("target", "kind", "numbers"),
    [
        ("us-01", "task", [1, 2]),
        ("US-010", "task", [3]),
        ("2026", "run", [1, 2, 3]),
        ("latest", "run", [1, 2, 3]),
        ("latest/2", "iteration", [2]),
        ("20260314-AAAA/1", "iteration", [1]),
        ("main~1", "iteration", [2]),
        ("main~3", "commit", []),
    ],
)
def test_what_a_word_names(clone, night, target, kind, numbers):
    repo = clone.open()
    document = show_json(repo, look_up(repo, target), patches=False)
    assert (document["kind"], document["attention"]) == (kind, [])
    assert [iteration["number"] for iteration in document["iterations"]] == numbers


def test_an_iteration_under_way_points_to_its_transcript(clone, night):
    repo = clone.open()
    folders.create_iteration(repo.common_dir, night.run, 4)
    with pytest.raises(GitauditError, match=f"{night.run}/4 began here"):
        look_up(repo, "latest/4")
    folders.create_iteration(repo.common_dir, newer := folders.create_run(repo.common_dir), 1)
    with pytest.raises(GitauditError, match=f"{newer} began here"):
        look_up(repo, "latest")


def test_it_does_not_send_the_reader_to_itself(clone):
    with Night(clone) as night:
        night.iteration("US-01", "blocked", reason="no key")
    assert "US-01 is blocked: no key\n" in shown(clone, "US-01")


@pytest.mark.parametrize(
    ("target", "message"),
    [
        ("US-1", "Did you mean US-01"),
        ("latest/9", "Its last is 3"),
        ("--all", "is not a run"),
        ("", "is not a run"),
    ],
)
def test_a_word_that_names_nothing(clone, night, target, message):
    with pytest.raises(GitauditError) as error:
        look_up(clone.open(), target)
    assert message in error.value.message + error.value.hint


def test_a_task_shows_each_attempts_entry_diff_and_kept_work(clone, night):
    text = shown(clone, "US-01")
    order = ["failed: pytest exited 1", "iteration 1", "+half done", "iteration 2", "+all done"]
    assert [text.index(part) for part in order] == sorted(text.index(part) for part in order)
    assert text.count("**Harness**") == 2, "a rotation must not show old entries as new"
    assert "log.md" not in text
    assert "+all done" not in shown(clone, "US-01", patches=False)


def test_a_commit_that_doctors_the_log_shows_what_it_removed(clone, night):
    night.commit({"log.md": "# Log\n"}, "Tidy up")
    night.save()
    text = shown(clone, "HEAD")
    assert "breaks log-append-only" in text
    assert "-- **Task**: US-010" in text


def test_a_long_diff_is_cut_and_says_so(clone):
    commit = clone.commit({"big": "line\n" * 1000})
    patch = commit_detail(clone.open(), commit, limit=500).patch
    assert len(patch) < 600
    assert patch.endswith(f"git show {commit[:12]}]")


def test_a_removed_sql_comment_is_coloured_as_a_removed_line(clone):
    clone.commit({"q.sql": "-- a/b\r\nselect 1;\r\n"})
    commit = clone.commit({"q.sql": "select 1;\r\n"})
    repo = clone.open()
    lines = list(show_lines(repo, look_up(repo, commit), 100, patches=True))
    assert [("--- a/q.sql", "bold")] in lines
    assert [("--- a/b", "red")] in lines


def test_hostile_text_cannot_act_on_the_terminal(clone):
    hostile_night(clone)
    for target in ("HEAD", "HEAD~1", "US-02", "HEAD~3"):
        assert "<script>" in (text := shown(clone, target))
        assert "\x1b" not in text


def test_a_long_line_of_an_entry_stays_behind_its_bar(clone):
    with Night(clone) as night:
        night.iteration("US-01", "failed", reason="word " * 30 + "end")
    entry = shown(clone, "US-01").partition("Log entry\n")[2].splitlines()
    assert all(line.startswith("  │ ") and len(line) <= 100 for line in entry)
    assert "".join(entry).count("word") == 30


@pytest.mark.parametrize("indent", [93, 94, 95, 200])
def test_a_deeply_indented_comment_keeps_its_words(clone, night, indent):
    repo = clone.open()
    text = f"See:\n{' ' * indent}far right"
    add_comment(repo, locate(repo, "latest/2"), authors.person(repo), text, None)
    assert "far right" in shown(clone, "latest/2")
