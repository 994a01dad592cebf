"""The keys that work on every screen, and the help screen that lists them."""

from collections.abc import Mapping, Sequence
from functools import partial

from rich.text import Text

from gitaudit.review import authors
from gitaudit.review.notes import Comment
from gitaudit.review.write import add_comment, thread_location
from gitaudit.transcripts.pattern import Pattern
from gitaudit.util.errors import GitauditError
from gitaudit.util.text import one_line
from gitaudit.views.explorer import navigation
from gitaudit.views.explorer.core.model import Target
from gitaudit.views.explorer.core.pager import PagerScreen
from gitaudit.views.explorer.core.session import Key, Session
from gitaudit.views.explorer.screens.matches import MatchesScreen
from gitaudit.views.explorer.screens.review import LabelsScreen
from gitaudit.views.explorer.screens.transcript import TranscriptScreen


def press(session: Session, name: str) -> None:
    """Handle a key: the character typed, or Textual's name for another key.

    A screen's own keys take precedence.
    """
    session.message = None
    if prompt := session.prompt:
        if name == "enter":
            prompt.submit(prompt.text)  # if it fails, what was typed stays
        if name in ("enter", "escape", "ctrl+c"):
            session.prompt = None
        elif len(name) == 1:
            prompt.insert(name)
        else:
            prompt.edit(name)
    elif name in map(str, range(1, len(session.levels[-1].screens) + 1)):
        session.choose_tab(int(name) - 1)
    else:
        name = "space" if name == " " else name
        keys = (key for group in _groups(session).values() for key in group)
        if key := next((key for key in keys if name in key.names.split()), None):
            key.action()


