"""A night's records outlive the ways in which teams merge, and only as the agent signed them."""

import re

import pytest

from gitaudit.config.config_toml import KEYS_PATH
from gitaudit.gate.verify import verify
from gitaudit.history.query import find_records
from gitaudit.history.task_history import load_with_history
from gitaudit.report.build import look_up
from gitaudit.views.show import show_lines
from tests.support.keys import ssh_key
from tests.support.loops import NO_SANDBOX, Project, costing
from tests.support.nights import Night
from tests.support.reports import kinds, report_of, screen

pytestmark = pytest.mark.slow

CONFIG = 'format = 1\n[log]\nrotate_at = 2500\n[push]\nunsigned = "allow"\n'
LOOP = f'checks = ["test ! -e broken"]\n{NO_SANDBOX}'
AGENT = (
    'if [ "$GITAUDIT_ITERATION" = 1 ]; then touch broken; else rm -f broken; fi; '
    f'echo "$GITAUDIT_TASK" >> shared.txt; {costing(1.25)}'
)
STORY = [("T-1", "failed"), ("T-1", "done"), ("T-2", "done")]


def night_in(path, **adoption):
    """Three iterations on the branch `night`, while main, which is checked out, moves on."""
    lines = "".join(f"{number}\n" for number in range(9))
    project = Project.create(path, 2, LOOP, {"shared.txt": lines}, config=CONFIG, **adoption)
    project.git("switch", "-qc", "night")
    project.loop(AGENT, agent="claude")
    project.git("switch", "-q", "main")
    project.commit({"shared.txt": f"top\n{lines}"}, "Move on")
    return project


@pytest.fixture
def project(tmp_path):
    return night_in(tmp_path / "project")


def squash(project, *options, edit=None):
    project.git("merge", "-q", "--squash", "night")
    if edit:
        project.write({"log.md": edit(project.read("log.md"))})
    project.git("commit", "-qa", *(options or ("-m", "Night (#1)")))


def cherry_pick(project, *options):
    project.git("cherry-pick", *options, "main..night")


def rebase(project, *options):
    project.git("rebase", "-q", *options, "main", "night")
    project.git("switch", "-qC", "main")


def main_alone(project):
    return project.clone_to(project.path.with_name("clone"), "--single-branch")


def story(report):
    return [(each.record.task, each.record.status) for each in report.iterations]


def attempts(clone):
    _, history = load_with_history(clone.open(), "tasks.md")
    return {task: [each.record.status for each in past.attempts] for task, past in history.items()}


def shown(clone, address):
    repo = clone.open()
    lines = show_lines(repo, look_up(repo, address), 200, False)
    return "\n".join("".join(text for text, _ in line) for line in lines)


@pytest.mark.parametrize(
    ("merge", "code"),
    [
        (lambda project: project.git("merge", "-q", "--no-edit", "night"), "checked"),
        (squash, "unproven"),
        (lambda project: squash(project, "--no-edit", "--no-gpg-sign"), "unproven"),
        (rebase, "rebased"),
        (lambda project: rebase(project, "--no-gpg-sign"), "rebased"),
        (cherry_pick, "rebased"),
    ],
    ids=["merge", "squash", "squash with trailers", "rebase", "unsigned rebase", "cherry-pick"],
)
def test_main_alone_tells_the_same_night(project, merge, code):
    records = project.records("night")
    assert project.git("ls-tree", "night", "log")  # it was rotated
    merge(project)
    clone = main_alone(project)
    report = report_of(clone)
    assert [each.record._replace(steps=None, transcript=None) for each in report.iterations] == [
        record._replace(steps=None, transcript=None) for record in records
    ]
    assert (story(report), report.tally.cost_usd, kinds(report)) == (STORY, 3.75, [])
    assert {(each.trust, each.signer) for each in report.iterations} == {("signed", "agent/agent")}
    assert [(each.title, each.code) for each in report.iterations] == [
        ("", None), ("Task 1", code), ("Task 2", code)
    ]  # fmt: skip
    assert attempts(clone) == {"T-1": ["done", "failed"], "T-2": ["done"]}
    assert story(report_of(clone, last=1)) == story(report_of(clone, run=records[0].run)) == STORY
    assert verify(clone.open()).violations == []
    words = {"unproven": "code not proven", "rebased": "checks passed before the rebase"}
    for text in (shown(clone, "T-2"), screen(report, 200)):
        assert [each for each in words if words[each] in text] == [code] * (code in words)
    both = report_of(project)
    assert (story(both), kinds(both)) == (STORY, [])


