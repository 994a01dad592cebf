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
        self.fold = not case_sensitive
        text = _literal_parts(pattern) if regex else printable(pattern)
        # Folding bytes folds only ASCII, so any other letter that has a case ends a word.
        safe = (c if c.isascii() or case_sensitive or c.lower() == c.upper() else " " for c in text)
        self.word = _longest("".join(safe).split(), self.fold)
        """Bytes that every match holds, in lower case if `fold`. It may be empty."""
        self.json_word = _longest(re.findall(r"[\w.-]+", text, re.ASCII), self.fold)
        """The same within JSON, whose writers differ in what they escape."""

    def may_be_in(self, text: bytes) -> bool:
        return self.word in (text.lower() if self.fold else text)


def _longest(words: list[str], fold: bool) -> bytes:
    word = max(words, key=len, default="").encode(errors="ignore")
    return word.lower() if fold else word


def _literal_parts(regex: str) -> str:
    """The text that a simple regular expression demands, with spaces for all else."""
    if re.search(r"[|({\0]|\\[\dxuUN]|\[\^?\]|\[[^]]*\\", regex):
        return ""
    return re.sub(r"(?:\\.|\[[^]]*\]|[.^$+*?])|.(?=[*?])", " ", regex, flags=re.DOTALL)
