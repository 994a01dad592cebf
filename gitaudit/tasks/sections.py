"""What the headings of a Markdown list say about the boxes below them."""

import re
from typing import NamedTuple

from gitaudit.tasks.boxes import Checkbox
from gitaudit.tasks.holds import hold_below
from gitaudit.tasks.markdown import LIST_ITEM, MarkdownLine
from gitaudit.tasks.model import Hold

MAX_CONTEXT = 200
"""How much of a heading or a parent is carried to each item below it."""
_SECTION_PRIORITY = re.compile(r"(?i)\b(critical|high|medium|low)[ -]priority\b")
_NAMES_TASKS = re.compile(r"(?i)\b(?:tasks|to-?dos?)\W*$")
_CRITERIA = re.compile(
    r"(?i)[\W\d_]*(?!(?:write|define|add|draft) )(?:\w+ )?"
    r"(?:(?:success|acceptance|exit|completion) (?:criteria|metrics)"
    r"|definition of done)[\W_]*(?:\(.*\)[\W_]*)?"
)


class Section(NamedTuple):
    heading: MarkdownLine
    box: Checkbox | None
    """The heading's own."""
    lines: list[MarkdownLine]
    """All that is below the heading, with its subsections."""


class Sections:
    """The headings above a line, and what they say about the tasks below them."""

    def __init__(self, title_line: int) -> None:
        self._title_line = title_line
        self._headings: list[MarkdownLine] = []
        self._holds: dict[int, Hold | None] = {}
        self.name = ""
        self.hold: Hold | None = None
        """What holds back an unticked box here."""
        self.holds_criteria = False
        self.priority: str | None = None

    def enter(self, section: Section) -> None:
        heading, box, lines = section
        self._headings = [above for above in self._headings if above.level < heading.level]
        self.name = heading.heading[:MAX_CONTEXT]
        self._headings.append(heading._replace(heading=self.name))
        # The title of the whole file, such as "Future plans", is no section.
        above = [
            line for line in self._headings if line.number != self._title_line or line.level > 1
        ]
        names = [line.heading for line in above]
        if box and box.state in ("blocked", "skipped"):
            self._holds[heading.number] = Hold(box.state, box.question)
        else:
            items = (line.text for line in lines if LIST_ITEM.match(line.text))
            self._holds[heading.number] = hold_below(self.name, items)
        self.hold = next(filter(None, (self._holds[line.number] for line in reversed(above))), None)
        self.holds_criteria = any(map(names_criteria, names)) and not _NAMES_TASKS.search(self.name)
        priorities = _SECTION_PRIORITY.findall("\n".join(names))
        self.priority = priorities[-1].lower() if priorities else None


def names_criteria(text: str) -> bool:
    """Return whether a heading or a label introduces criteria, which are not work."""
    return bool(_CRITERIA.fullmatch(text[:MAX_CONTEXT]))
