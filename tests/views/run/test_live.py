import json
import os
import sys

import pytest

from gitaudit.views.run import notify
from gitaudit.views.run.live import watcher

HOSTILE = 'it\'s "$(touch pwned)" `id` <b>[red]\\n\x1b]0;title\x07'
NIGHT = [
    (
        "run_started",
        {"run": "R", "agent": "claude", "sandbox": "bubblewrap", "caps": {"cost": "$20"}},
    ),
    ("check", {"command": "make test", "passed": True, "seconds": 2}),
    ("iteration_started", {"iteration": 1, "task": "US-01", "title": "Parse [bold]it\x1b[2J"}),
    ("step", {"step": "Testing"}),
    ("output", {"text": "3 passed"}),
    ("stall", {"seconds": 300}),
    ("check", {"command": "make test", "passed": False, "seconds": 2}),
    ("iteration_ended", {"status": "failed", "reason": "make test", "seconds": 90, "cost_usd": 1}),
    ("iteration_started", {"iteration": 2, "task": "US-01", "attempt": 2}),
    ("a_later_kind", {}),
    (
        "iteration_ended",
        {"status": "done", "seconds": 30, "steps": {"Thinking": 10, "Testing": 20}},
    ),
    ("iteration_ended", {"status": "done", "seconds": 60, "cost_usd": 0.5, "estimated": True}),
    ("tasks", {"done": 2, "open": 0, "blocked": 0, "needs_human": 0}),
    ("run_ended", {"state": "complete"}),
]


def play(listening, events):
    with listening as listen:
        for kind, facts in events:
            listen({"kind": kind, "time": 1000, **facts})


def test_plain_lines(capsys):
    play(watcher("plain"), NIGHT)
    assert (
        capsys.readouterr().out
        == """\
Run R · claude · sandbox: bubblewrap
Caps: cost $20
Before starting: passed make test (2.0s)

Iteration 1 · US-01: Parse [bold]it
  Testing…
  ! Stalled? No output for 5m 00s; still waiting.
  failed make test (2.0s)
  ✗ failed make test
  1m 30s · average 1m 30s · total 1m 30s · $1.00 · $1.00 so far

Iteration 2 · US-01 (attempt 2)
  ✓ done
  30s (-1m 00s) · average 1m 00s · total 2m 00s · $1.00+ so far
  Testing 20s · Thinking 10s
  ✓ done
  1m 00s (+30s) · average 1m 00s · total 3m 00s · ~$0.50 · ~$1.50+ so far

Run complete
  Tasks: 2 done, 0 open, 0 blocked
  3 iterations · total 3m 00s · average 1m 00s · cost ~$1.50+
  Testing 20s · Thinking 10s
"""
    )


def test_ndjson_is_the_events_and_nothing_else(capsys):
    play(watcher("ndjson"), NIGHT)
    printed = [json.loads(line) for line in capsys.readouterr().out.splitlines()]
    assert printed == [{"kind": kind, "time": 1000, **facts} for kind, facts in NIGHT]


def test_a_terminal_gets_a_step_a_dim_preview_and_coloured_changes(capsys, monkeypatch):
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("TERM", "xterm")
    play(watcher("spinner"), NIGHT)
    screen = capsys.readouterr().out
    for part in ("\x1b[1mTesting", "\x1b[2m    3 passed", "\x1b[32m (-1m 00s)", "\x1b[31m (+30s)"):
        assert part in screen
    assert "Parse [bold]it" in screen and "\x1b[2J" not in screen


def test_a_closed_pipe_ends_a_follower_and_not_a_run(monkeypatch):
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer, "w") as pipe:
        monkeypatch.setattr(sys, "stdout", pipe)
        with pytest.raises(BrokenPipeError):
            play(watcher("plain", outlive_reader=False), NIGHT)
        play(watcher("plain"), NIGHT)


@pytest.fixture
def desktop(tmp_path, monkeypatch):
    """Stand-ins for the desktop's programs; returns the arguments that one was last given."""
    for name in ("notify-send", "canberra-gtk-play", "osascript"):
        (tmp_path / name).write_text('#!/bin/sh\nprintf "%s\\n" "$@" > "$0.called"\n')
        (tmp_path / name).chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    return lambda name: (tmp_path / f"{name}.called").read_text().splitlines()


def test_an_agents_words_stay_words_in_notifications(desktop, tmp_path, home, monkeypatch):
    ending = [("run_ended", {"state": "blocked", "message": HOSTILE})]
    words = 'it\'s "$(touch pwned)" `id` <b>[red]\\n'
    monkeypatch.setattr(sys, "platform", "linux")
    command = 'printf %s "$GITAUDIT_MESSAGE" > "$GITAUDIT_ROOT/told"'
    play(notify.notifier(command, str(tmp_path), "shop"), ending)
    assert (tmp_path / "told").read_text() == words
    assert desktop("notify-send")[-1] == 'it\'s "$(touch pwned)" `id` &lt;b&gt;[red]\\\\n'
    assert desktop("canberra-gtk-play") == ["--id=dialog-warning"]
    monkeypatch.setattr(sys, "platform", "darwin")
    play(notify.notifier(None, str(tmp_path), "shop"), ending)
    *script, _title, message = desktop("osascript")
    assert message == words and "sound name" in "".join(script) and "pwned" not in "".join(script)
    assert not (home / "pwned").exists()


@pytest.mark.parametrize(
    ("state", "linux", "macos"),
    [("complete", "complete", "Glass"), ("error", "dialog-warning", "Basso")],
)
def test_trouble_sounds_unlike_success(desktop, tmp_path, monkeypatch, state, linux, macos):
    for platform in ("linux", "darwin"):
        monkeypatch.setattr(sys, "platform", platform)
        play(notify.notifier(None, str(tmp_path), "shop"), [("run_ended", {"state": state})])
    assert desktop("canberra-gtk-play") == [f"--id={linux}"]
    assert f'sound name "{macos}"' in "".join(desktop("osascript"))


def test_each_piece_of_news_notifies_once_and_never_from_the_work_tree(desktop, tmp_path, home):
    events = [
        ("iteration_ended", {"status": "blocked", "task": "A", "reason": "no key"}),
        ("iteration_started", {}),
        ("iteration_ended", {"status": "limit", "task": "B", "reason": "usage"}),
        ("waiting", {"reason": "usage"}),
        ("iteration_ended", {"status": "done", "task": "B"}),
        ("iteration_started", {"task": "C"}),
        ("stall", {"seconds": 300}),
        ("stall", {"seconds": 301}),
        ("iteration_ended", {"status": "decide", "task": "C", "reason": "which?"}),
        ("run_ended", {"state": "decide"}),
    ]
    command = 'echo "$GITAUDIT_TASK $GITAUDIT_STATE $GITAUDIT_MESSAGE" >> told'
    play(notify.notifier(command, str(tmp_path), "shop"), events)
    told = sorted((home / "told").read_text().splitlines())
    stall = "C stalled No output for 5m 00s."
    assert told == ["A blocked no key", "B limit usage", "C decide which?", stall]


@pytest.mark.parametrize("command", ["exit 3", "exec sleep 60"])
def test_a_notify_command_that_fails_or_hangs_is_only_a_warning(
    desktop, tmp_path, capsys, monkeypatch, command
):
    monkeypatch.setattr(notify, "TIMEOUT_SECONDS", 0.3)
    play(notify.notifier(command, str(tmp_path), "shop"), NIGHT)
    assert "the notify command failed" in capsys.readouterr().err
