import os
import subprocess
import sys
import time
from contextlib import nullcontext

import psutil
import pytest

from gitaudit.loop import keep_awake
from gitaudit.sandbox import process, process_tree
from gitaudit.sandbox.process import run_process, shell
from gitaudit.sandbox.tee import tee_output
from gitaudit.util.errors import GitauditError
from tests.support.live_runs import eventually

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="needs setsid and a subreaper")


@pytest.fixture
def sh(tmp_path, monkeypatch):
    monkeypatch.setattr(process_tree, "GRACE", 0.5)

    def run(command, timeout=60, stdin=None, **options):
        stream, receipt = str(tmp_path / "stream"), tmp_path / "receipt"
        with nullcontext() if stdin is None else tee_output(stdin, stream, receipt) as tee:
            return run_process(
                shell(command), cwd=str(tmp_path), timeout=timeout, tee=tee, **options
            )

    return run


def is_running(pid):
    try:
        return psutil.Process(int(pid)).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def test_gives_stdin_and_returns_both_streams(sh):
    done = sh("cat; echo oops >&2; exit 3", stdin="héllo")
    assert (done.ending, done.exit_code, done.ok) == ("exited", 3, False)
    assert (done.stdout, done.stderr) == ("héllo", "oops\n")


def test_merges_stderr_in_order(sh):
    assert sh("echo a; echo b >&2; echo c", merge_stderr=True).stdout == "a\nb\nc\n"


@pytest.mark.parametrize("command", ["cat", "true", "exec <&-; echo closed"])
def test_a_prompt_larger_than_a_pipe_never_blocks(sh, command):
    assert sh(command, stdin="word " * 200_000).ok


@pytest.mark.parametrize(
    ("command", "was_read"), [("cat", True), ("true", False), ("read -r line", False)]
)
@pytest.mark.parametrize("lines", [2, 100_000])
def test_the_receipt_says_whether_the_prompt_was_read(sh, tmp_path, command, was_read, lines):
    sh(command, stdin="line\n" * lines)
    assert bool((tmp_path / "receipt").read_bytes()) == was_read


def test_an_agent_that_closes_its_stdout_still_gets_the_whole_prompt(sh, tmp_path):
    sh("exec > got; sleep 0.1; cat", stdin="one\ntwo\n")
    assert (tmp_path / "got").read_text() == "one\ntwo\n"


def test_an_agent_cannot_empty_its_stream(sh, tmp_path):
    done = sh("echo one; echo two > /dev/stdout", stdin="")
    assert done.stdout == (tmp_path / "stream").read_text() == "one\ntwo\n"


@linux_only
def test_a_stream_that_cannot_be_written_is_an_error(sh, tmp_path):
    (tmp_path / "stream").symlink_to("/dev/full")
    with pytest.raises(GitauditError, match=r"cannot keep what the agent printed: .*No space"):
        sh("echo one", stdin="")


def test_pieces_add_up_to_the_exact_stream_and_only_a_tail_is_kept(sh):
    pieces = []
    done = sh(r"printf 'a\r\n\377'; head -c 900000 /dev/zero; printf end", on_output=pieces.append)
    assert b"".join(pieces) == b"a\r\n\xff" + b"\0" * 900_000 + b"end"
    assert len(done.stdout) == process.TAIL_BYTES


def test_the_environment_names_the_folder_and_no_repository(sh, tmp_path, monkeypatch):
    monkeypatch.setenv("GIT_INDEX_FILE", "/elsewhere")
    done = run_process(["env"], cwd=str(tmp_path), timeout=60, env={"GITAUDIT_TASK": "US-01"})
    assert {f"PWD={tmp_path}", "GITAUDIT_TASK=US-01"} <= set(done.stdout.splitlines())
    assert "GIT_INDEX_FILE" not in done.stdout


def test_a_missing_program_is_named(tmp_path):
    with pytest.raises(GitauditError, match="cannot run no-such-agent"):
        run_process(["no-such-agent"], cwd=str(tmp_path), timeout=60)


@pytest.mark.parametrize("command", ["sleep 60", "yes", "exec >&- 2>&-; sleep 60"])
def test_times_out_whether_silent_or_talking(sh, command):
    assert sh(command, timeout=0.2).ending == "timeout"


def test_a_stopped_command_is_interrupted_first_and_still_heard(sh):
    lines = []
    done = sh(
        "trap 'echo cost; exit 0' INT; echo ready; while :; do sleep 0.05; done",
        on_output=lines.append,
        should_stop=lambda: bool(lines),
    )
    assert (done.ending, done.ok, lines) == ("stopped", False, [b"ready\n", b"cost\n"])


def test_one_that_ignores_signals_is_killed(sh):
    lines = []
    done = sh("trap '' INT TERM; echo; sleep 60", on_output=lines.append, should_stop=lambda: lines)
    assert done.exit_code == -9


def test_one_that_answers_and_never_exits_is_ended(sh):
    lines = []
    done = sh(
        "echo result; sleep 60", on_output=lines.append, has_answered=lambda: lines, linger=0.1
    )
    assert (done.ending, done.stdout) == ("lingered", "result\n")


