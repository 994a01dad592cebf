"""The agents' streams in tests/data/agents, read as the loop would read them."""

import json
import shutil
from pathlib import Path

from gitaudit.agents.adapter import Launch
from gitaudit.agents.adapters.copilot import USAGE_FILE
from gitaudit.agents.registry import adapter

FOLDER = Path(__file__).parents[1] / "data" / "agents"
INDEX = {
    name.removesuffix(".jsonl"): facts
    for name, facts in json.loads((FOLDER / "index.json").read_text()).items()
}


def capture(name):
    """The bytes of `AGENT/CASE`."""
    return (FOLDER / f"{name}.jsonl").read_bytes()


def replay(name, scratch, data=None):
    """The events and the outcome; `data` stands in for the capture's own bytes."""
    facts, usage = INDEX[name], FOLDER / f"{name}.usage.json"
    if usage.exists():
        shutil.copy(usage, scratch / USAGE_FILE)
    reader = adapter(name.split("/")[0]).reader(Launch(scratch, scratch, model=facts.get("model")))
    events = reader.feed(capture(name) if data is None else data) + reader.drain()
    return events, reader.finish(facts["exit"], facts.get("stderr", ""))


def stream(*events):
    return "".join(f"{json.dumps(event)}\n" for event in events).encode()


def read(agent, *events, exit_code=0, stderr="", launch=None):
    """The events and the outcome of a stream made up for a test."""
    reader = adapter(agent).reader(launch)
    return reader.feed(stream(*events)) + reader.drain(), reader.finish(exit_code, stderr)


COMPLETE = [name for name in INDEX if "/complete" in name]


DONE = "<promise>DONE</promise>"
