import pytest

from gitaudit.agents.events import Event
from gitaudit.agents.steps import step_of

CALLS = [
    ("TodoWrite", "", "Planning"),
    ("Read", "tests/test_a.py", "Reading code"),
    ("grep_search", "greet", "Reading code"),
    ("google_web_search", "greet", "Web research"),
    ("Edit", "src/latest.py", "Implementing"),
    ("file_change", "/repo/src/a.test.ts", "Writing tests"),
    ("create", "test_greet.py", "Writing tests"),
    ("mcp__playwright__browser_click", "", "Verifying"),
    ("Bash", "cd app && CI=1 npm run test:unit | tail", "Testing"),
    ("shell", "python3 -u -Bm unittest -q", "Testing"),
    ("bash", "uv run .venv/bin/ruff check", "Linting"),
    ("run_shell_command", "npx tsc --noEmit", "Typechecking"),
    ("Bash", "pip install pytest", "Installing"),
    ("Bash", "cat pytest.ini", "Reading code"),
    ("Bash", "git commit -m 'run pytest'", "Committing"),
    ("Bash", "sleep 30", "Waiting"),
    ("Bash", "python -m pdb app.py", "Debugging"),
    ("Bash", "curl localhost:3000", "Verifying"),
    ("Bash", "category-tool", "Verifying"),
    ("something_new", "", None),
]


@pytest.mark.parametrize(("tool", "subject", "step"), CALLS)
def test_step_of_a_call(tool, subject, step):
    assert step_of(Event("tool_call", subject, tool)) == step


def test_after_a_result_the_agent_thinks_or_debugs():
    assert step_of(Event("tool_result", "")) == "Thinking"
    assert step_of(Event("tool_result", "", failed=True)) == "Debugging"
    assert step_of(Event("notice", "retry", failed=True)) == "Waiting"
