"""Real repositories, driven as a user would: through git and the installed command."""

import json
import os
import subprocess
from pathlib import Path

from gitaudit.git.repo import Repo


def run(*command, cwd=None, code=0, input="", env=None):
    """Run a program and assert its exit code, unless `code` is None."""
    done = subprocess.run(
        [str(word) for word in command],
        cwd=cwd,
        input=input,
        env={**os.environ, **(env or {})},
        capture_output=True,
        text=True,
        errors="surrogateescape",
        timeout=240,
        check=False,
    )
    done.output = done.stdout + done.stderr
    assert code in (None, done.returncode), f"{command} exited {done.returncode}:\n{done.output}"
    return done


class Clone:
    def __init__(self, path):
        self.path = Path(path)

    @classmethod
    def init(cls, path, *options):
        run("git", "init", "-q", "--template=", *options, path)
        return cls(path)

    def clone_to(self, path, *options):
        run("git", "clone", "-q", *options, self.path.as_uri(), path)
        return Clone(path)

    def open(self):
        return Repo.open(self.path)

    def run(self, *command, **options):
        return run(*command, cwd=self.path, **options)

    def git(self, *arguments, **options):
        return self.run("git", *arguments, **options).stdout.strip()

    def gitaudit(self, *arguments, **options):
        return self.run("gitaudit", *arguments, **options)

    def json(self, *arguments, **options):
        return json.loads(self.gitaudit(*arguments, "--json", **options).stdout)

    def read(self, path):
        return (self.path / path).read_text()

    def write(self, files):
        """Write text or bytes to each path; None removes it."""
        for path, content in files.items():
            file = self.path / path
            if content is None:
                file.unlink()
            else:
                file.parent.mkdir(parents=True, exist_ok=True)
                file.write_bytes(content.encode() if isinstance(content, str) else content)

    def append(self, path, text):
        self.write({path: self.read(path) + text})

    def commit(self, files=None, message="Change", *options, env=None):
        """Commit everything, past the hooks, and return the id."""
        self.write(files or {})
        self.git("add", "-A")
        self.git("commit", "-q", "--no-verify", "--allow-empty", "-m", message, *options, env=env)
        return self.head

    @property
    def head(self):
        return self.git("rev-parse", "HEAD")
