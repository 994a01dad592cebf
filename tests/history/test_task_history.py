import json

import pytest

from gitaudit.git import log
from gitaudit.history.task_history import load_with_history
from tests.support.task_lists import iteration


@pytest.fixture(autouse=True)
def short_stretches(monkeypatch):
    """So that these small histories are read in several pieces, as a long one is."""
    monkeypatch.setattr(log, "FIRST_BATCH", 1)


def standing(clone, path):
    tasks, history = load_with_history(clone.open(), path)
    return {task.id: (task.state, len(history[task.id].attempts)) for task in tasks.tasks}


def prd(*titles):
    stories = [{"id": f"US-{n}", "title": t, "passes": False} for n, t in enumerate(titles, 1)]
    return {"prd.json": json.dumps({"userStories": stories})}


def test_ids_start_again_with_a_new_list_but_not_with_an_edit(clone):
    clone.commit(prd("Add a cart", "Take payment", "Update the docs"))
    iteration(clone, "US-1", "failed")
    iteration(clone, "US-3", "failed")
    clone.commit(prd("Build the basket", "Take payment by card", "Update the docs", "Ship"))
    assert [count for _, count in standing(clone, "prd.json").values()] == [1, 0, 1, 0]
    clone.write(prd("Index files", "Parse queries", "Update the docs"))
    assert set(standing(clone, "prd.json").values()) == {("open", 0)}
    clone.commit()
    iteration(clone, "US-2", "failed")
    assert [count for _, count in standing(clone, "prd.json").values()] == [0, 1, 0]


def test_history_says_which_tickets_are_done(clone):
    clone.commit({f"tickets/US-0{n}.md": f"# Part {n}\n" for n in (1, 2, 3)})
    iteration(clone, "US-01")
    iteration(clone, "US-02", "failed")
    iteration(clone, "US-010")
    clone.commit(message="US-02: only a mention")
    clone.git("revert", "--no-edit", iteration(clone, "US-03", files={"a": "1"}))
    assert standing(clone, "tickets") == {
        "US-01": ("done", 1),
        "US-02": ("open", 1),
        "US-03": ("open", 1),
    }


def test_a_ticket_stays_done_when_edited_renamed_or_moved_but_not_when_replaced(clone):
    clone.commit({"t/US-1_a.md": "# Add login\n\nA form.\n", "t/US-2.md": "# Pay\n\nBy card.\n"})
    iteration(clone, "US-1", source="t")
    iteration(clone, "US-2", source="t")
    clone.commit({"t/US-1_a.md": None, "t/US-1_b.md": "# Add login page\n\nOther words.\n"})
    clone.git("mv", "t", "tickets")
    clone.commit()
    assert standing(clone, "tickets") == {"US-1": ("done", 1), "US-2": ("done", 1)}
    clone.commit({"tickets/US-2.md": "# Search\n\nIndex every file.\n"})
    assert standing(clone, "tickets") == {"US-1": ("done", 1), "US-2": ("open", 0)}


def plan(*tasks):
    return {"plan.md": "".join(f"### Task {n}: {task}\n" for n, task in enumerate(tasks, 1))}


@pytest.mark.parametrize(
    ("old", "new", "state"),
    [
        ("Take payment\nBy card.", ["Translate the footer\nTo Welsh."], "open"),
        ("Take payment", ["Translate the footer"], "open"),
        ("Take payment\nOwner: Ada", ["Translate the footer\nOwner: Ada"], "open"),
        ("Add the login page", ["Add the signup page", "Add the login page"], "open"),
        ("Take payment\nBy card.", ["Charge the buyer\nBy card."], "done"),
        ("Take payment\nBy card.", ["Take payment online\nWith any provider."], "done"),
    ],
)
def test_a_task_with_no_mark_is_done_only_while_it_is_the_same_task(clone, old, new, state):
    cart = "Add a cart\nOwner: Ada"
    clone.commit(plan(cart, old))
    iteration(clone, "Task-1")
    iteration(clone, "Task-2")
    for save in (clone.write, clone.commit):
        save(plan(cart, *new))
        found = standing(clone, "plan.md")
        assert (found["Task-1"][0], found["Task-2"][0]) == ("done", state)


def test_two_lists_with_the_same_ids_share_no_history(clone):
    clone.commit({"one/US-1.md": "# Set up\n", "two/US-1.md": "# Set up\n"})
    iteration(clone, "US-1", source="one")
    assert standing(clone, "one") == {"US-1": ("done", 1)}
    assert standing(clone, "two") == {"US-1": ("open", 0)}


def test_before_the_first_commit(clone):
    clone.write(prd("One"))
    assert standing(clone, "prd.json") == {"US-1": ("open", 0)}


def test_the_tasks_command(clone):
    text = "- [ ] A-1: One\n- [ ] A-2: Two \x1b[2J\n- [ ] A-3: Three (after A-2)\n"
    clone.commit({"tasks.md": text, "src/a": ""})
    iteration(clone, "A-1", "failed", usd=0.5)
    done = iteration(clone, "A-1", files={"tasks.md": text.replace("[ ]", "[x]", 1)}, usd=1.25)
    iteration(clone, "A-2", "blocked", reason="no API key")
    assert clone.gitaudit("-C", "src", "tasks").stdout == (
        "ID   STATE    ATTEMPTS   COST  TITLE\n"
        "A-1  done            2  $1.75  One\n"
        "A-2  blocked         1      -  Two  (no API key)\n"
        "A-3  waiting         -      -  Three  (after A-2)\n"
        "\ntasks.md: 1 blocked, 1 done, 1 open, 3 attempts, $1.75+ so far\n"
        "The next run starts with A-2 again.\n"
    )
    first, second, third = clone.json("tasks")["tasks"]
    assert (first["state"], first["cost_usd"], first["commit"]) == ("done", 1.75, done)
    assert "cost_usd" not in second
    assert (third["state"], third["waits_for"]) == ("open", ["A-2"])
