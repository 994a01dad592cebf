"""The findings that a person has allowed, in `.gitaudit/allowed-secrets`."""

from collections.abc import Callable

from gitaudit.config.config_toml import FOLDER
from gitaudit.git.repo import Repo
from gitaudit.util.globs import matcher

ALLOWED_PATH = f"{FOLDER}/allowed-secrets"


def allowed_at(repo: Repo, commit: str) -> Callable[[str, str], bool]:
    """Return a function that tells whether `commit` allows a kind of secret at a path.

    Each line is `KIND GLOB`. The gate lets no agent change the file.
    """
    text = (repo.objects.blob(f"{commit}:{ALLOWED_PATH}") or b"").decode("utf-8-sig", "replace")
    globs: dict[str, list[str]] = {}
    for line in map(str.strip, text.splitlines()):
        match line.split(maxsplit=1):
            case [kind, glob] if not kind.startswith("#"):
                globs.setdefault(kind.lower(), []).append(glob)
    matchers = {kind: matcher(each) for kind, each in globs.items()}
    return lambda path, kind: kind.lower() in matchers and matchers[kind.lower()](path)
