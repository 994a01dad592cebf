"""Which rows a search counts: failed calls as errors, and of a prompt only its own words."""

import pytest

from gitaudit.agents.events import Event
from gitaudit.agents.fields import Fields
from gitaudit.agents.json_reader import ToolCalls
from gitaudit.loop.iteration.prompt import build_prompt, read_template
from gitaudit.tasks import load_tasks
from gitaudit.transcripts.calls import with_calls
from gitaudit.transcripts.pattern import Pattern
from gitaudit.transcripts.search import Search
from tests.support.transcripts import written


def numbers(stored, text, **options):
    return [line.row.number for line in Search(Pattern(text), **options).lines(stored)]


def test_results_find_their_calls_in_any_order_and_a_failed_call_is_an_error(tmp_path):
    calls = ToolCalls()
    arguments = [
        {"command": "pytest -q"},
        {"command": "pytest"},
        {"command": f"pytest {'long ' * 30}"},
        {"file_path": f"/{'deep/' * 30}pytest.ini"},
    ]
    events = [calls.start(str(n), "Tool", Fields(each)) for n, each in enumerate(arguments, 1)]
    events += [calls.finish(str(n), "said", failed=n == 2) for n in (2, 4, 3, 1)]
    events += [calls.start("9", "Tool", Fields({"command": "ls"}))]
    events += [calls.finish("9", "no pytest here", failed=True)]
    stored = written(tmp_path, events=events)
    pairs = {row.number: call.number for row, call in with_calls(stored.rows()) if call}
    assert pairs == {5: 2, 6: 4, 7: 3, 8: 1, 10: 9}
    assert numbers(stored, "pytest", kinds=["error"]) == [2, 10]


@pytest.mark.parametrize("template", [None, b"{{log}}\n\nBe BLOCKED if need be.\n\n{{task}}\n"])
def test_a_prompt_matches_in_its_task_and_steering_unless_all_is_asked_for(tmp_path, template):
    (tmp_path / "tasks.md").write_text("- [ ] US-1: Add a cart\n")
    [task] = load_tasks(tmp_path, "tasks.md").tasks
    log = "US-0: ENOENT\n```\nIt comes from `x`, which may give more context."
    prompt = build_prompt(read_template(template), task, log, "Use Postgres", "assert 1 == 2")
    stored = written(tmp_path, events=[Event("prompt", prompt)])
    words = ("cart", "postgres", "BLOCKED", "ENOENT", "assert 1", "newer than the task")
    assert [word for word in words if numbers(stored, word, whole_prompts=False)] == [*words[:2]]
    assert all(numbers(stored, word) for word in words)
