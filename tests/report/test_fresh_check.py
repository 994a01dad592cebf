import json
from pathlib import Path

import jsonschema
import pytest

from tests.support.loops import HONEST, NO_SANDBOX, Project

pytestmark = pytest.mark.slow

CHECK = "test ! -e app.sh || sh app.sh"
HIDES = "mkdir lib; echo true > lib/util.sh; echo '. lib/util.sh' > app.sh"
SCHEMA = json.loads((Path(__file__).parents[2] / "templates/report.schema.json").read_text())


@pytest.fixture
def project(tmp_path):
    return Project.create(tmp_path / "work", 3, NO_SANDBOX, {".gitignore": "lib\n.env\n"})


def failures(document):
    found = [each for each in document["attention"] if each["kind"] == "fresh-check-failed"]
    return [(each["task"], each["commit"]) for each in found]


def test_a_failure_is_about_the_commit_that_caused_it_in_every_view(project):
    project.loop(f'if [ "$GITAUDIT_TASK" = T-2 ]; then {HIDES}; fi; {HONEST}', checks=(CHECK,))
    expected = [("T-2", project.git("rev-parse", "HEAD~1"))]
    report = project.json("report")
    jsonschema.validate(report, SCHEMA)
    assert failures(report) == expected
    assert report["runs"][0]["fresh_check"]["task"] == "T-2"
    assert report["runs"][0]["iterations"][-1]["fresh_check"]["state"] == "failed"
    assert failures(project.json("report", "HEAD~1..HEAD")) == expected
    assert failures(project.json("show", "T-2")) == expected
    assert failures(project.json("show", "T-1")) == []
    for name in ("terminal", "markdown", "html"):
        text = project.gitaudit("report", "--format", name).stdout.replace("\\", "")
        assert "fail in a fresh checkout since T-2" in text
    assert "failed since T-2 (iteration 2)" in project.gitaudit("show", "T-3").stdout


@pytest.mark.parametrize(("check", "state"), [("true", "passed"), ("test -e .env", "unknown")])
def test_a_pass_is_shown_and_an_unknown_result_is_only_a_note(project, check, state):
    project.write({".env": ""})
    project.loop(checks=(check,))
    report = project.json("report")
    assert failures(report) == []
    notes = "".join(report["repositories"][0]["notes"])
    assert ("set `setup` or `copy`" in notes) == (state == "unknown")
    for name in ("terminal", "markdown", "html"):
        assert f"fresh checkout: {state}" in project.gitaudit("report", "--format", name).stdout
