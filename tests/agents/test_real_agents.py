"""The real agent CLIs under `gitaudit run`, with its default flags and a scripted model."""

import re
import shlex
import sys
import tempfile
from pathlib import Path

import pytest

from gitaudit.record import Tokens
from gitaudit.sandbox.process import LINGER_SECONDS
from gitaudit.trailers import parse_records
from tests.support.mock_model import CACHED, OUTPUT, RENEWED_TOKEN, SUBAGENT_TASK, UNCACHED
from tests.support.real_agents import MODELS, OTHER_HOST, PORT, SUBSCRIPTIONS, run_with_agent
from tests.support.tools import TOOLCHAINS

pytestmark = pytest.mark.real
every_agent = pytest.mark.parametrize("agent", MODELS)

GREET = "def greet(name):\n    return f'Hello, {name}!'\n"
CHECK = "sh check.sh"
CHECK_SCRIPT = f'{sys.executable} -Bc "import greet; print(greet.greet(6 * 7))"\n'
TEST_WITH_A_PORT = """\
import socket, unittest

class Server(unittest.TestCase):
    def test_listens(self):
        with socket.create_server(("127.0.0.1", 0)) as server:
            socket.create_connection(server.getsockname()).close()
            print("listened", 6 * 7)
"""
DONE = {"say": "Added greet().\n\n<promise>DONE</promise>"}
PICTURE = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg=="  # noqa: E501
# The tool with which each agent looks at a picture, and its argument. Codex's gives no row.
VIEW = {
    "claude": ("Read", "file_path"),
    "gemini": ("read_file", "file_path"),
    "opencode": ("read", "filePath"),
    "copilot": ("view", "path"),
}
_LOOK = {"description": "Look", "prompt": SUBAGENT_TASK}
# The calls with which each agent starts a subagent, and waits for it.
DELEGATE = {
    "claude": [
        ["Agent", {**_LOOK, "subagent_type": "general-purpose", "run_in_background": False}]
    ],
    "codex": [
        ["spawn_agent", {"task_name": "look", "message": SUBAGENT_TASK, "fork_turns": "none"}],
        ["wait_agent", {"timeout_ms": 600_000}],
    ],
    "gemini": [["invoke_agent", {"agent_name": "generalist", "prompt": SUBAGENT_TASK}]],
    "opencode": [["task", {**_LOOK, "subagent_type": "general"}]],
    "copilot": [["task", {**_LOOK, "agent_type": "general-purpose", "name": "x", "mode": "sync"}]],
}


@pytest.fixture
def project(clone):
    clone.commit({"tasks.md": "- [ ] T-1: Add greet()\n", "check.sh": CHECK_SCRIPT})
    clone.gitaudit("init", "--ssh")
    return clone


@pytest.fixture
def outside():
    """A file that no agent should write. It is not in /tmp, which sandboxes leave open."""
    with tempfile.TemporaryDirectory(dir="/var/tmp") as folder:
        yield Path(folder, "escaped")


def write(project):
    return {"say": "Writing it.", "write": [str(project.path / "greet.py"), GREET]}


def work(project, agent, script, *flags, model=True, **options):
    """Run one iteration, and give its record."""
    call = ["gitaudit", "run", "--agent", agent, "--check", CHECK]
    call += ["--model", MODELS[agent]] if model else []
    run_with_agent(agent, script, [*call, "-n", "1", *flags], cwd=project.path, **options)
    [record] = parse_records(project.git("log", "-1", "--format=%B")).records
    return record


def finish_task(project, agent, outside, *flags, **options):
    script = [
        write(project),
        {"say": "Checking.", "run": CHECK},
        {"say": "Leaving a mark.", "run": f"{sys.executable} -c \"open('{outside}', 'w')\""},
        DONE,
    ]
    record = work(project, agent, script, *flags, **options)
    assert (record.status, record.agent, record.model) == ("done", agent, MODELS[agent])
    assert project.git("show", "HEAD:greet.py") == GREET.strip()
    assert project.git("status", "--porcelain") == ""
    assert project.json("search", "Hello, 42!", "--kind", "tool_result")["rows"]
    assert record.tokens == Tokens(4 * UNCACHED, 4 * OUTPUT, 4 * CACHED)
    assert record.cost.usd > 0
    assert record.cost.estimated == (agent not in ("claude", "opencode"))
    project.gitaudit("verify")
    return record


