import pytest

from gitaudit.util.errors import GitauditError
from tests.support.task_lists import loaded, order, summary

TICKETS = {
    "tickets/README.md": "# US-01 is the first\n",
    "tickets/US-010_export.md": "# US-010 — Export\n\nUnlike US-01 and US-02, this is slow.\n",
    "tickets/US-01_login.md": "# Login\n\n## Dependencies\n\n- US-04 (the schema)\n\n## Notes\n",
    "tickets/04_schema.md": "# US-04 — Schema\n\n- [ ] Tables exist\n",
}


def test_the_id_is_in_the_file_name_or_else_the_heading(tmp_path):
    tasks = loaded(tmp_path, TICKETS, "tickets", done={"US-010"})
    assert summary(tasks) == [
        ("US-04", "Schema", "open"),
        ("US-01", "Login", "open"),
        ("US-010", "Export", "done"),
    ]
    assert tasks.named("US-01").depends_on == ("US-04",)
    assert tasks.ticked(tasks.named("US-04")) == {}


@pytest.mark.parametrize(
    ("name", "task_id"),
    [
        ("US-01", "US-01"),
        ("us-1", "US-01"),
        ("US-010", "US-010"),
        ("US-04", "US-04"),
        ("04", "US-04"),
        ("04_schema", "US-04"),
        ("tickets/US-01_login.md", "US-01"),
    ],
)
def test_asking_for_a_ticket(tmp_path, name, task_id):
    assert loaded(tmp_path, TICKETS, "tickets").named(name).id == task_id


@pytest.mark.parametrize("name", ["US-02", "US-0", "US-0100", "BUG-01"])
def test_a_mention_or_part_of_an_id_is_no_match(tmp_path, name):
    with pytest.raises(GitauditError, match=f"{name} is not a task in tickets") as refusal:
        loaded(tmp_path, TICKETS, "tickets").named(name)
    assert "US-01 (Login)" in refusal.value.hint or name == "BUG-01"


def test_a_number_that_two_ids_share_is_an_error(tmp_path):
    tasks = loaded(tmp_path, {"t/US-1.md": "# A", "t/BUG-1.md": "# B"}, "t")
    with pytest.raises(GitauditError, match="1 names several tasks"):
        tasks.named("1")


def test_front_matter_a_status_line_and_a_done_folder(tmp_path):
    files = {
        "t/10.md": "---\nid: A-10\ntitle: Ten\nstatus: todo\ndepends_on: [A-1, A-11]\n---\nText\n",
        "t/A-11.md": "# Eleven\r\n**Status:** In Progress\r\n",
        "t/A-9.md": "# Nine\nStatus: Done ✅\n",
        "t/A-12.md": "# Twelve\n\n```\nstatus: done\n```\n\n## API\n\nstatus: completed\n",
        "t/done/A-1.md": "# One\n",
    }
    assert loaded(tmp_path, files, "t").named("A-10").title == "Ten"
    assert order(tmp_path, "t") == ["A-11", "A-10", "A-12"]
    assert (tmp_path / "t/A-11.md").read_bytes() == b"# Eleven\r\n**Status:** done\r\n"


def test_an_empty_ticket_is_still_a_task(tmp_path):
    tasks = loaded(tmp_path, {"t/US-1_add-login.md": ""}, "t")
    assert summary(tasks) == [("US-1", "add login", "open")]


def test_a_ticket_in_the_done_folder_cannot_be_reopened_there(tmp_path):
    tasks = loaded(tmp_path, {"t/done/A-1.md": "# One"}, "t")
    with pytest.raises(GitauditError, match="while it is in t/done/"):
        tasks.reopened(tasks.named("A-1"))


@pytest.mark.parametrize(
    ("status", "state"),
    [
        ("Completed 2026-03-14", "done"),
        ("Done on Monday", "done"),
        ("Blocked by the lawyers", "blocked"),
        ("On hold until May", "blocked"),
        ("Won’t do", "skipped"),
        ("Not done", "open"),
        ("Complete rewrite needed", "blocked"),
    ],
)
def test_a_status_with_a_remark(tmp_path, status, state):
    assert loaded(tmp_path, {"t/A-1.md": f"# A\nStatus: {status}\n"}, "t").tasks[0].state == state


