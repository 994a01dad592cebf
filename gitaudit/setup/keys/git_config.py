"""Changes a clone's signing settings, and remembers what they were."""

import json
from collections.abc import Mapping
from pathlib import Path

from gitaudit.git.repo import Repo
from gitaudit.setup.hooks.shims import write_file


def change_signing_settings(repo: Repo, settings: Mapping[str, str]) -> None:
    """Set each one for this clone alone, unless git already has that value."""
    for key, value in settings.items():
        if repo.setting(key) == value:
            continue
        changes = _changes(repo)
        was = changes[key]["was"] if key in changes else _local(repo, key)
        _file(repo).parent.mkdir(mode=0o700, exist_ok=True)
        changes[key] = {"was": was, "now": value}
        write_file(_file(repo), json.dumps(changes, indent=2).encode(), 0o600)
        repo.run("config", "--local", "--replace-all", key, value)


def restore_signing_settings(repo: Repo) -> list[str]:
    """Put back what gitaudit changed, but not what the user has changed since. Says what it did."""
    done = []
    for key, change in _changes(repo).items():
        if _local(repo, key) != change["now"]:
            done.append(f"Left {key} alone, since it was changed afterwards")
        elif change["was"] is None:
            repo.run("config", "--local", "--unset-all", key)
            done.append(f"Unset {key}")
        else:
            repo.run("config", "--local", "--replace-all", key, change["was"])
            done.append(f"Restored {key} to {change['was']}")
    _file(repo).unlink(missing_ok=True)
    return done


def _file(repo: Repo) -> Path:
    return Path(repo.common_dir, "gitaudit", "signing-settings.json")


def _changes(repo: Repo) -> dict[str, dict[str, str | None]]:
    return json.loads(_file(repo).read_bytes()) if _file(repo).exists() else {}


def _local(repo: Repo, key: str) -> str | None:
    return repo.answer("config", "--local", "--get", key)
