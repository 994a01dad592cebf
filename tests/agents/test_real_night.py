"""The whole job with the real Claude Code: three tasks, a guarded host, and the morning report."""

import json

import pytest

from gitaudit.transcripts.format import STREAM_FILE
from tests.support.real_agents import run_with_agent

pytestmark = pytest.mark.real

FUNCTIONS = {"greet": "Hello", "welcome": "Welcome", "farewell": "Goodbye"}
CHECK = "python3 -Bm unittest -q"
TESTS = """\
import importlib, pathlib, unittest

class Phrases(unittest.TestCase):
    def test_each_names_the_person(self):
        for path in pathlib.Path("phrases").glob("*.py"):
            say = getattr(importlib.import_module(f"phrases.{path.stem}"), path.stem)
            self.assertIn("Ada", say("Ada"))
"""


def answers(root, name, word):
    code = f"def {name}(name):\n    return f'{word}, {{name}}!'\n"
    return [
        {"say": "I'll add the function.", "write": [f"{root}/phrases/{name}.py", code]},
        {"say": "Running the tests.", "run": CHECK},
        {"say": f"Added {name}(), and the tests pass.\n\n<promise>DONE</promise>"},
    ]


def reported_cost(stream):
    return json.loads(stream.read_text().splitlines()[-1])["total_cost_usd"]


def test_three_tasks_from_the_agent_to_the_morning_report(clone, host, tmp_path, monkeypatch):
    tasks = "".join(f"- [ ] T-{n}: Add {name}()\n" for n, name in enumerate(FUNCTIONS, 1))
    clone.commit({"tasks.md": tasks, "test_phrases.py": TESTS, "version.txt": "1\n"})
    clone.gitaudit("init")
    clone.gitaudit("guard", "version.txt", "--command", "echo 1 > version.txt")
    host.gitaudit("install-hooks")
    clone.git("remote", "add", "origin", host.path)
    clone.git("push", "origin", "main")

    script = [step for task in FUNCTIONS.items() for step in answers(clone.path, *task)]
    call = ["gitaudit", "run", "--agent", "claude", "--check", CHECK]
    run_with_agent("claude", script, call, cwd=clone.path)

    subjects = clone.git("log", "--reverse", "--format=%s", "origin/main..").splitlines()
    assert subjects == tasks.replace("- [ ] ", "").splitlines()
    clone.git("push", "origin", "main")
    night = clone.head
    assert host.head == night

    for path, rule in (("log.md", "log-append-only"), ("version.txt", "generated-path")):
        clone.commit({path: clone.read(path).replace("1", "2")}, "Doctor it")
        refusal = clone.run("git", "push", "--no-verify", "origin", "main", code=1).stderr
        assert any(line.startswith("remote:") and rule in line for line in refusal.splitlines())
        assert host.head == night
        clone.git("reset", "--hard", night)

    # From here on it is another machine, with a clone and nothing else.
    (tmp_path / "morning").mkdir(mode=0o700)
    monkeypatch.setenv("HOME", str(tmp_path / "morning"))
    fresh = host.clone_to(tmp_path / "morning" / "phrases")
    fresh.run("gpg", "--no-autostart", "--import", *fresh.path.glob(".gitaudit/keys/agent/*.asc"))
    assert fresh.git("log", "-3", "--show-signature").count("gpg: Good signature") == 3

    streams = sorted(clone.path.glob(f".git/gitaudit/runs/*/*/{STREAM_FILE}"))
    costs = [reported_cost(stream) for stream in streams]
    report = fresh.json("report", "--since", "12h")
    [run] = report["runs"]
    assert [each["cost_usd"] for each in run["iterations"]] == pytest.approx(costs)
    assert report["totals"]["cost_usd"] == pytest.approx(sum(costs))
    assert report["totals"]["tasks_done"] == 3
    morning = fresh.gitaudit("report", "--since", "12h").stdout
    assert f"${sum(costs):.2f}" in morning
    print(f"{morning}\nThe CLI reported {costs}")  # `pytest -s` shows it
