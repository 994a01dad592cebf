from gitaudit.agents.events import Event
from gitaudit.history.decisions import Decision, decision_line
from tests.support.exploring import exploring
from tests.support.nights import Night
from tests.support.reviewed import NEW, write_rows


async def test_a_line_of_a_diff_leads_to_its_row_and_a_decision_shows(clone):
    with Night(clone) as night:
        night.new_run(NEW)
        night.iteration("US-03", "failed")
        night.iteration("US-03", files={"cart.py": "tax = 1\n", "order.py": "cents = 2\n"})
    decision = decision_line(
        Decision("accept", "US-03", f"{NEW}/2", attempts=(f"{NEW}/1",), note="Good")
    )
    clone.append("log.md", f"\n### 2026-03-10T09:00:00Z - Ada\n\n{decision}")
    clone.commit()
    write = Event("tool_call", "cart.py", "Write", "content: tax = 1")
    write_rows(clone, NEW, 1, [Event("model", "First the tax."), write])
    write_rows(clone, NEW, 2, [Event("model", "Done.")])
    async with exploring(clone, at=f"{NEW}/2", size=(100, 30)) as ui:
        await ui.press("3", "enter")
        assert "not an added line" in ui.screen
        await ui.enter("/", "tax = 1")
        await ui.press("enter")
        assert ui.address == f"{NEW}/1/2"
        assert "This call wrote the line." in ui.screen
        await ui.press("escape", "G", "enter")
        assert "no row of the transcript shows an edit" in ui.screen
        await ui.press("4")
        assert "US-03 accepted by Ada (a claim" in ui.screen
        await ui.press("escape")
        assert ui.screen.count("accepted (claim)") == 1
        assert "signed it): Good" in ui.screen
