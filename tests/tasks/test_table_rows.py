from gitaudit.tasks.markdown_list import read_markdown

PLAN = """\
| Id | Task | Done | Notes |
|---|---|---|---|
| US-1 | Log in | [ ] | a summary of the box below |
| **US-2** | Log out | [ ] | From every device |
| [x] | US-3 | Sign up |
| M1 | Accounts | [ ] |
| US-4 | Linux and macOS | [ ] | [x] |
| Dark mode | [ ] |

- [x] US-1: Log in

## Deferred
| US-5 | Passkeys | [ ] |
"""


def test_a_row_with_an_id_and_one_box_is_a_task():
    tasks = read_markdown("plan.md", PLAN)
    assert [(task.id, task.title, task.state) for task in tasks] == [
        ("US-2", "Log out", "open"),
        ("US-3", "Sign up", "done"),
        ("US-1", "Log in", "done"),
        ("US-5", "Passkeys", "skipped"),
    ]
    [mark] = tasks[0].marks
    assert PLAN[mark.start - 11 : mark.end + 1] == "Log out | [ ]"
    assert tasks[0].body == "From every device"


def test_a_numbered_row_is_a_task_unless_it_sums_up_others():
    text = """\
- [x] 1. Index the files
- [x] 2.1 Parse queries
- [x] Rank

| # | What | Done |
|---|---|---|
| 1 | Index | [ ] |
| 2 | Queries | [ ] |
| 3 | Rank | [ ] |
| 4 | Export | [ ] |

| # | What | Done |
|---|---|---|
| 1 | Import | [ ] |

| Phase | Story | Tasks | Status |
|---|---|---|---|
| 5 | Polish | 3 | [ ] |
"""
    left = [task for task in read_markdown("plan.md", text) if task.state == "open"]
    assert [(task.id[:2], task.title) for task in left] == [("4", "Export"), ("T-", "Import")]
