"""The real agent CLIs find the installed skill, and are recognised as authors."""

import sys

import pytest

from tests.support.real_agents import MODELS, run_with_agent

pytestmark = pytest.mark.real

LIST_SKILLS = {
    "claude": "claude -p hello --output-format stream-json --verbose | grep -o '\"skills\":[^]]*'",
    "codex": "codex debug prompt-input",
    "gemini": "gemini skills list",
    "opencode": "opencode debug skill",
    "copilot": "copilot skill list",
}
WHO = "from gitaudit.review.authors import calling_agent; print(calling_agent().name)"


@pytest.mark.parametrize("agent", MODELS)
def test_the_agent_finds_the_skill(clone, agent):
    command = ["sh", "-c", f"{LIST_SKILLS[agent]} > skills.txt 2>&1"]
    clone.gitaudit("skill", "install", "--user")
    run_with_agent(agent, [{"say": "Hello."}], command, cwd=clone.path)
    by_name = {"claude": '"gitaudit"', "codex": "- gitaudit:"}
    expected = by_name.get(agent, "Debug an unattended coding-agent run")
    assert expected in clone.read("skills.txt")


@pytest.mark.parametrize("agent", MODELS)
def test_a_command_knows_which_agent_ran_it(clone, agent):
    clone.commit({"tasks.md": "- [ ] T-1: Say who\n", "who.py": WHO})
    clone.gitaudit("init", "--ssh")
    script = [
        {"say": "Asking.", "run": f"{sys.executable} who.py > who.txt"},
        {"say": "<promise>DONE</promise>"},
    ]
    command = ["gitaudit", "run", "--agent", agent, "--model", MODELS[agent], "-n", "1"]
    run_with_agent(agent, script, command, cwd=clone.path)
    assert clone.read("who.txt") == f"{agent}\n"
