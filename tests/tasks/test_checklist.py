import random
import re

import pytest

from gitaudit.util.errors import GitauditError, LimitError
from tests.support.loops import Project
from tests.support.task_lists import loaded, order, standing, summary

FIX_PLAN = """\
# Fix plan

Some prose, with [a link](x) in it.

## Low Priority
- [ ] Tidy the imports

## High Priority
- Parser
    - [ ] Handle tabs
- [x] Set up CI
- [ ] Fix the crash
  on empty input

```
- [ ] An example
```
<!--
- [ ] Not yet
-->
## Nice to Have
### Looks
- [ ] Dark mode

## Notes
- [x](https://example.com/x) is a link
"""
PLAN = """\
# Search

## Steps

### Task 1: Index the files

**Files:** index.py

- [x] write the indexer
- [ ] test it

#### Details
- [ ] skip binaries

### Task 2: Query

- [ ] parse queries
"""


def test_a_fix_plan_has_a_task_for_each_real_box(tmp_path):
    tasks = loaded(tmp_path, {"fix_plan.md": FIX_PLAN})
    assert [row[1:] for row in summary(tasks)] == [
        ("Tidy the imports", "open"),
        ("Handle tabs", "open"),
        ("Set up CI", "done"),
        ("Fix the crash", "open"),
        ("Dark mode", "optional"),
    ]
    assert tasks.named("fix the crash").body == "on empty input"
    done = [tasks.named(task_id).title for task_id in order(tmp_path, "fix_plan.md")]
    assert done == ["Handle tabs", "Fix the crash", "Tidy the imports"]
    assert loaded(tmp_path, {}, "fix_plan.md").left == []


@pytest.mark.parametrize(
    ("heading", "state"),
    [
        ("Optional", "optional"),
        ("Future Enhancements", "optional"),
        ("🔮 Nice-to-have (later)", "optional"),
        ("Phase 4 (optional)", "optional"),
        ("Optional arguments", "open"),
        ("Future-proof the API", "open"),
    ],
)
def test_only_a_heading_that_means_optional_lets_a_run_end_early(tmp_path, heading, state):
    assert loaded(tmp_path, {"t.md": f"## {heading}\n- [ ] A\n"}).tasks[0].state == state


def test_a_plan_heading_is_one_task_and_all_its_boxes_are_ticked(tmp_path):
    tasks = loaded(tmp_path, {"plan.md": PLAN})
    assert summary(tasks) == [("Task-1", "Index the files", "open"), ("Task-2", "Query", "open")]
    first = tasks.named("1")
    assert first == tasks.named("task 1")
    assert "index.py" in first.body and "skip binaries" in first.body
    assert tasks.ticked(first) == {"plan.md": PLAN.replace("[ ]", "[x]", 2).encode()}


def test_a_heading_with_no_box_is_done_when_history_says_so(tmp_path):
    files = {"plan.md": "## Task 1: A\nDo it.\n## Task 2: B\nDo that.\n"}
    tasks = loaded(tmp_path, files, done={"Task-1"})
    assert [task.state for task in tasks.tasks] == ["done", "open"]


@pytest.mark.parametrize(
    ("item", "task_id"),
    [
        ("US-04: Add login", "US-04"),
        ("US-04 Add login", "US-04"),
        ("US-04 — Add login", "US-04"),
        ("US-04—Add login", "US-04"),
        ("US–04 - Add login", "US-04"),
        ("**US-04** Add login", "US-04"),
        ("**US-04:** Add login", "US-04"),
        ("**US-04**: Add login", "US-04"),
        ("**US-04: Add login**", "US-04"),
        ("[US-04] Add login", "US-04"),
        ("`us-04`: Add login", "us-04"),
        ("T1: Add login", "T1"),
        ("T1:\xa0Add\xa0login", "T1"),
        ("T001 Add login", "T001"),
        ("2.1 Add login", "2.1"),
        ("3. Add login", "3"),
        ("#12 Add login", "12"),
        ("Task 3: Add login", "Task-3"),
    ],
)
def test_an_id_however_it_is_typed(tmp_path, item, task_id):
    assert summary(loaded(tmp_path, {"t.md": f"- [ ] {item}"})) == [(task_id, "Add login", "open")]


