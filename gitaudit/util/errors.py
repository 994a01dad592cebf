"""Errors that carry their next step, and the exit codes that every command shares."""

EXIT_VIOLATIONS = 1
EXIT_USAGE = 64
EXIT_BUG = 70
EXIT_INTERRUPTED = 130


class GitauditError(Exception):
    """Something that the user can fix: `message` names the cause, `hint` the next step."""

    def __init__(self, message: str, hint: str = "", exit_code: int = EXIT_USAGE) -> None:
        super().__init__(message)
        self.message = message
        self.hint = hint
        self.exit_code = exit_code


class LimitError(GitauditError):
    """An input is past one of the limits in docs/limits.md."""
