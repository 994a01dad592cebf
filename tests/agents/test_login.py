import os

import pytest

from gitaudit.agents.registry import adapter
from gitaudit.sandbox.variables import matching
from tests.support.sandboxed import write

SECRETS = (
    *("ANTHROPIC_API_KEY", "ANTHROPIC_ADMIN_KEY", "OPENAI_API_KEY", "GEMINI_API_KEY"),
    *("AWS_SECRET_ACCESS_KEY", "AZURE_CLIENT_SECRET", "GOOGLE_APPLICATION_CREDENTIALS"),
    *("GH_TOKEN", "GITHUB_TOKEN", "ACME_API_KEY"),
)
CLAUDE_SETTINGS = '{"env": {"CLAUDE_CODE_USE_BEDROCK": "1", "AWS_REGION": "eu-west-3"}}'
CODEX_CONFIG = """model_provider = "acme"
[model_providers.acme]
base_url = "https://me:pw@Acme.example:8443/v1"
env_key = "ACME_API_KEY"
"""
OPENCODE_CONFIG = '{"model": "openai/gpt", // and\n "baseURL": "http://localhost:11434/v1"}'


@pytest.mark.parametrize(
    ("agent", "model", "given", "variables", "host"),
    [
        ("claude", None, {}, "ANTHROPIC_API_KEY", "api.anthropic.com"),
        (
            "claude",
            None,
            {"CLAUDE_CODE_USE_BEDROCK": "0"},
            "ANTHROPIC_API_KEY",
            "api.anthropic.com",
        ),
        (
            *("claude", None, {"~/.claude/settings.json": CLAUDE_SETTINGS}),
            *("ANTHROPIC_API_KEY AWS_SECRET_ACCESS_KEY", "bedrock-runtime.eu-west-3.amazonaws.com"),
        ),
        (
            *("claude", None, {"CLAUDE_CODE_USE_BEDROCK": "1", "AWS_BEARER_TOKEN_BEDROCK": "x"}),
            *("ANTHROPIC_API_KEY", "bedrock-runtime.us-east-1.amazonaws.com"),
        ),
        (
            *("claude", None, {"CLAUDE_CODE_USE_VERTEX": "true", "CLOUD_ML_REGION": "asia-east1"}),
            "ANTHROPIC_API_KEY GOOGLE_APPLICATION_CREDENTIALS",
            "asia-east1-aiplatform.googleapis.com",
        ),
        (
            *("claude", None, {"CLAUDE_CODE_USE_FOUNDRY": "1", "ANTHROPIC_FOUNDRY_RESOURCE": "a"}),
            *("ANTHROPIC_API_KEY AZURE_CLIENT_SECRET", "a.services.ai.azure.com"),
        ),
        ("codex", None, {"~/.codex/config.toml": "broken"}, "OPENAI_API_KEY", "chatgpt.com"),
        (
            *("codex", None, {"~/.codex/config.toml": CODEX_CONFIG}),
            *("ACME_API_KEY OPENAI_API_KEY", "acme.example:8443"),
        ),
        ("gemini", None, {}, "GEMINI_API_KEY", "generativelanguage.googleapis.com"),
        (
            *("gemini", None, {"~/.gemini/.env": 'GOOGLE_GENAI_USE_VERTEXAI="true"\r\n'}),
            *("GEMINI_API_KEY GOOGLE_APPLICATION_CREDENTIALS", "aiplatform.googleapis.com"),
        ),
        ("opencode", "anthropic/claude", {}, "ANTHROPIC_API_KEY", "api.anthropic.com"),
        ("opencode", "acme/model", {}, "ACME_API_KEY", "models.opencode.ai"),
        (
            *("opencode", None, {"~/.config/opencode/opencode.jsonc": OPENCODE_CONFIG}),
            *("OPENAI_API_KEY", "localhost:11434"),
        ),
        ("copilot", None, {}, "GH_TOKEN", "*.githubcopilot.com"),
        ("copilot", None, {"COPILOT_PROVIDER_BASE_URL": "https://a.example"}, "", "a.example"),
        ("cursor", None, {}, "", "*.cursor.sh"),
    ],
)
def test_a_login_is_that_of_the_provider_in_use(
    home, monkeypatch, agent, model, given, variables, host
):
    monkeypatch.setattr(os, "environ", {"HOME": str(home)} | dict.fromkeys(SECRETS, "x"))
    for name, value in given.items():
        if name.startswith("~/"):
            write(home / name.removeprefix("~/"), value)
        else:
            os.environ[name] = value
    login = adapter(agent).login(model)
    assert matching(SECRETS, login.variables) == set(variables.split())
    assert host in login.hosts