@pytest.mark.parametrize(
    "title", ["UTF-8 names", "S3: upload", "404 page", "2FA setup", "P1: crash", "3-way merge"]
)
def test_what_only_looks_like_an_id_stays_in_the_title(tmp_path, title):
    (task,) = loaded(tmp_path, {"t.md": f"- [ ] {title}"}).tasks
    assert task.title == title and task.id.startswith("T-")


@pytest.mark.parametrize(
    "box",
    [
        "\x1b[1m- [ ]",
        "\n\ufeff- [ ]",
        "* [ ]",
        "+ [ ]",
        "1. [ ]",
        "-[ ]",
        "- []",
        "- [  ]",
        "[ ]",
        "\t- [~]",
        "-\xa0[\xa0]",
    ],
)
def test_a_box_however_it_is_typed(tmp_path, box):
    tasks = loaded(tmp_path, {"t.md": f"{box} A-1: One\n"})
    assert summary(tasks) == [("A-1", "One", "open")]
    assert summary(loaded(tmp_path, tasks.ticked(tasks.tasks[0]))) == [("A-1", "One", "done")]


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("start", ["", "\ufeff"])
def test_ticking_changes_the_mark_and_no_other_byte(tmp_path, start, end):
    text = start + end.join(["- [X] A-1: Café 🎉  ", "- [ ] A-2: Two [ ]\t", "- [ ] A-3: Three"])
    tasks = loaded(tmp_path, {"t.md": text})
    ticked = tasks.ticked(tasks.named("A-2"))
    assert ticked == {"t.md": text.replace("[ ] A-2", "[x] A-2").encode()}
    tasks = loaded(tmp_path, ticked)
    assert tasks.ticked(tasks.named("A-2")) == {}
    assert tasks.reopened(tasks.named("A-2")) == {"t.md": text.encode()}


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.replace(" ", "\xa0"),
        lambda text: re.sub(r"(?m)^#.*", "\x1b[1m\\g<0>\x1b[0m", text),
        lambda text: text.replace("\n#", "\n\ufeff#"),
    ],
    ids=["no-break spaces", "pasted from a terminal", "files joined"],
)
@pytest.mark.parametrize("clean", [FIX_PLAN, PLAN + "Depends on: Task 1\n"], ids=["list", "plan"])
def test_pasted_text_reads_like_typed_text(tmp_path, clean, save):
    def facts(text):
        tasks = loaded(tmp_path, {"t.md": text}).tasks
        return [(task.id, task.title, task.state, task.priority, task.depends_on) for task in tasks]

    assert facts(save(clean)) == facts(clean)


@pytest.mark.parametrize("above", ["", "\n", "<!-- note -->\n", "---\ntags: [a]\n---\n\n"])
def test_the_title_of_the_file_makes_nothing_optional(tmp_path, above):
    tasks = loaded(tmp_path, {"t.md": f"{above}# Future plans\n- [ ] A\n# Future\n- [ ] B\n"})
    assert [task.state for task in tasks.tasks] == ["open", "optional"]


def test_a_priority_with_an_icon_and_dependencies_in_the_plural(tmp_path):
    text = "## Task 1: A\n## Task 2: B\n## Task 3: C\nPriority: 🔴 High\nDepends on: Tasks 1 and 2"
    last = loaded(tmp_path, {"t.md": text}).tasks[-1]
    assert (last.priority, last.depends_on) == ("High", ("Task-1", "Task-2"))


def test_a_made_id_is_the_same_however_an_accent_is_stored(tmp_path):
    lists = (loaded(tmp_path, {"t.md": f"- [ ] Caf{e}"}) for e in ("\u00e9", "e\u0301"))
    assert len({tasks.tasks[0].id for tasks in lists}) == 1


