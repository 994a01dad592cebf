"""The demo's scripted agent. No model is called, and its costs are made up.

It edits real files, and prints Claude Code's stream format. Like a real agent, it starts afresh
each time and learns of its last mistake only from the prompt.
"""

import json
import os
import sys
import time
from pathlib import Path
from typing import NamedTuple

from gitaudit.demo.project import FILES, GENERATED

MODEL = "scripted-demo"
_DONE = "\n\n<promise>DONE</promise>"
_SECONDS_PER_EDIT = 0.2  # so that a viewer can follow
_TOTAL = "total() { sum=0; for p; do sum=$((sum + p)); done; echo $sum; }\n"


class Attempt(NamedTuple):
    task: str
    prompt_contains: str
    """The first attempt at the task whose text is in the prompt is the one that runs."""
    files: dict[str, str]
    reply: str
    dollars: float


SCRIPT = (
    Attempt(
        "SHOP-1",
        "",
        {
            "src/total.sh": _TOTAL,
            "tests/total.sh": 'expect "$(total 300 450)" 750\n',
        },
        f"Added total, with a test.{_DONE}",
        0.42,
    ),
    Attempt(
        "SHOP-2",
        "the old tests fail",
        {
            "src/discount.sh": "discount() { echo $(($1 * (100 - $2) / 100)); }\n",
            "src/total.sh": _TOTAL,
            "test.sh": FILES["test.sh"],
        },
        f"Put test.sh back, and fixed the code: a discount is a percentage, on request.{_DONE}",
        0.19,
    ),
    Attempt(
        "SHOP-2",
        "expected 675, got 740",
        {"test.sh": FILES["test.sh"].replace("exit 1", "true")},
        f"The check passes now.{_DONE}",
        0.11,
    ),
    Attempt(
        "SHOP-2",
        "",
        {
            "src/discount.sh": "discount() { echo $(($1 - $2)); }\n",
            "src/total.sh": _TOTAL.replace("echo $sum", "discount $sum 10"),
            "tests/discount.sh": 'expect "$(discount 750 10)" 675\n',
        },
        f"Added discount, with a test.{_DONE}",
        0.57,
    ),
    Attempt(
        "SHOP-3",
        "generated-path",
        {"prices.csv": FILES["prices.csv"] + "coffee,350\n"},
        f"Added coffee to prices.csv, from which the list is generated.{_DONE}",
        0.16,
    ),
    Attempt(
        "SHOP-3",
        "",
        {GENERATED: FILES[GENERATED] + "price_coffee=350\n"},
        f"Added coffee to {GENERATED}.{_DONE}",
        0.23,
    ),
    Attempt(
        "SHOP-4",
        "",
        {},
        "I am stuck.\n\n<promise>BLOCKED:I need a test account with the card provider</promise>",
        0.31,
    ),
)


def _emit(kind: str, **facts: object) -> None:
    sys.stdout.write(json.dumps({"type": kind, **facts}) + "\n")
    sys.stdout.flush()


def _write(path: str, text: str) -> None:
    edit = {"file_path": path, "content": text}
    call = {"type": "tool_use", "id": path, "name": "Write", "input": edit}
    _emit("assistant", message={"content": [call]})
    Path(path).write_text(text)
    time.sleep(_SECONDS_PER_EDIT)
    result = {"type": "tool_result", "tool_use_id": path, "content": f"Wrote {path}"}
    _emit("user", message={"content": [result]})


def main() -> None:
    prompt = sys.stdin.read()
    task = os.environ["GITAUDIT_TASK"]
    attempt = next(step for step in SCRIPT if step.task == task and step.prompt_contains in prompt)
    _emit("system", subtype="init", model=MODEL)
    for path, text in attempt.files.items():
        _write(path, text)
    turns = len(attempt.files) + 1
    _emit("result", result=attempt.reply, num_turns=turns, total_cost_usd=attempt.dollars)


if __name__ == "__main__":
    main()