def test_openpgp_entries_outlive_a_squash_and_crlf(tmp_path):
    project = night_in(tmp_path / "project", kind="openpgp")
    squash(project, edit=lambda log: log.replace("\n", "\r\n"))
    report = report_of(main_alone(project))
    assert (story(report), kinds(report)) == (STORY, [])


@pytest.mark.parametrize("branch_is_updated", [False, True])
def test_the_merge_driver_keeps_entries_proven(project, branch_is_updated):
    project.gitaudit("install-hooks")
    project.gitaudit("log", "add", "Meanwhile, on main")
    project.commit()
    if branch_is_updated:  # as a host asks when a pull request conflicts
        project.git("switch", "-q", "night")
        project.git("merge", "-q", "--no-edit", "main")
        project.git("switch", "-q", "main")
    squash(project)
    report = report_of(main_alone(project))
    assert (story(report), kinds(report)) == (STORY, [])


def test_amended_code_no_longer_claims_its_checks(project):
    rebase(project)
    project.commit({"broken": ""}, project.git("log", "-1", "--format=%B"), "--amend")
    clone = main_alone(project)
    [finding] = report_of(clone).findings
    assert (finding.kind, finding.commit, finding.task) == ("code-altered", clone.head, "T-2")
    assert "passed" not in shown(clone, "HEAD")
    [iteration] = clone.json("show", "HEAD")["iterations"]
    assert (iteration["code"], iteration["checks"], iteration["check_runs"]) == (
        "altered",
        None,
        [],
    )


def test_edited_trailers_do_not_outweigh_the_entry(project):
    project.git("switch", "-q", "night")
    message = project.git("log", "-1", "--format=%B").replace("1.25 USD", "0.01 USD")
    project.commit(None, message, "--amend")
    report = report_of(project)
    assert (report.tally.cost_usd, kinds(report)) == (3.75, ["altered-record"])
    assert report.iterations[-1].code == "checked"


def last_line(replace):
    return lambda log: re.sub(r".*\n\Z", replace, log)


@pytest.mark.parametrize(
    ("edit", "fault"),
    [
        (lambda log: log.replace("Task 2 (done)", "Task two (done)"), "does not verify"),
        (last_line(""), "no signature"),
        (last_line("- **Signature**: 0123 AAAA\n"), "malformed"),
    ],
)
def test_an_edited_entry_is_raised_and_not_counted(project, edit, fault):
    squash(project, "--no-edit", edit=edit)  # the trailers are there too, under a person's key
    clone = main_alone(project)
    report = report_of(clone)
    [violation] = verify(clone.open()).violations
    assert violation.rule == "iteration-record" and fault in violation.message
    assert story(report) == STORY[:2] and "violation" in kinds(report)
    assert attempts(clone) == {"T-1": ["done", "failed"], "T-2": []}
    host = Project.init(project.path.with_name("host"), "--bare")
    project.git("push", "-q", host.path, "main~:refs/heads/main")
    host.gitaudit("install-hooks")
    assert "iteration-record" in project.run("git", "push", host.path, "main", code=1).stderr


def test_an_entry_from_another_repository_with_the_same_keys_proves_nothing(project, tmp_path):
    other = Project.create(tmp_path / "other", config=CONFIG, team=project.team)
    entry = "### " + project.git("show", "night:log.md").rpartition("\n### ")[2]
    other.commit({"log.md": f"{other.read('log.md')}\n{entry}\n"})
    report = report_of(other)
    assert (story(report), kinds(report)) == ([], ["violation"])
    assert "another repository" in report.findings[0].message


def test_only_an_agents_key_in_the_policy_proves_an_entry(project):
    key = f"{KEYS_PATH}/agent/agent.pub"
    start = project.head
    changes = {
        "which is not in the policy": ssh_key("agent").file("agent"),
        "is not an agent's": {key: None} | project.team.agent.file("developer"),
        "is revoked": {key: None} | project.team.agent.file("revoked"),
    }
    for fault, files in changes.items():
        project.git("reset", "-q", "--hard", start)
        project.commit(files)
        squash(project)
        [violation] = verify(project.open()).violations
        assert fault in violation.message
        assert ("key add" in violation.hint) == ("not in the policy" in fault)
        assert story(report_of(project, revisions=("main",))) == []


