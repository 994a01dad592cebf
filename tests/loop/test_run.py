"""The main path of `gitaudit run`, and what it makes sure of first."""

import hashlib
import json
import re
import shutil

import pytest

from gitaudit.config.config_toml import LOOP_PATH
from gitaudit.record import Checks, Cost, Stop
from gitaudit.signing import key_store
from gitaudit.transcripts.format import STREAM_FILE
from gitaudit.util.errors import GitauditError
from tests.support.loops import DONE, HONEST, WORK, Project, checklist, notices
from tests.support.repos import Clone
from tests.support.scripted_agent import command_line


@pytest.fixture
def project(tmp_path):
    return Project.create(tmp_path / "work")


def test_each_task_lands_in_one_signed_commit_with_its_tick_and_entry(tmp_path):
    project = Project.create(tmp_path / "work", loop="", kind="openpgp")
    project.gitaudit("install-hooks")
    arguments = ("--agent", "claude", "--command", command_line(claude=True), "--check", "true")
    output = project.gitaudit("run", *arguments).stdout
    first, second = project.records()
    assert project.git("log", "-2", "--format=%s").split("\n") == ["T-2: Task 2", "T-1: Task 1"]
    assert project.changed() == ["log.md", "tasks.md", f"work/T-2/{second.run}-2"]
    assert project.read("tasks.md") == checklist(2).replace("[ ]", "[x]")
    assert (first.stop, second.stop) == (None, Stop("complete", 0))
    assert (first.checks, first.source, first.model) == (Checks(1, 1), "tasks.md", "scripted")
    assert isinstance(first.cost, Cost)
    assert "- **Actions**: wrote a file (scripted)" in project.read("log.md")
    assert project.git("log", "-1", "--format=%GF") == project.team.agent.fingerprint
    assert re.search(
        r"on main · sandbox: bubblewrap.*Caps: iterations 50.*T-1  Task 1", output, re.S
    )
    project.assert_sound()


def test_the_agent_gets_its_variables_and_leaves_a_stream_and_screenshots(project):
    facts = 'echo "$GITAUDIT_RUN $GITAUDIT_ITERATION $GITAUDIT_TASK" > facts'
    shots = '(cd "$GITAUDIT_ARTIFACTS"; mkdir phone; touch home.png notes.txt phone/cart.JPG)'
    project.loop(f"cat > prompt; {facts}; {shots}; {DONE}")
    record = project.records()[-1]
    assert project.read("facts") == f"{record.run} 2 T-2\n"
    assert "T-2: Task 2" in project.read("prompt")
    assert "T-1: Task 1 (done)" in project.read("prompt")  # the log's tail
    assert "- **Screenshots**: home.png, phone/cart.JPG\n" in project.read("log.md")
    stream = project.path / ".git/gitaudit/runs" / record.run / "2" / STREAM_FILE
    assert record.transcript == f"sha256:{hashlib.sha256(stream.read_bytes()).hexdigest()}"


def test_a_failed_attempt_commits_its_entry_alone_and_the_next_goes_on_from_it(project):
    check = 'test "$(wc -l < T-1.txt)" = 2 || { echo one line short; exit 3; }'
    project.loop(f"cat > prompt; {HONEST}", "T-1", checks=(check,))
    failed, done = project.records()
    assert (failed.status, failed.checks, done.checks) == ("failed", Checks(0, 1), Checks(1, 1))
    assert project.changed("HEAD^") == ["log.md"]
    assert project.git("rev-parse", failed.attempt_ref) == failed.kept
    assert project.git("show", f"{failed.kept}:T-1.txt") == "1"
    assert project.read("T-1.txt") == "1\n2\n"
    assert re.search("did not land.*exit code 3\none line short", project.read("prompt"), re.S)
    assert done.stop == Stop("complete", 1)
    project.assert_sound()


def test_a_later_run_goes_on_from_kept_work_over_the_users_commits(project):
    project.loop(WORK, iterations=1, code=1)
    project.commit({"theirs": "kept\n"})
    project.loop(HONEST, "T-1")
    assert (project.read("T-1.txt"), project.read("theirs")) == ("1\n1\n", "kept\n")


def test_deleting_the_attempt_ref_starts_the_task_afresh(project):
    project.loop(WORK, iterations=1, code=1)
    project.git("update-ref", "-d", project.records()[0].attempt_ref)
    project.loop(HONEST, "T-1")
    assert project.read("T-1.txt") == "1\n"


def test_the_next_attempt_hears_why_a_task_was_reverted(project):
    project.loop(HONEST, "T-1")
    project.gitaudit("revert", "T-1", "--reason", "It broke the login")
    project.loop(f"cat > prompt; {DONE}", "T-1")
    assert re.search("was then reverted:.*It broke the login.*# How", project.read("prompt"), re.S)


def test_ticks_that_change_the_files_length(tmp_path):
    stories = [{"id": f"US-{n}", "title": "Story", "passes": False} for n in (1, 2, 3)]
    prd = json.dumps({"userStories": stories})
    project = Project.create(tmp_path / "work", files={"tasks.md": None, "prd.json": prd})
    project.loop()
    assert project.read("prd.json") == prd.replace("false", "true")


