"""What a search looks for, with a quick test that rules out most of a file unparsed."""

import re

from gitaudit.transcripts.demanded import Splitter, demanded
from gitaudit.util.errors import GitauditError, LimitError
from gitaudit.util.text import printable

MAX_PATTERN = 10_000


class Pattern:
    """In plain text, any run of white space matches any other, so a wrapped phrase is found."""

    def __init__(self, pattern: str, *, regex: bool = False, case_sensitive: bool = False) -> None:
        if not pattern.strip():
            raise GitauditError(
                "the pattern is empty", "To list every row, use `gitaudit outline`."
            )
        if len(pattern) > MAX_PATTERN:
            raise LimitError(f"the pattern is over {MAX_PATTERN:,} characters", "Give part of it.")
        self.pattern = pattern
        words = re.split(r"\s+", printable(pattern))
        try:
            self._regex = re.compile(
                pattern if regex else r"\s+".join(map(re.escape, words)),
                re.MULTILINE | (0 if case_sensitive else re.IGNORECASE),
            )
            self.fold = bool(self._regex.flags & re.IGNORECASE)
            self.words = self._demanded(self._words_in)
            """Every match holds one of these, in lower case if `fold`. There may be none."""
            self.json_words = self._demanded(re.compile(r"[\w.-]+", re.ASCII).findall)
            """The same within JSON, whose writers differ in what they escape."""
        except (re.error, RecursionError, OverflowError) as error:
            raise GitauditError(
                f"the pattern is not a regular expression: {error}",
                "Mend it, or leave out --regex to look for the text as it is.",
            ) from None
        self.find = self._regex.search

    def may_be_in(self, text: bytes) -> bool:
        if not self.words:
            return True
        text = text.lower() if self.fold else text
        return any(word in text for word in self.words)

    def _demanded(self, words_in: Splitter) -> list[bytes]:
        words = [word.encode() for word in demanded(self._regex, words_in)]
        return [word.lower() for word in words] if self.fold else words

    def _words_in(self, text: str) -> list[str]:
        return "".join(c if self._is_usable(c) else " " for c in text).split()

    def _is_usable(self, character: str) -> bool:
        """Folding bytes folds only ASCII, so any other letter that has a case ends a word."""
        caseless = character.lower() == character.upper()
        return character.isprintable() and (character.isascii() or caseless or not self.fold)
