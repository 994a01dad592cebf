import json

import pytest

from gitaudit.tasks import find_tasks
from gitaudit.util.errors import GitauditError
from tests.support.task_lists import loaded, order

PATH = ".beads/issues.jsonl"


def issue(name, status="open", links=(), **fields):
    dependencies = [{"issue_id": name, "depends_on_id": on, "type": how} for how, on in links]
    facts = {"id": name, "title": name, "status": status, "updated_at": "2026-01-01T00:00:00Z"}
    return json.dumps({**facts, "dependencies": dependencies, **fields}) + "\n"


def test_issues_are_closed_in_order_and_an_epic_with_its_last_child(tmp_path):
    untouched = issue("gone", "tombstone") + issue("later", defer_until="2999-01-01T00:00:00Z")
    text = (
        issue("epic", issue_type="epic", links=[("blocks", "base")])
        + issue("child", priority=0, links=[("parent-child", "epic"), ("related", "later")])
        + issue("base", "in_progress", priority=3, links=[("blocks", "gone")])
        + untouched
    )
    loaded(tmp_path, {PATH: text})

    assert find_tasks(tmp_path) == PATH
    assert order(tmp_path, PATH) == ["base", "child"]
    written = (tmp_path / PATH).read_text()
    assert written.endswith(untouched)
    for closed in map(json.loads, written.splitlines()[:3]):
        assert closed["status"] == "closed"
        assert closed["closed_at"] == closed["updated_at"] > "2026-01-02"


@pytest.mark.parametrize(
    ("top", "link"),
    [
        (issue("top", "deferred", issue_type="epic"), "parent-child"),
        (issue("top", "blocked", issue_type="epic"), "parent-child"),
        (issue("top", "deferred"), "blocks"),
        (issue("top", issue_type="gate"), "blocks"),
        (issue("key", "blocked") + issue("top", links=[("blocks", "key")]), "parent-child"),
    ],
)
def test_what_holds_an_epic_back_holds_its_children(tmp_path, top, link):
    epic = issue("epic", issue_type="epic", links=[(link, "top")])
    child = issue("child", links=[("parent-child", "epic")])
    assert loaded(tmp_path, {PATH: top + epic + child}).next_open() is None


def test_an_epic_is_not_picked_in_place_of_its_deferred_children(tmp_path):
    child = issue("child", "deferred", links=[("parent-child", "epic")])
    assert not loaded(tmp_path, {PATH: issue("epic", issue_type="epic") + child}).left


def test_reopening_clears_the_time_of_closing(tmp_path):
    tasks = loaded(tmp_path, {PATH: issue("a", "closed", closed_at="2026-01-01T00:00:00Z")})
    reopened = json.loads(tasks.reopened(tasks.named("a"))[PATH])
    assert (reopened["status"], reopened["closed_at"]) == ("open", None)


@pytest.mark.parametrize(("line", "said"), [("{", "not valid JSON"), ("{}", "not a beads issue")])
def test_a_bad_line_is_named(tmp_path, line, said):
    with pytest.raises(GitauditError, match=f"line 2: this is {said}"):
        loaded(tmp_path, {PATH: issue("a") + line})