def test_each_silence_warns_once_and_is_no_failure(sh, tmp_path):
    silences = []

    def on_stall(seconds):
        silences.append(seconds)
        (tmp_path / str(len(silences))).touch()

    command = (
        "for n in 1 2; do until [ -e $n ]; do sleep 0.02; done; sleep 0.2; [ $n = 2 ] || echo; done"
    )
    assert sh(command, stall_after=0.1, on_stall=on_stall).ok
    assert len(silences) == 2 and min(silences) >= 0.1


def test_a_command_that_shows_life_elsewhere_is_not_silent(sh, tmp_path):
    silences, asked = [], []

    def has_other_news():
        asked.append(True)
        (tmp_path / str(len(asked))).touch()
        return True

    command = "until [ -e 6 ]; do sleep 0.02; done"
    assert sh(command, stall_after=0.1, on_stall=silences.append, has_other_news=has_other_news).ok
    assert not silences


@pytest.mark.parametrize(
    "start",
    [
        "sleep 60",
        "env -i sleep 60",
        "sh -c 'trap \"\" TERM; sleep 60'",
        pytest.param("setsid sleep 60", marks=linux_only),
        pytest.param("setsid env -i sleep 60", marks=linux_only),
    ],
)
def test_no_child_outlives_the_command(sh, start):
    done = sh(f"{start} & echo $!; sleep 0.1")
    assert done.ok and not is_running(done.stdout)


@pytest.fixture
def like_macos(monkeypatch):
    """No orphan is adopted, and no process's environment can be read."""

    def environ(_):
        raise SystemError("proc_environ returned a result with an exception set")

    monkeypatch.setattr(psutil.Process, "environ", environ)
    monkeypatch.setattr(process_tree, "_set_subreaper", lambda _: None)
    monkeypatch.setattr(process, "TRACK_INTERVAL", 0.0)


@linux_only
def test_a_descendant_is_ended_though_its_environment_cannot_be_read(sh, like_macos, tmp_path):
    def let_it_end(_):
        (tmp_path / "seen").touch()

    command = "setsid sleep 60 & echo $!; until [ -e seen ]; do sleep 0.02; done; sleep 0.2"
    done = sh(command, stall_after=0.1, on_stall=let_it_end)
    assert done.ok and not is_running(done.stdout)


def test_children_end_when_a_callback_raises(sh):
    pids = []

    def fail(line):
        pids.append(line)
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        sh("sleep 60 & echo $!; wait", on_output=fail)
    assert not is_running(pids[0])


def test_a_process_that_the_loop_starts_meanwhile_is_left_alone(sh):
    helpers = []
    sh("echo", on_output=lambda _: helpers.append(subprocess.Popen(["cat"], stdin=subprocess.PIPE)))
    with helpers[0] as helper:
        assert helper.poll() is None


@linux_only
def test_an_adopted_daemon_that_died_does_not_seem_alive(sh):
    command = "pid=$(sleep 0.1 >/dev/null & echo $!); while kill -0 $pid; do sleep 0.1; done"
    assert sh(command, timeout=20).ok


LOOP = """
import sys
from gitaudit.sandbox.process import run_process, shell
from gitaudit.sandbox.process_tree import watchdog
with watchdog(sys.argv[1]):
    run_process(shell(sys.argv[2]), cwd=".", timeout=60,
                on_output=lambda line: print(line.decode(), flush=True))
"""


@linux_only
@pytest.mark.parametrize("watchdog_survives, marked", [(True, True), (True, False), (False, True)])
def test_nothing_survives_a_killed_loop(watchdog_survives, marked):
    run = os.urandom(8).hex()
    command = "setsid sleep 60 & echo $$ $!; wait"
    if not marked:
        command = f"exec env -i sh -c '{command}'"
    argv = [sys.executable, "-c", LOOP, run, command]
    with subprocess.Popen(argv, stdout=subprocess.PIPE) as loop:
        pids = loop.stdout.readline().split()
        if not watchdog_survives:
            next(
                child for child in psutil.Process(loop.pid).children() if run in child.cmdline()
            ).kill()
        loop.kill()
    if not watchdog_survives:
        time.sleep(0.1)
        assert [is_running(pid) for pid in pids] == [True, True]
        process_tree.end_run_processes(run)
    eventually(lambda: not any(map(is_running, pids)))


@pytest.mark.parametrize(
    "platform, program", [("linux", "systemd-inhibit"), ("darwin", "caffeinate")]
)
def test_the_machine_is_kept_awake_for_the_block_alone(tmp_path, monkeypatch, platform, program):
    (tmp_path / program).write_text(f"#!/bin/sh\ntouch {tmp_path}/held; cat; rm {tmp_path}/held\n")
    (tmp_path / program).chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    monkeypatch.setattr(sys, "platform", platform)
    monkeypatch.setattr(keep_awake, "_SYSTEMD_IS_RUNNING", str(tmp_path))
    with keep_awake.keep_awake():
        eventually((tmp_path / "held").exists)
    assert not (tmp_path / "held").exists()
