import sys
from pathlib import Path

import pytest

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
