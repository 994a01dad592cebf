"""Finds rows by their own text."""

from collections import deque
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from functools import cache
from os.path import getsize
from typing import NamedTuple

from gitaudit.agents.events import KINDS
from gitaudit.transcripts.calls import is_of_kind, needs_pairing, of_kinds
from gitaudit.transcripts.format import Row
from gitaudit.transcripts.grep import files_containing
from gitaudit.transcripts.pattern import Pattern
from gitaudit.transcripts.prompts import own_words
from gitaudit.transcripts.stored import StoredTranscript
from gitaudit.transcripts.stream_file import StreamFile

Transcript = StoredTranscript | StreamFile
MAX_CONTEXT = 100
_MAX_SMALL_FILE = 32 * 1024 * 1024
# An excerpt's characters before and after the match, and the most of the match that it shows.
_BEFORE = 24
_AFTER = 120
_LONGEST_MATCH = 400


class BriefRow(NamedTuple):
    """A row in brief: it keeps little of the text, so that many fit in memory."""

    row: Row
    text: str
    matched: bool = False

    @classmethod
    def of(cls, row: Row, excerpt: str | None = None) -> "BriefRow":
        bare = Row(row.address, row.event._replace(text="", detail=""))
        return cls(bare, row.brief if excerpt is None else excerpt, excerpt is not None)


_Matcher = Callable[[Row], BriefRow | None]


class Search(NamedTuple):
    pattern: Pattern
    kinds: Collection[str] = KINDS
    context: int = 0
    whole_prompts: bool = True
    """If not, a prompt matches only in its task and steering."""

    def worth_reading(self, transcripts: Sequence[Transcript]) -> list[Transcript]:
        """Return the transcripts without the small ones that one grep shows cannot match."""
        stored = {each: each.path for each in transcripts if isinstance(each, StoredTranscript)}
        streams = {
            each: each.file
            for each in transcripts
            if isinstance(each, StreamFile) and each.greppable
        }
        ruled_out: set[Transcript] = set()
        for files, word in ((stored, self.pattern.keyword), (streams, self.pattern.json_keyword)):
            if not word:
                continue
            small = {each: path for each, path in files.items() if getsize(path) < _MAX_SMALL_FILE}
            found = files_containing(word, [*small.values()], ignore_case=self.pattern.ignore_case)
            ruled_out.update(each for each, path in small.items() if path not in found)
        return [each for each in transcripts if each not in ruled_out]

    def lines(self, transcript: Transcript) -> Iterator[BriefRow]:
        """Yield each matching row once, in order, with up to `context` rows on either side."""
        match = self._matcher(transcript)
        matches = filter(None, map(match, transcript.candidates(self.pattern)))
        if not self.context:
            yield from matches
        elif first := next(matches, None):
            stored = isinstance(transcript, StoredTranscript)
            start = first.row.number - self.context if stored else 1
            yield from self._with_context(transcript.rows(start), match)

    def _matcher(self, transcript: Transcript) -> _Matcher:
        @cache
        def wanted_rows() -> set[str]:
            return {row.address for row in of_kinds(transcript.rows(), self.kinds)}

        def match(row: Row) -> BriefRow | None:
            kind = row.event.kind
            may_have_failed = kind == "tool_call" and needs_pairing(self.kinds)
            if not (may_have_failed or is_of_kind(row, self.kinds)):
                return None
            text = own_words(row.text) if kind == "prompt" and not self.whole_prompts else row.text
            found = self.pattern.find(text)
            if not found or (may_have_failed and row.address not in wanted_rows()):
                return None
            return BriefRow.of(row, _excerpt(text, *found.span()))

        return match

    def _with_context(self, rows: Iterable[Row], match: _Matcher) -> Iterator[BriefRow]:
        before: deque[BriefRow] = deque(maxlen=self.context)
        after = 0
        for row in rows:
            if found := match(row):
                yield from (*before, found)
                before.clear()
                after = self.context
            elif after:
                yield BriefRow.of(row)
                after -= 1
            else:
                before.append(BriefRow.of(row))


def _excerpt(text: str, start: int, end: int) -> str:
    """Return the line around a match, cut short on either side."""
    line_start = text.rfind("\n", 0, start) + 1
    line_end = text.find("\n", end)
    if line_end < 0:
        line_end = len(text)
    first = line_start if start - line_start < 2 * _BEFORE else start - _BEFORE
    last = min(line_end, min(end, start + _LONGEST_MATCH) + _AFTER)
    opening = "…" if first > line_start else ""
    closing = "…" if last < line_end else ""
    return opening + text[first:last] + closing
