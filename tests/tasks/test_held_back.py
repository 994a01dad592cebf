"""What is not to be picked: tasks that a user holds back, and boxes that are not work."""

import json

import pytest

from gitaudit.tasks import find_tasks
from gitaudit.util.errors import GitauditError
from tests.support.loops import Project
from tests.support.task_lists import loaded, order, summary


def states(folder, files, path=None):
    return {task.id: task.state for task in loaded(folder, files, path).tasks}


@pytest.mark.parametrize(
    ("text", "state"),
    [
        ("## Blocked\n- [ ] T-1: Pay", "blocked"),
        ("## 🚫 Deferred items\n### Later\n- [ ] T-1: Pay", "skipped"),
        ("## Phase 3 (on hold)\n### T-1: Pay\n- [ ] cards", "blocked"),
        ("## Won't do\n- [ ] T-1: Pay", "skipped"),
        ("- [ ] T-1: Pay (blocked: no key)", "blocked"),
        ("- [ ] T-1: Pay [deferred]", "skipped"),
        ("### T-1: Pay\n**Status:** Obsolete\n- [ ] cards", "skipped"),
        ("- [-] T-0: Shop\n  - [ ] T-1: Pay", "skipped"),
        ("## Phase 4: Deferred to v2\n- [ ] T-1: Pay", "skipped"),
        ("## 5. Future work\n- [ ] T-1: Pay", "optional"),
        ("## Blocked on legal\n- [ ] T-1: Pay", "blocked"),
        ("## Ideas (do not implement)\n- [ ] T-1: Pay", "skipped"),
        ("**Deferred:**\n- [ ] T-1: Pay", "skipped"),
        ("Blocked:\n- [ ] T-0: Tax\n\nNext:\n- [ ] T-1: Pay", "open"),
        ("- [ ] T-1: Pay (blocked by legal)", "blocked"),
        ("- [x] T-0: Cart\n- [ ] T-1: Pay (blocked by T-0)", "open"),
        ("- [ ] T-1: BLOCKED: Pay", "blocked"),
        ("- [ ] T-1: ~~Pay~~", "skipped"),
        ("- [ ] T-1: ~~Pay~~ Refund", "open"),
        ("- [ ] T-1: Pay\n  - [ ] cards\n  - [!] cheques", "blocked"),
        ("- [🔄] T-1: Pay", "blocked"),
        ("- [WIP] T-1: Pay", "open"),
        ("## [ ] T-1: Pay\nWith cards.", "open"),
        ("### T-1: Pay\nStatus: needs-design", "blocked"),
        ("### T-1: Pay\n**Status**: Complete", "done"),
        ("### T-1: Add posts\n- status: draft | published", "open"),
        ("### T-1: Add posts\n- status: string", "open"),
        ("## 2. Deferred loading\n- [ ] T-1: Pay", "open"),
        ("## Blocked users page\n- [ ] T-1: List blocked users", "open"),
        ("- [ ] T-1: Pay\n  - [x] cards\n  - [x] refunds", "done"),
        ("- [ ] T-1: Pay\n  - [x] T-2: Cards\n  - [-] T-3: Cheques", "done"),
        ("- [ ] T-1: Pay\n  - [-] T-3: Cheques", "open"),
        ("- [ ] T-1: Pay\n  - [x] T-2: Cards\n  - [ ] refunds", "open"),
    ],
)
def test_markdown(tmp_path, text, state):
    assert states(tmp_path, {"tasks.md": f"# Plan\n{text}\n"})["T-1"] == state


@pytest.mark.parametrize(
    ("fields", "state"),
    [
        ({"blocked": "true"}, "blocked"),
        ({"deferred": "true"}, "skipped"),
        ({"skipped": "false"}, "open"),
        ({"status": '"obsolete"'}, "skipped"),
        ({"status": '"maybe"'}, "blocked"),
    ],
)
def test_fields_of_json_and_of_a_ticket(tmp_path, fields, state):
    [(key, value)] = fields.items()
    listed = {"prd.json": f'[{{"id": "T-1", "passes": false, "{key}": {value}}}]'}
    ticket = {"tickets/T-1.md": f"---\n{key}: {value}\n---\n# Pay\n"}
    assert states(tmp_path, listed) == states(tmp_path, ticket, "tickets") == {"T-1": state}


def test_an_unknown_status_ends_the_run_with_a_question(tmp_path):
    listed = '[{"id": "T-1", "status": "maybe"}, {"id": "T-2", "status": "pending"}]'
    project = Project.create(tmp_path / "work", files={"tasks.md": None, "prd.json": listed})
    events = project.loop(code=3)
    assert project.story() == ["T-2 done"]
    assert "T-1: is it to be done? Its status, 'maybe'" in events[-1]["message"]


@pytest.mark.parametrize(("folder", "state"), [(".kiro/specs/shop", "open"), ("docs", "skipped")])
def test_a_dash_means_in_progress_only_for_kiro(tmp_path, folder, state):
    assert states(tmp_path, {f"{folder}/tasks.md": "- [-] 2. Pay\n"}) == {"2": state}


