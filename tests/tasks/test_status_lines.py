import pytest

from tests.support.task_lists import loaded, order, standing


@pytest.mark.parametrize(
    ("status", "state"),
    [
        ("[ ] Done", "open"),
        ("[x] Done", "done"),
        ("[x] In progress", "open"),
        ("[ ] Cancelled", "question"),
        ("[ ] Done [ ] Blocked", "open"),
        ("[ ] Open [x] Done [ ] Blocked", "done"),
        ("1/5 done", "open"),
        ("1 of 5 done", "open"),
        ("1% complete", "question"),
        ("1 - Backlog", "question"),
        ("\u2610 Done", "question"),
        ("~~Done~~ again", "question"),
        ("Done? No", "question"),
        ("Done (2/5)", "question"),
        ("Complete (except the tests)", "question"),
        ("Done (no changes needed)", "done"),
        ("Done (5/5)", "done"),
        ("Done 3/14/2026", "done"),
        ("ready-for-human", "blocked"),
        ("ready-for-agent", "open"),
        ("Ready for Development", "open"),
        ("Ready for sign-off", "question"),
    ],
)
@pytest.mark.parametrize(
    ("file", "path", "above"),
    [
        ("t/T-1.md", "t", "# Pay\n**Status**: "),
        ("t.md", "t.md", "### T-1: Pay\n**Description**: By card\n**Status**: "),
    ],
    ids=["ticket", "plan"],
)
def test_a_status(tmp_path, file, path, above, status, state):
    assert standing(loaded(tmp_path, {file: f"{above}{status}\n"}, path)) == {"T-1": state}


@pytest.mark.parametrize(
    ("text", "state"),
    [
        ("## Status\n- [ ] Done", "open"),
        ("## Status\n- [ ] Open\n- [x] Done", "done"),
        ("## Status\n- [x] Done\n- [ ] Deployed", "question"),
        ("| Status | [ ] Done |", "open"),
        ("Status: done | open | blocked", "question"),
    ],
)
def test_boxes_and_choices_in_a_ticket(tmp_path, text, state):
    assert standing(loaded(tmp_path, {"t/T-1.md": f"# Pay\n{text}\n"}, "t")) == {"T-1": state}


@pytest.mark.parametrize(
    ("file", "path", "before", "after"),
    [
        ("t/T-1.md", "t", "Status: [ ] Complete", "Status: [x] Complete"),
        ("t/T-1.md", "t", "Status: [ ] pending", "Status: [x] done"),
        ("t/T-1.md", "t", "Status: ready-for-agent", "Status: done"),
        ("t.md", "t.md", "Status: [ ] done", "Status: [x] done"),
        ("t.md", "t.md", "Status: [ ] done\n- [ ] cards", "Status: [x] done\n- [x] cards"),
    ],
)
def test_a_status_is_ticked_and_reopened(tmp_path, file, path, before, after):
    loaded(tmp_path, {file: f"## T-1: Pay\n{before}\n"}, path)
    assert order(tmp_path, path) == ["T-1"]
    assert (tmp_path / file).read_text() == f"## T-1: Pay\n{after}\n"
    tasks = loaded(tmp_path, {}, path)
    assert standing(loaded(tmp_path, tasks.reopened(tasks.tasks[0]), path)) == {"T-1": "open"}


def test_a_tick_beside_an_old_icon_stays_done(tmp_path):
    loaded(tmp_path, {"t/T-1.md": "Status: \u2b1c Not started\n"}, "t")
    assert order(tmp_path, "t") == ["T-1"]
    assert not loaded(tmp_path, {}, "t", done={"T-1"}).left


@pytest.mark.parametrize(
    ("text", "state"),
    [
        ("Pay ✅\n**Description**: By card\n**Status**: COMPLETED", "done"),
        ("Pay\nBy card.\n\n**Status**: COMPLETED", "done"),
        ("Pay\n- **Owner**: Ada\n- **Status**: Done", "done"),
        ("Pay ✅\nBy card.", "done"),
        ("Pay ✅\n**Status**: PENDING", "open"),
        ("Pay ✅\n- [ ] cards", "open"),
        ("Pay\n- **Total**: number\n- **Status**: string", "open"),
        ("Show a ✅", "open"),
        ("Pay\n**Status**: COMPLETED\n- [ ] cards", "open"),
        ("Pay\nThe receipt says:\n**Status**: Completed", "open"),
        ("Pay\n#### Receipt\n**Status**: Completed", "open"),
        ("Pay\nAn order ends with\nstatus: completed", "open"),
    ],
)
def test_a_plans_task_is_done_only_by_its_own_status(tmp_path, text, state):
    tasks = loaded(tmp_path, {"t.md": f"### Task 1: {text}\n"})
    assert standing(tasks) == {"Task-1": state}
    if state == "done":
        assert standing(loaded(tmp_path, tasks.reopened(tasks.tasks[0]))) == {"Task-1": "open"}
