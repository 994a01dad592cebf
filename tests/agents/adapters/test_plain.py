import pytest

from gitaudit.agents.events import Outcome
from gitaudit.agents.registry import adapter
from tests.support.captures import DONE


def plain(stdout, exit_code=0, stderr=""):
    reader = adapter("command").reader(None)
    reader.feed(stdout.encode())
    return reader.finish(exit_code, stderr)


@pytest.mark.parametrize(
    ("stdout", "message"),
    [
        (f"{DONE}\n\nStill working.\n", "Still working."),
        (f"log\r\n \r\nAdded it.\r\n\x1b[32m{DONE}\x1b[0m\r\n\r\n", f"Added it.\n{DONE}"),
        (f"\ufeff{DONE}", DONE),
        ("", ""),
    ],
)
def test_a_commands_final_message_is_its_last_paragraph(stdout, message):
    assert plain(stdout) == Outcome(message)


@pytest.mark.parametrize("log", ["Compiling", f"Actions: an earlier try\n{DONE}"])
def test_the_summary_before_the_signal_is_part_of_the_final_message(log):
    message = f"Done.\nActions: rounded once\n\n**Tests changed:** as the task asks\n\n{DONE}"
    assert plain(f"Tests changed: stale\n\n{log}\n\n{message}\n").final_message == message


def test_a_command_that_fails_gives_no_signal():
    outcome = plain(DONE, 3, "it broke\n")
    assert (outcome.final_message, outcome.failure.message) == ("", "exit code 3: it broke")


@pytest.mark.parametrize(
    ("stdout", "kind"),
    [
        ("Credit balance is too low\n", "credit"),
        ("FAILED test_authentication\nFAILED test_rate_limit\n", "error"),
    ],
)
def test_a_commands_own_work_is_not_taken_for_its_providers_refusal(stdout, kind):
    assert plain(stdout, 1).failure.kind == kind
