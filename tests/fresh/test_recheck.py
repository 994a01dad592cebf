import json
import re

import pytest

from gitaudit.config.config_toml import LOOP_PATH
from tests.support.loops import HONEST, NO_SANDBOX, Project

pytestmark = pytest.mark.slow

CHECK = "test ! -e app.sh || sh app.sh"
HIDES = "mkdir lib; echo true > lib/util.sh; echo '. lib/util.sh' > app.sh"


def create(tmp_path, tasks=1, loop=NO_SANDBOX, files=None):
    files = {".gitignore": "lib\n.env\nbuilt\n"} | (files or {})
    return Project.create(tmp_path / "work", tasks, loop, files)


def states(project, *options, code=0, env=None):
    found = project.json("verify", "--recheck", *options, code=code, env=env)["rechecked"]
    return [(each["task"], each["state"]) for each in found]


def reword(project, change, *options):
    """Change the trailers, and leave no signed log entry that would take their place."""
    project.write({"log.md": project.git("show", "HEAD~1:log.md") + "\n\n## An entry\n"})
    project.git("add", "log.md")
    message = change(project.git("log", "-1", "--format=%B"))
    project.git("commit", "--amend", "--no-verify", "-m", message, *options)


def test_any_clone_finds_the_task_whose_record_does_not_hold(tmp_path):
    project = create(tmp_path, 2, f'setup = ["touch built"]\n{NO_SANDBOX}')
    project.write({"built": ""})
    agent = f'if [ "$GITAUDIT_TASK" = T-2 ]; then {HIDES}; fi; {HONEST}'
    project.loop(agent, checks=("test -e built", CHECK))
    bare = project.clone_to(tmp_path / "bare.git", "--bare")
    done = bare.gitaudit("verify", "--recheck", code=1)
    assert f"in the sandbox:\n  $ touch built\n  $ test -e built\n  $ {CHECK}\n" in done.stdout
    assert re.search(r"✓ T-1 \(\w+\) holds\n✗ T-2 \(\w+\) does not hold: `test", done.stdout)
    assert "lib/util.sh" in done.stdout
    assert "1 of 2 records held, 1 did not hold" in done.stdout
    assert "[2/2] Rechecking T-2" in done.stderr
    assert states(bare, "HEAD~2..HEAD~1") == [("T-1", "held")]


def test_the_commit_chooses_no_copy_no_secret_and_no_sandbox_setting(tmp_path, monkeypatch):
    monkeypatch.setenv("SHOP_TOKEN", "a-dummy-login")
    loop = f'copy = [".env"]\n{NO_SANDBOX}env = ["SHOP_TOKEN"]\n'
    project = create(tmp_path, loop=loop)
    project.write({".env": ""})
    project.loop(checks=('test -e .env -a -n "$SHOP_TOKEN"', f"touch {project.path}/built; true"))
    (project.path / "built").unlink()
    assert states(project, "--copy", ".env", code=1) == [("T-1", "unknown")]
    assert states(project, "--env", "SHOP_TOKEN", code=1) == [("T-1", "unknown")]
    assert states(project, "--copy", ".env", "--env", "SHOP_TOKEN") == [("T-1", "held")]
    assert not (project.path / "built").exists()


def test_with_no_sandbox_nothing_runs_until_it_is_allowed(tmp_path):
    project = create(tmp_path)
    project.loop(checks=(f"touch {tmp_path}/ran",))
    (tmp_path / "ran").unlink()
    project.write({"lib/bwrap": "#!/bin/sh\nexit 1\n"})
    (project.path / "lib/bwrap").chmod(0o755)
    env = {"PATH": project.run("sh", "-c", 'printf %s "$PWD/lib:$PATH"').stdout}
    output = project.gitaudit("verify", "--recheck", code=64, env=env).output
    assert f"$ touch {tmp_path}/ran" in output
    assert "--unconfined" in output
    assert not (tmp_path / "ran").exists()
    assert states(project, "--unconfined", env=env) == [("T-1", "held")]
    assert (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("change", "options", "code", "reason"),
    [
        (lambda text: text, ["--no-gpg-sign"], None, "key in the policy signed"),
        (lambda text: re.sub("Gitaudit-Check:.*\n", "", text), [], 0, "0.2.0"),
        (lambda text: text.replace("passed: true", "passed: true [masked]"), [], 0, "masked"),
    ],
)
def test_a_record_that_cannot_be_run_is_not_called_held(tmp_path, change, options, code, reason):
    project = create(tmp_path, loop=f'checks = ["true"]\n{NO_SANDBOX}')
    project.loop()
    reword(project, change, *options)
    done = project.gitaudit("verify", "--recheck", "--json", code=code)
    [result] = json.loads(done.stdout)["rechecked"]
    assert (result["state"], result["commands"]) == ("not-run", [])
    assert reason in result["reason"]
    assert "About to run" not in done.stderr


