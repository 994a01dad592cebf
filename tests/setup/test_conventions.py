import json
import re
import tomllib

import pytest

from gitaudit.setup.conventions.ignore_lists import add_to_exclude, add_to_json, add_to_yaml
from tests.support.loops import Project
from tests.support.tools import NODE_MODULES

USED = {
    ".commitlintrc.json": "{}\n",
    ".prettierignore": "dist\r\n",
    "dprint.json": '{\n  "excludes": ["dist"]\n}\n',
    "cspell.config.js": "export default {};\n",
    "pyproject.toml": '[tool.codespell]\nskip = "dist"\n',
    ".husky/pre-commit": "git diff --cached --name-only | grep -q dprint.json\n",
}


def loop_settings(clone):
    return tomllib.loads(clone.read(".gitaudit/loop.toml"))


def test_init_fits_the_project_and_says_so(clone):
    clone.commit(USED)
    said = clone.gitaudit("init", "--ssh").stdout
    assert clone.git("log", "-1", "--format=%s") == "chore: adopt gitaudit"
    assert "to suit commitlint" in said and "`ignorePaths` in cspell.config.js" in said
    assert b"\r\n/log.md\r\n" in (clone.path / ".prettierignore").read_bytes()
    assert {"log.md", "dist"} < set(json.loads(clone.read("dprint.json"))["excludes"])
    assert "dist,log.md," in clone.read("pyproject.toml")
    [hook] = loop_settings(clone)["hooks"]
    assert hook.endswith(".husky/pre-commit") and hook in said
    assert clone.git("status", "--porcelain") == ""
    [left] = [each for each in clone.json("doctor")["checks"] if "rewrite" in each["message"]]
    assert left["message"].startswith("cspell")


def test_init_leaves_out_a_failing_hook_and_touches_no_edit_of_the_users(clone):
    clone.commit(
        {".husky/pre-commit": "echo spoilt | tee a; false\n", "a": "1", ".prettierignore": "a"}
    )
    clone.write({".prettierignore": "mine"})
    said = clone.gitaudit("init", "--ssh").stdout
    assert "not added" in said and "| spoilt" in said and loop_settings(clone)["hooks"] == []
    assert (clone.read("a"), clone.read(".prettierignore")) == ("1", "mine")
    assert "commit" not in loop_settings(clone)


def test_init_learns_from_history(clone):
    for subject in ("feat: a", "fix(b): c", "docs: d"):
        clone.commit({}, subject, "--signoff")
    clone.gitaudit("init", "--ssh")
    assert loop_settings(clone)["commit"] == {
        "subject": "{type}: {title} ({task})",
        "signoff": True,
    }


def test_doctor_offers_each_to_an_adopted_repository(tmp_path):
    files = USED | {".github/workflows/gitaudit.yml": "on: pull_request_target\n"}
    project = Project.create(tmp_path / "p", files=files)
    checks = project.json("doctor", code=None)["checks"]
    hints = "\n".join(each["mend"] for each in checks if each["topic"] == "conventions")
    for offer in ("subject = ", ".prettierignore", "dprint.json", "hooks = [", "--print-workflow"):
        assert offer in hints


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("{}\n", '{\n  "k": ["a"]\n}\n'),
        ('{ "x": [1, 2], "k": [] }\n', '{\n  "x": [1, 2],\n  "k": ["a"]\n}\n'),
        (
            '{\n\t// "k": [\n\t"x": {"k": []}\n}',
            '{\n\t"k": ["a"],\n\t// "k": [\n\t"x": {"k": []}\n}',
        ),
        ('{\n  "k": [\n    "b"\n  ]\n}', '{\n  "k": [\n    "a",\n    "b"\n  ]\n}'),
        ('{"k": null}', None),
    ],
)
def test_json_keeps_its_layout(before, after):
    assert add_to_json(before, "k", ["a"]) == after


def test_yaml_keeps_its_layout():
    assert add_to_yaml("---\nx: 1\n", "k", ["a"]) == "---\nk:\n  - a\nx: 1\n"
    assert add_to_yaml("k:\n- b\n", "k", ["a"]) == "k:\n- a\n- b\n"
    assert add_to_yaml("k: *other\n", "k", ["a"]) is None


@pytest.mark.parametrize("old", ["^b/", "'^b/' # why", '"^b/"', "|\n  (?x)^(\n    b/\n  )"])
def test_an_exclude_keeps_what_it_excluded(old):
    text = add_to_exclude(f"exclude: {old}\nrepos: []\n", ["log.md"])
    pattern = text.removeprefix("exclude: ").partition("\nrepos")[0].removesuffix(" # why")
    excluded = re.compile(pattern.strip("'\"|\n "))
    assert [bool(excluded.search(path)) for path in ("b/c", "log.md", "blog.md")] == [1, 1, 0]


@pytest.mark.real
def test_real_linters_pass_after_init_and_a_night(clone):
    configs = {".prettierrc": "{}\n", ".markdownlint-cli2.yaml": "noProgress: true\n"}
    clone.commit(configs | {"cspell.json": '{ "version": "0.2" }\n'})
    clone.gitaudit("init", "--ssh")
    agent = "echo 1 > a.txt; echo 'Actions: __init__.py teh'; echo '<promise>DONE</promise>'"
    clone.gitaudit("run", "--command", agent)
    for linter, *words in (
        ["prettier", "-c", "."],
        ["markdownlint-cli2", "*.md"],
        ["cspell", "*.md"],
    ):
        clone.run(NODE_MODULES / ".bin" / linter, *words)
