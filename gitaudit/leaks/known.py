"""Reads the secret values in a project's ignored files, such as `.env`."""

import os
import re
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from gitaudit.git.repo import Repo
from gitaudit.git.status import read_status
from gitaudit.util.build_output import is_build_output
from gitaudit.util.secrets.known import UNNAMED, secrets_in_environment, secrets_in_file
from gitaudit.util.secrets.mask import mask_from_now_on
from gitaudit.util.secrets.names import is_secret_name

MAX_FILE_BYTES = 100_000
MAX_FILES = 200
_MAX_FOLDERS = 200
_ORIGINALS = "gitaudit/originals"
_SETTINGS_FILE = re.compile(
    r"(?i)(?:^|[._-])env(?:$|[._-])|^\.\w+rc$|secret|credential|token|passw|settings|config"
    r"|pass(?:phrase)?(?:$|[._-])|(?:^|[._-])(?:pwd?|auth|creds|local|(?:api)?keys?)(?:$|\.)|^\.s3cfg$"
    r"|\.(?:json|ya?ml|toml|ini|cfg|cnf|conf|properties|tfvars|vars|key|pem)$|^id_[a-z0-9]+$"
)


class Source(NamedTuple):
    """Where a secret value is kept."""

    name: str
    """The variable or setting, or UNNAMED."""
    file: str | None = None
    """The ignored file; None for the environment."""

    def __str__(self) -> str:
        what = "a secret" if self.name == UNNAMED else f"the value of {self.name}"
        return f"{what} from {self.file or 'the environment'}"


class KnownSecrets:
    """The secret values in this process's environment and in a work tree's ignored files."""

    def __init__(self) -> None:
        found = secrets_in_environment(os.environ)
        self.sources = {value: Source(name) for value, name in found.items()}
        self._files_read: set[tuple[Path, int]] = set()

    def read_ignored_files(self, repo: Repo) -> None:
        """Add the values that the ignored files hold now, and mask them from now on.

        Earlier values stay, since an agent may delete a file after reading it. Those of a file
        that an earlier run overwrote count too: that run's kept work may hold them.
        """
        ignored = () if repo.bare else read_status(repo).ignored
        self._read_all(repo.folder, ignored)
        for originals in sorted(Path(repo.common_dir, _ORIGINALS).glob("*")):
            with suppress(OSError):  # the user has deleted them
                self._read_all(str(originals), os.listdir(originals))
        mask_from_now_on(self.sources)

    def _read_all(self, root: str, paths: Iterable[str]) -> None:
        for path in _settings_files(root, paths):
            with suppress(OSError):
                self._read(Path(root, path), path)

    def _read(self, file: Path, path: str) -> None:
        status = file.stat()
        version = (file, status.st_ctime_ns)
        if status.st_size > MAX_FILE_BYTES or version in self._files_read:
            return
        self._files_read.add(version)
        for value, name in secrets_in_file(path, searchable_text(file.read_bytes())).items():
            self.sources.setdefault(value, Source(name, path))


def remember_originals(repo: Repo, folder: Path) -> None:
    """Link from git's directory to a folder that keeps ignored files which a run overwrote."""
    link = Path(repo.common_dir, _ORIGINALS, folder.parent.name)
    with suppress(OSError):  # it is there already, or the disk is full
        link.parent.mkdir(parents=True, exist_ok=True)
        link.symlink_to(folder)


def searchable_text(data: bytes) -> str:
    """Return any file's bytes as text. Without its NULs, ASCII reads the same in UTF-16."""
    return data.replace(b"\0", b"").decode("utf-8-sig", "ignore").replace("\r\n", "\n")


def _settings_files(root: str, ignored: Iterable[str]) -> Iterator[str]:
    """Yield the ignored files that are named like settings or keys, the shallowest first."""
    paths = deque(sorted(ignored, key=lambda path: path.count("/")))
    files = folders = 0
    while paths and files < MAX_FILES:
        path = paths.popleft()
        full_path = os.path.join(root, path)
        folder, name = os.path.split(path)
        is_named = _SETTINGS_FILE.search(name) or is_secret_name(os.path.basename(folder))
        if is_named and os.path.isfile(full_path):
            files += 1
            yield path
        elif folders < _MAX_FOLDERS and _may_hold_settings(root, path):
            folders += 1
            with suppress(OSError):
                paths += (f"{path}/{entry}" for entry in sorted(os.listdir(full_path)))


def _may_hold_settings(root: str, path: str) -> bool:
    """Return whether a path is a folder of the user's: packages are full of others' examples."""
    folder = os.path.join(root, path)
    is_checkout = os.path.lexists(os.path.join(folder, ".git"))
    return os.path.isdir(folder) and not (is_checkout or is_build_output(root, path))