def test_made_ids_outlast_ticks_and_insertions(tmp_path):
    chance = random.Random(4)
    lines = ["## A", "- [ ] Write tests", "## B", "- [ ] Write tests"]
    known = set()
    for number in range(40):
        tasks = loaded(tmp_path, {"t.md": "\n".join(lines)})
        now = {(task.id, task.title) for task in tasks.tasks}
        assert known <= now and len(now) == number + 2
        known = now
        lines = tasks.ticked(tasks.next_open())["t.md"].decode().split("\n")
        lines.insert(chance.randrange(len(lines)), f"- [ ] Write tests for part {number}")


def test_boxes_below_an_id_are_its_steps(tmp_path):
    text = "- [ ] A-1: Login\n  - [ ] form\n  - [-] captcha\n- [ ] A-2: Logout\n"
    tasks = loaded(tmp_path, {"t.md": text})
    assert [task.body for task in tasks.tasks] == ["- [ ] form\n- [-] captcha", ""]
    assert tasks.ticked(tasks.named("A-1"))["t.md"].decode() == text.replace("[ ]", "[x]", 2)


def test_other_nested_boxes_are_tasks_that_come_before_their_parent(tmp_path):
    tasks = loaded(tmp_path, {"t.md": "- [ ] Login\n  - [ ] Form\n  - [ ] Session\n- [ ] Logout\n"})
    titles = [tasks.named(task_id).title for task_id in order(tmp_path, "t.md")]
    assert titles == ["Form", "Session", "Logout"]
    assert tasks.named("Form").body == "This is part of: Login"


def test_numbers_that_start_again_in_each_section_are_no_ids(tmp_path):
    tasks = loaded(tmp_path, {"t.md": "## A\n- [ ] 1. One\n## B\n- [ ] 1. Other\n"})
    assert [task.title for task in tasks.tasks] == ["One", "Other"]


@pytest.mark.parametrize(
    ("line", "task_id"),
    [
        ("### 1. [ ] Export", "1"),
        ("### 1.2 [ ] Export", "1.2"),
        ("### **1.** [ ] Export", "1"),
        ("### TD-1. [ ] Export", "TD-1"),
        ("### Task 1: Export [ ]", "Task-1"),
        ("### Step 1: [ ] Export", "T-"),
        ("### [ ] Export", "T-"),
        ("- T001 [ ] Export", "T001"),
        ("- 1. [ ] Export", "T-"),
        ("1.2 [ ] Export", "1.2"),
        ("a) [ ] Export", "T-"),
        ("| 1.2 | Export | [ ] |", "1.2"),
        ("| Owner | Task | Done |\n|---|---|---|\n| Ada | Export | [ ] |", "T-"),
    ],
)
def test_a_box_that_does_not_start_its_line(tmp_path, line, task_id):
    tasks = loaded(tmp_path, {"t.md": f"# Plan\n{line}\n"})
    [task] = tasks.left
    assert task.title == "Export" and task.id.startswith(task_id)
    ticked = tasks.ticked(task)
    assert ticked["t.md"].decode() == f"# Plan\n{line}\n".replace("[ ]", "[x]")
    assert standing(loaded(tmp_path, ticked)) == {task.id: "done"}


@pytest.mark.parametrize(
    ("text", "titles"),
    [
        ("## 1. [ ] Shop\n- [ ] Pay", ["Pay"]),
        ("## 1. [ ] Shop\n### Task 1: Pay", ["Pay"]),
        ("## 1. [ ] Shop\n### 1.1 [ ] Pay", ["Pay"]),
        ("## 1. [ ] Shop\n### Acceptance criteria\n- [ ] Fast", ["Shop"]),
        ("## A\n### 1. [ ] Shop\n## B\n### 1. [ ] Pay", ["Shop", "Pay"]),
        ("### Task 1: Index rows[x]\n- Return [ ] if empty", ["Index rows[x]"]),
    ],
)
def test_a_headings_box_is_a_task_unless_it_sums_up_others(tmp_path, text, titles):
    assert [task.title for task in loaded(tmp_path, {"t.md": text}).left] == titles


