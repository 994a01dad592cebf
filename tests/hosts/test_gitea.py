from base64 import b64encode

import pytest

from tests.support.gitea import USER, running_gitea
from tests.support.hooked import DOCTORED, LOG, assert_refuses_a_doctored_log
from tests.support.host_user import OWNER, as_owner
from tests.support.keys import adopt
from tests.support.loops import NO_SANDBOX, Project, costing
from tests.support.repos import run

pytestmark = pytest.mark.real

ENTRY = "\n### 2026-03-15T02:00:00Z - agent\n\n- **Task**: T-1\n"
TASK_DONE = """T-1: Add b

Gitaudit-Run: 20260315-020000-7f3a
Gitaudit-Iteration: 1
Gitaudit-Task: T-1
Gitaudit-Status: done
Gitaudit-Agent: agent
Gitaudit-Started: 2026-03-15T02:00:00Z
Gitaudit-Duration: 1.0s
"""


@pytest.fixture(scope="module")
def gitea():
    with running_gitea() as gitea:
        yield gitea


@pytest.fixture
def name(tmp_path):
    return tmp_path.name


@pytest.fixture
def team(gitea, installed, clone, name):
    """A guarded repository whose policy holds Gitea's key, and a clone of it."""
    gitea.create(name)
    assert "for Gitea" in run(installed, "install-hooks", gitea.path(name)).stdout
    forge = {".gitaudit/keys/forge/gitea.pub": (gitea.folder / "forge.pub").read_text()}
    team = adopt(clone, {"log.md": LOG, **forge})
    clone.git("remote", "add", "origin", gitea.url(name))
    clone.git("push", "-u", "origin", "main")
    return team


def push_branch(clone, files, message, signer, *, main_moves=True):
    clone.git("switch", "-qc", "work")
    clone.commit(files, message, env=signer.env)
    clone.git("switch", "-q", "main")
    if main_moves:
        clone.commit({"elsewhere": "1"})
    clone.git("push", "origin", "main", "work")


def test_pushes_are_judged_even_after_gitea_rewrites_its_hooks(gitea, team, clone, name):
    assert (gitea.path(name) / "hooks/pre-receive.d/gitaudit").owner() == OWNER.pw_name
    run(*gitea.command("admin", "regenerate", "hooks"))
    assert_refuses_a_doctored_log(clone, "origin")
    clone.commit({"log.md": LOG + ENTRY})
    clone.git("push")


@pytest.mark.parametrize("style", ["merge", "squash", "fast-forward-only"])
def test_an_agents_pull_request_lands_and_verifies(gitea, team, clone, name, style):
    work = {"b": "1", "log.md": LOG + ENTRY}
    push_branch(clone, work, TASK_DONE, team.agent, main_moves=style != "fast-forward-only")
    assert gitea.merge(name, "work", style) == (200, None)
    clone.git("pull", "--ff-only")
    assert clone.read("log.md") == LOG + ENTRY
    assert clone.json("verify")["violations"] == []


@pytest.mark.parametrize("style", ["rebase", "rebase-merge"])
def test_a_rebase_button_drops_signatures_and_is_refused(gitea, team, clone, name, style):
    push_branch(clone, {"b": "1", "log.md": LOG + ENTRY}, TASK_DONE, team.agent)
    status, said = gitea.merge(name, "work", style)
    assert status == 409
    assert "signature" in said["message"]
    assert clone.git("ls-remote", "origin", "main").split()[0] == clone.head


@pytest.mark.parametrize("kind", ["ssh", "openpgp"])
def test_a_rotated_night_is_proven_after_every_merge_button(gitea, installed, tmp_path, name, kind):
    config = 'format = 1\n[log]\nrotate_at = 2000\n[push]\nunsigned = "allow"\n'
    forge = {".gitaudit/keys/forge/gitea.pub": (gitea.folder / "forge.pub").read_text()}
    loop = f'checks = ["true"]\n{NO_SANDBOX}'
    project = Project.create(tmp_path / "project", 3, loop, forge, config=config, kind=kind)
    project.git("switch", "-qc", "night")
    project.loop(costing(1.25), agent="claude")
    assert project.git("ls-tree", "night", "log")
    project.git("switch", "-q", "main")
    project.commit({"elsewhere": "1"})
    buttons = {
        "merge": "checked",
        "fast-forward-only": "checked",
        "squash": "unproven",
        "rebase": "rebased",
        "rebase-merge": "rebased",
    }
    for style, code in buttons.items():
        hosted = f"{name}-{style}"
        gitea.create(hosted)
        run(installed, "install-hooks", gitea.path(hosted))
        main = project.start if style == "fast-forward-only" else "main"
        project.git("push", gitea.url(hosted), f"{main}:refs/heads/main", "night")
        assert gitea.merge(hosted, "night", style) == (200, None)
        run("git", "clone", "-q", "--single-branch", gitea.url(hosted), tmp_path / style)
        clone = Project(tmp_path / style)
        report = clone.json("report", "--strict")
        [night] = report["runs"]
        assert [(each["task"], each["trust"], each["code"]) for each in night["iterations"]] == [
            (task, "signed", code) for task in ("T-1", "T-2", "T-3")
        ]
        assert report["totals"]["cost_usd"] == 3.75
        assert [task["cost_usd"] for task in clone.json("tasks")["tasks"]] == [1.25] * 3
        assert clone.json("verify")["violations"] == []


@pytest.mark.parametrize(("style", "lands"), [("merge", True), ("squash", False)])
def test_a_policy_change_lands_only_with_its_signature(gitea, team, clone, name, style, lands):
    push_branch(clone, {".gitaudit/config.toml": "protected = []\n"}, "Open", team.maintainer)
    status, said = gitea.merge(name, "work", style)
    assert status == 200 if lands else "policy-change" in said["message"]


def test_the_web_editor_cannot_doctor_the_log(gitea, team, clone, name):
    status, said = gitea.api(
        "PUT",
        f"/repos/{USER}/{name}/contents/log.md",
        sha=clone.git("rev-parse", "HEAD:log.md"),
        content=b64encode(DOCTORED.encode()).decode(),
    )
    assert status >= 400
    assert "log-append-only" in said["message"]


def test_a_forks_commit_gains_no_trust_from_its_pull_ref(gitea, team, clone, name):
    assert gitea.api("POST", "/orgs", username="others")[0] == 201
    assert gitea.api("POST", f"/repos/{USER}/{name}/forks", organization="others")[0] == 202
    clone.commit({"log.md": DOCTORED})
    clone.git("push", gitea.url(name).replace(f"/{USER}/", "/others/"), "main:work")
    assert "log-append-only" in gitea.merge(name, "others:work", "merge")[1]["message"]


def test_a_template_covers_new_repositories(gitea, installed, clone, name):
    hook = gitea.folder / "template/hooks/pre-receive.d/gitaudit"
    shim = run(installed, "install-hooks", "--print", "--host", "gitea").stdout
    run(*as_owner(gitea.folder, "install", "/dev/null", hook))
    hook.write_text(shim)
    try:
        gitea.create(name)
    finally:
        hook.unlink()
    clone.commit({"log.md": LOG})
    clone.git("push", gitea.url(name), "main")
    assert_refuses_a_doctored_log(clone, gitea.url(name))
