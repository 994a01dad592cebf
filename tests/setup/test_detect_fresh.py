import tomllib

import pytest

from gitaudit.config.config_toml import LOOP_PATH
from gitaudit.setup.detect_fresh import detect_copy, detect_setup
from tests.support.keys import adopt

EXTRAS = '[project]\noptional-dependencies = {test = ["pytest"], docs = []}\n'


@pytest.mark.parametrize(
    ("committed", "installed", "setup"),
    [
        ({"package-lock.json": ""}, [], ["npm ci"]),
        ({"package-lock.json": "", "pnpm-lock.yaml": ""}, [], ["pnpm install --frozen-lockfile"]),
        ({"yarn.lock": "", ".yarnrc.yml": ""}, [], ["yarn install --immutable"]),
        ({"uv.lock": "", "pyproject.toml": EXTRAS}, [".venv/x"], ["uv sync --frozen --extra test"]),
        (
            {"my web/package-lock.json": "", "examples/a/package-lock.json": ""},
            ["my web/node_modules/x"],
            ["cd './my web' && npm ci"],
        ),
        (
            {"package.json": "{}"},
            ["node_modules/x", "package-lock.json"],
            ["npm install --no-package-lock"],
        ),
        (
            {"requirements.txt": ""},
            [".venv/x"],
            ["python3 -m venv .venv", ".venv/bin/pip install -r requirements.txt"],
        ),
        ({"Cargo.lock": "", "package.json": "{}"}, [], []),
    ],
)
def test_setup_follows_the_committed_lock_files(clone, committed, installed, setup):
    clone.commit(committed)
    clone.write(dict.fromkeys(installed, ""))
    assert detect_setup(clone.open()) == setup


def test_copy_is_the_ignored_env_files_but_not_those_of_production(clone):
    clone.commit({".gitignore": ".env*\n!.env.example\n", ".env.example": "", "web/app": ""})
    clone.write(dict.fromkeys([".env", ".env.production", "web/.env.local", ".envrc"], ""))
    assert detect_copy(clone.open()) == [".env", "web/.env.local"]


def test_init_writes_both(clone):
    clone.commit({".gitignore": ".env\n", ".env": "", "package-lock.json": ""})
    assert "npm ci, in each fresh checkout" in clone.gitaudit("init", "--ssh").stdout
    settings = tomllib.loads(clone.read(LOOP_PATH))
    assert (settings["setup"], settings["copy"]) == (["npm ci"], [".env"])


def test_doctor_offers_lines_that_silence_it(clone):
    def offers():
        checks = clone.json("doctor", code=None)["checks"]
        found = [each for each in checks if each["topic"] == "new checkout"]
        return [each["mend"].splitlines()[-1] for each in found if each["state"] == "warning"]

    adopt(clone, {".gitignore": ".env\n", ".env": "", "package-lock.json": ""})
    lines = offers()
    assert lines == ['setup = ["npm ci"]', 'copy = [".env"]']
    clone.commit({LOOP_PATH: "\n".join(lines)})
    assert offers() == []
