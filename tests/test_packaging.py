"""The command works when installed away from the checkout, hooks and templates included."""

import os
import sys
from pathlib import Path

import pytest

from tests.support.dashboards import serving
from tests.support.loops import HONEST
from tests.support.repos import run

PROJECT = Path(__file__).parents[1]
# pip's own settings, such as its index, live in the real home.
REAL_HOME = {"HOME": os.environ["HOME"]}


@pytest.mark.real
@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_install_guards_a_repository_and_runs_the_demo(source, clone, tmp_path):
    if source == "wheel":
        run(sys.executable, "-m", "build", "--no-isolation", "--outdir", tmp_path, PROJECT)
        [package] = tmp_path.glob("*.whl")
    else:
        package = f"git+{PROJECT.as_uri()}"
    run(sys.executable, "-m", "venv", tmp_path / "venv")
    run(tmp_path / "venv/bin/pip", "install", "--quiet", package, env=REAL_HOME)
    installed = {"PATH": f"{tmp_path}/venv/bin:{os.defpath}"}
    clone.gitaudit("init", env=installed)
    assert str(tmp_path / "venv") in clone.read(".git/hooks/pre-commit")
    assert list(clone.path.glob(".gitaudit/keys/agent/*.asc")), "the agent's key is not OpenPGP"
    clone.gitaudit("run", "--command", HONEST, env=installed)  # signs through hooks/sign
    assert "BEGIN PGP SIGNATURE" in clone.git("cat-file", "commit", "HEAD")
    assert clone.json("verify", env=installed)["checked"] == 2
    clone.write({"log.md": "doctored\n"})
    refusal = clone.run("git", "commit", "-am", "Edit", code=1, env={"PATH": os.defpath})
    assert "log-append-only" in refusal.stderr
    assert "<html" in clone.gitaudit("report", "--format", "html", env=installed).stdout
    with serving(clone, tmp_path / "venv/bin/gitaudit") as server:
        assert "Idiomorph" in server.get("/idiomorph.js").text and server.get("/").status == 200
    assert list(tmp_path.glob("venv/lib/*/site-packages/gitaudit/**/idiomorph/LICENSE"))
    assert "log-append-only" in clone.gitaudit("demo", env=installed).stdout
