"""The sandbox-runtime, against servers on the loopback of a network namespace of the test's own."""

import json
import os
import shlex
import sys
from fnmatch import fnmatchcase

import pytest

from gitaudit.config.loop_toml import SandboxSettings
from gitaudit.sandbox.wrapper import open_sandbox
from gitaudit.trailers import parse_records
from gitaudit.util.errors import GitauditError
from tests.support.repos import Clone, run
from tests.support.sandboxed import inside, program, write
from tests.support.tools import NODE_MODULES

pytestmark = pytest.mark.real

LISTED = "127.0.0.2"
OTHER = "127.0.0.3"
SERVE = """
import http.server, socket, subprocess, sys, threading

class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        print("reached", self.server.server_address[0], file=sys.stderr)
        self.send_response_only(200)
        self.end_headers()

assert [name for _, name in socket.if_nameindex()] == ["lo"], "the network is not isolated"
subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
for address in sys.argv[1:3]:
    server = http.server.HTTPServer((address, 8000), Handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
sys.exit(subprocess.call(sys.argv[3:]))
"""


@pytest.fixture(autouse=True)
def srt(monkeypatch):
    monkeypatch.setenv("PATH", str(NODE_MODULES / ".bin"), prepend=os.pathsep)
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)


def with_servers(*command, **options):
    isolated = ["unshare", "--map-root-user", "--net", sys.executable, "-c", SERVE, LISTED, OTHER]
    return run(*isolated, *command, **options)


def fetch(host, options=""):
    return f"curl --silent --fail {options} http://{host}:8000/"


@pytest.mark.parametrize("as_user", [[], ["unshare", "--map-user=1000", "--map-group=1000"]])
def test_only_listed_hosts_are_reached_and_the_rest_go_on_the_record(clone, home, as_user):
    write(home / "notes", "SECRET")
    checks = f'checks = ["! {fetch("checks.example")} || true"]'
    settings = f'{checks}\n[sandbox]\nhosts = ["{LISTED}"]\n'
    clone.commit({"tasks.md": "- [ ] T-1: One\n", ".gitaudit/loop.toml": settings})
    clone.gitaudit("init", "--ssh")
    around_the_proxy = fetch(OTHER, "--noproxy '*'")
    agent = f"{fetch(OTHER)}; {around_the_proxy}; {fetch(LISTED)}; cat ~/notes > seen; "
    agent += "git status --short > status; echo '<promise>DONE</promise>'"

    done = with_servers(*as_user, "gitaudit", "run", "--command", agent, cwd=clone.path)

    assert done.stderr == f"reached {LISTED}\n"
    assert "kept the checks from reaching checks.example" in done.stdout
    assert (clone.read("seen"), clone.read("status")) == ("", "?? seen\n?? status\n")
    [record] = parse_records(clone.git("log", "-1", "--format=%B")).records
    assert (record.sandbox, record.refused_hosts) == ("srt", (OTHER, "checks.example"))
    assert f"refused {OTHER}, checks.example" in clone.gitaudit("show", "T-1").stdout
    assert f"limited to {LISTED}" in clone.gitaudit("doctor").stdout


def test_a_command_keeps_its_streams_exit_code_and_time_to_say_what_it_cost(clone):
    sh = inside(clone, hosts=())
    done = sh("echo out; echo err >&2; echo forged 2>/dev/null >&9; kill -TERM $$")
    assert (done.stdout, done.exit_code) == ("out\n", 143) and done.stderr.startswith("err\n")
    lines = []
    command = "trap 'sleep 0.3; echo cost; exit' INT; echo; while :; do sleep 0.05; done"
    spawn = "import os, sys; os.spawnlp(os.P_WAIT, 'sh', 'sh', '-c', sys.argv[1])"
    launcher = f"exec {shlex.join([sys.executable, '-c', spawn, command])}"
    sh(launcher, on_output=lines.append, should_stop=lambda: lines)
    assert lines[-1] == b"cost\n"


def test_a_program_in_the_work_tree_cannot_stand_in_for_the_runtimes_helpers(clone, monkeypatch):
    for name in ("bwrap", "socat", "bash", "node", "env"):
        program(clone.path / ".venv/bin" / name, f"touch {clone.path}/ran-{name}")
    program(clone.path / ".venv/bin/tool", "echo tool")
    monkeypatch.setenv("PATH", str(clone.path / ".venv/bin"), prepend=os.pathsep)
    assert inside(clone, hosts=())("tool").stdout == "tool\n"
    assert not list(clone.path.glob("ran-*"))


def test_a_host_that_is_no_host_name_is_named_as_the_cause(clone):
    with pytest.raises(GitauditError, match="Invalid domain pattern"):
        inside(clone, hosts=("https://example.com/",))


def test_as_on_macos_the_runtime_applies_the_same_paths_and_leaves_the_network_open(
    home, monkeypatch
):
    clone = Clone.init(home / "project")
    write(home / "notes", "SECRET")
    (clone.path / ".git/hooks").mkdir()  # on Linux, the runtime mounts on it
    write(home / ".npmrc", "fund=false\n_auth=SECRET\n")
    write(home / ".cache/pip/wheel", "mine")
    monkeypatch.setenv("PATH", str(program(home / "bin/tool", "echo tool").parent), prepend=":")
    monkeypatch.setattr(sys, "platform", "darwin")
    sandbox = open_sandbox(clone.open(), SandboxSettings())
    script = (
        f"grep -rls SECRET {home}; tool; cat ~/.npmrc; git config user.name; {fetch(OTHER)}; "
        "mkdir ~/.cache/pip; echo theirs > ~/.cache/pip/wheel; "
        "cat ~/.cache/pip/wheel; touch file .git/runs/1/shot; echo > .git/HEAD"
    )
    argv = sandbox.wrap(["sh", "-c", script], [clone.path / ".git/runs/1"])
    done = with_servers(*argv, cwd=clone.path, code=2)
    assert done.stdout.splitlines() == ["tool", "fund=false", "Test User", "theirs"], done.stderr
    assert sandbox.kind == "srt" and f"reached {OTHER}" in done.stderr
    assert (clone.path / "file").exists() and (clone.path / ".git/runs/1/shot").exists()
    assert clone.git("branch", "--show-current") == "main"
    # Only macOS applies globs, which keep new files such as `commondir` out of git's directory.
    rules = json.loads(argv[-2])["config"]["filesystem"]["denyWrite"]
    assert any(fnmatchcase(f"{clone.path}/.git/commondir", rule) for rule in rules)
    assert (home / ".cache/pip/wheel").read_text() == "mine"