def _groups(session: Session) -> dict[str, Sequence[Key]]:
    screen = session.screen
    level = session.levels[-1]
    tab = level.screens.index(screen)
    return {
        f"On the {screen.name} screen": screen.keys(),
        "Go": (
            Key("enter l right", "open", screen.open if len(screen) else lambda: None),
            Key("escape h left", "back", session.back),
            Key("tab", "the next tab; or its number", lambda: session.choose_tab(tab + 1)),
            Key("shift+tab", "the previous tab", lambda: session.choose_tab(tab - 1)),
            Key(":", "go to an address", lambda: session.ask("Go to: ", partial(_go, session))),
            Key("F", "follow the live run", lambda: _follow(session)),
            Key("q ctrl+c", "quit", session.terminal.quit),
        ),
        "Review": (
            Key("y", "copy the address", lambda: _copy(session)),
            Key("c", "comment", lambda: _comment(session, None)),
            Key("r", "reply to the comment here", lambda: _reply(session)),
            Key("L", "label the iteration", lambda: _label(session)),
            Key("A", "show or hide agents' own notes", lambda: _toggle_agent_notes(session)),
        ),
        "Search": (
            Key("/", "search this screen", lambda: session.ask("/", partial(_search, session))),
            Key("n", "the next match", lambda: _find(session, 1)),
            Key("N", "the previous match", lambda: _find(session, -1)),
            Key("T", "search all of the run's transcripts", lambda: _search_run(session)),
        ),
        "Move": (
            Key("j down", "down", lambda: screen.move_to(screen.cursor + 1)),
            Key("k up", "up", lambda: screen.move_to(screen.cursor - 1)),
            Key("ctrl+d", "half a page down", lambda: screen.scroll(screen.height // 2)),
            Key("ctrl+u", "half a page up", lambda: screen.scroll(-(screen.height // 2))),
            Key("ctrl+f pagedown space", "a page down", lambda: screen.scroll(screen.height)),
            Key("ctrl+b pageup", "a page up", lambda: screen.scroll(-screen.height)),
            Key("g home", "the first line", lambda: screen.move_to(0)),
            Key("G end", "the last line", lambda: screen.move_to(len(screen))),
        ),
        "Other": (
            Key("p", "show or hide the details", lambda: _toggle_details(session)),
            Key("R", "read history again", session.store.load),
            Key("ctrl+z", "suspend", session.terminal.suspend),
            Key("?", "this help", lambda: _help(session)),
        ),
    }


def _target(session: Session) -> Target:
    target = session.screen.target()
    if not session.repos:
        raise GitauditError("a stream file belongs to no run")
    if target is None:
        raise GitauditError("this line has no address", "Move to a run, an iteration or a row.")
    return target


def _go(session: Session, typed: str) -> None:
    found = navigation.find(session.repos, typed)
    session.when_ready(lambda: navigation.arrive(session, *found))


def _follow(session: Session) -> None:
    store = session.store
    here = session.screen.target()
    if not store.live:
        raise GitauditError("no run is live in this clone", "Start one with `gitaudit run`.")
    newest = max(store.live, key=lambda each: each.run)
    run = here.whole_run if here and here.whole_run in store.live else newest
    session.go(run.at(store.local[run].iteration or 1))
    session.choose_tab(0)
    if isinstance(session.screen, TranscriptScreen):
        session.screen.following = True
        session.screen.refresh()


def _copy(session: Session) -> None:
    address = session.screen.address() or _target(session).address
    session.terminal.copy(address)
    session.say(f"Copied {address}")


def _comment(session: Session, thread: Comment | None) -> None:
    target = _target(session)
    store = session.store
    repo = store.repos[target.repository]

    def save(text: str) -> None:
        if text.strip():
            place = thread_location(repo, thread) if thread else store.place(target)
            add_comment(repo, place, authors.person(repo), text, thread and thread.id)
            store.reread_reviews(target.repository)
            session.say("Saved. `gitaudit comment sync` shares it.")

    if isinstance(session.screen, TranscriptScreen):
        session.screen.following = False
    if thread:
        label = f"Reply to {one_line(str(thread.author), 20)}"
    elif target.row:
        label = f"Comment on row {target.row}"
    else:
        label = f"Comment on #{target.iteration}" if target.iteration else "Comment on the run"
    session.ask(f"{label}: ", save)


def _reply(session: Session) -> None:
    thread = session.screen.thread()
    if thread is None:
        raise GitauditError("there is no comment here to reply to", "Press c to add one.")
    _comment(session, thread)


def _label(session: Session) -> None:
    target = _target(session)._replace(row=None)
    if target.iteration is None:
        raise GitauditError("a label is for one iteration", "Press Enter, and choose one.")
    if not isinstance(session.screen, LabelsScreen):
        session.push(session.screen.title(), LabelsScreen(session, target))


def _toggle_agent_notes(session: Session) -> None:
    session.store.agent_notes = not session.store.agent_notes
    session.screen.refresh()
    session.say(f"Agents' own notes are {'shown' if session.store.agent_notes else 'hidden'}.")


def _toggle_details(session: Session) -> None:
    session.shows_details = not session.shows_details


def _search(session: Session, typed: str) -> None:
    session.prompt = None
    session.pattern = _parse_search(typed)
    if session.pattern:
        _find(session, 1)


def _find(session: Session, step: int) -> None:
    if session.pattern is None:
        raise GitauditError("there is no search to repeat", "Press / first.")
    session.screen.find(session.pattern, step)


def _search_run(session: Session) -> None:
    run = _target(session).whole_run

    def search(typed: str) -> None:
        session.pattern = _parse_search(typed)
        if session.pattern:
            session.push(f"run {run.run}", MatchesScreen(session, run, session.pattern))

    session.ask("Search the run's transcripts: ", search)


def _parse_search(typed: str) -> Pattern | None:
    """Return the pattern for a search. As with vim's smartcase, a capital makes case count."""
    text = typed.strip()
    return Pattern(text, case_sensitive=text != text.lower()) if text else None


def _help(session: Session) -> None:
    if isinstance(session.screen, HelpScreen):
        session.back()
    else:
        session.push("", HelpScreen(session, _groups(session)))


_KEY_LABELS = {
    "up": "↑",
    "down": "↓",
    "left": "←",
    "right": "→",
    "escape": "Esc",
    "pageup": "PgUp",
    "pagedown": "PgDn",
}


class HelpScreen(PagerScreen):
    """Lists the keys from the same tables that act on them."""

    name = "help"
    hints = "Esc back"

    def __init__(self, session: Session, groups: Mapping[str, Sequence[Key]]) -> None:
        super().__init__(session)
        lines = []
        taken: set[str] = set()
        for title, keys in groups.items():
            if keys:
                lines.append(Text(title, "bold"))
            for key in keys:
                names = [name for name in key.names.split() if name not in taken]
                taken.update(names)
                if labels := " ".join(map(_key_label, names)):
                    lines.append(Text.assemble((f"  {labels:16}", "cyan"), key.description))
        self.show(lines)


def _key_label(name: str) -> str:
    if name.startswith("ctrl+"):
        return f"^{name[-1].upper()}"
    return _KEY_LABELS.get(name, name.title() if len(name) > 1 else name)
