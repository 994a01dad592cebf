import shutil

import pytest

from tests.support.host_user import IS_ROOT, OWNER, as_owner, host_folder
from tests.support.repos import run

pytestmark = [pytest.mark.real, pytest.mark.skipif(not IS_ROOT, reason="needs two users")]


def test_the_hook_is_tried_as_the_owner_before_it_is_enabled(installed, tmp_path):
    private = shutil.copytree(installed.parents[1], tmp_path / "venv", symlinks=True)
    with host_folder() as folder:
        run(*as_owner(folder, "git", "init", "-q", "--bare", "app.git"))
        hook = folder / "app.git/hooks/pre-receive"
        python = private / "bin/python"
        done = run(python, "-m", "gitaudit", "install-hooks", cwd=folder / "app.git", code=64)
        assert f"runs as {OWNER.pw_name}, who cannot load" in done.stderr
        assert not hook.exists()
        run(installed, "install-hooks", cwd=folder / "app.git")
        assert hook.owner() == OWNER.pw_name
        assert "pre-receive" in run(installed, "doctor", cwd=folder / "app.git").stdout
