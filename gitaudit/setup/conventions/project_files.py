"""Reads the committed files that tell which tools a project uses."""

from fnmatch import fnmatch
from functools import cached_property

from gitaudit.git.diff import REGULAR_MODES, tree_entries
from gitaudit.git.repo import Repo

_NAMING_TOOLS = (
    *("package.json", "pyproject.toml", "setup.cfg", "tox.ini", "Makefile", "[jJ]ustfile"),
    *(".pre-commit-config.yaml", "*lefthook.*", ".husky/*", ".github/workflows/*"),
)


class ProjectFiles:
    """HEAD's files at the root, and in the few folders that hold tools' settings."""

    def __init__(self, repo: Repo) -> None:
        self.repo = repo
        entries = tree_entries(repo, "HEAD") if repo.resolve("HEAD") else {}
        self._paths = [
            path
            for path, entry in entries.items()
            if "/" not in path or path.startswith((".husky/", ".github/workflows/", ".config/"))
            if entry.mode in REGULAR_MODES
        ]

    def find(self, *globs: str) -> str | None:
        """Return the first file that matches, trying the globs in order."""
        return next((path for glob in globs for path in self._paths if fnmatch(path, glob)), None)

    def text(self, path: str | None) -> str:
        data = self.repo.objects.blob(f"HEAD:{path}") if path else None
        return (data or b"").decode("utf-8-sig", "replace")

    @cached_property
    def tooling(self) -> str:
        """The text of the files in which a project names the tools that it runs."""
        naming = (path for path in self._paths if any(fnmatch(path, g) for g in _NAMING_TOOLS))
        return "\n".join(map(self.text, naming))
