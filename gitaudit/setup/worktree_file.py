"""Finds and reads a project's existing files."""

from pathlib import Path

from gitaudit.git.repo import Repo


def read_file(repo: Repo, path: str) -> bytes | None:
    """Return the file on disk, else HEAD's copy, which a sparse checkout may leave out."""
    file = Path(repo.root, path)
    return file.read_bytes() if file.is_file() else repo.objects.blob(f"HEAD:{path}")


def spelling_on_disk(repo: Repo, path: str) -> str:
    """Return `path` in the letter case that it has on disk, if it exists."""
    folder, slash, name = path.rpartition("/")
    files = Path(repo.root, folder).glob("*")
    names = [file.name for file in files if file.name.lower() == name.lower()]
    return path if name in names or not names else folder + slash + names[0]
