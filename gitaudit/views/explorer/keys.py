"""What each key does on every screen. A screen's own keys come first."""

from collections.abc import Sequence
from functools import partial

from gitaudit.review import authors
from gitaudit.review.notes import Comment
from gitaudit.review.write import add_comment, thread_place
from gitaudit.transcripts.pattern import Pattern
from gitaudit.util.errors import GitauditError
from gitaudit.util.text import one_line
from gitaudit.views.explorer import navigation
from gitaudit.views.explorer.help import Help
from gitaudit.views.explorer.labels import Labels
from gitaudit.views.explorer.matches import Matches
from gitaudit.views.explorer.session import Session
from gitaudit.views.explorer.target import Target
from gitaudit.views.explorer.transcript import Transcript
from gitaudit.views.explorer.view import Key


def press(session: Session, name: str) -> None:
    """`name` is the character typed, or Textual's name for another key."""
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
    elif name in map(str, range(1, len(session.levels[-1].views) + 1)):
        session.choose_tab(int(name) - 1)
    else:
        name = "space" if name == " " else name
        keys = (key for group in _groups(session).values() for key in group)
        if key := next((key for key in keys if name in key.names.split()), None):
            key.act()


def _groups(session: Session) -> dict[str, Sequence[Key]]:
    view, level = session.view, session.levels[-1]
    tab = level.views.index(view)
    return {
        f"On the {view.name} screen": view.keys(),
        "Go": (
            Key("enter l right", "open", view.open if len(view) else lambda: None),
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
            Key("j down", "down", lambda: view.move_to(view.cursor + 1)),
            Key("k up", "up", lambda: view.move_to(view.cursor - 1)),
            Key("ctrl+d", "half a page down", lambda: view.scroll(view.height // 2)),
            Key("ctrl+u", "half a page up", lambda: view.scroll(-(view.height // 2))),
            Key("ctrl+f pagedown space", "a page down", lambda: view.scroll(view.height)),
            Key("ctrl+b pageup", "a page up", lambda: view.scroll(-view.height)),
            Key("g home", "the first line", lambda: view.move_to(0)),
            Key("G end", "the last line", lambda: view.move_to(len(view))),
        ),
        "Other": (
            Key("p", "show or hide the details", lambda: _toggle_details(session)),
            Key("R", "read history again", session.library.load),
            Key("ctrl+z", "suspend", session.terminal.suspend),
            Key("?", "this help", lambda: _help(session)),
        ),
    }


def _target(session: Session) -> Target:
    target = session.view.target()
    if target is None:
        raise GitauditError("this line has no address", "Move to a run, an iteration or a row.")
    return target


def _go(session: Session, typed: str) -> None:
    found = navigation.find(session.repos, typed)
    session.when_ready(lambda: navigation.arrive(session, *found))


def _follow(session: Session) -> None:
    library, here = session.library, session.view.target()
    if not library.live:
        raise GitauditError("no run is live in this clone", "Start one with `gitaudit run`.")
    newest = max(library.live, key=lambda each: each.run)
    run = here.its_run if here and here.its_run in library.live else newest
    session.go(run.at(library.local[run].iteration or 1))
    session.choose_tab(0)
    if isinstance(session.view, Transcript):
        session.view.following = True
        session.view.refresh()


def _copy(session: Session) -> None:
    address = _target(session).address
    session.terminal.copy(address)
    session.say(f"Copied {address}")


def _comment(session: Session, thread: Comment | None) -> None:
    target, library = _target(session), session.library
    repo = library.repos[target.repository]

    def save(text: str) -> None:
        if text.strip():
            place = thread_place(repo, thread) if thread else library.place(target)
            add_comment(repo, place, authors.person(repo), text, thread and thread.id)
            library.reread_reviews(target.repository)
            session.say("Saved. `gitaudit comment sync` shares it.")

    if isinstance(session.view, Transcript):
        session.view.following = False
    if thread:
        label = f"Reply to {one_line(str(thread.author), 20)}"
    elif target.row:
        label = f"Comment on row {target.row}"
    else:
        label = f"Comment on #{target.iteration}" if target.iteration else "Comment on the run"
    session.ask(f"{label}: ", save)


def _reply(session: Session) -> None:
    thread = session.view.thread()
    if thread is None:
        raise GitauditError("there is no comment here to reply to", "Press c to add one.")
    _comment(session, thread)


def _label(session: Session) -> None:
    target = _target(session)._replace(row=None)
    if target.iteration is None:
        raise GitauditError("a label is for one iteration", "Press Enter, and choose one.")
    if not isinstance(session.view, Labels):
        session.push(session.view.title(), Labels(session, target))


def _toggle_agent_notes(session: Session) -> None:
    session.library.agent_notes = not session.library.agent_notes
    session.view.refresh()
    session.say(f"Agents' own notes are {'shown' if session.library.agent_notes else 'hidden'}.")


def _toggle_details(session: Session) -> None:
    session.shows_details = not session.shows_details


def _search(session: Session, pattern: str) -> None:
    session.prompt, session.needle = None, _needle(pattern)
    if session.needle:
        _find(session, 1)


def _find(session: Session, step: int) -> None:
    if session.needle is None:
        raise GitauditError("there is no search to repeat", "Press / first.")
    session.view.find(session.needle, step)


def _search_run(session: Session) -> None:
    run = _target(session).its_run

    def search(pattern: str) -> None:
        session.needle = _needle(pattern)
        if session.needle:
            session.push(f"run {run.run}", Matches(session, run, session.needle))

    session.ask("Search the run's transcripts: ", search)


def _needle(pattern: str) -> Pattern | None:
    """As with vim's smartcase, a capital letter makes case count."""
    words = pattern.strip()
    return Pattern(words, case_sensitive=words != words.lower()) if words else None


def _help(session: Session) -> None:
    if isinstance(session.view, Help):
        session.back()
    else:
        session.push("", Help(session, _groups(session)))
