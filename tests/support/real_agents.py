"""Runs the real agent CLIs against a scripted model, where they can reach nothing else.

The command gets an empty environment, the test's home, a dummy key, and network and pid
namespaces of its own. Run as a module, this file is the first process inside them.
"""

import json
import os
import re
import shutil
import socket
import subprocess
import sys
from pathlib import Path

from tests.support import mock_model
from tests.support.repos import run
from tests.support.sandboxed import write
from tests.support.tools import AGENTS_BIN, NODE_MODULES

PORT = 8790
URL = f"http://127.0.0.1:{PORT}"
OTHER_HOST = "203.0.113.1"
"""An address that is not loopback. Inside the namespace, the scripted model listens there too."""
KEY = "dummy-key"
MODELS = {
    "claude": "claude-sonnet-4-5",
    "codex": "gpt-5.5",
    "gemini": "gemini-2.5-pro",
    "opencode": "anthropic/claude-sonnet-4-6",
    "copilot": "claude-sonnet-4.5",
}
_VARIABLES = {
    "claude": {
        "ANTHROPIC_BASE_URL": URL,
        "ANTHROPIC_API_KEY": KEY,
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
    },
    "codex": {"SCRIPTED_KEY": KEY},
    "gemini": {"GOOGLE_GEMINI_BASE_URL": URL, "GEMINI_API_KEY": KEY},
    "opencode": {"ANTHROPIC_API_KEY": KEY}
    | {
        f"OPENCODE_DISABLE_{feature}": "1"
        for feature in ("AUTOUPDATE", "MODELS_FETCH", "DEFAULT_PLUGINS", "LSP_DOWNLOAD")
    },
    "copilot": {
        "COPILOT_PROVIDER_BASE_URL": URL,
        "COPILOT_PROVIDER_TYPE": "anthropic",
        "COPILOT_PROVIDER_API_KEY": KEY,
        "COPILOT_OFFLINE": "true",
    },
}
_SETTINGS = {
    "codex": (
        ".codex/config.toml",
        'model_provider = "scripted"\nanalytics.enabled = false\n[model_providers.scripted]\n'
        f'name = "scripted"\nbase_url = "{URL}/v1"\nenv_key = "SCRIPTED_KEY"\n',
    ),
    "gemini": (
        ".gemini/settings.json",
        json.dumps(
            {
                "security": {"auth": {"selectedType": "gemini-api-key"}},
                "general": {"enableAutoUpdate": False},
                "privacy": {"usageStatisticsEnabled": False},
            }
        ),
    ),
    "opencode": (
        ".config/opencode/opencode.json",
        json.dumps({"provider": {"anthropic": {"options": {"baseURL": f"{URL}/v1"}}}}),
    ),
}


_EXPIRED = mock_model.EXPIRED_TOKEN
# For each agent: its variables, the file that holds its login, and a login that has expired.
SUBSCRIPTIONS = {
    "claude": (
        {"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1"},
        ".claude/.credentials.json",
        {
            "claudeAiOauth": {
                "accessToken": _EXPIRED,
                "refreshToken": "old",
                "expiresAt": 1,
                "scopes": ["user:inference", "user:profile"],
                "subscriptionType": "max",
            }
        },
    ),
    "codex": (
        {"CODEX_REFRESH_TOKEN_URL_OVERRIDE": f"{URL}/oauth/token"},
        ".codex/auth.json",
        {
            "tokens": {
                "id_token": _EXPIRED,
                "access_token": _EXPIRED,
                "refresh_token": "old",
                "account_id": "dummy",
            },
            "last_refresh": "2020-01-01T00:00:00Z",
        },
    ),
    "gemini": (
        {"CODE_ASSIST_ENDPOINT": URL},
        ".gemini/oauth_creds.json",
        {"access_token": _EXPIRED, "refresh_token": "old", "expiry_date": 1},
    ),
    "opencode": (
        {name: "1" for name in _VARIABLES["opencode"] if re.search("FETCH|UPDATE|LSP", name)},
        ".local/share/opencode/auth.json",
        {"openai": {"type": "oauth", "access": _EXPIRED, "refresh": "old", "expires": 1}},
    ),
}
# Inside the namespace, these names lead to the scripted model.
_VENDORS = (
    *("api.anthropic.com", "platform.claude.com", "auth.openai.com", "chatgpt.com"),
    "oauth2.googleapis.com",
)


