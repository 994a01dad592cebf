"""Every capture gives the right ending, tokens, turns and cost."""

import pytest

from gitaudit.agents.registry import recognise
from gitaudit.agents.signal import read_signal
from gitaudit.record import Cost, Tokens
from tests.support.captures import INDEX, capture, read, replay

# How it ends, the answers that its tokens cover, and its turns. A dash is "not reported".
EXPECTED = """
case                  claude        codex         gemini        opencode      copilot
complete              done,4,4      done,4,-      done,4,-      done,4,4      done,4,4
decoy                 none,3,3      none,3,-      none,3,-      none,3,3      none,-,3
blocked               blocked,2,2   blocked,2,-   blocked,2,-   blocked,2,2   blocked,-,2
tool_error            none,3,3      none,3,-      none,3,-      none,3,3      none,-,3
no_bypass             done,4,4      done,4,-      done,4,-      done,4,4      done,-,4
credit                credit,0,1    credit,-,-    credit,0,-    credit,-,-    credit,-,1
credit_midrun         credit,2,3    credit,-,-    credit,2,-    credit,2,2    credit,2,3
auth                  auth,0,1      auth,-,-      auth,0,-      auth,-,-      auth,-,1
rate_limit            rate,0,1      rate,-,-      rate,0,-      rate,-,-      rate,-,1
rate_limit_recovered  done,1,1      done,1,-      done,1,-      done,1,1      done,-,1
usage_limit           rate,0,1      usage,-,-     usage,0,-     stop,-,-      rate,-,1
sigterm               stop,-,-      stop,-,-      stop,-,-      stop,1,1      stop,1,2
sigint                stop,1,3      stop,-,-      stop,-,-      stop,1,1      stop,-,2
max_turns             turns,2,3     .             turns,2,-     done,13,13    .
max_budget            budget,2,2    .             .             .             .
background            done,3,3      .             .             .             .
subagent              done,4,2      .             .             .             .
usage_limit_oauth     usage,0,1     .             .             .             .
rate_limit_2retries   rate,0,1      .             .             .             .
root_allowlist        done,4,4      .             .             .             .
unknown_model         .             done,1,-      .             .             .
workspace_write       .             done,3,-      .             .             .
default_model         .             done,4,-      done,5,-      .             .
custom_model          .             .             .             done,4,4      .
"""
FAILURES = {
    "credit": ("credit", "limit"),
    "auth": ("auth", "error"),
    "rate": ("rate_limit", "limit"),
    "usage": ("usage_limit", "limit"),
    "budget": ("budget", "limit"),
    "turns": ("max_turns", "unfinished"),
    "stop": ("interrupted", "interrupted"),
}
# The tokens of one answer, the dollars that the agent reports for it, and the model to price it by.
ANSWERS = {
    "claude": (Tokens(1000, 50, 400, 200), 0.00608, None),
    "codex": (Tokens(1000, 50, 400, 0), None, "gpt-5.5"),
    "gemini": (Tokens(1000, 60, 400, 0), None, "gemini-2.5-pro"),
    "opencode": (Tokens(1000, 50, 400, 200), 0.00462, None),
    "copilot": (Tokens(1000, 50, 400, 200), None, "claude-sonnet-4.5"),
    "cursor": (Tokens(1000, 50, 400, 200), None, None),
    "codex/unknown_model": (Tokens(1000, 50, 400, 0), None, None),
    "codex/default_model": (Tokens(1000, 50, 400, 0), None, None),
    "opencode/custom_model": (Tokens(1000, 50, 400, 0), None, None),
}


def cases():
    (_, *agents), *rows = (line.split() for line in EXPECTED.strip().splitlines())
    table = {
        f"{agent}/{case}": cell
        for case, *cells in rows
        for agent, cell in zip(agents, cells, strict=True)
        if cell != "."
    }
    return table | {
        "cursor/complete.illustration": "done,4,-",
        "cursor/decoy.illustration": "none,2,-",
    }


def list_price(model, answers, tokens):
    from genai_prices import Usage, calc_price

    one = Usage(
        input_tokens=tokens.input + tokens.cache_read + tokens.cache_write,
        output_tokens=tokens.output,
        cache_read_tokens=tokens.cache_read,
        cache_write_tokens=tokens.cache_write,
    )
    return answers * float(calc_price(one, model).total_price)


def test_every_capture_has_an_expectation():
    assert cases().keys() == INDEX.keys()


