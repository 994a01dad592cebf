import pytest

from gitaudit.tasks import find_tasks, load_tasks
from gitaudit.util.errors import GitauditError

BOX, ARRAY = "- [ ] One\n", '[{"id": 1, "passes": false}]'
NO_TASKS = {"README.md": BOX, "docs/plan.md": "# Prose\n", "tasks/build.py": "", "log.md": BOX}


@pytest.mark.parametrize(
    ("file", "content", "found"),
    [
        ("TODO.md", BOX, "TODO.md"),
        ("@fix_plan.md", BOX, "@fix_plan.md"),
        (".ralph/fix_plan.md", BOX, ".ralph/fix_plan.md"),
        ("docs/plans/search.md", BOX, "docs/plans/search.md"),
        ("scripts/ralph/prd.json", ARRAY, "scripts/ralph/prd.json"),
        (".agent/tasks.json", ARRAY, ".agent/tasks.json"),
        ("backlog.json", "{broken", "backlog.json"),
        ("docs/tickets/04_login.md", "# US-04 — Login", "docs/tickets"),
        (".kiro/specs/cart/tasks.md", BOX, ".kiro/specs/cart/tasks.md"),
        ("specs/001-cart/tasks.md", BOX, "specs/001-cart/tasks.md"),
        ("openspec/changes/cart/tasks.md", BOX, "openspec/changes/cart/tasks.md"),
    ],
)
def test_the_only_list_is_found(clone, file, content, found):
    clone.write({**NO_TASKS, file: content})
    assert find_tasks(clone.path) == found


def test_several_lists_are_named_and_none_is_guessed(clone):
    clone.write({"tasks.md": BOX, "prd.json": ARRAY})
    with pytest.raises(GitauditError, match=r"several task lists: prd\.json, tasks\.md"):
        find_tasks(clone.path)


def test_with_no_list_it_says_where_it_looked(clone):
    clone.write(NO_TASKS)
    with pytest.raises(GitauditError, match=r"found no tasks in tasks\.md"):
        find_tasks(clone.path)


def test_a_folder_in_the_place_of_the_list_is_named(tmp_path):
    (tmp_path / "tasks.md").mkdir()
    with pytest.raises(GitauditError, match=r"tasks\.md is a folder"):
        load_tasks(tmp_path, "tasks.md")
