import re
import shlex

import click
import pytest

from gitaudit.cli.main import gitaudit
from gitaudit.setup.skill import install_skill, skill_text, uninstall_skill
from gitaudit.util.errors import GitauditError


def test_the_skill_installs_once_and_spares_an_edited_copy(clone):
    clone.gitaudit("skill", "install")
    assert clone.read(".agents/skills/gitaudit/SKILL.md") == skill_text()
    assert not any(install_skill(clone.path, force=False).values())
    clone.append(".claude/skills/gitaudit/SKILL.md", "Mine.")
    for change in (install_skill, uninstall_skill):
        with pytest.raises(GitauditError, match="differs"):
            change(clone.path, force=False)
    assert len(uninstall_skill(clone.path, force=True)) == 2
    assert not list(clone.path.rglob("SKILL.md"))


def test_every_command_in_the_skill_parses():
    lines = re.findall(r"`gitaudit ([^`]+)`", skill_text())
    assert len(lines) > 10
    for line in lines:
        command, words = gitaudit, shlex.split(line)
        while isinstance(command, click.Group):
            command = command.get_command(click.Context(command), words.pop(0))
        assert command.make_context(line, words).args == []