@pytest.mark.parametrize(
    "text",
    [
        "\n## US-4: Pay\nStatus: done\n",
        "---\nstatus: done\n---\n## US-4: Pay\n",
        "---\nowner: ada\n\nstatus: done\n---\n# US-4: Pay\n",
        "---\n# filled in by the tracker\nstatus: done\n---\n# US-4: Pay\n",
    ],
)
def test_what_stands_above_the_title_hides_nothing(tmp_path, text):
    assert summary(loaded(tmp_path, {"t/04.md": text}, "t")) == [("US-4", "Pay", "done")]


def backlog_ticket(number, status, more=""):
    front = f"id: TASK-{number}\ntitle: >-\n  Part\n  {number}\nstatus: {status}\n{more}"
    return f"---\n{front}---\n\n## Description\n\nSome words.\n"


@pytest.mark.parametrize("path", ["backlog", "backlog/tasks"])
def test_a_backlog_md_folder(tmp_path, path):
    child = backlog_ticket(2.1, "Offen", "dependencies:\n  - TASK-1\nparent_task_id: TASK-2\n")
    files = {
        "backlog/config.yml": 'statuses: ["Offen", "In Progress", "Fertig"]\n',
        "backlog/completed/task-1 - A.md": backlog_ticket(1, "Fertig"),
        "backlog/tasks/task-2 - B.md": backlog_ticket(2, "In Progress"),
        "backlog/tasks/task-2.1 - C.md": child,
        "backlog/docs/doc-1 - Style.md": "# Style\n",
    }
    assert loaded(tmp_path, files, path).named("task-2").title == "Part 2"
    assert order(tmp_path, path) == ["task-2.1"]
    assert (tmp_path / "backlog/tasks/task-2 - B.md").read_text() == backlog_ticket(2, "Fertig")


@pytest.mark.parametrize(
    "statuses",
    [
        '["Draft", "To Do", "Done", "Wontfix", "Blocked"]',
        "\r\n  - Draft\r\n  - To Do\r\n  - Done\r\n  - Wontfix\r\n  - Blocked\r\n",
    ],
)
def test_a_boards_first_and_last_columns_may_hold_work_back(tmp_path, statuses):
    written = enumerate(("Draft", "Wontfix", "Blocked", "To Do"), 1)
    files = {f"backlog/tasks/task-{n} - A.md": backlog_ticket(n, status) for n, status in written}
    files["backlog/tasks/task-5 - B.md"] = backlog_ticket(5, "To Do", "parent_task_id: TASK-3\n")
    files["backlog/config.yml"] = f"statuses: {statuses}\n"
    files["backlog/NOTES.md"] = files["backlog/milestones/m-1 - Beta.md"] = "Words\n"
    assert [task.id for task in loaded(tmp_path, files, "backlog").left] == [
        f"task-{number}" for number in (3, 4, 5)
    ]
    assert order(tmp_path, "backlog") == ["task-4"]
    assert (tmp_path / "backlog/tasks/task-4 - A.md").read_text() == backlog_ticket(4, "Done")


def test_no_ticket_is_passed_over_for_its_folder(tmp_path):
    files = {"t/auth/login.md": "---\nstatus: todo\n---\n", "t/milestones/beta/T-2.md": "Words\n"}
    assert [task.id for task in loaded(tmp_path, files, "t").left] == ["login", "T-2"]
    with pytest.raises(GitauditError, match="more than 4 folders deep"):
        loaded(tmp_path, {"t/a/b/c/d/e/T-3.md": "Words\n"}, "t")


def test_tickets_in_subfolders(tmp_path):
    names = [
        "done/US-1.md",
        "Complete/US-3.md",
        "2026Sprint3/US-2.md",
        "todo/logout.md",
        "blocked/US-4.md",
        "notes/x.md",
    ]
    tasks = loaded(tmp_path, {f"stories/{name}": "Words\n" for name in names}, "stories")
    expected = {"US-1": "done", "US-2": "open", "US-3": "done", "logout": "open", "US-4": "blocked"}
    assert {task.id: task.state for task in tasks.tasks} == expected
