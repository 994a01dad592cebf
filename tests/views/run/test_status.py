from gitaudit.views.run.status import status_facts


def test_a_complete_run_does_not_say_that_a_reopened_task_is_done():
    status = {"state": "complete", "alive": False, "message": "all 3 tasks are done"}
    done, reopened = ({"done": 3 - n, "open": n, "blocked": 0, "needs_human": 0} for n in (0, 1))
    assert status_facts(status | {"tasks": done})["Why"] == "all 3 tasks are done"
    why = status_facts(status | {"tasks": reopened})["Why"]
    assert why == "all 3 tasks were done when it ended"
