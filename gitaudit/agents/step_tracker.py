"""Follows an agent's events, and says which step each stretch of its time belongs to."""

import re
from typing import NamedTuple

from gitaudit.agents.events import Event
from gitaudit.agents.question import closing_question
from gitaudit.agents.signal import read_signal
from gitaudit.agents.steps import step_of

_MAX_OPEN_CALLS = 100
_MAX_ENDING = 2000
_PART_OF_DEBUGGING = ("Thinking", "Reading code", "Web research", "Implementing", "Writing tests")
# A pipe such as `pytest | tail` hides the exit code, and Gemini never gives one.
_TESTS_FAILED = (
    r"(?m)\b[1-9]\d* (failed|failing|failures?)\b|^(--- )?FAIL(ED)?\b|^# fail [1-9]"
    r"|\bFailures: [1-9]|^Exit Code: [1-9]"
)
# A run that was refused, or never began, says nothing about the code.
_DID_NOT_RUN = (
    r".{0,200}?(requires approval|denied by policy|has specified a rule|no interactive user"
    r"|: command not found)"
)
# Such as `make check` or `./run_tests.sh`. A pass ends debugging, but a failure may mean anything.
_MAY_BE_A_TEST = r"(?<![a-z])(tests?|check)(?![a-z])"
_PROMPT = r"(?i)([\[(]y(es)?/no?[\])]|press (enter|return|any key)\b.{0,30})\W*$"


class _Call(NamedTuple):
    tool: str
    step: str
    may_be_a_test: bool = False


class StepTracker:
    """The model's time belongs to the call that it leads to, so it is booked only afterwards."""

    def __init__(self) -> None:
        self.step = "Thinking"
        """What the agent is doing now, as far as that is known."""
        self._open_calls: list[_Call] = []
        self._edits: set[str] = set()
        """The steps of the edits since tests last ran."""
        self._has_edited = False
        self._is_debugging = False
        self._is_held_up = False

    def add(self, event: Event) -> str | None:
        """Take the next event, and return the step of the time not yet booked, if it is known."""
        if event.kind == "tool_call":
            return self._call(event)
        if event.kind == "tool_result":
            return self._result(event)
        if step_of(event) == "Waiting" or _is_prompt(event):
            before = "Waiting" if event.kind == "notice" and event.failed else self.step
            self.step = "Waiting"
            self._is_held_up = True
            return before
        if event.kind not in ("model", "thinking", "output"):
            return None
        finished = self._end_of_wait()
        self.step = self._in_context("Thinking")
        is_to_the_user = event.kind == "model" and not event.subagent
        if is_to_the_user and _turns_to_a_person(event.text, self._has_edited):
            finished = finished or self.step
            self.step = "Waiting"
        return finished

    def _call(self, event: Event) -> str:
        step = step_of(event) or "Thinking"
        if step in ("Implementing", "Writing tests"):
            self._edits.add(step)
            self._has_edited = True
        self.step = self._in_context(step)
        names_tests = step == "Verifying" and re.search(_MAY_BE_A_TEST, event.text[:_MAX_ENDING])
        self._open_calls.append(
            _Call(event.tool, self.step, step == "Testing" or bool(names_tests))
        )
        del self._open_calls[:-_MAX_OPEN_CALLS]
        return self._end_of_wait() or self.step

    def _result(self, event: Event) -> str:
        call = self._close_call(event)
        if call.may_be_a_test and not re.match(_DID_NOT_RUN, event.text):
            failed = event.failed or re.search(_TESTS_FAILED, event.text[-_MAX_ENDING:])
            should_fail = self._edits == {"Writing tests"}  # their code is not written yet
            if not failed:
                self._is_debugging = False
            elif call.step == "Testing" and not should_fail:
                self._is_debugging = True
            self._edits.clear()
        self.step = self._in_context("Thinking")
        return self._end_of_wait() or call.step

    def _close_call(self, result: Event) -> _Call:
        """Return the call that a result answers."""
        calls = self._open_calls
        same_tool = [index for index, call in enumerate(calls) if call.tool == result.tool]
        if not same_tool:
            return _Call(result.tool, self.step)
        # A result with a detail is apart from its call. Such results mostly come in order.
        return calls.pop(same_tool[0] if result.detail else same_tool[-1])

    def _end_of_wait(self) -> str | None:
        was_held_up = self._is_held_up
        self._is_held_up = False
        return "Waiting" if was_held_up else None

    def _in_context(self, step: str) -> str:
        return "Debugging" if self._is_debugging and step in _PART_OF_DEBUGGING else step


def _is_prompt(event: Event) -> bool:
    """Return whether a plain command has printed something that waits for a person."""
    if event.kind != "output":
        return False
    ending = event.text[-_MAX_ENDING:]
    return bool(re.search(_PROMPT, ending[-60:])) or _turns_to_a_person(ending, after_work=True)


def _turns_to_a_person(message: str, after_work: bool) -> bool:
    if "<promise>" in message.lower():
        signal = read_signal(message, "")
        return signal is not None and signal.kind in ("blocked", "decide")
    ending = message[-_MAX_ENDING:]
    return "?" in ending and closing_question(ending, after_work=after_work) is not None
