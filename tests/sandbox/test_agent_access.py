import json
import sys
from pathlib import Path

import pytest

from gitaudit.agents.registry import adapter
from gitaudit.sandbox.agent_access import AgentAccess, adapter_in_use
from tests.support.sandboxed import inside, link, program, write

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="bubblewrap needs Linux")

AGENT = """
cd ~/.claude
for name in settings.json CLAUDE.md status.sh shell-snapshots/live.sh .credentials.json; do
    rm -f $name; echo theirs > $name
done
mkdir skills
"""


def test_an_agent_can_renew_its_login_and_leaves_no_settings_for_the_user(clone, home):
    folder = home / ".claude"
    (folder / "shell-snapshots").mkdir(parents=True)
    kept = [folder / name for name in ("CLAUDE.md", "status.sh", "shell-snapshots/live.sh")]
    (folder / "CLAUDE.md").symlink_to(home / "dotfile")
    for path in (*kept, folder / ".credentials.json"):
        path.write_text("mine")
    clone.commit({"tasks.md": "- [ ] T-1: One\n"})

    done = clone.gitaudit("run", "-n", "1", "--agent", "claude", "--command", AGENT, code=1)

    assert [path.read_text() for path in kept] == ["mine"] * 3
    assert (folder / ".credentials.json").read_text() == "theirs\n"
    assert not (folder / "settings.json").exists()
    [aside] = Path(clone.path, ".git/gitaudit/runs").glob("*/1/settings")
    assert {path.name for path in aside.iterdir()} == {"settings.json", "CLAUDE.md"}
    assert str(aside) in done.stdout


@pytest.mark.parametrize(
    ("command", "name"),
    [
        ("cat prompt.md |~/bin/claude -p", "claude"),
        ("timeout 60 cursor-agent", "cursor"),
        ("aider --model gemini", "command"),
        ("./claude.sh", "command"),
    ],
)
def test_a_plain_command_gets_the_login_of_the_agent_that_it_starts(command, name):
    assert adapter_in_use(adapter("command"), command).name == name


def claude():
    return AgentAccess(adapter("claude"), None)


def test_the_hooks_that_an_agents_settings_name_still_run(clone, home):
    program(home / "my hooks/guard", "echo guarded")
    hook = '"$HOME/my hooks/guard" --strict'
    write(home / ".claude/settings.json", json.dumps({"hooks": [{"command": hook}]}))
    sh = inside(clone)
    assert sh(hook, access=claude().access).stdout == "guarded\n"
    assert not sh(hook).ok


def test_an_agent_on_a_cloud_gets_that_login_and_can_renew_it(clone, home, monkeypatch):
    for name in (".aws/credentials", ".aws/sso/cache/token", "identity", ".codex/auth.json"):
        write(home / name, "mine\n")
    monkeypatch.setenv("AWS_WEB_IDENTITY_TOKEN_FILE", str(home / "identity"))
    sh = inside(clone)

    def seen():
        access = claude().access
        return sh("cd; grep -rl mine . | sort; echo > .aws/sso/cache/new", access=access)

    assert (seen().stdout, seen().ok) == ("", False)
    monkeypatch.setenv("CLAUDE_CODE_USE_BEDROCK", "1")
    assert seen().stdout.split() == ["./.aws/credentials", "./.aws/sso/cache/token", "./identity"]
    assert (home / ".aws/sso/cache/new").exists()


def test_settings_kept_with_dotfiles_are_shown_and_a_link_that_an_agent_makes_is_not(
    clone, home, tmp_path
):
    link(home / ".claude/settings.json", write(home / "dotfiles/claude.json", "{}\n"))
    link(home / ".claude/skills/one", write(home / "dotfiles/one/SKILL.md", "skill\n").parent)
    write(home / "dotfiles/tokens", "SECRET")
    sh = inside(clone)
    first = claude()
    assert sh("ln -s ~/dotfiles/tokens ~/.claude/status.sh", access=first.access).ok
    assert first.restore_settings(str(tmp_path)) == [str(home / ".claude/status.sh")]
    command = "cd ~/.claude; cat settings.json skills/one/SKILL.md ~/dotfiles/tokens"
    assert sh(command, access=claude().access).stdout == "{}\nskill\n"
