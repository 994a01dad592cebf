import json

import pytest

from tests.support.loops import DONE, NO_SANDBOX, Project
from tests.support.tools import NODE_MODULES, TOOLS

pytestmark = pytest.mark.slow

SANDBOXES = pytest.mark.parametrize("sandbox", ["", NO_SANDBOX], ids=["default", "none"])
# As pre-commit's fixers do, it fails when it has had to change a file.
FIXER = """
git update-ref refs/stash HEAD || exit 2
for file in $(git diff --cached --name-only); do
  grep -q ' $' "$file" && sed -i 's/ *$//' "$file" && changed=1
done
[ -z "$changed" ]
"""
SLOPPY = f"echo 'x  ' > $GITAUDIT_TASK.txt; {DONE}"
LINTER = "! grep -rHn --include='*.md' 'Harness' ."


def project_with(tmp_path, hook, rest=NO_SANDBOX, tasks=1, files=None):
    loop = f"hooks = [{json.dumps(hook)}]\n{rest}"
    return Project.create(tmp_path / "p", tasks, loop, {"old.txt": "old  \n", **(files or {})})


@SANDBOXES
@pytest.mark.parametrize("worktree", [False, True])
def test_a_fixer_edits_the_tasks_files_and_writes_nothing_to_git(tmp_path, sandbox, worktree):
    project = project_with(tmp_path, FIXER, sandbox)
    project.loop(SLOPPY, worktree=worktree)
    tip = project.git("rev-list", "-1", "--branches", "--grep", "Gitaudit-Status: done")
    assert project.run("git", "show", f"{tip}:T-1.txt", f"{tip}:old.txt").stdout == "x\nold  \n"
    [check] = project.records(tip)[0].check_runs
    assert check.passed and check.committed
    assert project.git("for-each-ref", "refs/stash", "refs/gitaudit/rescued") == ""
    project.assert_sound()


def test_a_manual_commit_runs_them_too(tmp_path):
    project = project_with(tmp_path, FIXER)
    project.write({"new.txt": "x  \n"})
    project.gitaudit("commit", "T-1", "--agent", "me", "--intent", "i", "--actions", "a")
    assert project.read("new.txt") == "x\n"
    project.assert_sound()


@pytest.mark.parametrize(
    ("edit", "status"),
    [
        ("false", "failed"),
        ("echo x > AGENTS.md; git add AGENTS.md", "refused"),
        (f'echo ghp_{"aB3dE5" * 3}""{"aB3dE5" * 3} > T-1.txt', "refused"),
    ],
)
def test_what_a_hook_fails_or_spoils_does_not_land(tmp_path, edit, status):
    project = project_with(tmp_path, f"git diff --cached --quiet || {{ {edit}; }}")
    project.loop(attempts=1, code=None)
    assert project.story() == [f"T-1 {status}"]
    project.assert_sound()


def test_a_hook_cannot_tick_tasks_or_change_the_log(tmp_path):
    hook = r"git diff --cached --quiet || sed -i 's/\[ \]/[x]/; s/Harness/H/' *.md"
    project = project_with(tmp_path, hook, tasks=3)
    project.loop(iterations=2, code=None)
    assert project.story() == ["T-1 done", "T-2 done"] and "[ ] T-3" in project.read("tasks.md")
    project.assert_sound()


def test_no_check_fails_on_the_log_here_or_in_a_fresh_checkout(tmp_path):
    loop = f"checks = [{json.dumps(LINTER)}]\n{NO_SANDBOX}"
    project = Project.create(tmp_path / "p", 3, loop, {"tests/test_a.py": "a = 1\n"})
    project.loop(f"echo $GITAUDIT_TASK > tests/test_a.py; {DONE}", iterations=2, code=None)
    assert project.story() == ["T-1 done", "T-2 done"]
    assert project.records()[-1].fresh_check.state == "passed"
    assert project.read("log.md").count("**Harness**") == 2
    project.loop(f"echo Harness > notes.md; {DONE}", attempts=1, code=None)
    assert project.story()[-1] == "T-3 failed"
    project.assert_sound()


PRE_COMMIT = """repos:
- repo: local
  hooks: [{id: trim, name: trim, entry: "sed -i 's/ *$//'", language: system}]
"""
LEFTHOOK = """pre-commit:
  commands: {trim: {run: "sed -i 's/ *$//' {staged_files}", stage_fixed: true}}
"""
REAL = {
    f"{TOOLS}/peers/bin/pre-commit run": {".pre-commit-config.yaml": PRE_COMMIT},
    f"{NODE_MODULES}/.bin/lefthook run pre-commit --no-auto-install": {"lefthook.yml": LEFTHOOK},
    f"{NODE_MODULES}/.bin/lint-staged": {".lintstagedrc": json.dumps({"*": "sed -i 's/ *$//'"})},
}


@pytest.mark.real
@SANDBOXES
@pytest.mark.parametrize("hook", REAL, ids=["pre-commit", "lefthook", "lint-staged"])
def test_the_real_tools(tmp_path, hook, sandbox):
    project = project_with(tmp_path, hook, sandbox, files=REAL[hook])
    project.loop(SLOPPY)
    assert (project.read("T-1.txt"), project.read("old.txt")) == ("x\n", "old  \n")
    assert project.git("stash", "list") == ""
    project.assert_sound()