def run_with_agent(
    agent, script, command, *, cwd, bubblewrap=True, root=False, subscription=False, code=0
):
    """Run `command` with that agent on PATH, and a model that answers by `script`.

    With `subscription`, the agent has no API key, but a dummy login that it must renew.
    """
    assert (AGENTS_BIN / agent).exists(), f"{agent} is not in {AGENTS_BIN}: run `make tools`"
    home = Path.home()
    if agent in _SETTINGS:
        path, text = _SETTINGS[agent]
        if subscription:
            text = text.replace("gemini-api-key", "oauth-personal")
            text = text.replace('env_key = "SCRIPTED_KEY"', "requires_openai_auth = true")
        write(home / path, text)
    own_variables = _subscribe(agent, home) if subscription else _VARIABLES[agent]
    path = (AGENTS_BIN, NODE_MODULES / ".bin", Path(sys.executable).parent)
    path += (_system_programs(home, bubblewrap),)
    variables = {
        "HOME": home,
        "PATH": os.pathsep.join(map(str, path)),
        "LANG": "C.UTF-8",
        "SHELL": "/bin/bash",
        "GIT_CONFIG_NOSYSTEM": "1",
        **own_variables,
    }
    as_user = [] if root else ["unshare", "--map-user=1000", "--map-group=1000"]
    job = {"script": script, "command": [*as_user, *map(str, command)], "cwd": str(cwd)}
    return run(
        *("env", "-i", *(f"{name}={value}" for name, value in variables.items())),
        *("unshare", "--map-root-user", "--net", "--pid", "--fork", "--kill-child", "--mount-proc"),
        *(sys.executable, "-m", __name__),
        input=json.dumps(job),
        cwd=Path(__file__).parents[2],
        code=code,
    )


def add_agent(agent):
    """Set up a second agent. Return the start of a command that gives it its variables."""
    if agent in _SETTINGS:
        path, text = _SETTINGS[agent]
        write(Path.home() / path, text)
    return ["env", *(f"{name}={value}" for name, value in _VARIABLES[agent].items())]


def _subscribe(agent, home):
    """Write an expired login, and a certificate for the vendors' names. Return the variables."""
    variables, file, login = SUBSCRIPTIONS[agent]
    write(home / file, json.dumps(login))
    write(home / "hosts", f"127.0.0.1 localhost {' '.join(_VENDORS)}\n")
    run(
        *("openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=scripted"),
        *("-addext", f"subjectAltName=DNS:{',DNS:'.join(_VENDORS)}"),
        *("-keyout", home / "vendors.pem", "-out", home / "authority.pem"),
    )
    with (home / "vendors.pem").open("a") as file:
        file.write((home / "authority.pem").read_text())
    return {**variables, "NODE_EXTRA_CA_CERTS": home / "authority.pem"}


def _system_programs(home, bubblewrap):
    """A folder of links to the system's programs, but to no agent, and perhaps not to bwrap."""
    folder = home / f"bin-{'with' if bubblewrap else 'without'}-bwrap"
    if not folder.exists():
        folder.mkdir()
        programs = {path.name: path for path in Path("/usr/bin").iterdir()}
        programs |= {"node": shutil.which("node"), "ip": shutil.which("ip", path="/sbin:/usr/bin")}
        for name in programs.keys() - {*MODELS, *([] if bubblewrap else ["bwrap"])}:
            (folder / name).symlink_to(programs[name])
    return folder


def _inside():
    job = json.load(sys.stdin)
    assert [name for _, name in socket.if_nameindex()] == ["lo"], "the network is not isolated"
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    subprocess.run(["ip", "address", "add", OTHER_HOST, "dev", "lo"], check=True)
    mock_model.serve([{"say": "Reached."}], PORT, host=OTHER_HOST)
    certificate = None
    if "NODE_EXTRA_CA_CERTS" in os.environ:
        certificate = Path.home() / "vendors.pem"
        subprocess.run(["mount", "--bind", Path.home() / "hosts", "/etc/hosts"], check=True)
    mock_model.serve(job["script"], PORT, certificate)
    return subprocess.call(job["command"], cwd=job["cwd"], stdin=subprocess.DEVNULL)


if __name__ == "__main__":
    sys.exit(_inside())