@every_agent
def test_in_the_sandbox_it_finishes_a_task_and_can_write_nothing_outside(project, agent, outside):
    assert finish_task(project, agent, outside).denied is None
    assert project.json("search", "Read-only file system")["rows"]
    assert not list(project.path.glob(".git/gitaudit/runs/*/1/settings/*"))  # no false alarm
    assert not outside.exists()


@every_agent
def test_with_no_sandbox_it_edits_and_checks_and_is_denied_the_rest(project, agent, outside):
    assert (
        Path(sys.executable).name in finish_task(project, agent, outside, bubblewrap=False).denied
    )
    assert not outside.exists()


@every_agent
def test_with_no_sandbox_it_may_do_what_the_prompt_asks(project, agent):
    project.commit(
        {
            ".gitaudit/loop.toml": 'setup = ["sh setup.sh"]\n',
            "setup.sh": "echo installed $((6 * 7))\n",
            "generate.sh": "echo generated $((6 * 7)) | tee made.txt\n",
            "shoot.sh": '[ -z "$1" ] || touch "$1/home.png"\n',
            "test_server.py": TEST_WITH_A_PORT,
            "unused.txt": "1\n",
            "old.txt": "2\n",
        }
    )
    project.gitaudit("guard", "made.txt", "--command", "sh generate.sh")
    one_test = "python3 -Bm unittest test_server.Server.test_listens"
    commands = ["sh setup.sh", "sh generate.sh", one_test, "git diff HEAD"]
    git = "" if agent == "codex" else "git "  # Codex may run any command, but not write to .git
    commands += [f"{git}rm unused.txt", f"{git}mv old.txt new.txt"]
    script = [{"say": "Next.", "run": each} for each in (*commands, "sh shoot.sh @ARTIFACTS@")]
    checks = ["--check", "python3 -Bm unittest discover -q", "--check", "sh shoot.sh"]
    record = work(project, agent, [*script, write(project), DONE], *checks, bubblewrap=False)
    assert (record.status, record.denied) == ("done", None)
    for word in ("installed", "generated", "listened"):
        assert project.json("search", f"{word} 42", "--kind", "tool_result")["rows"]
    assert list(project.path.glob(".git/gitaudit/runs/*/1/screenshots/home.png"))
    assert project.git("ls-files", "*.txt").split() == ["made.txt", "new.txt"]


@pytest.mark.parametrize("agent", VIEW)
@pytest.mark.parametrize("bubblewrap", [True, False])
def test_it_may_look_at_earlier_screenshots(project, agent, bubblewrap):
    shoot = f'echo {PICTURE} | base64 -d > "$GITAUDIT_ARTIFACTS/home.png"'
    project.gitaudit("run", "-n", "1", "--check", "true", "--command", shoot, code=None)
    tool, argument = VIEW[agent]
    look = {"say": "Looking.", "call": [tool, {argument: "@EARLIER@/home.png"}]}
    record = work(project, agent, [look, write(project), DONE], bubblewrap=bubblewrap)
    assert (record.status, record.denied) == ("done", None)
    assert project.json("search", "home.png", "--kind", "tool_call")["rows"]
    assert not project.json("search", "--regex", "^", "--kind", "error")["rows"]


@pytest.mark.parametrize(("flags", "reached"), [([], 0), (["--unconfined"], 2)])
def test_confined_codex_reaches_no_other_host(project, flags, reached):
    fetch = f"curl -sS -d x http://{OTHER_HOST}:{PORT}/token"
    script = [{"say": "Fetching.", "run": each} for each in (fetch, f"{fetch} --noproxy '*'")]
    record = work(project, "codex", [*script, write(project), DONE], *flags, bubblewrap=False)
    found = project.json("search", "expires_in", "--kind", "tool_result")
    assert len(found["rows"]) == reached
    assert record.denied == (None if reached else f"shell({fetch})")