def test_a_later_revocation_reaches_entries(project):
    squash(project)
    project.commit({f"{KEYS_PATH}/agent/agent.pub": None} | project.team.agent.file("revoked"))
    clone = main_alone(project)
    [violation] = verify(clone.open()).violations
    assert "has since been revoked" in violation.message
    assert (story(report_of(clone)), attempts(clone)) == ([], {"T-1": [], "T-2": []})


def test_a_copy_adds_nothing_and_raises_nothing(project):
    squash(project)
    project.commit(ssh_key("agent").file("agent"), "Replace the key")
    [archive] = (project.path / "log").iterdir()
    entries = archive.read_text() + "\n### " + project.read("log.md").partition("\n### ")[2]
    project.commit({"log.md": f"{project.read('log.md')}\n{entries}"})
    report = report_of(project, revisions=("main^!",))
    assert (report.all_runs, kinds(report), verify(project.open()).violations) == ([], [], [])


def test_a_night_run_in_a_shallow_clone_is_proven_in_a_whole_one(tmp_path):
    project = Project.create(tmp_path / "project", 1, LOOP)
    project.commit(ssh_key("other").file("developer"))
    shallow = Project(project.clone_to(tmp_path / "shallow", "--depth=1").path)
    shallow.loop()
    project.git("fetch", "-q", shallow.path, "main:night")
    squash(project)
    [iteration] = report_of(project, revisions=("main",)).iterations
    assert (iteration.trust, iteration.code) == ("signed", "checked")


def test_a_squash_can_hold_the_adoption_too(tmp_path):
    before = Project.init(tmp_path / "project")
    root = before.commit({"a": "a"})
    project = Project.create(before.path, 1, LOOP)
    project.loop()
    project.git("reset", "-q", "--soft", root)
    project.commit(None, "Adopt gitaudit, and try it")
    report = report_of(project)
    assert (story(report), kinds(report)) == ([("T-1", "done")], [])


def test_the_proof_is_left_out_of_prompts_and_the_printed_log(project):
    project.git("switch", "-q", "night")
    project.commit({"tasks.md": project.read("tasks.md") + "- [ ] T-3: Three\n"})
    project.loop(f"cat > prompt.txt; {costing(1)}", agent="claude")
    for text in (project.read("prompt.txt"), project.gitaudit("log").stdout):
        assert "Task 2 (done)" in text and "**Record**" not in text and "**Signature**" not in text


def reverted(clone):
    _, history = load_with_history(clone.open(), "tasks.md")
    in_report = [each.record.task for each in report_of(clone).iterations if each.reverted]
    assert in_report == [task for task, past in history.items() if past.reverted]
    return in_report


@pytest.mark.parametrize("merge", [squash, rebase])
def test_a_revert_outlives_a_rewrite_too(project, merge):
    project.git("switch", "-q", "night")
    project.gitaudit("revert", "T-2")
    project.gitaudit("log", "add", "So that the revert is archived")
    project.gitaudit("log", "add", "x" * 600)
    project.commit()
    project.gitaudit("log", "rotate", "--force")
    assert "Reverts" not in project.read("log.md")
    project.git("switch", "-q", "main")
    merge(project)
    assert reverted(main_alone(project)) == ["T-2"]


def undo(project, *options):
    """Revert as teams.md says."""
    project.git("revert", "-n", *options)
    project.git("checkout", "HEAD", "--", "log.md", "log")
    project.git("commit", "-q", "--no-edit")


def reported(clone):
    report = report_of(clone)
    assert (story(report), report.tally.cost_usd, kinds(report)) == (STORY, 3.75, [])
    return [each.record.task for each in report.iterations if each.reverted]


@pytest.mark.parametrize("options", [(), ("--no-edit",)])
def test_a_plain_revert_before_a_squash_is_seen_in_the_list(project, options):
    project.git("switch", "-q", "night")
    undo(project, "HEAD")
    project.git("switch", "-q", "main")
    squash(project, *options)
    project.commit({"tasks.md": project.read("tasks.md").replace("[ ]", "[x]")}, "Done by hand")
    assert reported(project) == reported(main_alone(project)) == ["T-2"]


def test_a_plain_revert_that_is_squashed_by_itself_is_seen_in_the_list(project):
    rebase(project)
    project.git("switch", "-qC", "night")
    undo(project, "HEAD")
    project.git("switch", "-q", "main")
    squash(project, "--no-edit")
    assert reported(main_alone(project)) == ["T-2"]
    undo(project, "HEAD")
    assert reported(project) == []


