import json
import tomllib

import pytest

from gitaudit.agents.adapter import Launch
from gitaudit.agents.registry import NAMES, adapter
from gitaudit.util.errors import GitauditError

BYPASS = {
    "claude": "--dangerously-skip-permissions",
    "codex": "--dangerously-bypass-approvals-and-sandbox",
    "gemini": "yolo",
    "opencode": "--auto",
    "copilot": "--allow-all",
    "cursor": "--force",
}


@pytest.fixture
def command(tmp_path, monkeypatch):
    monkeypatch.setattr("os.geteuid", lambda: 1000)
    return lambda agent, **options: adapter(agent).command(Launch(tmp_path, tmp_path, **options))


@pytest.mark.parametrize("agent", NAMES)
def test_the_bypass_flag_comes_only_when_asked_for(agent, command):
    assert BYPASS[agent] in command(agent, bypass=True).argv
    assert not set(BYPASS.values()) & set(command(agent).argv)


@pytest.mark.parametrize("agent", NAMES)
def test_the_model_is_passed_on(agent, command):
    assert "--model m1" in " ".join(command(agent, model="m1").argv)
    assert "--model" not in command(agent).argv


def test_claude_as_root_gets_a_list_of_tools_in_place_of_the_flag(command, monkeypatch):
    monkeypatch.setattr("os.geteuid", lambda: 0)
    assert BYPASS["claude"] not in command("claude", bypass=True).argv
    assert "Bash" in command("claude", bypass=True).argv
    assert "Bash" not in command("claude").argv


@pytest.mark.parametrize(("budget", "written"), [(2.5, "2.5000"), (1e-9, "0.0001")])
def test_claude_is_told_what_is_left_of_the_budget(budget, written, command):
    assert f"--max-budget-usd {written}" in " ".join(command("claude", budget=budget).argv)


def test_a_confined_agent_may_run_each_part_of_a_check(command, tmp_path):
    checks = ('CI=1 npm test && grep -q "é" out',)
    assert {"Bash(CI=1 npm test)", "Bash(CI=1 npm test *)"} < set(
        command("claude", checks=checks)[0]
    )
    assert {"shell(npm test)", "shell(grep)"} < set(command("copilot", checks=checks).argv)
    rules = json.loads(command("opencode", checks=checks).env["OPENCODE_PERMISSION"])["bash"]
    assert next(iter(rules.items())) == ("*", "deny")
    assert rules['grep -q "é" out *'] == "allow"
    with open(command("gemini", checks=checks).argv[-1], "rb") as policy:
        assert 'grep -q "é" out' in tomllib.load(policy)["rule"][0]["commandPrefix"]


def test_text_in_a_checks_quotes_is_not_allowed_as_a_command(tmp_path):
    launch = Launch(tmp_path, tmp_path, checks=("grep -E 'a|sh|b' x; make 2>&1",))
    assert launch.allowed_commands()[1:3] == ["grep -E 'a|sh|b' x", "make 2>&1"]
    assert "sh" not in launch.allowed_commands()


@pytest.mark.parametrize(
    ("check", "runner"),
    [
        ("uv run pytest -q tests/", "uv run pytest"),
        ("make lint && .venv/bin/pytest -x", ".venv/bin/pytest"),
        ("npx vitest run --coverage", "npx vitest run"),
        ("go test ./...", "go test"),
        ("cargo test --all", "cargo test"),
    ],
)
def test_a_confined_agent_may_run_one_test(check, runner, tmp_path):
    assert runner in Launch(tmp_path, tmp_path, checks=(check,)).allowed_commands()


def test_confined_codex_has_loopback_alone_unless_its_user_has_chosen(command, home):
    setting = "sandbox_workspace_write.network_access=true"
    assert setting in command("codex").argv
    assert "--enable network_proxy" in " ".join(command("codex").argv)
    (home / ".codex").mkdir()
    (home / ".codex/config.toml").write_text("[sandbox_workspace_write]\nnetwork_access = false\n")
    assert setting not in command("codex").argv


def test_opencode_is_told_where_to_work(command, tmp_path):
    assert f"--dir {tmp_path}" in " ".join(command("opencode").argv)


def test_state_follows_the_agents_own_variable(home, monkeypatch):
    assert adapter("codex").state_paths() == [home / ".codex"]
    monkeypatch.setenv("CODEX_HOME", str(home / "other"))
    assert adapter("codex").state_paths() == [home / "other"]
    assert home / "other/config.toml" in adapter("codex").settings_paths()


def test_an_unknown_agent_is_refused_with_the_known_ones():
    with pytest.raises(GitauditError, match="no agent is called 'clod'") as refusal:
        adapter("clod")
    assert "claude, codex" in refusal.value.hint
