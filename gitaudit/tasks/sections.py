"""What the headings of a Markdown list say about the boxes below them."""

import re

from gitaudit.tasks.markdown import MarkdownLine
from gitaudit.tasks.model import TaskState, known_state

MAX_CONTEXT = 200
"""How much of a heading or a parent is carried to each item below it."""
_OPTIONAL = re.compile(
    r"(?i)^\W*(?:(?:optional|future|nice[ -]to[ -]haves?)(?: (?:work|enhancements?|improvements?"
    r"|features?|ideas?|tasks?|items?|plans?|extras?|considerations?))?"
    r"|someday|out of scope|non-goals|not now)"
    r"\s*(?:[^\w\s-]|- |$)|\((?:optional|future|nice[ -]to[ -]have)\)"
)
_SECTION_PRIORITY = re.compile(r"(?i)\b(critical|high|medium|low)[ -]priority\b")
# `Blocked`, `Deferred items` or `Phase 3 (on hold)`, but not `Blocked users page`.
_HELD = (
    re.compile(r"(?i)^\W*([a-z'\u2019 ]+?)(?: (?:tasks|items|work|stories))?\s*(?:[^\w\s'-]|- |$)"),
    re.compile(r"(?i)[(\[]([a-z'\u2019 ]+)[)\]:]"),
)
# These hold boxes back even after a number, or with more words: `Phase 4: Deferred to v2`.
_PLAINLY_HELD = re.compile(
    r"(?i)^\W*(?:(blocked)(?: on | by |\W*$)|on hold\b|(?:deferred|postponed)"
    r"(?: (?:to|until|for|from) | features\W*$|\W*$))"
    r"|[(\[](?:do not|don't) (?:implement|start|do)\b"
)
_NUMBERING = re.compile(r"(?i)^\W*(?:(?:phase|stage|milestone|sprint|part) )?\d+(?:\.\d+)*\W+")
_NAMES_TASKS = re.compile(r"(?i)\b(?:tasks|to-?dos?)\W*$")
_CRITERIA = re.compile(
    r"(?i)[\W\d_]*(?!(?:write|define|add|draft) )(?:\w+ )?"
    r"(?:(?:success|acceptance|exit|completion) (?:criteria|metrics)"
    r"|definition of done)[\W_]*(?:\(.*\)[\W_]*)?"
)


class Sections:
    """The headings above a line, and what they say about the tasks below them."""

    def __init__(self, title_line: int) -> None:
        self._title_line = title_line
        self._headings: list[MarkdownLine] = []
        self.name = ""
        self.open_state: TaskState = "open"
        """The state of an unticked box here."""
        self.holds_criteria = False
        self.priority: str | None = None

    def enter(self, heading: MarkdownLine) -> None:
        self._headings = [above for above in self._headings if above.level < heading.level]
        self.name = heading.heading[:MAX_CONTEXT]
        self._headings.append(heading._replace(heading=self.name))
        # The title of the whole file, such as "Future plans", is no section.
        names = [
            line.heading
            for line in self._headings
            if line.number != self._title_line or line.level > 1
        ]
        self.open_state = next(filter(None, map(state_below, reversed(names))), "open")
        self.holds_criteria = any(map(names_criteria, names)) and not _NAMES_TASKS.search(self.name)
        priorities = _SECTION_PRIORITY.findall("\n".join(names))
        self.priority = priorities[-1].lower() if priorities else None


def names_criteria(text: str) -> bool:
    """Return whether a heading or a label introduces criteria, which are not work."""
    return bool(_CRITERIA.fullmatch(text[:MAX_CONTEXT]))


def state_below(heading: str) -> TaskState | None:
    """Return the state that a heading or a label gives to the unticked boxes below it, if any."""
    unnumbered = _NUMBERING.sub("", heading)
    if _OPTIONAL.search(unnumbered):
        return "optional"
    if found := _PLAINLY_HELD.search(unnumbered):
        return "blocked" if found[1] or "hold" in found[0].lower() else "skipped"
    words = (found[1] for pattern in _HELD if (found := pattern.search(heading)))
    states = (known_state(word) for word in words if word.lower() not in ("draft", "duplicate"))
    return next((state for state in states if state in ("blocked", "skipped")), None)