@pytest.mark.parametrize(("name", "expected"), cases().items())
def test_capture(name, expected, tmp_path):
    ending, answers, turns = (
        int(cell) if cell.isdigit() else None if cell == "-" else cell
        for cell in expected.split(",")
    )
    tokens, reported, model = ANSWERS.get(name) or ANSWERS[name.split("/")[0]]

    _, outcome = replay(name, tmp_path)

    signal, failure = read_signal(outcome.final_message, "T-1"), outcome.failure
    assert (failure and (failure.kind, failure.status)) == FAILURES.get(ending)
    assert (signal and signal.kind) == (ending if ending in ("done", "blocked") else None)
    assert outcome.turns == turns
    if answers is None:
        assert (outcome.tokens, outcome.cost) == (None, None)
        return
    assert outcome.tokens == tuple(answers * count for count in tokens)
    is_cut_off = ending == "stop"
    if name == "gemini/default_model":  # a routing model, at its own price, answers first
        usd = list_price("gemini-3.5-flash-lite", 1, tokens)
        usd += list_price("gemini-3.8-flash", 4, tokens)
        assert outcome.cost == Cost(pytest.approx(usd), estimated=True)
    elif reported:
        assert outcome.cost == Cost(pytest.approx(answers * reported), partial=is_cut_off)
    elif model:
        usd = list_price(model, answers, tokens)
        assert outcome.cost == Cost(pytest.approx(usd), estimated=True, partial=is_cut_off)
    else:
        usd = list_price("claude-opus-4-1", answers, tokens)
        assert outcome.cost == Cost(pytest.approx(usd), estimated=True, cautious=True)


@pytest.mark.parametrize("name", [name for name in INDEX if capture(name)])
def test_a_stream_shows_which_agent_printed_it(name):
    assert recognise(capture(name).splitlines()) == name.split("/")[0]


@pytest.mark.parametrize("name", [name for name in INDEX if "/complete" in name])
def test_the_same_work_reads_the_same_from_every_agent(name, tmp_path):
    events, _ = replay(name, tmp_path)
    work = [event for event in events if event.kind not in ("prompt", "notice")]
    assert [event.kind for event in work] == ["model", "tool_call", "tool_result"] * 3 + ["model"]
    assert work[0].text == "I'll read the README first."
    assert work[4].text.endswith("greet.py")
    assert work[7].text == "python3 -m unittest -q"
    assert "Ran 1 test" in work[8].text
    assert not any(event.failed for event in work)


@pytest.mark.parametrize(
    ("name", "denied"),
    [
        ("claude/no_bypass", ("Write", "Bash(python3 -m unittest -q)")),
        ("codex/no_bypass", ("file_change",)),
        ("gemini/no_bypass", ("Write", "Bash(python3 -m unittest -q)")),
        ("copilot/no_bypass", ("create", "bash(python3 -m unittest -q)")),
        ("opencode/no_bypass", ()),
        *((f"{agent}/tool_error", ()) for agent in ("claude", "codex", "gemini", "copilot")),
    ],
)
def test_denied_tools_are_named_and_failed_ones_are_not(name, denied, tmp_path):
    assert replay(name, tmp_path)[1].denied == denied


@pytest.mark.parametrize("agent", ["claude", "codex", "opencode", "copilot"])
def test_a_failing_command_is_marked_even_where_the_agent_calls_it_a_success(agent, tmp_path):
    events, _ = replay(f"{agent}/tool_error", tmp_path)
    assert [event.failed for event in events if event.kind == "tool_result"] == [True, True]


@pytest.mark.parametrize(
    ("name", "model"),
    [
        ("claude/complete", "claude-opus-5-6"),
        ("claude/credit", "claude-opus-5-6"),  # not <synthetic>
        ("codex/default_model", None),
        ("gemini/default_model", "gemini-3.8-flash"),  # not auto, nor the routing model
        ("copilot/complete", "claude-sonnet-4.5"),
    ],
)
def test_model(name, model, tmp_path):
    assert replay(name, tmp_path)[1].model == model


@pytest.mark.parametrize("agent", ["claude", "codex", "gemini", "opencode", "copilot"])
def test_a_failure_is_one_row_in_the_providers_words(agent, tmp_path):
    events, outcome = replay(f"{agent}/credit", tmp_path)
    assert [event.kind for event in events if "balance is too low" in event.text] == ["error"]
    assert "balance is too low" in outcome.failure.message
    assert "{" not in outcome.failure.message


@pytest.mark.parametrize("agent", ["claude", "codex", "copilot"])
def test_a_retry_is_a_notice(agent, tmp_path):
    events, _ = replay(f"{agent}/rate_limit_recovered", tmp_path)
    assert [event.kind for event in events if event.failed] == ["notice"]


def test_claude_gives_the_moment_that_a_plan_limit_ends(tmp_path):
    assert replay("claude/usage_limit_oauth", tmp_path)[1].failure.resets_at == 1798919926


@pytest.mark.parametrize(
    ("agent", "session"),
    [
        ("codex", "01a2d754-a3ed-7632-86f8-ada3dc6937ae"),
        ("copilot", "01f303bd-385e-4882-a163-076d77725743"),
        ("opencode", "ses_d28ab4cd8ffe6VYM4KHcwgsAhJ"),
    ],
)
def test_the_agents_own_session_id(agent, session, tmp_path):
    assert replay(f"{agent}/complete", tmp_path)[1].session == session


@pytest.mark.parametrize(("agent", "kind"), [("claude", "system"), ("gemini", "init")])
def test_the_first_event_names_the_session(agent, kind):
    first = {"type": kind, "session_id": "f9d8e342"}
    assert read(agent, first, first | {"session_id": "other"})[1].session == "f9d8e342"
