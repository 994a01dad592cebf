import json

import pytest

from gitaudit.util.errors import GitauditError
from tests.support.task_lists import loaded, order, summary

PRD = {
    "project": "shop",
    "userStories": [
        {"id": "US-1", "title": "Cart", "priority": 3, "passes": False, "notes": ""},
        {
            "id": "US-2",
            "title": "Pay",
            "description": 'Set "passes": false in {it}.',
            "acceptanceCriteria": ["Cards work", "Tests pass"],
            "nested": {"passes": False},
            "priority": 1,
            "dependsOn": ["US-3"],
            "passes": False,
        },
        {"id": "US-3", "title": "Café", "priority": 2, "passes": False},
        {"id": "US-4", "title": "Home", "priority": 1, "passes": True},
    ],
}


def test_a_prd_goes_by_priority_once_dependencies_are_done(tmp_path):
    tasks = loaded(tmp_path, {"prd.json": json.dumps(PRD)})
    assert tasks.named("US-2").body.startswith(
        'Set "passes": false in {it}.\n\nAcceptance criteria:\n- Cards work\n- Tests pass'
    )
    assert tasks.waits_for(tasks.named("US-2")) == ["US-3"]
    assert tasks.next_open(skip={"US-3"}).id == "US-1"
    assert order(tmp_path, "prd.json") == ["US-3", "US-2", "US-1"]


@pytest.mark.parametrize(
    "save",
    [
        json.dumps,
        lambda prd: json.dumps(prd, separators=(",", ":"), ensure_ascii=False),
        lambda prd: "\ufeff\n" + json.dumps(prd, indent="\t").replace("\n", "\r\n") + "\r\n\r\n",
        lambda prd: json.dumps(prd, indent=1, separators=(" ,", " :\n  "), sort_keys=True),
    ],
)
def test_ticking_changes_the_mark_and_no_other_byte(tmp_path, save):
    after = json.loads(json.dumps(PRD))
    after["userStories"][1]["passes"] = True
    tasks = loaded(tmp_path, {"prd.json": save(PRD)})
    assert tasks.ticked(tasks.named("US-2")) == {"prd.json": save(after).encode()}
    tasks = loaded(tmp_path, {"prd.json": save(after)})
    assert tasks.reopened(tasks.named("US-2")) == {"prd.json": save(PRD).encode()}


def test_a_backlog_has_statuses(tmp_path):
    statuses = ["done", "In Progress", "blocked", "pending", "cancelled"]
    items = [{"id": f"00{n}", "title": "t", "status": s} for n, s in enumerate(statuses)]
    items[3]["dependsOn"] = [2]
    text = json.dumps({"items": items})
    tasks = loaded(tmp_path, {"backlog.json": text})
    assert [task.state for task in tasks.tasks] == ["done", "open", "blocked", "open", "skipped"]
    assert order(tmp_path, "backlog.json") == ["001"]
    assert (tmp_path / "backlog.json").read_text() == text.replace("In Progress", "done")
    assert [task.id for task in loaded(tmp_path, {}, "backlog.json").left] == ["002", "003"]


def test_a_bare_array_with_integer_ids_and_spec_files(tmp_path):
    tasks = loaded(
        tmp_path,
        {
            ".agent/tasks.json": '[\n{"id": 1, "title": "One", "passes": false, '
            '"specFilePath": ".agent/tasks/1.json"},\n'
            '{"id": 2.0, "title": "Two", "passes": false, "specFilePath": "tasks\\\\2.md"}\n]',
            ".agent/tasks/1.json": '{"acceptanceCriteria": ["Quick"], "dependencies": [2]}',
            ".agent/tasks/2.md": "Make it so.",
        },
    )
    assert "- Quick" in tasks.named("1").body and "Make it so." in tasks.named("2").body
    assert tasks.paths == (".agent/tasks.json", ".agent/tasks/1.json", ".agent/tasks/2.md")
    assert order(tmp_path, ".agent/tasks.json") == ["2", "1"]


@pytest.mark.parametrize(
    "item",
    [
        '{"ID": " A-1 ", "Title": "One", "Passes": "FALSE"}',
        '{"id": "A-1", "title": "One", "passes": 0, "depends_on": null, "priority": "2"}',
        '{"id": "A-1", "description": "One", "passes": null}',
        '{"id": "A-1", "title": "One"}',
        '{"id": "A-1", "title": "One", "priority": "n/a", "dependsOn": "None"}',
        '{"id": "A-1", "title": "One", "passes": false, "status": "done"}',
    ],
)
def test_fields_however_they_are_typed(tmp_path, item):
    tasks = loaded(tmp_path, {"t.json": f"[{item}]"})
    assert summary(tasks) == [("A-1", "One", "open")]
    assert summary(loaded(tmp_path, tasks.ticked(tasks.tasks[0]))) == [("A-1", "One", "done")]


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ('[\n{"id": 1},\n]', r"t.json, line \d: this is not valid JSON"),
        ('{"name": "x"}', "holds no list of tasks"),
        ('[\n"Add login"]', "line 2: this task has no id and no title"),
        ('[{"id": 1, "priority": "soon"}]', "'soon' is not a priority"),
        ('[{"id": 1, "dependsOn": [1]}]', "wait for each other: 1 -> 1"),
        ('[{"id": "a\\u001b[2J"}]', "an id must be plain text"),
        ('[{"id": 1, "specFilePath": "gone.json"}]', "names gone.json, which does not exist"),
        ('[{"id": 1, "specFilePath": "../secret"}]', "outside the work tree"),
        ('[{"id": 1, "specFilePath": "link"}]', "outside the work tree"),
        ('[{"id": 1, "specFilePath": ".git/config"}]', "outside the work tree"),
        pytest.param("[" * 100_000, "nests too deep", id="deep"),
    ],
)
def test_a_bad_list_names_the_cause(tmp_path, text, said):
    (tmp_path / "secret").write_text("private")
    (tmp_path / "work").mkdir()
    (tmp_path / "work/link").symlink_to(tmp_path / "secret")
    with pytest.raises(GitauditError, match=said):
        loaded(tmp_path / "work", {"t.json": text})


def test_half_a_character_in_a_nested_value_can_reach_the_prompt(tmp_path):
    (task,) = loaded(tmp_path, {"t.json": '[{"id": 1, "notes": {"cut": "a\\ud83d"}}]'}).tasks
    assert task.body == 'Notes: {"cut": "a?"}'


@pytest.mark.parametrize(("current", "picked"), [(None, ["2"]), ("search", ["search-1"])])
def test_task_master_works_through_its_current_tag(tmp_path, current, picked):
    path = ".taskmaster/tasks/tasks.json"
    pending = {"title": "Do", "status": "pending", "subtasks": [{"id": 1, "status": "pending"}]}
    master = [{"id": 1, "status": "done"}, {"id": 2, "dependencies": [1, "1.2"], **pending}]
    tags = {"master": {"tasks": master}, "search": {"tasks": [{"id": 1, **pending}]}}
    state = json.dumps({"currentTag": current})
    loaded(tmp_path, {path: json.dumps(tags), ".taskmaster/state.json": state})

    assert order(tmp_path, path) == picked
    ticked = json.loads((tmp_path / path).read_text())[current or "master"]["tasks"][-1]
    assert ticked["status"] == ticked["subtasks"][0]["status"] == "done"
