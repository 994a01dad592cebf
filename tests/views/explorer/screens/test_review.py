from textual.events import Paste

from gitaudit.review.notes import read_reviews
from tests.support.exploring import exploring
from tests.support.reviewed import NEW


async def test_one_key_copies_the_address(shop):
    async with exploring(shop, at=f"{NEW}/1/6") as ui:
        await ui.press("y")
        assert ui.app.clipboard == f"{NEW}/1/6"


async def test_a_reply_shows_under_the_comment_and_an_agents_note_waits(shop):
    async with exploring(shop, at=f"{NEW}/1/7") as ui:
        await ui.enter("c", "q: why quit?")
        [comment] = read_reviews(shop.open())[f"{NEW}/1"].comments
        assert (comment.address, comment.text) == (f"{NEW}/1/7", "q: why quit?")
        assert ui.lines[7].startswith("7¶")
        shop.gitaudit("comment", "add", "--agent", "bot", f"{NEW}/1/2", "To self")
        shop.gitaudit("comment", "add", "--agent", "bot", "--reply-to", comment.id, "Rounding")
        await ui.sees("  │ Rounding")
        await ui.press("5")
        await ui.enter("r", "Thanks")
        said = [line for line in ui.lines if "│" in line]
        assert said == ["│ q: why quit?", "  │ Rounding", "  │ Thanks"]
        assert "1 agent note hidden" in ui.bar
        await ui.press("A")
        await ui.enter("/", "to self")
        await ui.press("enter")
        assert ui.address == f"{NEW}/1/2"


async def test_a_comment_that_cannot_be_saved_is_not_lost(shop):
    lock = shop.path / ".git/refs/notes/gitaudit.lock"
    shop.write({lock: ""})
    async with exploring(shop) as ui:
        await ui.press("c", "b", "x", "backspace", "home", "a", "end")
        ui.app.post_message(Paste("c\r\nd"))
        await ui.press("enter")
        assert "gitaudit.lock" in ui.screen.replace("\n", "")
        assert ui.lines[-1] == "Comment on the run: abc↵d"
        lock.unlink()
        await ui.press("enter")
    assert read_reviews(shop.open())[NEW].comments[0].text == "abc\nd"


async def test_labels_are_saved_as_they_are_given(shop):
    shop.gitaudit("label", "set", "--agent", "judge", f"{NEW}/1", "solved=yes")
    async with exploring(shop, at=f"{NEW}/1/3") as ui:
        await ui.press("L", "n", "y", "y", "k", "x")
        assert ui.lines[1] == "[no ] Did it do what the task asked?  judge (agent): yes"
    labels = read_reviews(shop.open())[f"{NEW}/1"].labels
    mine = {each.question: each.answer for each in labels if each.author.kind == "person"}
    assert mine == {"solved": False, "in-scope": True}
