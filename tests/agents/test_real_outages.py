"""Real agent CLIs whose provider fails: the loop waits, or another CLI carries on."""

import pytest

from gitaudit.trailers import parse_records
from tests.support.real_agents import MODELS, add_agent, run_with_agent

pytestmark = pytest.mark.real

DONE = {"say": "Added it.\n\n<promise>DONE</promise>"}
# Left to itself, Claude retries for three minutes before it gives up.
NO_RETRIES = ["env", "CLAUDE_CODE_MAX_RETRIES=0"]


def night(clone, agent, failure, before, settings=""):
    """Run one task whose provider fails once, after its work is written. Return the records."""
    clone.commit({"tasks.md": "- [ ] T-1: Add a greeting\n"})
    clone.gitaudit("init", "--ssh")
    clone.commit({".gitaudit/loop.toml": f'checks = ["test -s hello.txt"]\n{settings}'})
    start = clone.head
    script = [{"say": "Writing it.", "write": [str(clone.path / "hello.txt"), "Hello\n"]}]
    command = [*before, "gitaudit", "run", "--agent", agent, "--model", MODELS[agent]]
    run_with_agent(agent, [*script, {"fail": failure}, DONE], command, cwd=clone.path)
    assert clone.git("show", "HEAD:hello.txt") == "Hello"
    clone.gitaudit("report", "--strict")
    commits = clone.git("rev-list", "--reverse", f"{start}..").split()
    return [parse_records(clone.git("log", "-1", "--format=%B", c)).records[0] for c in commits]


def test_a_server_error_is_waited_out_within_one_commit(clone):
    [record] = night(clone, "claude", [503, "Try later"], NO_RETRIES)
    assert (record.status, record.retries.times) == ("done", 1)


def test_codex_carries_on_from_the_work_that_claude_left(clone):
    failure = [400, "Your credit balance is too low"]
    fallback = f'fallback = ["codex:{MODELS["codex"]}"]\n'
    cut_off, done = night(clone, "claude", failure, add_agent("codex"), fallback)
    assert (cut_off.agent, cut_off.status) == ("claude", "limit")
    assert (done.agent, done.status) == ("codex", "done")
    assert "balance is too low" in done.fallback.reason


# Codex does not tell of its first, quick retries.
@pytest.mark.parametrize("agent", ["claude", "gemini", "opencode", "copilot"])
def test_the_agents_own_retry_is_booked_as_waiting(clone, agent):
    [record] = night(clone, agent, [503, "Try later"], [])
    assert (record.status, record.retries) == ("done", None)
    assert "Waiting" in record.steps
