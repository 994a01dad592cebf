"""Reads the files that set-up builds on."""

from pathlib import Path

from gitaudit.git.repo import Repo


def present(repo: Repo, path: str) -> bytes | None:
    """The file on disk, else HEAD's: a sparse checkout leaves committed files out."""
    file = Path(repo.root, path)
    return file.read_bytes() if file.is_file() else repo.objects.blob(f"HEAD:{path}")


def is_ignored(repo: Repo, path: str) -> bool:
    asked = repo.attempt("check-ignore", "-q", "--", path, env={"GIT_LITERAL_PATHSPECS": "0"})
    return asked.returncode == 0


def any_case(repo: Repo, path: str) -> str:
    """The path as the disk spells it, or as given if it is not there."""
    folder, slash, name = path.rpartition("/")
    files = Path(repo.root, folder).glob("*")
    names = [file.name for file in files if file.name.lower() == name.lower()]
    return path if name in names or not names else folder + slash + names[0]
