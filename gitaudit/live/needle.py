"""What a search looks for, with a quick test that rules out most of a file unparsed."""

import re

from gitaudit.errors import GitauditError, LimitError
from gitaudit.text import printable

MAX_PATTERN = 10_000


class Needle:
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
            self.find = re.compile(
                pattern if regex else r"\s+".join(map(re.escape, words)),
                re.MULTILINE | (0 if case_sensitive else re.IGNORECASE),
            ).search
        except (re.error, RecursionError, OverflowError) as error:
            raise GitauditError(
                f"the pattern is not a regular expression: {error}",
                "Mend it, or leave out --regex to look for the text as it is.",
            ) from None
        self._fold = not case_sensitive
        literal = not (regex and re.search(r"[][\\.^$*+?{}()|]", pattern))
        text = (pattern.lower() if self._fold else pattern) if literal else ""
        self._ascii = max(re.findall(r"[!-~]+", text), key=len, default="").encode()
        # JSON writers differ in which other characters they escape.
        self._in_json = max(re.findall(r"[\w.-]+", text, re.ASCII), key=len, default="").encode()

    def may_be_in(self, block: bytes, *, json: bool = False) -> bool:
        """False only if no text in `block` can match."""
        word = self._in_json if json else self._ascii
        return not word or word in (block.lower() if self._fold else block)