def test_a_task_that_is_only_unticked_is_not_reverted(project):
    squash(project)
    project.commit({"tasks.md": project.read("tasks.md").replace("[x]", "[ ]")}, "Once more")
    assert reported(project) == []


@pytest.mark.parametrize("by_gitaudit", [False, True])
def test_a_task_that_lands_again_is_done_once(project, by_gitaudit):
    rebase(project)
    done = project.head
    project.gitaudit("revert", "T-2") if by_gitaudit else undo(project, "HEAD")
    assert reported(project) == ["T-2"]
    project.git("cherry-pick", "-n", done, code=None)
    project.git("checkout", "HEAD", "--", "log.md", "log")
    project.git("commit", "-q", "--no-gpg-sign", "-C", done)
    clone = main_alone(project)
    assert reported(project) == reported(clone) == []
    assert attempts(clone)["T-2"] == ["done"]
    assert verify(clone.open()).violations == []
    alone = report_of(clone, revisions=("HEAD^!",))
    assert (alone.all_runs, kinds(alone)) == ([], [])


def test_reverting_gitaudits_revert_restores_the_task(project):
    rebase(project)
    project.gitaudit("revert", "T-2")
    undo(project, "HEAD")
    assert reported(main_alone(project)) == []


def test_a_second_squash_of_a_branch_only_quotes_its_records(project):
    squash(project, "--no-edit")
    first = project.head
    project.git("switch", "-q", "night")
    project.git("merge", "-q", "--no-edit", "main")
    project.commit({"mine.txt": "by hand\n"})
    project.git("switch", "-q", "main")
    squash(project, "--no-edit", "--no-gpg-sign")
    clone = main_alone(project)
    assert "Gitaudit-Run" in clone.git("log", "-1")
    assert (reported(clone), verify(clone.open()).violations) == ([], [])
    assert {each.commit for each in find_records(clone.open(), ["HEAD"])} == {first}
    alone = report_of(clone, revisions=("HEAD^!",))
    assert (alone.all_runs, kinds(alone)) == ([], [])
    assert "Agents wrote 0 of 1" in clone.gitaudit("blame", "mine.txt").stdout


@pytest.mark.parametrize("by_host", [False, True])
def test_a_squash_of_one_task_with_a_persons_work_is_not_altered_code(tmp_path, by_host):
    project = Project.create(tmp_path / "project", 1, LOOP)
    project.git("switch", "-qc", "night")
    project.commit({"mine.txt": "by hand\n"})
    project.loop()
    listed = f"Night (#1)\n\n{project.git('log', '--reverse', '--format=* %B', 'main..')}"
    project.git("switch", "-q", "main")
    squash(project, *(("-m", listed) if by_host else ("--no-edit",)))
    clone = main_alone(project)
    report = report_of(clone)
    assert ([each.code for each in report.iterations], kinds(report)) == (["unproven"], [])
    assert "Agents wrote 0 of 1" in clone.gitaudit("blame", "mine.txt").stdout


def test_reverting_one_task_of_a_squash_leaves_the_others(project):
    squash(project)
    project.git("branch", "-D", "night")
    assert "squashes T-1 with other" in project.gitaudit("revert", "T-1", code=64).stderr
    project.gitaudit("revert", "T-1", "--keep-code")
    assert reverted(main_alone(project)) == ["T-1"]


def test_a_revert_does_not_undo_a_persons_work_in_the_same_squash(tmp_path):
    project = Project.create(tmp_path / "project", 1)
    project.loop()
    project.git("reset", "-q", "--soft", project.start)
    project.commit({"mine.txt": "by hand"}, "Night (#1)")
    assert "squashes T-1 with other" in project.gitaudit("revert", "T-1", code=64).stderr


def test_a_record_from_long_before_adoption_is_found_once(clone, monkeypatch):
    monkeypatch.setattr("gitaudit.history.records._BEFORE_ADOPTION", 20)
    with Night(clone, adopt=False) as night:
        night.iteration("A", by=None)
        for _ in range(100):
            night.commit(by=None)
        night.iteration("B", by=None)
        for _ in range(10):
            night.commit(by=None)
        night.adopt()
        night.iteration("C")
    assert [each.record.task for each in find_records(clone.open(), ["HEAD"])] == ["C", "B", "A"]
