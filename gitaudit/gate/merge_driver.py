"""The merge driver for the log and its archives."""

import os
import tempfile
from pathlib import Path

from gitaudit.gate.policy import policy_at
from gitaudit.git.repo import Repo
from gitaudit.log.layout import for_archive
from gitaudit.log.merge import merge_logs


def merge_files(repo: Repo, base: str, ours: str, theirs: str, path: str) -> bool:
    """Merge git's three temporary files into `ours`. Only an editable header can conflict."""
    log = policy_at(repo, "HEAD").config.log
    clean = True

    def merge_header(old: bytes, mine: bytes, other: bytes) -> bytes:
        nonlocal clean
        with tempfile.TemporaryDirectory() as folder:
            files = {"ours": mine, "base": old, "theirs": other}
            for name, text in files.items():
                Path(folder, name).write_bytes(text)
            labels = [word for name in files for word in ("-L", name)]
            paths = [os.path.join(folder, name) for name in files]
            merged = repo.attempt("merge-file", "--stdout", *labels, *paths)
        clean = merged.returncode == 0
        return mine if merged.stderr else merged.stdout

    versions = [Path(file).read_bytes() for file in (base, ours, theirs)]
    config = log if path == log.path else for_archive(log)
    Path(ours).write_bytes(merge_logs(versions[0], versions[1], versions[2], config, merge_header))
    return clean
