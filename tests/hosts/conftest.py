import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.host_user import host_folder, owner_can_run
from tests.support.repos import run

PROJECT = Path(__file__).parents[2]


@pytest.fixture(scope="session")
def installed():
    """The `gitaudit` of a virtualenv that a host's user can read, as an admin would install it."""
    python = next(filter(owner_can_run, [os.path.realpath(sys.executable), "/usr/bin/python3"]))
    with host_folder(owned=False) as folder:
        run(python, "-m", "venv", "--without-pip", folder)
        pip = [sys.executable, "-m", "pip", "--python", folder / "bin/python"]
        subprocess.run([*pip, "install", "--quiet", PROJECT], check=True, umask=0o022)
        yield folder / "bin/gitaudit"