@pytest.mark.parametrize(
    ("text", "ids"),
    [
        ("## Success criteria\n- [ ] SC-1: Fast\n- [ ] Safe\n## Work\n- [ ] T-1: Pay", ["T-1"]),
        ("**Acceptance Criteria:**\n\n- [ ] Fast\n\nThen:\n- [ ] T-1: Pay", ["T-1"]),
        ("### US-01: Cart\n- [ ] AC-01.1: Shows a total\n- [ ] AC-01.2: Types check", ["US-01"]),
        ("- [ ] US-01: Cart\n  - [ ] AC1: Shows a total", ["US-01"]),
        ("- [ ] AC-1: Cart\n  - [ ] AC-2: Total", ["AC-1", "AC-2"]),
        ("## In progress\n- [ ] None\n- [ ] _(none yet)_\n- [ ] T-1: None of it leaks", ["T-1"]),
        ("## Acceptance criteria\n- [ ] Fast\n### Tasks\n- [ ] T-1: Pay", ["T-1"]),
        ("## Define success metrics\n- [ ] T-1: Ask sales", ["T-1"]),
        ("- [ ] T-1: Pay\n\n- [1] A source\n- [A] A choice", ["T-1"]),
        ("### M1 - Reading\n- [x] **#7** Open\n- [ ] **#8** Find", ["7", "8"]),
        ("### Task 1: Read\n- [ ] 1.1 Open\n- [ ] 1.2 Find", ["Task-1"]),
    ],
)
def test_only_work_is_a_task(tmp_path, text, ids):
    assert list(states(tmp_path, {"tasks.md": f"# Plan\n{text}\n"})) == ids


def test_the_last_part_ticks_its_parents_and_reopening_it_unticks_them(tmp_path):
    text = "- [ ] T-1: Shop\n  - [ ] T-2: Pay\n    - [ ] T-3: Cards\n    - [ ] T-4: Cash\n"
    loaded(tmp_path, {"tasks.md": text})
    assert order(tmp_path, "tasks.md") == ["T-3", "T-4"]
    assert (tmp_path / "tasks.md").read_text() == text.replace("[ ]", "[x]")
    tasks = loaded(tmp_path, {}, "tasks.md")
    reopened = text.replace("[ ] T-3", "[x] T-3")
    assert tasks.reopened(tasks.named("T-4")) == {"tasks.md": reopened.encode()}


@pytest.mark.parametrize("slip", ["  ```sh\n  make\n", "  <!-- later\n", "- [x] T-2: Old\n"])
def test_a_slip_in_a_finished_task_hides_nothing(tmp_path, slip):
    tasks = loaded(tmp_path, {"tasks.md": f"- [x] T-1: Cart\n{slip}- [ ] T-2: Pay\n"})
    assert summary(tasks)[-1] == ("T-2", "Pay", "open")


@pytest.mark.parametrize("indent", ["", "  "])
def test_a_later_code_block_does_not_close_a_finished_tasks_fence(tmp_path, indent):
    left_open, closed = f"{indent}```sh\n", f"{indent}```sh\n{indent}make\n{indent}```\n"
    text = f"- [x] T-1: Cart\n{left_open}- [ ] T-2: Pay\n{closed}"
    assert states(tmp_path, {"tasks.md": text}) == {"T-1": "done", "T-2": "open"}


@pytest.mark.parametrize(
    ("text", "state"),
    [
        ("## Status\n\nBlocked", "blocked"),
        ("## Status: Draft", "skipped"),
        ("| **Status** | Done |\n|---|---|", "done"),
        ("| Status | Owner | Due |\n|---|---|---|", "open"),
        ("## Status\n\nThe page shows each order's state.", "open"),
        ("## Status\n\n## Notes", "open"),
    ],
)
def test_a_tickets_status_in_a_section_or_a_table(tmp_path, text, state):
    assert states(tmp_path, {"tickets/T-1.md": f"# Pay\n{text}\n"}, "tickets") == {"T-1": state}


def test_json_hides_no_open_work(tmp_path):
    stories = [{"id": "T-1", "passes": False, "subtasks": [{"status": "done"}, {"title": "Tax"}]}]
    listed = {
        "userStories": [*stories, {"id": "T-2", "state": "blocked"}],
        "tasks": [{"id": "T-3", "passes": False}],
        "features": [{"name": "Fast"}],
    }
    expected = {"T-1": "open", "T-2": "blocked", "T-3": "open"}
    assert states(tmp_path, {"prd.json": json.dumps(listed)}) == expected


def test_a_complete_run_says_what_it_left_aside(tmp_path):
    text = "- [x] T-1: Cart\n- [x] T-2: Pay\n- [-] T-3: Tax\n## Optional\n- [ ] T-4: Tips\n"
    events = Project.create(tmp_path / "work", files={"tasks.md": text}).loop()
    assert events[-1]["message"] == "2 tasks done already, with 1 optional and 1 skipped left aside"


def test_a_list_in_another_format_is_named_when_none_is_found(tmp_path):
    (tmp_path / "TODO.org").write_text("* TODO Pay\n")
    with pytest.raises(GitauditError, match=r"TODO\.org is in a format"):
        find_tasks(tmp_path)


@pytest.mark.parametrize("path", ["tasks.yaml", "tickets/1.toml"])
def test_another_format_is_named(tmp_path, path):
    with pytest.raises(GitauditError, match="is in a format that gitaudit does not read"):
        loaded(tmp_path, {path: "id: 1\n"}, path.partition("/")[0])
