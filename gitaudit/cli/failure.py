"""Turns an error into a message and an exit code."""

import io
import os
import sys
from collections.abc import Callable

from gitaudit import __version__
from gitaudit.util.errors import EXIT_BUG, EXIT_INTERRUPTED, GitauditError
from gitaudit.util.text import printable

_EXIT_BROKEN_PIPE = 141  # as a shell reports death by SIGPIPE


def exit_code_of(action: Callable[[], int], prefix: str = "") -> int:
    """Run the action and return its exit code. `prefix` starts each error line, for GitLab."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # a terminal need not have every character
    try:
        code = action()
        sys.stdout.flush()
    except GitauditError as error:
        code = print_error(error, prefix)
    except KeyboardInterrupt:
        code = EXIT_INTERRUPTED
    except BrokenPipeError:
        # Python flushes stdout once more on the way out.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        code = _EXIT_BROKEN_PIPE
    except OSError as error:
        code = print_error(from_os_error(error, "Fix that, then run the command again."), prefix)
    except Exception as error:
        bug = GitauditError(f"a bug in gitaudit: {error!r}", _save_traceback(), EXIT_BUG)
        code = print_error(bug, prefix)
    return code


def from_os_error(error: OSError, hint: str) -> GitauditError:
    where = f"{error.filename}: " if error.filename else ""
    return GitauditError(f"{where}{error.strerror or error}", hint)


def print_error(error: GitauditError, prefix: str = "") -> int:
    """Print the error, and return its exit code."""
    lines = f"gitaudit: {error.message}".split("\n")
    lines += [f"hint: {line}" for line in error.hint.splitlines()]
    sys.stderr.write("".join(f"{prefix}{printable(line)}\n" for line in lines))
    return error.exit_code


def _save_traceback() -> str:
    import tempfile
    import traceback

    details = f"gitaudit {__version__}, Python {sys.version}\n{traceback.format_exc()}"
    try:
        with tempfile.NamedTemporaryFile(prefix="gitaudit-", suffix=".log", delete=False) as log:
            log.write(details.encode(errors="replace"))
    except OSError:
        return "Please report it."
    return f"Please report it, with {log.name}."