def test_boxes_in_headings_and_rows_change_no_other_id(tmp_path):
    text = "## 1. [ ] Shop\n- [ ] Pay\n- [ ] 2. Ship\n## 2. [ ] Tax\n## More\n| 2 | Tips | [ ] |\n"
    ids = [task.id for task in loaded(tmp_path, {"t.md": text}).tasks]
    plain = loaded(tmp_path, {"t.md": "## 1. Shop\n- [ ] Pay\n- [ ] 2. Ship\n"})
    assert len(ids) == 4 and ids[:2] == [task.id for task in plain.tasks]


@pytest.mark.parametrize(
    ("steps", "state"),
    [
        (["[x] table", "[ ] form"], "question"),
        (["[x] table", "[!] form"], "question"),
        (["[x] table", "[ ]* tests", "[-] form", "[ ] mail (deferred)"], "done"),
        (["[ ] table", "[ ] form"], "done"),
    ],
)
def test_a_ticked_task_whose_steps_are_half_ticked_is_a_question(tmp_path, steps, state):
    tasks = loaded(tmp_path, {"t.md": "\n  - ".join(["- [x] 8. Notes", *steps])})
    assert standing(tasks) == {"8": state}
    assert not loaded(tmp_path, tasks.ticked(tasks.tasks[0]), "t.md").left


def test_a_complete_run_names_a_ticked_task_with_no_step_ticked(tmp_path):
    text = "- [x] T-1: Cart\n  - [ ] total\n- [ ] T-2: Pay\n  - [x] cash\n  - [ ] cards\n"
    events = Project.create(tmp_path / "work", files={"tasks.md": text}).loop()
    assert events[-1]["message"].endswith("; steps are still open below the tick of T-1")


def test_priorities_and_dependencies(tmp_path):
    text = """\
- [ ] A-1: Docs (after lunch)
- [ ] A-2: Deploy [P0] (depends on A-3 and a-4)
- [ ] A-3: Build
  **Priority:** high
  - Blocked by: A-4 (the schema)
- [ ] A-4: Schema (priority: 2)
"""
    loaded(tmp_path, {"t.md": text})
    assert order(tmp_path, "t.md") == ["A-4", "A-3", "A-2", "A-1"]


@pytest.mark.parametrize(
    ("content", "said"),
    [
        ("- [ ] A-1: a\n- [ ] A-1: b\n", "line 2: the id A-1 is used twice, first at t.md, line 1"),
        ("- [ ] A-1: a (after A-9)\n", "line 1: A-1 depends on A-9, which is not in the list"),
        ("- [ ] A-1: a (after A-2)\n- [ ] A-2: b (after A-1)\n", "A-1 -> A-2 -> A-1"),
        ("# Only prose\n", "t.md holds no tasks"),
        ("- [ ] A-1: a\n```\n- [ ] A-2: b\n", "line 2: this code block is never closed"),
        ("- [ ] Café".encode("utf-16"), "t.md is not UTF-8"),
        ("- [ ] a\n- [ ] Café".encode("cp1252"), "not UTF-8 text, at line 2"),
        (b"- [ ] a\n" + "- [ ] b\r\n".encode("utf-16-le"), "not UTF-8 text, at line 2"),
        ("- [x] a\n\\- \\[ ] b\n", "line 2: this box is escaped"),
        ("- [x] a\n&nbsp; - \\[ \\] b\n", "line 2: this box is escaped"),
    ],
)
def test_a_bad_list_names_the_cause(tmp_path, content, said):
    with pytest.raises(GitauditError, match=said):
        loaded(tmp_path, {"t.md": content})


@pytest.mark.parametrize(
    "content",
    [
        "x" * 8_000_001,
        "".join(f"{'  ' * depth}- [ ] a\n" for depth in range(30)),
        "- [ ] a\n" * 20_001,
    ],
    ids=["size", "depth", "count"],
)
def test_limits(tmp_path, content):
    with pytest.raises(LimitError):
        loaded(tmp_path, {"t.md": content})