def test_done_needs_a_change_and_no_change_needs_none(project):
    no_change = "echo '<promise>NO-CHANGE:it is there</promise>'"
    project.loop(f'if [ "$GITAUDIT_ITERATION" = 1 ]; then {DONE}; else {no_change}; fi', "T-1")
    assert project.story() == ["T-1 unfinished", "T-1 done"]
    assert project.records()[1].reason == "no change needed: it is there"
    assert project.changed() == ["log.md", "tasks.md"]


def test_a_name_is_matched_whole_and_a_wrong_one_lists_near_ones(tmp_path):
    tickets = {
        "tickets/US-010-later.md": "# US-010: Later\n\nAfter US-01.\n",
        "tickets/US-01-first.md": "# US-01: First\n",
    }
    project = Project.create(tmp_path / "work", files={"tasks.md": None, **tickets})
    with pytest.raises(GitauditError, match="US-02 is not a task") as refusal:
        project.loop(HONEST, "US-02")
    assert "US-01" in refusal.value.hint
    project.loop(HONEST, "US-01")
    project.loop()
    project.loop()
    assert project.story() == ["US-01 done", "US-010 done"]


def test_ids_start_again_with_a_new_list_which_is_committed_as_the_user(project):
    project.loop(WORK, iterations=1, code=1)
    project.write({"next.md": "- [ ] T-1: Something else\n"})
    project.loop(tasks="next.md")
    assert project.git("log", "-1", "--format=%s|%an", "HEAD^") == "Add the task list|Test User"
    assert project.read("T-1.txt") == "1\n"  # not the other list's kept work
    project.assert_sound()


def test_a_tick_changes_one_byte_whatever_the_line_endings(tmp_path):
    saved = b"\xef\xbb\xbf- [ ] T-1: One  \r\n* [ ] T-2: Two"
    project = Project.create(tmp_path / "work", files={"tasks.md": saved})
    project.loop(HONEST, "T-2")
    assert (project.path / "tasks.md").read_bytes() == saved.replace(b"* [ ]", b"* [x]")


def test_autocrlf_does_not_put_carriage_returns_in_the_commit(project):
    project.git("config", "core.autocrlf", "true")
    project.write({"tasks.md": None, "log.md": None})
    project.git("checkout", ".")
    project.loop()
    assert b"\r" not in project.open().objects.blob("HEAD:tasks.md")
    project.assert_sound()


def test_the_loop_rotates_the_log_and_loses_no_entry(tmp_path):
    project = Project.create(tmp_path / "work", 6, config='[log]\nrotate_at = 600\ngrows = "top"\n')
    project.loop()
    (archive,) = (project.path / "log").iterdir()
    assert (archive.read_text() + project.read("log.md")).count("**Harness**") == 6
    project.assert_sound()


def test_sha256_and_a_log_that_does_not_exist_yet(tmp_path):
    config = '[log]\npath = "notes/agents.md"\n'
    project = Project.create(
        tmp_path / "work", init=["--object-format=sha256"], config=config, kind="openpgp"
    )
    project.loop(f'[ "$GITAUDIT_ITERATION" = 1 ] && {WORK} || {{ {HONEST}; }}')
    assert project.story() == ["T-1 unfinished", "T-1 done", "T-2 done"]
    assert project.read("notes/agents.md").count("**Harness**") == 3
    project.assert_sound()


def test_ndjson_prints_events_and_nothing_else(project):
    output = project.gitaudit("run", "--ndjson", "--command", HONEST, "-n", "1", code=1).stdout
    events = [json.loads(line) for line in output.splitlines()]
    assert [event["seq"] for event in events] == list(range(1, len(events) + 1))
    assert (events[0]["kind"], events[-1]["state"]) == ("run_started", "cap")


def test_a_dry_run_says_what_would_happen_and_changes_nothing(project):
    project.append("tasks.md", "- [ ] T-3: New\n")
    events = project.loop(dry_run=True, branch="night", checks=("touch litter; false",))
    assert "3 tasks to do" in notices(events)
    assert "The checks already fail" in notices(events)
    assert project.git("status", "--porcelain", "--branch") == "## main\n M tasks.md"
    assert project.head == project.start
    assert not list((project.path / ".git/gitaudit/runs").iterdir())


def remove_agent_key(project):
    shutil.rmtree(key_store.keys_folder())


