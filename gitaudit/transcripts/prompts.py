"""Tells what a prompt says about its own task from what every prompt repeats.

The loop words these parts itself, whatever the template: see loop/iteration/prompt.py.
"""

import re

_QUOTED_SECTION = re.compile(
    r"^# (?:What earlier iterations logged|The last attempt did not land)\n\n"
    r"[^\n]*\n\n(?P<fence>`{3,})\n.*?^(?P=fence)$",
    re.MULTILINE | re.DOTALL,
)
_TASK_HEADING = "# Your task\n"
_TASK_START = re.compile(r"^\S+: ", re.MULTILINE)
_TASK_END = re.compile(r"^It comes from `.*`, which may give more context\.$", re.MULTILINE)
_STEERING = re.compile(
    r"^# From the person who runs this loop\n\n[^\n]*\n\n(.*?)(?=^# |\Z)", re.MULTILINE | re.DOTALL
)


def own_words(prompt: str) -> str:
    """Return the prompt's task and steering, or all of a prompt that the loop did not write."""
    text = _QUOTED_SECTION.sub("", prompt)
    end = _TASK_END.search(text)
    if not end:
        return prompt
    heading = max(text.find(_TASK_HEADING, 0, end.start()), 0)
    start = _TASK_START.search(text, heading, end.start())
    task = text[start.start() if start else heading : end.start()]
    return "\n".join([task, *_STEERING.findall(text)])