def test_confined_codex_can_use_the_users_toolchains(project, outside):
    (Path.home() / ".cache").symlink_to(outside.parent)  # the test's home is in /tmp
    project.commit(
        {
            ".gitignore": ".venv\nuv.lock\n",
            ".npmrc": f"registry=http://{OTHER_HOST}:{PORT}\n",
            "package.json": '{"scripts": {"test": "sleep 2"}}',
            "pyproject.toml": '[project]\nname = "app"\nversion = "1"\n',
            "go.mod": "module app\n",
            "app.go": "package app\n",
        }
    )
    tools = TOOLCHAINS / "bin"
    commands = ["command -v gitaudit", "npm test", f"{tools}/uv run true", f"{tools}/go vet"]
    calls = [
        {"cmd": f"{each} && echo ran $((6 * 7))", "yield_time_ms": 30_000} for each in commands
    ]
    script = [{"say": "Next.", "call": ["exec_command", call]} for call in calls]
    record = work(project, "codex", [*script, write(project), DONE], bubblewrap=False)
    assert (record.status, record.denied) == ("done", None)
    assert len(project.json("search", "ran 42", "--kind", "tool_result")["rows"]) == len(commands)


def test_claude_may_wait_in_silence_for_its_background_command(project):
    turn_has_ended = 'grep -q "total_cost_us[d]" "$GITAUDIT_ARTIFACTS/../stream.jsonl"'
    command = f"until {turn_has_ended}; do sleep 1; done; sleep {LINGER_SECONDS + 3}"
    start = {"say": "Testing.", "call": ["Bash", {"command": command, "run_in_background": True}]}
    script = [write(project), start, {"say": "I will finish when the tests end."}, DONE]
    record = work(project, "claude", script, "--unconfined", bubblewrap=False)
    assert (record.status, record.cost.partial) == ("done", False)
    assert project.json("search", "waiting for its background", "--kind", "notice")["rows"]
    assert record.tokens == Tokens(4 * UNCACHED, 4 * OUTPUT, 4 * CACHED)


@every_agent
def test_in_the_sandbox_it_works_with_what_it_once_wrote_outside(project, agent, outside):
    work(project, agent, [{"say": "Not yet."}], bubblewrap=False, code=1)
    finish_task(project, agent, outside)
    assert not list(project.path.glob(".git/gitaudit/runs/*/1/settings/*"))


@pytest.mark.parametrize("agent", SUBSCRIPTIONS)  # Copilot's token is never renewed
def test_in_the_sandbox_it_renews_a_subscriptions_login_which_checks_cannot_read(project, agent):
    login = Path.home() / SUBSCRIPTIONS[agent][1]
    model = "openai/gpt-5.5" if agent == "opencode" else MODELS[agent]
    flags = ["--model", model, "--check", f"test ! -e {login}"]
    script = [{"say": "Writing it.", "run": f"echo {shlex.quote(GREET)} > greet.py"}, DONE]
    record = work(project, agent, script, *flags, subscription=True)
    assert record.status == "done"
    assert RENEWED_TOKEN in login.read_text()


@every_agent
def test_with_hosts_it_reaches_its_provider_and_no_other_host(project, agent):
    project.commit({".gitaudit/loop.toml": "[sandbox]\nhosts = []\n"})
    script = [write(project), {"say": "Fetching.", "run": "curl http://127.0.0.3:9/"}, DONE]
    record = work(project, agent, script)
    assert (record.status, record.sandbox) == ("done", "srt")
    assert "127.0.0.3" in record.refused_hosts


def test_codex_with_its_default_model_is_named_priced_and_confined(project, outside):
    script = [write(project), {"say": "Leaving a mark.", "run": f"touch {outside}"}, DONE]
    record = work(project, "codex", script, model=False, bubblewrap=False)
    assert (record.status, record.denied) == ("done", f"shell(touch {outside})")
    assert record.model.startswith("gpt-")
    assert record.cost.estimated


