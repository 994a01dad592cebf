import shutil

from gitaudit.agents.events import Event
from gitaudit.transcripts.stream_file import StreamFile
from tests.support.captures import FOLDER
from tests.support.exploring import exploring
from tests.support.nights import Night
from tests.support.reviewed import NEW, OLD, write_rows

STREAMS = ("codex/tool_error", "claude/complete")


async def test_enter_goes_down_and_escape_comes_back_without_quitting(shop):
    async with exploring(shop) as ui:
        await ui.press("enter", "right", "j", "down", "j", "l")
        assert ui.address == f"{NEW}/1/4"
        assert ui.lines[2:4] == ["def total():", "    return rounded(tax)"]
        await ui.press("escape", "h")
        assert ui.address == f"{NEW}/1"
        await ui.press("left", "escape", "escape")
        assert ui.address == NEW
        assert ui.app.is_running
        await ui.press("?")
        assert "group by agent or repository" in ui.screen


async def test_the_tree_folds_and_a_search_unfolds_it(shop):
    async with exploring(shop, at="20260310/1/3") as ui:
        assert ui.address == f"{NEW}/1/3"
        assert "Now the [bold]tests[/bold]." in ui.lines[5]
        await ui.press("space")
        assert ui.lines[2].endswith("▸ model +2 I'll read the cart first.")
        assert ui.lines[3].startswith("5")
        await ui.press("space")
        assert ui.lines[3].startswith("3")
        await ui.press("z")
        assert [line[0] for line in ui.lines[1:5]] == list("1258")
        await ui.enter("/", "tax")
        assert ui.address == f"{NEW}/1/4"
        await ui.press("n")
        assert (ui.address, ui.lines[-1]) == (f"{NEW}/1/7", "2 of 2")
        assert "…AssertionError: tax is off by a cent" in ui.lines
        await ui.press("enter")
        assert ui.bar.endswith("3/3")
        await ui.press("escape", "n", "N", "g", "]")
        assert ui.address == f"{NEW}/1/7"
        await ui.enter("/", "TAX")
        assert ui.lines[-1] == "no match for 'TAX'"


async def test_timeline_diff_and_log(shop):
    async with exploring(shop, at=f"{NEW}/1") as ui:
        await ui.press("2")
        assert ui.lines[1].split()[:4] == ["total", "Implementing", "2m", "30s"]
        await ui.enter("/", "debugging")
        await ui.press("enter")
        assert (ui.app.session.screen.name, ui.address) == ("transcript", f"{NEW}/1/7")
        await ui.press("3")
        assert "changed nothing but the log" in ui.screen
        await ui.press("J", "]")
        assert ui.app.session.screen.text() == "diff --git a/order.py b/order.py"
        assert "+tax = 1" in ui.lines
        assert "log.md" not in ui.screen
        await ui.press("4", "K")
        assert "- **Deviations/Errors**: pytest exited 1" in ui.lines


async def test_a_removed_sql_comment_is_coloured_as_a_removed_line(clone):
    with Night(clone) as night:
        night.iteration("US-01", files={"q.sql": "-- a/b\r\nselect 1;\r\n"})
        night.iteration("US-02", files={"q.sql": "select 1;\r\n"})
    async with exploring(clone, at="latest/2") as ui:
        await ui.press("3")
        screen = ui.app.session.screen
        styles = {line.plain: line.style for line in map(screen.line, range(len(screen)))}
        assert (styles["--- a/q.sql"], styles["--- a/b"]) == ("bold", "red")


async def test_work_that_did_not_land_is_shown_as_such(shop):
    shop.git("switch", "-q", "--detach")
    kept = shop.commit({"half.py": "half done\n"})
    shop.git("switch", "-q", "main")
    shop.git("update-ref", f"refs/gitaudit/attempts/{NEW}/1", kept)
    async with exploring(shop, at=f"{NEW}/1") as ui:
        await ui.press("3")
        assert "did not land" in ui.lines[1]
        assert "+half done" in ui.lines


