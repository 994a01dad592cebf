import os
import shutil
import signal
import tempfile
from pathlib import Path

import pytest

from tests.support.home import isolated_environment, stop_gpg_agents
from tests.support.repos import Clone

# A job in a script's background inherits SIGINT ignored, and so would the programs that tests stop.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(autouse=True)
def home(monkeypatch):
    """A fresh home, with no system configuration. It is short, for gpg-agent's socket."""
    path = Path(tempfile.mkdtemp(prefix="ga", dir="/tmp"))
    environment = isolated_environment(path)
    for name in set(os.environ) - set(environment):
        monkeypatch.delenv(name)
    for name, value in environment.items():
        monkeypatch.setenv(name, value)
    yield path
    stop_gpg_agents(path)
    shutil.rmtree(path, ignore_errors=True)


@pytest.fixture
def clone(tmp_path):
    """An empty repository on `main`."""
    return Clone.init(tmp_path / "work")


@pytest.fixture
def host(tmp_path):
    """An empty bare repository."""
    return Clone.init(tmp_path / "host.git", "--bare")
