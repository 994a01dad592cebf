"""Turns a file that a person saved into text."""

from gitaudit.errors import GitauditError


def file_text(name: str, data: bytes) -> str:
    """UTF-8, less any BOM. A NUL is refused too: PowerShell's `>>` adds lines in UTF-16."""
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
    else:
        if "\0" not in text:
            return text
        line = text.count("\n", 0, text.index("\0")) + 1
    raise GitauditError(f"{name} is not UTF-8 text, at line {line}", "Save it as UTF-8.")