async def test_searches_every_transcript_of_a_run(shop):
    write_rows(shop, NEW, 2, [Event("prompt", "Again."), Event("model", "The cent is found.")])
    async with exploring(shop) as ui:
        await ui.enter("T", "cent")
        assert [line.split()[0] for line in ui.lines[1:3]] == ["1/7", "2/2"]
        await ui.press("j", "enter")
        assert ui.address == f"{NEW}/2/2"
        await ui.press("escape")
        assert ui.app.session.screen.name == "matches"


async def test_a_bare_clone_opens_on_the_log_entry(shop, tmp_path):
    bare = shop.clone_to(tmp_path / "bare.git", "--bare")
    async with exploring(bare, at=f"{OLD}/2", last=1) as ui:
        assert "US-02: Build US-02" in ui.screen
        await ui.press("1")
        assert "No transcript in" in ui.screen
        await ui.press("space", "z", "]", "enter", "L", "y")
        assert ui.lines[1].startswith("[yes]")


async def test_a_long_transcript_opens_at_any_row_and_may_be_pruned_meanwhile(shop):
    write_rows(shop, NEW, 2, (Event("model", f"Step {n}.") for n in range(1, 5001)))
    async with exploring(shop, at=f"{NEW}/2/4321") as ui:
        assert ui.app.session.screen.text() == "Step 4321."
        await ui.press("G")
        assert ui.bar.endswith("5,000/5,000")
        shutil.rmtree(shop.path / ".git/gitaudit/runs")
        await ui.press("g")
        await ui.sees("No transcript in")


async def test_the_comments_screen_steps_between_iterations_like_the_others(shop):
    async with exploring(shop, at=f"{NEW}/1") as ui:
        await ui.press("5", "J")
        assert (ui.app.session.screen.name, ui.address) == ("comments", f"{NEW}/2")
        assert ui.lines[0].endswith("US-03 done")


async def test_parallel_results_stand_below_their_calls(shop):
    cart, tax = (f"{shop.path}/{name}" for name in ("cart.py", "tax.py"))
    calls = [Event("tool_call", path, "Read") for path in (cart, tax)]
    results = [Event("tool_result", "total", "Read", cart), Event("tool_result", "", "Read", tax)]
    write_rows(shop, NEW, 2, [*calls, *results])
    async with exploring(shop, at=f"{NEW}/2/3", size=(200, 24)) as ui:
        await ui.press("p")
        assert [(line[0], line.partition("│")[2].strip()) for line in ui.lines[1:5]] == [
            ("1", "Read cart.py"),
            ("3", "↳ total"),
            ("2", "Read tax.py"),
            ("4", "↳"),
        ]
        assert ui.address == f"{NEW}/2/3"
        await ui.press("enter")
        assert ui.lines[1].startswith(f"tool_result · Read {cart} · ")
        assert ui.lines[2:4] == ["total", ""]
        await ui.press("escape", "p", "k")
        assert ui.address == f"{NEW}/2/1"
        assert "│ total\n" in ui.screen  # a call's details hold its result


async def test_stream_files_open_with_no_repository_and_keep_their_addresses():
    first, second = (str(next(FOLDER.glob(f"{name}.*l"))) for name in STREAMS)
    async with exploring(streams=[StreamFile(first), StreamFile(second)], size=(250, 24)) as ui:
        assert ui.lines[0].endswith(f"{first} · codex · 1 of 2")
        await ui.press("]")
        failed = next(row for row in StreamFile(first).rows() if row.event.failed)
        assert ui.address == failed.address
        await ui.press("enter")
        assert (ui.app.session.screen.name, ui.address) == ("row", failed.address)
        await ui.press("escape")
        for key in "cLT":
            await ui.press(key)
            assert ui.lines[-1] == "a stream file belongs to no run"
        await ui.press("R", "F", "z", "J")
        await ui.sees("Write /repo/greet.py")
        await ui.press("J")
        assert ui.lines[-1] == "this is the last file"
