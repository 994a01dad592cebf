"""The words that hold a task back, and the same words where they only name a feature."""

import pytest

from tests.support.task_lists import loaded, order, standing


@pytest.mark.parametrize(
    ("title", "state"),
    [
        ("**DEFERRED** move to the new queue", "skipped"),
        ("**Blocked:** Rotate the keys", "blocked"),
        ("[P] [US1] DEFERRED: Add a switch", "skipped"),
        ("Load test (cancelled)", "skipped"),
        ("Load test _(Deferred)_", "skipped"),
        ("Load test (skipped, no database here)", "skipped"),
        ("Load test - postponed until May", "skipped"),
        ("Load test **ON HOLD**", "blocked"),
        ("Sample files — blocked on a licence", "blocked"),
        ("Sample files; blocked by #123", "blocked"),
        ("Sample files. **Blocked:** no licence", "blocked"),
        ("Sample files\n  **Blocked:** no licence", "blocked"),
        ("Sample files\n  **Blocked:** No, not any more", "open"),
        ("Add badges\n  - Blocked: red", "open"),
        ("Show the counts (skipped, failed, passed) in the summary", "open"),
        ("Add states (blocked, active)", "open"),
        ("Render `[skipped]` in grey", "open"),
        ("Link to [blocked](blocked.md)", "open"),
        ("Show **blocked** users", "open"),
        ("Blocked users cannot post", "open"),
        ("Orders — cancelled orders are hidden", "open"),
        ("Find tasks that are blocked by others", "open"),
        ("Show the (skipped) count", "question"),
        ("Test links (skipped on Windows)", "question"),
        ("Add states (cancelled, refunded)", "question"),
        ("SKIPPED shows in the summary", "question"),
    ],
)
def test_a_remark_in_a_title(tmp_path, title, state):
    assert standing(loaded(tmp_path, {"t.md": f"- [ ] T001 {title}\n"})) == {"T001": state}


@pytest.mark.parametrize(
    ("heading", "state"),
    [
        ("Deferred Enhancements", "skipped"),
        ("Deferred Or Replaced Scope", "skipped"),
        ("Phase 6: Payments — DEFERRED", "skipped"),
        ("Blocked Issues", "blocked"),
        ("Payments (blocked by legal)", "blocked"),
        ("Follow-ups (Optional, not in this change)", "optional"),
        ("Polish — optional", "optional"),
        ("Arguments (optional, required)", "open"),
        ("Blocked issues page", "open"),
        ("Deferred rendering", "open"),
        ("Archived items", "open"),
        ("Archived tasks", "question"),
        ("Deferred polish", "question"),
        ("1. [-] Old pages", "skipped"),
    ],
)
def test_a_heading(tmp_path, heading, state):
    text = f"## {heading}\n- [ ] T001 List archived items\n"
    assert standing(loaded(tmp_path, {"t.md": text}))["T001"] == state


def test_a_question_names_the_words_that_raise_it(tmp_path):
    [task] = loaded(tmp_path, {"t.md": "## Archived items\n- [ ] Pay\n"}).tasks
    assert "Its heading says 'Archived items'" in task.question


@pytest.mark.parametrize(
    "text", ["### T-1: Pay — DEFERRED\n- [ ] cards", "| T-1 | Pay (deferred) | [ ] |"]
)
def test_a_remark_in_a_plan_or_a_table(tmp_path, text):
    assert standing(loaded(tmp_path, {"t.md": text})) == {"T-1": "skipped"}


def test_a_blocker_that_is_in_the_list_is_a_dependency(tmp_path):
    loaded(tmp_path, {"t.md": "- [ ] T001 Pay — blocked by T002\n- [ ] T002 Cart\n"})
    assert order(tmp_path, "t.md") == ["T002", "T001"]


@pytest.mark.parametrize("star", ["*", "\\*", " *"])
def test_kiros_star_makes_a_task_and_its_parts_optional(tmp_path, star):
    text = f"- [ ] 2. Pay\n  - [ ]{star} 2.2 Test\n    - [ ] 2.2.1 Cards\n"
    expected = {"2": "open", "2.2": "optional", "2.2.1": "optional"}
    assert standing(loaded(tmp_path, {"t.md": text})) == expected