@pytest.mark.parametrize(
    ("prepare", "options", "message"),
    [
        (lambda project: project.write({"mine": ""}), {}, "not committed:\n  mine"),
        (lambda project: project.append(LOOP_PATH, "#"), {}, "not committed:\n  .gitaudit"),
        (lambda project: project.git("switch", "--detach"), {}, "on no branch"),
        (lambda project: project.write({".git/MERGE_HEAD": project.head}), {}, "a merge is in"),
        (remove_agent_key, {}, "no key for command"),
        (None, {"command": "no-such-agent --fast"}, "no-such-agent is not a program"),
        (None, {"command": None, "agent": "cursor"}, "is not on PATH"),
        (None, {"agent": "clod"}, "no agent is called"),
        (None, {"branch": "a..b"}, "cannot be a branch"),
        (None, {"push": True}, "cannot reach the remote origin"),
        (
            lambda project: project.write({".git/info/exclude": "t.md", "t.md": "- [ ] One\n"}),
            {"tasks": "t.md"},
            "git ignores t.md",
        ),
    ],
)
def test_what_is_refused_before_anything_is_spent(tmp_path, prepare, options, message):
    project = Project.create(tmp_path / "work", loop="")
    if prepare:
        prepare(project)
    before = project.git("status", "--porcelain", "--branch")
    with pytest.raises(GitauditError, match=message):
        project.loop(**options)
    assert (project.head, project.git("status", "--porcelain", "-b")) == (project.start, before)


@pytest.mark.parametrize(("unconfined", "bypasses"), [(False, False), (True, True)])
def test_with_no_sandbox_only_unconfined_gives_the_bypass_flag(
    tmp_path, monkeypatch, unconfined, bypasses
):
    project = Project.create(tmp_path / "work", 1, loop="")
    denial = {"tool_name": "Bash", "tool_use_id": "1", "tool_input": {"command": "curl x"}}
    result = {"type": "result", "result": "<promise>DONE</promise>", "permission_denials": [denial]}
    programs = Clone(tmp_path / "bin")
    programs.write({"codex": '#!/bin/sh\necho "$@" > flags\n', "bwrap": "#!/bin/sh\nexit 1\n"})
    programs.write({"claude": f"#!/bin/sh\necho '{json.dumps(result)}'; touch work\n"})
    for program in programs.path.iterdir():
        program.chmod(0o755)
    monkeypatch.setenv("PATH", str(programs.path), prepend=":")
    events = project.loop(None, agent="codex", unconfined=unconfined, iterations=1, code=1)
    assert "No sandbox" in notices(events)
    assert ("bypass" in project.git("show", f"{project.records()[0].kept}:flags")) == bypasses
    project.loop(None, agent="claude")
    assert project.records()[-1].denied == "Bash(curl x)"


def test_the_sandbox_keeps_the_agent_and_the_checks_from_the_keys_and_from_git(tmp_path):
    project = Project.create(tmp_path / "work", 1, loop="")
    shut_out = f"! cat {project.team.agent.signing_key} && ! touch .git/mine"
    project.loop(f"{{ {shut_out}; }} 2>&1 && {{ {HONEST}; }}", checks=(shut_out,))
    assert project.story() == ["T-1 done"]


def test_naming_a_task_that_is_done_says_so_and_hides_no_earlier_run(tmp_path):
    project = Project.create(tmp_path / "work")
    project.loop(HONEST, "T-1")
    assert project.loop(HONEST, "T-1")[-1]["message"] == "1 task done already"
    assert project.records()[0].run in project.gitaudit("status").stdout


def test_why_a_task_was_reverted_reaches_every_later_attempt(tmp_path):
    project = Project.create(tmp_path / "work", 1)
    project.loop()
    project.gitaudit("revert", "T-1", "--reason", "It broke login")
    project.loop("true", iterations=3, code=5)  # these entries push the revert's out of the tail
    project.loop(f"cat > {tmp_path}/prompt", iterations=1, code=1)
    assert "It broke login" in (tmp_path / "prompt").read_text()


def test_no_entry_is_added_to_a_log_in_utf_16(tmp_path):
    log = "# Log\n".encode("utf-16")
    project = Project.create(tmp_path / "work", files={"log.md": log})
    with pytest.raises(GitauditError, match=r"log\.md is not UTF-8"):
        project.loop()
    for command in (("log", "add", "--intent", "Try"), ("commit", "T-1", "--reason", "Done")):
        assert "log.md is not UTF-8" in project.gitaudit(*command, code=64).stderr
    assert (project.path / "log.md").read_bytes() == log


def test_a_check_with_an_accent_runs_in_an_ascii_locale(tmp_path):
    project = Project.create(tmp_path / "work", 1, 'checks = ["grep -q café loop"]\n')
    project.commit({"loop": "café\n"})
    project.gitaudit("run", "--command", HONEST, env={"LC_ALL": "C", "PYTHONUTF8": "0"})
    assert project.story() == ["T-1 done"]


@pytest.mark.parametrize("mark", ["--assume-unchanged", "--skip-worktree"])
@pytest.mark.parametrize("check", ["true", "false"])
def test_an_edit_that_git_is_told_to_overlook_survives_a_run(tmp_path, mark, check):
    project = Project.create(tmp_path / "work", files={"conf": "base\n"})
    project.write({"conf": "my local edit\n"})
    project.git("update-index", mark, "conf")
    marks = project.git("ls-files", "-v", "conf")

    project.loop(checks=(check,), attempts=2, code=0 if check == "true" else 5)

    assert project.read("conf") == "my local edit\n"
    assert project.git("show", "HEAD:conf") == "base"
    assert project.git("ls-files", "-v", "conf") == marks
    project.assert_sound()