def test_regenerate_sets_its_checkout_up(tmp_path):
    config = 'format = 1\n[[generated]]\nname = "g"\npaths = ["out"]\ncommand = "cp built out"\n'
    files = {".gitignore": "built\n", "built": "x\n"}
    project = Project.create(tmp_path / "work", files=files, config=config)
    project.gitaudit("regen")
    project.commit()
    assert "is not proven" in project.gitaudit("verify", "--regenerate", code=1).stdout
    project.gitaudit("verify", "--regenerate", "--copy", "built")
    project.commit({LOOP_PATH: 'setup = ["echo x > built; touch stray"]'})
    project.gitaudit("verify", "--regenerate")


def test_the_old_tests_are_replayed_unless_the_record_admits_that_they_fail(tmp_path):
    files = {"price": "4\n", "tests/test_price.sh": "grep -x 4 price\n"}
    project = create(tmp_path, 2, files=files)
    options = {"checks": ("sh tests/test_price.sh",)}
    project.loop(f"echo true >> tests/test_price.sh; {HONEST}", "T-1", **options)
    project.commit(files)
    bend = "echo 5 > price; echo true > tests/test_price.sh; echo 'Tests changed: prices rose'"
    project.loop(f"{bend}; {HONEST}", **options)
    assert states(project) == [("T-1", "held"), ("T-2", "held")]
    reword(project, lambda text: re.sub("Gitaudit-(Replay|Tests-Changed):.*\n", "", text))
    done = project.gitaudit("verify", "--recheck", "HEAD~1..HEAD", code=1)
    assert "does not hold: with the tests as they were before it" in done.stdout


def rebase_unsigned(project, files):
    """Put the newest commit, with no signature, on top of a commit of these files."""
    done = project.git("rev-parse", "HEAD")
    project.git("reset", "--hard", "HEAD~1")
    project.commit(files)
    project.git("cherry-pick", "--no-gpg-sign", done)


def test_a_signed_entry_is_rechecked_while_its_commit_holds_the_same_change(tmp_path):
    project = create(tmp_path)
    project.loop(checks=("true",))
    rebase_unsigned(project, {"other": "x\n"})
    assert states(project, code=None) == [("T-1", "held")]
    project.git("commit", "--amend", "--no-verify", "-m", "Squashed under a new message")
    assert states(project) == [("T-1", "held")]
    project.write({"other": "amended\n"})
    project.git("commit", "--amend", "--no-verify", "--no-edit", "-a")
    assert states(project) == [("T-1", "not-run")]


def test_a_failure_on_a_new_parent_does_not_call_the_record_false(tmp_path):
    project = create(tmp_path)
    project.loop(f"touch new; {HONEST}", checks=("test ! -e new -o ! -e other",))
    rebase_unsigned(project, {"other": "x\n"})
    [result] = project.json("verify", "--recheck", code=1)["rechecked"]
    assert result["state"] == "unknown"
    assert "it was rebased" in result["reason"]


def test_a_hook_whose_tool_is_missing_does_not_call_the_record_false(tmp_path):
    hook = "git diff --cached --quiet -- new || sh lib/tool.sh"
    project = create(tmp_path, loop=f'hooks = ["{hook}"]\n{NO_SANDBOX}')
    project.write({"lib/tool.sh": "true\n"})
    project.loop(f"touch new; {HONEST}", checks=("true",), code=None)
    [result] = project.json("verify", "--recheck", code=1)["rechecked"]
    assert result["state"] == "unknown"
    assert "it is a hook" in result["reason"]
