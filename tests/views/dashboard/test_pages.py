import re
from pathlib import Path

from markupsafe import Markup

from gitaudit.agents.events import Event
from gitaudit.record import Cost, Stop
from gitaudit.runs import folders
from gitaudit.transcripts.checks import check_events
from gitaudit.views.dashboard.pages import Pages
from gitaudit.views.dashboard.rows import Query
from gitaudit.views.report.prose import code_spans, markdown
from tests.support.live_runs import live_run
from tests.support.loops import checklist
from tests.support.nights import COMPLETE, Night
from tests.support.transcripts import StreamRecorder


def text_of(page):
    return Markup(page.partition("<main")[2]).striptags()


def chosen(page):
    return re.findall(r'aria-current="true">([^<]*)', page)


def test_the_first_page_leads_with_what_needs_the_reader_even_days_later(clone):
    with Night(clone, hours_ago=70) as night:
        night.commit({"tasks.md": checklist(2), "tests/test_a.py": "def test_a():\n    pass\n"})
        question = {"reason": "Which card?", "stop": Stop("decide", 2)}
        night.iteration("T-1", "decide", title="Refund it", cost=Cost(7), **question)
        night.clock += 60
        second = night.new_run()
        night.iteration("T-2", files={"tests/test_a.py": None}, cost=Cost(0.2), stop=COMPLETE)
    pages = Pages(clone.open(), "token")
    in_order = rf"2 things need you.*Which card.*deleted 1 test.*Run {second}.*tasks\.md.*\$7\.20"
    assert re.search(in_order, text_of(pages.overview()))
    report = pages.report()
    assert "T-1 Refund it asks: Which card?" in text_of(report) and "$7.20" in report
    assert chosen(report) == ["Last day of work"]
    assert chosen(pages.report(everything=True)) == ["All of history"]
    assert "1 thing outside this window needs you" in pages.report("24h")
    assert "Outside this window: T-1 asks" in pages.run(second)
    assert "deleted 1 test" in text_of(pages.iteration(second, 1))
    runs = text_of(pages.runs(everything=False))
    assert runs.count("1 to look at") == 2 and "T-2 Build T-2" in runs


def test_the_tasks_are_those_of_the_list_that_the_run_was_given(clone):
    with Night(clone) as night:
        night.commit({"tasks.md": checklist(1), "plans/b.md": "- [x] B-1: One\n- [ ] B-2: Two\n"})
        night.iteration("B-1", "failed", source="plans/b.md")
        night.iteration("B-1", source="plans/b.md", stop=COMPLETE)
    pages = Pages(clone.open(), "token")
    assert re.search(r"plans/b.md: 1 done, 1 open.*B-2 Two next", text_of(pages.overview()))
    assert re.findall(r"Iteration \d →|← Iteration \d", pages.iteration(night.run, 1)) == [
        "Iteration 2 →"
    ]


def test_a_first_iteration_has_its_pages_with_search_and_the_failing_check(clone):
    output = "fine\n" * 400 + "E   assert 0.61 == 0.6\n" + "shop/a.py  10  0  100%\n" * 80
    clone.commit()
    with live_run(clone) as events:
        run = events.run
        events.emit("iteration_started", iteration=1, task="T-1", title="Round")
        folder = folders.create_iteration(clone.open().common_dir, run, 1)
        Path(folder, folders.SCREENSHOTS, "cart.png").write_bytes(b"png")
        with StreamRecorder(folder, "command") as writer:
            for number in range(1, 451):
                writer.add(Event("tool_call", f"make <{number}>", "Bash"))
                writer.add(Event("tool_result", f"made <{number}>", "Bash", failed=number == 7))
            for event in check_events("pytest", output, passed=False):
                writer.add(event)
        pages = Pages(clone.open(), "token")
        assert "No record yet" in pages.run(run) and run in pages.runs(everything=False)
        assert pages.screenshot(run, 1, 0).endswith("cart.png")
        excerpt, whole = pages.iteration(run, 1).split("Whole output, 481 lines")
        assert re.findall(r'"cause">([^<]*)', excerpt) == ["E   assert 0.61 == 0.6"]
        assert excerpt.count(">fine<") < 20
        assert output.rstrip() in whole

        def rows(first=1, **query):
            page = pages.transcript(run, 1, first, Query(**query))
            return page, [int(number) for number in re.findall(r'id="r(\d+)"', page)]

        page, found = rows(text="MAKE <333>")
        assert found == [665] and "<mark>make &lt;333&gt;</mark>" in page
        assert f"{run}/1/601?token=token#r665" in page
        assert rows(kind="error")[1] == [13, 14, 901]
        assert rows(kind="check")[1] == rows(text="assert", kind="check")[1] == [901]
        assert rows(text="<7>", kind="tool_call")[1] == [13]
        page, found = rows(401, text="made")
        assert found == list(range(802, 901, 2)) and "Matches 401 to 450 of 450" in page


def test_a_table_never_hides_a_cell():
    table = "| check | result |\n|---|---|\n| `a \\| b` | passed |"
    assert "<td>passed</td>" in markdown(table)
    assert "<td>passed</td>" in markdown("> " + table.replace("\n", "\r\n> "))
    assert "but 3 were skipped" in markdown(f"{table} but 3 were skipped |")


def test_markdown_formats_text_and_adds_nothing_that_acts():
    rendered = markdown(
        "# Nothing needs you\n\n**bold** <script>x</script> [a](http://a.invalid/?<b> 'c')"
        ' ![b](//b.invalid) <http://c.invalid>\n\n[hidden]: http://d.invalid\n\n```"><i>\nx\n```'
    )
    assert set(re.findall(r"<(\w+)", rendered)) == {"p", "strong", "span", "pre", "code"}
    assert all(f"{host}.invalid" in rendered for host in "abcd")
    assert "\u202e" not in markdown('&#x202e;txt.exe [a](b "&#x202e;")')
    message = code_spans("`a <b>` failed in __init__.py, *.c &amp; <i>")
    assert message == "<code>a &lt;b&gt;</code> failed in __init__.py, *.c &amp;amp; &lt;i&gt;"
