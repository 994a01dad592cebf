"""Finds the hooks and templates that ship with gitaudit."""

from pathlib import Path

_PACKAGE = Path(__file__).parents[1]


def shipped(name: str) -> Path:
    """Return the path of a file such as `templates/prompt.md`.

    A wheel holds these inside the package; a checkout holds them beside it.
    """
    return (_PACKAGE if (_PACKAGE / "templates").is_dir() else _PACKAGE.parent) / name