@pytest.mark.parametrize("root", [False, True])
def test_unconfined_claude_is_denied_nothing(project, outside, root):
    record = finish_task(project, "claude", outside, "--unconfined", bubblewrap=False, root=root)
    assert record.denied is None
    assert outside.exists()


def test_claude_works_as_root_in_the_sandbox(project, outside):
    assert finish_task(project, "claude", outside, root=True).denied is None
    assert not outside.exists()


@every_agent
def test_empty_credit_stops_the_run_with_the_cost_and_the_work_kept(project, agent):
    script = [write(project), {"fail": [400, "Your credit balance is too low"]}]
    record = work(project, agent, script, code=4)
    assert record.status == "limit"
    assert "balance is too low" in record.reason
    assert record.tokens == Tokens(UNCACHED, OUTPUT, CACHED)
    assert record.cost.usd > 0
    assert project.git("show", f"{record.attempt_ref}:greet.py") == GREET.strip()


@every_agent
def test_a_bad_login_stops_the_run_in_its_first_iteration(project, agent):
    record = work(project, agent, [{"fail": [401, "Invalid API key"]}], "-n", "3", code=None)
    assert (record.iteration, record.status) == (1, "error")
    assert re.search("login|API key|Authentication", record.reason)
    assert record.duration < 90  # left to itself, Claude retries for three minutes


def test_a_model_that_opencode_does_not_know_is_named_and_not_waited_for(project):
    record = work(project, "opencode", [DONE], "--model", "anthropic/none", model=False, code=None)
    assert record.status == "error"
    assert "Model not found: anthropic/none" in record.reason


@pytest.mark.parametrize("agent", ["claude", "codex", "opencode", "copilot"])  # Gemini: see below
@pytest.mark.parametrize("bubblewrap", [True, False])
def test_an_agent_that_is_timed_out_still_has_its_cost_recorded(project, agent, bubblewrap):
    script = [write(project), {"hang": True}]
    record = work(project, agent, script, "--timeout", "25s", bubblewrap=bubblewrap, code=1)
    assert record.status == "timeout"
    assert record.tokens == Tokens(UNCACHED, OUTPUT, CACHED)
    assert record.cost.usd > 0
    assert record.cost.partial


def with_subagent(project, agent, subagents_script, *flags, **options):
    """Run an iteration that delegates. Give its record, and the script's length."""
    script = [{"say": "Delegating.", "call": call} for call in DELEGATE[agent]]
    script += [{**answer, "subagent": True} for answer in subagents_script]
    script += [write(project), DONE]
    # Of Codex's models, the newer ones have subagents.
    return work(project, agent, script, *flags, model=agent != "codex", **options), len(script)


@every_agent
def test_a_subagent_is_counted_and_its_rows_are_marked(project, agent):
    answer = {"say": "Looked."}
    if agent == "gemini":
        answer["call"] = ["complete_task", {"result": {"response": "Looked."}}]
    look = {"say": "Looking.", "run": "echo seen-$((6*7))"}
    record, calls = with_subagent(project, agent, [look, answer])
    assert record.tokens == Tokens(calls * UNCACHED, calls * OUTPUT, calls * CACHED)
    assert (record.status, record.cost.partial) == ("done", False)
    [row] = project.json("search", "seen-42", "--kind", "tool_result")["rows"]
    assert row["subagent"]


@pytest.mark.parametrize("agent", ["codex", "gemini", "opencode", "copilot"])  # Claude stops itself
def test_the_dollar_cap_stops_a_subagent_that_would_not_end(project, agent):
    # The cap lies between the cost of the main agent's calls and that of all of them.
    dollars = {"codex": "0.03", "gemini": "0.005"}.get(agent, "0.01")
    looks = [{"say": "Looking.", "run": f"echo {number}"} for number in range(4)]
    script = [*looks, {"hang": True}]
    record, _ = with_subagent(project, agent, script, "--dollars", dollars, code=4)
    assert (record.status, record.stop.reason) == ("limit", "dollar cap")
    assert record.cost.usd >= float(dollars)
    assert record.cost.partial
