"""For tests of the hooks: another tool's hook, and a picture of a repository's settings."""

import os
from pathlib import Path

LOG = "# Log\n\n### 2026-03-14T02:00:00Z - ann\n\nFirst.\n"
DOCTORED = LOG.replace("First", "Worst")


def write_script(file, body):
    file = Path(file)
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(f"#!/bin/sh\n{body}\n")
    file.chmod(0o755)
    return file


def snapshot(folder):
    """Every file's bytes and mode, and every link's target."""
    return {
        str(file.relative_to(folder)): os.readlink(file)
        if file.is_symlink()
        else (file.read_bytes(), file.stat().st_mode)
        for file in Path(folder).rglob("*")
        if file.is_symlink() or file.is_file()
    }


def commit_through_hooks(clone, files, **options):
    clone.write(files)
    clone.git("add", "-A")
    return clone.run("git", "commit", "-q", "--allow-empty", "-m", "Change", **options)


def assert_guards_the_log(clone, **options):
    """The log must be LOG. A crash would not name the rule."""
    refused = commit_through_hooks(clone, {"log.md": DOCTORED}, code=1, **options)
    assert "log-append-only" in refused.output, refused.output
    clone.git("reset", "-q", "--hard")
    return refused


def assert_refuses_a_doctored_log(clone, remote, **options):
    """Push an edit of LOG past the local hooks, and take it back."""
    clone.commit({"log.md": DOCTORED})
    refused = clone.run("git", "push", "--no-verify", remote, "main", code=1, **options)
    assert "log-append-only" in refused.output, refused.output
    clone.git("reset", "-q", "--hard", "HEAD~")
    return refused
