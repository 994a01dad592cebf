import csv

import pytest

from gitaudit.history.address import locate
from gitaudit.review import authors
from gitaudit.review.write import add_labels
from gitaudit.runs import folders
from gitaudit.runs.events import EventLog
from gitaudit.util.errors import GitauditError
from tests.support.exploring import exploring
from tests.support.nights import COMPLETE, Night
from tests.support.repos import Clone
from tests.support.reviewed import CODEX, NEW, OLD


async def test_the_first_screen_fits_80_columns(shop):
    async with exploring(shop) as ui:
        assert [line[:6] + line[12:] for line in ui.lines[1:5]] == [
            "date    agent   branch  done  status        cost     time  models",
            "Mar 10  claude  main       1  ! hour cap  $10.00  10m 00s  claude-sonnet-…",
            "Mar 03  codex   main       1  complete         –   5m 00s  =gpt",
            "Mar 01  claude  main       2  complete     $3.00  10m 00s  claude-sonnet-…",
        ]
        assert "stopped at its hour cap" in ui.screen
        await ui.pilot.resize_terminal(200, 50)
        await ui.until(lambda: NEW in ui.lines[2])


async def test_sorting_puts_unknown_figures_last_either_way(shop):
    async with exploring(shop) as ui:
        await ui.press(*"ssssss")
        assert "cost↓" in ui.lines[1]
        assert ui.column(1) == ["10", "01", "03"]
        await ui.press("S")
        assert ui.column(1) == ["01", "10", "03"]


async def test_filters(shop):
    days = {
        "codex": ["03"],
        "-codex": ["10", "01"],
        "agent:CLAUDE cost>5": ["10"],
        "time<6m": ["03"],
        "date>2026-03-02": ["10", "03"],
        "aaaa": ["01"],
    }
    async with exploring(shop) as ui:
        for words, expected in days.items():
            await ui.press("f", "ctrl+u")
            await ui.enter("", words)
            assert ui.column(1) == expected, words
        await ui.enter("f", " nothing")
        assert "No row passes the filter" in ui.screen
        await ui.enter("f", " cost>lots")
        assert "'lots' is not a number" in ui.screen
        await ui.press("escape")
        await ui.enter(":", CODEX)
        await ui.press("escape")
        assert ui.address == CODEX


async def test_diffs_sort_and_filter_by_their_size(clone):
    with Night(clone) as night:
        for lines in (9, 1000, 80):
            night.iteration(f"US-{lines}", files={f"{lines}.py": "line\n" * lines})
    async with exploring(clone, at=night.run, size=(120, 24)) as ui:
        await ui.press(*"sssssss")
        assert ui.column(2) == ["US-1000", "US-80", "US-9"]
        await ui.enter("f", "diff>50")
        assert ui.column(2) == ["US-1000", "US-80"]


async def test_groups_by_agent_and_by_repository(shop, tmp_path):
    other = Clone.init(tmp_path / "api")
    with Night(other) as night:
        night.iteration("A-1", stop=COMPLETE)
    async with exploring(shop, other) as ui:
        await ui.press("b")
        assert ui.lines[2].startswith("claude  3 runs · 4 tasks done in 5 tries · $14.00")
        assert ui.lines[6].startswith("codex  1 run · 1 task done in 1 try · cost unknown")
        await ui.press("y", "enter", "b")
        assert [ui.lines[2][:10], ui.lines[4][:12]] == ["api  1 run", "work  3 runs"]
        await ui.press("2")
        assert ui.column(0) == ["api", "work", "work"]


@pytest.mark.parametrize("order", [1, -1])
async def test_two_clones_show_a_run_once_with_its_warning_and_transcript(shop, tmp_path, order):
    shop.git("clone", "--quiet", ".", tmp_path / "copy")
    with EventLog(folders.run_folder(str(shop.path / ".git"), NEW)) as events:
        events.emit("iteration_started", iteration=1)
    async with exploring(*[shop, Clone(tmp_path / "copy")][::order], size=(120, 24)) as ui:
        assert ui.bar.endswith("1/3")
        assert "! hour cap" in ui.lines[2]
        await ui.press("enter", "enter")
        assert "I'll read the cart first." in ui.screen


async def test_exports_what_it_shows_and_overwrites_nothing(shop, home):
    async with exploring(shop) as ui:
        await ui.enter("f", "complete")
        await ui.press("S", "e", "enter")
        [file] = home.glob("*.csv")
        written = file.read_text()
        await ui.press("S", "e", "ctrl+u")
        await ui.enter("", str(file))
        assert "File exists" in ui.screen
    assert file.read_text() == written
    rows = [
        (row["run"], row["cost USD"], row["time seconds"], row["models"])
        for row in csv.DictReader(written.splitlines())
    ]
    assert rows == [(OLD, "3.0", "600.0", "claude-sonnet-4-5"), (CODEX, "", "300.0", "'=gpt")]
    assert ",cost estimated,cost partial" in written.splitlines()[0]


async def test_compare_and_trend(shop):
    async with exploring(shop) as ui:
        await ui.press("tab")
        assert ui.lines[2].split()[:8] == [
            "work",
            "claude",
            "2",
            "4",
            "3",
            "75%",
            "$13.00",
            "$4.33",
        ]
        await ui.press("b")
        assert [line.split("  ")[0] for line in ui.lines[2:5]] == [
            "work: bugs.md",
            "work: tasks.md",
            "–",
        ]
        await ui.press("3")
        assert ui.lines[2].replace(" ", "") == "done████·▅▅▅▅······▅▅▅▅peak2"
        await ui.press("b")
        mondays = [line[:10] for line in ui.lines[9:12]]
        assert mondays == ["2026-03-09", "2026-03-02", "2026-02-23"]


async def test_an_unsigned_record_is_shown_and_never_counted(clone):
    with Night(clone) as night:
        night.iteration("US-01", by=None, agent="[red]x\x1b[2J", stop=COMPLETE)
    async with exploring(clone) as ui:
        assert "unverified" in ui.lines[2]
        assert "$" not in ui.lines[2]
        assert "[red]x" in ui.lines[2]
        assert "\x1b" not in ui.screen
        await ui.press("2")
        assert "nothing to add up" in ui.screen


@pytest.mark.parametrize("size", [(80, 24), (12, 4)])
async def test_no_key_fails_in_an_empty_repository(clone, size):
    async with exploring(clone, size=size) as ui:
        assert size != (80, 24) or "No runs on any branch" in ui.screen
        await ui.press(*"jGlhsSbycrLAFnT2b3b4l?G", "escape", "escape")
        assert ui.app.session.screen.name == "comments"


async def test_a_selection_that_names_no_run_ends_with_its_error(shop):
    with pytest.raises(GitauditError, match="is not a run"):
        async with exploring(shop, run="1999", wait=False) as ui:
            await ui.until(lambda: ui.app.crash)


async def test_runs_are_filtered_by_task(shop):
    async with exploring(shop) as ui:
        await ui.enter("f", "task:us-02")
        assert (ui.address, len(ui.app.session.screen)) == (OLD, 1)


async def test_a_comparison_counts_each_agents_labels(shop):
    for address, answer in ((f"{OLD}/1", "yes"), (f"{NEW}/1", "no"), (f"{NEW}/2", "yes")):
        repo = shop.open()
        add_labels(repo, locate(repo, address), authors.person(repo), {"solved": answer == "yes"})
    async with exploring(shop, size=(130, 24)) as ui:
        await ui.press("tab")
        assert [line.split()[-1] for line in ui.lines[1:4]] == ["solved", "2/3", "–"]
        assert "solved: 2 of 3 yes" in ui.screen
