"""`init` closes what agents obey, and nothing that they need."""

from gitaudit.gate.policy import policy_at
from gitaudit.loop.iteration.prompt import build_prompt, read_template
from gitaudit.setup.init import set_up
from gitaudit.setup.protected import left_open
from tests.loop.iteration.test_prompt import TASK


def policy_after_init(clone):
    set_up(clone.open(), ssh=True)
    return policy_at(clone.open(), "HEAD")


def test_instructions_hooks_and_ci_are_closed(clone):
    (clone.path / "CLAUDE.md").symlink_to("rules.md")
    clone.git("add", "CLAUDE.md")
    clone.commit({"rules.md": "Be kind"})
    clone.git("config", "core.hooksPath", "tools/git")
    policy = policy_after_init(clone)
    closed = (
        *("AGENTS.md", "web/AGENTS.override.md", "a/b/CLAUDE.md", "GEMINI.md", "rules.md"),
        *(".claude/settings.json", "web/.cursor/rules/a.mdc", ".mcp.json", "opencode.json"),
        *(".agents/skills/a/SKILL.md", ".github/copilot-instructions.md", ".husky/pre-push"),
        *("lefthook.yml", "tools/git/pre-push", ".github/workflows/ci.yml", ".gitlab-ci.yml"),
    )
    assert [path for path in closed if not policy.is_protected(path)] == []
    others = ("src/claude.py", "MY-AGENTS.md", ".github/CODEOWNERS", "tools/build", "tasks.md")
    assert [path for path in others if policy.concerns(path)] == []
    prompt = build_prompt(read_template(None), TASK, config=policy.config)
    assert "CI workflows" in prompt and "`tools/git`" in prompt and "Jenkinsfile" not in prompt


def test_a_page_named_like_instructions_stays_open(clone):
    clone.commit({"docs/agents.md": "About agents", "web/AGENTS.md": "Use tabs"})
    policy = policy_after_init(clone)
    assert not policy.is_protected("docs/agents.md")
    assert policy.is_protected("AGENTS.md") and policy.is_protected("web/AGENTS.md")


def test_doctor_is_told_what_an_older_policy_leaves_open(clone):
    clone.commit({"AGENTS.md": "a", "web/CLAUDE.md": "b", ".github/workflows/ci.yml": "c"})
    assert left_open(clone.open(), policy_at(clone.open(), "HEAD")) == [
        "**/CLAUDE.md",
        ".github/workflows",
    ]
    assert left_open(clone.open(), policy_after_init(clone)) == []
