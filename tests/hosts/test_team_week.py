"""A week of three people and a bot on a guarded host, as docs/teams.md promises it."""

import os

import pytest

from tests.support.home import isolated_environment, stop_gpg_agents
from tests.support.keys import ssh_key
from tests.support.repos import Clone

AGENT = 'echo x > "$GITAUDIT_TASK.txt"; echo "<promise>DONE</promise>"'
WORKFLOW = ".github/workflows/gitaudit.yml"


class Member(Clone):
    """A clone on a machine of its own. It notes each push that is refused."""

    def __init__(self, name, host, folder, refusals):
        self.home = folder / name
        self.home.mkdir()
        super().__init__(host.clone_to(self.home / "work").path)
        self.env = isolated_environment(self.home)
        self.refusals = refusals
        self.git("config", "user.name", name)
        self.git("config", "user.email", f"{name}@example.com")
        self.git("config", "pull.rebase", "false")

    def run(self, *command, env=None, **options):
        return super().run(*command, env=self.env | {"GIT_EDITOR": "true"}, **options)

    def work(self, files):
        self.write(files)
        self.git("add", "-A")
        self.git("commit", "-m", f"Change {', '.join(files)}")

    def push(self, *arguments):
        pushed = self.run("git", "push", "origin", *(arguments or ["HEAD"]), code=None)
        if pushed.returncode:
            self.refusals.append(pushed.output)

    def branch(self, name):
        self.git("fetch")
        self.git("switch", "--no-track", "-C", name, "origin/main")

    def press_button(self, branch, how):
        self.branch("main")
        if how == "rebase":
            self.git("reset", "--hard", f"origin/{branch}")
            self.git("rebase", "--force-rebase", "origin/main")
        else:
            self.git("merge", how, f"origin/{branch}")
        if how == "--squash":
            self.git("commit", "-m", f"Squash {branch}")
        self.push()


@pytest.mark.slow
def test_nobody_is_refused_and_the_guards_hold(clone, host, tmp_path):
    refusals = []
    tasks = "".join(f"- [ ] T-{number}: Task\n" for number in (1, 2, 3))
    clone.commit({"tasks.md": tasks, WORKFLOW: "v1"}, "Start", "--author=bob <bob@example.com>")
    clone.git("push", host.path, "main")
    names = ("ada", "bob", "cy", "dependabot[bot]", "forge")
    ada, bob, cy, bot, forge = (Member(name, host, tmp_path, refusals) for name in names)
    for member, key in ((cy, "cy"), (bot, "bot"), (forge, "forge")):
        ssh_key(key).configure(member)  # keys that the policy never hears of

    # Monday: Ada adopts, while Bob and Cy have work that she has not seen.
    bob.work({"bob1": "1"})
    cy.branch("feature")
    cy.work({"cy1": "1"})
    assert "Only agents need keys" in ada.gitaudit("init", "--ssh").stdout
    ada.push()
    host.gitaudit("install-hooks")
    bob.git("pull")
    bob.push()
    cy.push()

    # Tuesday: the bot's update is squashed, and Cy rebases. There is an edit on the web.
    bot.branch("bump")
    bot.work({"requirements.txt": "click==9", WORKFLOW: "v2"})
    bot.push()
    forge.press_button("bump", "--squash")
    cy.git("pull", "--rebase", "origin", "main")
    cy.push("--force", "HEAD")
    forge.work({"README.md": "Edited on the web"})
    forge.push()

    # Wednesday: Cy wants agents, on her branch. Bob's pull crosses the approval.
    (cy.home / "claude").touch(0o755)
    cy.env["PATH"] = f"{cy.home}{os.pathsep}{cy.env['PATH']}"
    [request] = [line for line in cy.gitaudit("init").stdout.splitlines() if "key add" in line]
    bob.work({"bob2": "1"})
    ada.git("pull")
    ada.run("sh", "-c", request)
    assert ada.git("show", "--name-only", "--format=").count("keys/agent/") >= 2
    ada.push()
    bob.git("pull")
    bob.push()

    # Three nights, and each is merged in another way.
    cy.git("fetch")
    cy.gitaudit("run", "T-1", "--command", AGENT)
    cy.push()
    forge.press_button("feature", "--no-ff")
    for member, task, how in ((ada, "T-2", "--squash"), (cy, "T-3", "rebase")):
        member.branch(task)
        member.gitaudit("run", task, "--command", AGENT)
        member.push()
        forge.press_button(task, how)
    bob.work({"bob3": "1"})
    bob.git("pull", "--rebase")
    bob.push()
    stop_gpg_agents(cy.home)

    assert refusals == []
    lead = host.clone_to(tmp_path / "lead", "--single-branch")
    assert lead.json("verify")["violations"] == []
    assert [task["state"] for task in lead.json("tasks")["tasks"]] == ["done"] * 3
    raised = {item["kind"]: item for item in lead.json("report", "--since", "1d")["attention"]}
    assert raised.keys() - {"no-checks"} == {"policy-change", "unsigned-change"}
    assert WORKFLOW in raised["unsigned-change"]["message"]

    forged = "### " + bob.read("log.md").split("### ")[-1].replace("T-3", "T-4")
    for rule, files in {
        "log-append-only": {"log.md": "# Nothing happened\n"},
        "policy-change": ssh_key("bob").file("maintainer"),
        "iteration-record": {"log.md": f"{bob.read('log.md')}\n{forged}"},
    }.items():
        bob.branch("main")
        bob.work(files)
        bob.push()
        assert rule in refusals.pop()
