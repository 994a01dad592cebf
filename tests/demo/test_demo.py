import os

import pytest

from tests.support.hooked import snapshot, write_script
from tests.support.repos import Clone, run

pytestmark = pytest.mark.slow


def test_the_demo_tells_its_story_and_touches_nothing_of_the_users(home, tmp_path):
    write_script(home / "hooks/pre-commit", "exit 1")
    run("git", "config", "--global", "core.hooksPath", home / "hooks")
    before = snapshot(home)
    env = {"TMPDIR": str(tmp_path), "XDG_DATA_HOME": str(home), "GIT_DIR": str(home / "nowhere")}
    said = run("gitaudit", "demo", "--keep", cwd=home, env=env).stdout
    assert snapshot(home) == before

    set_up, night, dawn, morning, review, blame = said.split("\n━━ ")[1:]
    assert "gitaudit init" in set_up
    assert "scripted agent" in night
    assert "generated-path" in night
    assert "the old tests fail on the new code" in night
    assert "log-append-only" in dawn
    assert "card provider" in morning
    assert "Accepted SHOP-1, SHOP-2; sent back SHOP-3" in review
    assert "3 attempts" in blame
    assert "accepted by maintainer/" in blame
    assert "/4/2 wrote the line" in blame

    (folder,) = tmp_path.glob("gitaudit-demo-*")
    laptop = Clone(folder / "laptop")
    (night_run,) = laptop.json("report", "--since", "12h")["runs"]
    statuses = [iteration["status"] for iteration in night_run["iterations"]]
    assert statuses == ["done", "failed", "failed", "done", "refused", "done", "blocked"]
    assert "price_coffee=350" in laptop.read("src/prices.sh")
    assert laptop.json("verify")["violations"] == []


def test_a_demo_that_fails_says_why_and_cleans_up(home, tmp_path):
    write_script(home / "bin/ssh-keygen", "echo out of order >&2; exit 1")
    path = f"{home}/bin:{os.environ['PATH']}"
    done = run("gitaudit", "demo", env={"TMPDIR": str(tmp_path), "PATH": path}, code=70)
    assert "`gitaudit init`" in done.stderr
    assert list(tmp_path.iterdir()) == []
