import json
import os
import random
import re
import stat
from pathlib import Path

import pytest

from gitaudit.record import Cost, Record
from gitaudit.runs import events as event_file
from gitaudit.runs import folders
from gitaudit.runs.events import KINDS, read_events, read_progress, record_facts
from gitaudit.runs.progress import Progress
from gitaudit.util.errors import GitauditError
from tests.support.live_runs import live_run


def test_run_ids_are_distinct_and_sort_in_order(tmp_path):
    runs = [folders.create_run(str(tmp_path)) for _ in range(200)]
    assert folders.list_runs(str(tmp_path)) == runs
    assert re.fullmatch(r"\d{8}-\d{6}-[0-9a-f]{4}", runs[0])
    assert folders.require_run(str(tmp_path), runs[7]) == runs[7]
    with pytest.raises(GitauditError, match=r"no run \.\./ in"):
        folders.require_run(str(tmp_path), "../")


def test_files_are_owner_only(clone):
    with live_run(clone) as events:
        folders.create_iteration(clone.open().common_dir, events.run, 1)
    private = clone.path / ".git/gitaudit"
    assert {stat.S_IMODE(path.stat().st_mode) for path in (private, *private.rglob("*"))} == {
        0o600,
        0o700,
    }


def test_what_is_written_is_what_the_listener_hears(clone):
    heard = []
    record = Record("r", 1, "US-01", "done", "claude", 0, 2.5, cost=Cost(0.5))
    with live_run(clone, heard.append) as events:
        events.emit("step", step="Testing")
        events.emit("step", step="Testing")
        events.emit("output", text="\x1b[31mred\nnext \udcff")
        events.emit("iteration_ended", **record_facts(record, None))
    assert list(read_events(events.folder)) == heard
    assert [(event["schema"], event["seq"]) for event in heard] == [(1, n) for n in (1, 2, 3, 4)]
    assert heard[2]["text"] == "red next \ufffd"
    assert heard[3]["cost_usd"] == 0.5 and "commit" not in heard[3]
    assert set(record_facts(record, None)) == set(KINDS["iteration_ended"])


def test_a_flood_of_previews_is_thinned(clone, monkeypatch):
    monkeypatch.setattr(event_file.time, "time", lambda: 1e9)
    with live_run(clone) as events:
        for number in range(1000):
            events.emit("output", text=number)
    assert len(list(read_events(events.folder))) == 1 + event_file.PREVIEWS_PER_SECOND


def test_a_full_disk_loses_an_event_and_breaks_no_other(clone, monkeypatch):
    heard, pwrite = [], os.pwrite
    with live_run(clone, heard.append) as events:
        monkeypatch.setattr(os, "pwrite", lambda file, line, at: pwrite(file, line[:20], at))
        events.emit("notice", text="lost")
        monkeypatch.setattr(os, "pwrite", pwrite)
        events.emit("run_ended", state="error")
    assert [event["seq"] for event in read_events(events.folder)] == [1, 3]
    assert len(heard) == 3


def test_a_tail_waits_for_half_a_line_and_passes_over_a_broken_one(clone, monkeypatch):
    line = json.dumps({"kind": "step", "time": 1, "step": "Testing"}) + "\n"
    with live_run(clone) as events, open(Path(events.folder, folders.EVENTS_FILE), "a", 1) as file:
        print("\0\0broken\n[]\n" + line[:20], end="", file=file, flush=True)
        monkeypatch.setattr(event_file.time, "sleep", lambda _: file.write(line[20:]))
        tail = read_events(events.folder, tail=True)
        assert [next(tail)["kind"], next(tail)["kind"]] == ["run_started", "step"]
        monkeypatch.undo()
    assert list(tail) == []


@pytest.mark.parametrize("seed", range(3))
def test_a_checkpoint_gives_what_all_the_events_give_and_reads_few(clone, seed, monkeypatch):
    dice, whole = random.Random(seed), Progress()
    with live_run(clone, whole.add) as events:
        for number in range(1, 1500):
            events.emit("iteration_started", iteration=number, task=f"T{number}")
            events.emit(dice.choice(["cost", "stall", "later_kind"]), cost_usd=0.1, seconds=3)
            if dice.random() < 0.9:
                steps = {dice.choice("ABC"): dice.random()}
                events.emit("iteration_ended", seconds=dice.random(), steps=steps, cost_usd=0.25)
    parsed, parse = [], event_file._parse
    monkeypatch.setattr(event_file, "_parse", lambda line: parsed.append(line) or parse(line))
    assert vars(read_progress(events.folder)) == vars(whole)
    assert len(parsed) < 200
    Path(events.folder, "progress.json").write_text("")
    assert vars(read_progress(events.folder)) == vars(whole)


def test_every_kind_and_fact_is_documented():
    page = (Path(__file__).parents[2] / "docs/formats.md").read_text().partition("## Events")[2]
    for kind, facts in KINDS.items():
        (row,) = re.findall(rf"^\| `{kind}` \|.*", page, re.MULTILINE)
        assert [fact for fact in facts if f"`{fact}`" not in row] == []
