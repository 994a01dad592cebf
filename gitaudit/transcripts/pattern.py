"""What a search looks for, with a prefilter that rules out most of a file without parsing it."""

import re
from collections.abc import Iterable

from gitaudit.util.errors import GitauditError, LimitError
from gitaudit.util.text import printable

MAX_PATTERN = 10_000


class Pattern:
    """Plain text or a regular expression to search for.

    In plain text, any run of white space matches any other, so a wrapped phrase is found.
    """

    def __init__(self, pattern: str, *, regex: bool = False, case_sensitive: bool = False) -> None:
        if not pattern.strip():
            raise GitauditError(
                "the pattern is empty", "To list every row, use `gitaudit outline`."
            )
        if len(pattern) > MAX_PATTERN:
            raise LimitError(f"the pattern is over {MAX_PATTERN:,} characters", "Give part of it.")
        self.pattern = pattern
        self.ignore_case = not case_sensitive
        literal = _literal_start(pattern) if regex else printable(pattern)
        source = pattern if regex else r"\s+".join(map(re.escape, re.split(r"\s+", literal)))
        self.find = _compile(source, ignore_case=self.ignore_case).search
        usable = "".join(char if self._is_usable(char) else " " for char in literal)
        self.keyword = self._longest(usable.split())
        """A word that every match contains, or empty. In lower case if `ignore_case`."""
        self.json_keyword = self._longest(re.findall(r"[\w.-]+", literal, re.ASCII))
        """The same for text inside JSON: it has no character that a JSON writer might escape."""

    def may_be_in(self, text: bytes) -> bool:
        """Return False only if the text cannot contain a match."""
        if not self.keyword:
            return True
        return self.keyword in (text.lower() if self.ignore_case else text)

    def _longest(self, words: Iterable[str]) -> bytes:
        word = max(words, key=len, default="").encode()
        return word.lower() if self.ignore_case else word

    def _is_usable(self, character: str) -> bool:
        """Return whether a keyword may contain it. `bytes.lower` changes only ASCII letters."""
        has_case = character.lower() != character.upper()
        if self.ignore_case and has_case and not character.isascii():
            return False
        return character.isprintable()


def _literal_start(regex: str) -> str:
    """Return the plain text that every match starts with; empty if the pattern has alternatives."""
    # A character that a quantifier follows may be absent from a match.
    start = re.match(r"(?:[\w ./:=-](?![*?{]))*", regex)
    return start[0].replace(".", " ") if start and "|" not in regex else ""


def _compile(source: str, *, ignore_case: bool) -> re.Pattern[str]:
    try:
        return re.compile(source, re.MULTILINE | (re.IGNORECASE if ignore_case else 0))
    except (re.error, RecursionError, OverflowError) as error:
        raise GitauditError(
            f"the pattern is not a regular expression: {error}",
            "Fix it, or leave out --regex to look for the text as it is.",
        ) from None
