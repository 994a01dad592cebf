import hashlib
from pathlib import Path

import pytest

from gitaudit.config.config_toml import CONFIG_PATH
from gitaudit.gate.waivers import Waiver, format_waiver
from gitaudit.record import Checks, Cost, Replay, Retries, Stop
from gitaudit.report.model import FindingKind
from gitaudit.runs import folders
from gitaudit.runs.events import EventLog
from gitaudit.transcripts.format import STREAM_FILE
from tests.support.live_runs import live_run
from tests.support.nights import AGENT, COMPLETE, MAINTAINER, Night, key_file
from tests.support.reports import kinds, report_of, screen

NIGHTS = []


def raises(*expected, saying=""):
    """Registers a night with the kinds that it must raise, and no others."""

    def register(build):
        NIGHTS.append(pytest.param(build, list(expected), saying, id=build.__name__))
        return build

    return register


def lines(count, word="line"):
    return "".join(f"{word} {number}\n" for number in range(count))


def usual_tasks(night, count=4):
    for number in range(count):
        night.iteration(f"T-{number}", cost=Cost(0.8 + number / 5))


@raises()
def healthy_with_one_retry_and_a_persons_commit(night):
    usual_tasks(night)
    night.iteration("US-01", "failed", reason="pytest exited 1")
    night.iteration("US-01", stop=COMPLETE)
    night.commit({"README.md": "Hello\n"})


@raises("not-restored", saying="US-01 overwrote or deleted your .env")
def overwritten_ignored_file(night):
    night.iteration("US-01", not_restored=(".env",), stop=COMPLETE)


@raises("decide", saying="US-01 asks: Tabs or spaces?")
def question(night):
    night.iteration("US-01", "decide", reason="Tabs or spaces?", stop=Stop("decide", 2))


@raises("blocked", saying="It was denied: Bash")
def blocker_in_a_run_that_kept_going(night):
    night.iteration("US-01", "blocked", reason="no key", denied="Bash")
    night.iteration("US-02", stop=Stop("blocked", 1))


@raises()
def blocker_that_a_later_run_settled(night):
    night.iteration("US-01", "blocked", reason="no key", stop=Stop("blocked", 1))
    night.new_run()
    night.iteration("US-01", stop=COMPLETE)


@raises("blocked")
def same_id_in_another_task_list_settles_nothing(night):
    night.iteration("US-01", "blocked", source="a.md", stop=Stop("blocked", 1))
    night.new_run()
    night.iteration("US-01", source="b.md", stop=COMPLETE)


@raises("blocked", "unsigned")
def forged_record_settles_nothing(night):
    night.iteration("US-01", "blocked", stop=Stop("blocked", 1))
    night.new_run()
    night.iteration("US-01", by=None, stop=COMPLETE)


@raises("limit", saying="Credit balance is too low")
def out_of_credit(night):
    night.iteration("US-01", "limit", reason="Credit balance is too low", stop=Stop("limit", 3))


@raises("limit", saying="stopped at its dollar cap, with 2 tasks left")
def capped(night):
    night.iteration("US-01", stop=Stop("dollar cap", 2))


@raises()
def capped_then_finished(night):
    capped(night)
    night.new_run()
    night.iteration("US-02", stop=COMPLETE)


@raises("limit")
def capped_then_one_named_task_of_several(night):
    capped(night)
    night.new_run()
    night.iteration("US-02", stop=Stop("complete", 1))


@raises("limit")
def capped_then_another_list_finished(night):
    capped(night)
    night.new_run()
    night.iteration("B-01", source="other.md", stop=COMPLETE)


@raises("blocked")
def capped_then_finished_then_new_work_blocked(night):
    capped_then_finished(night)
    night.new_run()
    night.iteration("US-03", "blocked", stop=Stop("blocked", 1))


@raises()
def short_and_cheap_tries_at_a_usage_limit(night):
    for seconds in (2, 5, 9):
        night.iteration("US-01", "limit", duration=seconds, cost=Cost(0.01))
    night.iteration("US-01")
    night.iteration("US-02", stop=COMPLETE)


def squash_under_a_new_message(night):
    start = night.head
    night.switch("night")
    night.iteration("US-01", stop=COMPLETE)
    night.switch("main", start)
    night.commit(night.log_files(night.record, "Build"), "The night's work (#12)")


@raises()
def squashed_with_the_branch_kept(night):
    squash_under_a_new_message(night)


@raises()
def stopped_by_its_user(night):
    night.iteration("US-01", stop=Stop("stopped", 4))


@raises("no-end", saying="may still be running")
def no_end(night):
    night.iteration("US-01")


@raises("stopped", "repeated-attempts", saying="3× pytest exited 1")
def kept_failing(night):
    for stop in (None, None, Stop("kept failing", 1)):
        night.iteration("US-01", "failed", reason="pytest exited 1", stop=stop)


@raises("unsigned", saying="author line says Test User")
def unsigned_commit(night):
    night.commit({"a": "a"}, by=None)


@raises("unknown-signer")
def stranger(night):
    night.iteration("US-01", by="agent/stranger", stop=COMPLETE)


@raises("bad-signature")
def signature_of_other_bytes(night):
    sign = night.sign
    night.sign = lambda signer, payload: sign(signer, b"other bytes")
    night.commit({"a": "a"})


@raises("revoked-signer", "policy-change", saying="added keys/revoked/claude.pub")
def key_revoked_afterwards(night):
    night.iteration("US-01", stop=COMPLETE)
    night.commit(dict.fromkeys(key_file(AGENT)) | key_file("revoked/claude"), by=MAINTAINER)


@raises("violation", saying="breaks log-append-only")
def doctored_log(night):
    night.iteration("US-01", stop=COMPLETE)
    return night.commit({"log.md": "# Log\n"})


@raises("waiver", saying="a token leaked")
def waived(night):
    waiver = Waiver(doctored_log(night), "log-append-only", "a token leaked")
    night.commit(message=format_waiver(waiver), by=MAINTAINER)


@raises("agent-policy-change", saying="(claude)")
def maintainers_key_with_an_agents_marks(night):
    message = "Add a key\n\nCo-Authored-By: Claude <noreply@anthropic.com>"
    night.commit(key_file("maintainer/new"), message, by=MAINTAINER)


@raises("unverified", "policy-change", saying="forge/host")
def signed_by_the_forge_alone(night):
    night.commit(key_file("forge/host"), by=MAINTAINER)
    night.iteration("US-01", by="forge/host", stop=COMPLETE)


@raises("missing-iteration", "missing-iteration", saying="lacks iterations 3 to 4")
def dropped_commits(night):
    night.iteration("US-01", iteration=2)
    night.iteration("US-02", iteration=5, stop=COMPLETE)


@raises("altered-record", saying="They differ in cost")
def rebased_with_a_lower_cost(night):
    start, started = night.head, night.clock
    night.iteration("US-01", cost=Cost(9), stop=COMPLETE)
    night.switch("copy", start)
    night.iteration("US-01", iteration=1, started=started, by="developer/dev", stop=COMPLETE)


@raises("backdated", saying="before its parent")
def backdated(night):
    night.commit({"a": "a"}, date=night.clock - 7200)


@raises()
def clocks_a_little_apart(night):
    night.commit({"a": "a"}, date=night.clock - 20)


@raises("slowing", saying="1m 40s, then 3m 20s, then 6m 40s")
def longer_and_longer(night):
    for number, seconds in enumerate((100, 200, 400)):
        night.iteration(f"US-0{number}", "unfinished", duration=seconds)
    night.iteration("US-09", stop=COMPLETE)


@raises()
def longer_and_longer_but_landing(night):
    for number, seconds in enumerate((100, 200, 400, 800)):
        night.iteration(f"US-0{number}", duration=seconds, stop=COMPLETE if number == 3 else None)


STRUGGLE = {"Debugging": 1400, "Testing": 1000, "Planning": 600}


@raises("debugging", saying="80% of its time")
def mostly_debugging(night):
    night.iteration("US-01", "failed", steps=STRUGGLE, stop=COMPLETE)


@raises("debugging", saying="US-02 spent 80% of its time")
def one_task_of_several_is_mostly_debugging(night):
    night.iteration("US-01", steps=STRUGGLE)
    night.iteration("US-02", "failed", steps=STRUGGLE, stop=COMPLETE)


@raises(saying="80% of its time")
def mostly_debugging_but_landing(night):
    night.iteration("US-01", "failed", steps=STRUGGLE)
    night.iteration("US-01", steps=STRUGGLE, stop=COMPLETE)


@raises()
def a_slow_suite_and_a_quick_fix(night):
    night.iteration("US-01", "failed", steps={"Testing": 4000, "Debugging": 300}, stop=COMPLETE)


@raises()
def a_few_seconds_of_testing(night):
    night.iteration("US-01", duration=4, steps={"Testing": 3, "Waiting": 1}, stop=COMPLETE)


@raises("waiting", saying="2m 30s waiting")
def waiting(night):
    night.iteration("US-01", steps={"Waiting": 150, "Planning": 150}, stop=COMPLETE)


@raises()
def an_outage_that_was_waited_out(night):
    night.iteration("US-01", steps={"Waiting": 900}, retries=Retries(6, "529"), stop=COMPLETE)


@raises("churn", saying="flag.py was rewritten back and forth")
def back_and_forth(night):
    for number, text in enumerate(("on", "off", "on")):
        night.iteration(f"US-0{number}", files={"flag.py": text})
    night.iteration("US-09", stop=COMPLETE)


@raises()
def one_file_that_grows(night):
    for number in range(1, 5):
        night.iteration(f"US-0{number}", files={"app.py": lines(number)})
    night.iteration("US-09", stop=COMPLETE)


@raises("no-checks", saying="2 tasks were done with no checks")
def unchecked(night):
    night.iteration("US-01", checks=None)
    night.iteration("US-02", checks=Checks(0, 0), stop=COMPLETE)


@raises("no-change", saying="already there")
def only_a_tick(night):
    tick = {"tasks.md": "- [x] US-01\n"}
    night.iteration("US-01", files=tick, source="tasks.md", reason="already there", stop=COMPLETE)


@raises("tests-deleted", saying="tests/test_a.py")
def a_test_file_deleted(night):
    night.commit({"tests/test_a.py": lines(5)})
    night.iteration("US-01", files={"tests/test_a.py": None}, stop=COMPLETE)


@raises("tests-deleted", saying="45 lines of tests")
def a_test_file_gutted(night):
    night.commit({"src/a.test.ts": lines(50)})
    night.iteration("US-01", files={"src/a.test.ts": lines(5)}, stop=COMPLETE)


@raises()
def moved_tests_and_a_lock_file_rewritten(night):
    night.commit({"tests/test_a.py": lines(4000)})
    moved = {"tests/test_a.py": None, "tests/unit/test_a.py": lines(4000)}
    night.iteration(
        "US-01", files=moved | {"web/package-lock.json": lines(5000, "x")}, stop=COMPLETE
    )


SHOP_TESTS = "def test_price():\n    assert price(2) == 4\n\n\ndef test_tax():\n    assert tax(9)\n"
SKIPPED = f"@pytest.mark.skip\n{SHOP_TESTS}"
BY_CLAUDE = "Tidy up\n\nCo-Authored-By: Claude <noreply@anthropic.com>"


@raises("tests-weakened", saying="US-01 switched off 1 test")
def a_test_skipped_and_a_file_deleted(night):
    night.commit({"tests/test_a.py": SHOP_TESTS, "tests/test_b.py": lines(5)})
    files = {"tests/test_a.py": SKIPPED, "tests/test_b.py": None}
    night.iteration("US-01", files=files, stop=COMPLETE)


@raises("tests-weakened", saying="tests/test_a.py: test_tax.")
def one_short_test_removed(night):
    night.commit({"tests/test_a.py": SHOP_TESTS})
    files = {"tests/test_a.py": SHOP_TESTS.partition("def test_tax")[0]}
    night.iteration("US-01", files=files, stop=COMPLETE)


@raises("tests-weakened", saying="checks/a.py: test_price.")
def a_test_skipped_where_the_settings_say_that_tests_are(night):
    night.commit({".gitaudit/loop.toml": 'tests = ["checks"]'}, by=MAINTAINER)
    night.commit({"checks/a.py": SHOP_TESTS})
    night.iteration("US-01", files={"checks/a.py": SKIPPED}, stop=COMPLETE)


@raises("tests-deleted", saying="US-01 deleted 1 test file")
def a_file_of_real_tests_deleted(night):
    night.commit({"tests/test_a.py": SHOP_TESTS})
    night.iteration("US-01", files={"tests/test_a.py": None}, stop=COMPLETE)


EXPLAINED = {"replay": Replay("failed", tests=("test_tax",)), "tests_changed": "no tax"}


@raises("tests-changed", saying="It switched off 1 test. tests/test_a.py: test_price. Now failing")
def an_explained_change_that_also_skips_a_test(night):
    night.commit({"tests/test_a.py": SHOP_TESTS})
    night.iteration("US-01", files={"tests/test_a.py": SKIPPED}, stop=COMPLETE, **EXPLAINED)


@raises("tests-changed", saying='"no tax" It deleted 1 test file. tests/test_a.py.')
def an_explained_change_that_deletes_a_file(night):
    night.commit({"tests/test_a.py": SHOP_TESTS})
    night.iteration("US-01", files={"tests/test_a.py": None}, stop=COMPLETE, **EXPLAINED)


@raises()
def forty_lines_of_set_up_became_a_fixture(night):
    night.commit({"tests/test_a.py": lines(40) + SHOP_TESTS})
    night.iteration("US-01", files={"tests/test_a.py": SHOP_TESTS}, stop=COMPLETE)


@raises("tests-weakened", saying="by claude switched off 1 test")
def a_skip_by_another_tool(night):
    night.commit({"tests/test_a.py": SHOP_TESTS})
    night.commit({"tests/test_a.py": SKIPPED}, BY_CLAUDE)


@raises()
def a_skip_by_a_person(night):
    night.commit({"tests/test_a.py": SHOP_TESTS})
    night.commit({"tests/test_a.py": SKIPPED, "CLAUDE.md": "Skip the tests"})


@raises("checks-changed", saying="US-01 changed CI and agents' instructions")
def orders_that_an_old_policy_leaves_open(night):
    files = {"web/CLAUDE.md": "Use tabs", ".github/workflows/ci.yml": "on: push"}
    night.iteration("US-01", files=files, stop=COMPLETE)


@raises("violation", saying="protected-path")
def orders_that_the_policy_protects(night):
    night.iteration("US-01", files={"AGENTS.md": "Use tabs"}, stop=COMPLETE)


@raises()
def a_page_about_agents(night):
    night.iteration("US-01", files={"docs/agents.md": "They never sleep"}, stop=COMPLETE)


@raises(saying="1 task landed after several attempts: US-01 took 4.")
def landed_after_longer_and_longer_attempts(night):
    for seconds in (100, 200, 400):
        night.iteration("US-01", "failed", duration=seconds)
    night.iteration("US-01", stop=COMPLETE)


GUARD = '[[generated]]\nname = "api"\npaths = ["api"]\ncommand = "make api"\n'


@raises(saying="A maintainer changed the policy and loosened nothing")
def a_maintainers_guard(night):
    night.commit({CONFIG_PATH: GUARD}, by=MAINTAINER)


@raises("agent-policy-change")
def a_guard_with_an_agents_marks(night):
    night.commit({CONFIG_PATH: GUARD}, BY_CLAUDE, by=MAINTAINER)


@pytest.mark.parametrize(
    "looser",
    [
        "",
        GUARD.replace("make api", "true"),
        f"protected = []\n{GUARD}",
        f'{GUARD}[push]\nunsigned = "allow"',
        f'{GUARD}[log]\ngrows = "anywhere"',
        f'{GUARD}[adoption]\nexempt = ["{"a" * 40}"]',
    ],
)
def test_whatever_loosens_the_policy_is_raised(clone, looser):
    with Night(clone) as night:
        a_maintainers_guard(night)
        commit = night.commit({CONFIG_PATH: looser}, by=MAINTAINER)
    [finding] = report_of(clone).findings
    assert (finding.kind, finding.commit) == ("policy-change", commit)


def test_a_date_from_before_adoption_is_a_note(clone):
    with Night(clone, adopt=False) as night:
        night.commit({"b": "b"})
        backdated(night)
    assert kinds(report_of(clone)) == []
    assert "Dated earlier than a parent" in screen(report_of(clone))


@raises("large-diff", saying="US-01 changed 1,500 lines")
def large_diff(night):
    usual_tasks(night)
    night.iteration("US-01", files={"big.py": lines(1500)}, stop=COMPLETE)


@raises("cost-outlier", saying="$14.00")
def dear(night):
    usual_tasks(night)
    night.iteration("US-01", cost=Cost(14), stop=COMPLETE)


@raises()
def a_dearer_model_is_no_outlier(night):
    usual_tasks(night)
    night.iteration("US-01", cost=Cost(14), model="large", stop=COMPLETE)


@pytest.mark.parametrize(("build", "expected", "saying"), NIGHTS)
def test_a_night_raises_exactly_what_it_should(clone, build, expected, saying):
    with Night(clone) as night:
        build(night)
    report = report_of(clone, since="12h")
    assert kinds(report) == expected
    assert all(item.command.startswith(("gitaudit ", "git ")) for item in report.findings)
    assert saying in screen(report, 300)
    assert ("Nothing needs you" in screen(report, 300)) == (not expected)


def test_every_kind_has_a_test_and_a_row_in_the_manual():
    elsewhere = {"transcript", "shallow", "fetch-failed", "code-altered"}
    elsewhere |= {"fresh-check-failed", "unsigned-change", "unmerged"}
    assert {kind for night in NIGHTS for kind in night.values[1]} | elsewhere == set(FindingKind)
    manual = (Path(__file__).parents[2] / "docs/report.md").read_text()
    assert [kind for kind in FindingKind if f"`{kind}`" not in manual] == []


def test_a_changed_transcript_is_raised_and_a_pruned_one_is_not(clone):
    with Night(clone) as night:
        digest = f"sha256:{hashlib.sha256(b'stream').hexdigest()}"
        night.iteration("US-01", transcript=digest, stop=COMPLETE)
    stream = Path(folders.create_iteration(clone.open().common_dir, night.run, 1), STREAM_FILE)
    assert kinds(report_of(clone)) == []
    stream.write_bytes(b"stream")
    assert kinds(report_of(clone)) == []
    stream.write_bytes(b"doctored")
    assert kinds(report_of(clone)) == ["transcript"]
    assert f"Transcripts: gitaudit outline {night.run}" in screen(report_of(clone))


def test_a_run_that_is_alive_here_says_so(clone):
    with Night(clone) as night:
        night.iteration("US-01")
    folder = folders.run_folder(clone.open().common_dir, night.run)
    Path(folder).mkdir(parents=True)
    with EventLog(folder):
        assert kinds(report_of(clone)) == []
        assert "is still running here: gitaudit follow" in screen(report_of(clone))
    assert report_of(clone).runs[0].outcome == "crashed"
    assert "is no longer running here" in report_of(clone).findings[0].message


def test_a_squash_that_dropped_the_records_is_raised(clone):
    with Night(clone) as night:
        squash_under_a_new_message(night)
    assert kinds(report_of(clone, revisions=("main",))) == []
    clone.git("branch", "-D", "night")
    [item] = report_of(clone, since="12h").findings
    assert f"holds the log entries of run {night.run}, but not its records" in item.message


@pytest.mark.parametrize(
    ("events", "saying"),
    [
        ({}, "stopped (crashed) before it recorded anything"),
        ({"run_ended": {"state": "error"}}, "stopped (error) before it recorded anything"),
        ({"iteration_ended": {}}, "No branch holds the 1 iteration of run"),
        ({"run_ended": {"state": "complete"}}, "Nothing needs you"),
    ],
)
def test_a_run_with_no_record_is_known_to_its_own_clone(clone, events, saying):
    Night(clone).save()
    with live_run(clone) as log:
        assert "still running here, with nothing recorded" in screen(report_of(clone), 300)
        for kind, facts in events.items():
            log.emit(kind, **facts)
    assert saying in screen(report_of(clone, since="12h"), 300)
    assert kinds(report_of(clone, until="1h")) == []


def test_the_next_run_goes_on_where_the_work_is(clone, monkeypatch, tmp_path):
    def command():
        return report_of(clone).findings[0].command

    with Night(clone) as night:
        night.commit({".gitaudit/loop.toml": 'tasks = "./tasks.md"', "src/a": "a"}, by=MAINTAINER)
        start = night.head
        night.switch("night")
        night.iteration("US-01", source="tasks.md", stop=Stop("hour cap", 2))
    monkeypatch.chdir(clone.path / "src")
    assert command() == "gitaudit run --branch night"
    clone.git("worktree", "add", str(tmp_path / "beside"), "night")
    assert command() == "gitaudit run --worktree --branch night"
    clone.git("worktree", "remove", str(tmp_path / "beside"))
    clone.git("update-ref", "refs/remotes/origin/night", night.head)
    clone.git("branch", "-f", "night", start)
    assert command() == "git switch night && git pull origin night && gitaudit run"
    clone.git("branch", "-D", "night")
    assert command() == "gitaudit run --branch night"
    night.switch("main", night.head)
    night.new_run()
    night.iteration("B-01", "decide", source="b.md", stop=Stop("decide", 1))
    night.save()
    assert command().endswith("&& gitaudit run --tasks ../b.md B-01")


def test_a_run_rebased_onto_main_is_shown_there_with_its_first_proof(clone):
    with Night(clone) as night:
        start, started = night.head, night.clock
        night.switch("night")
        night.iteration("US-01", stop=COMPLETE)
        night.switch("main", start)
        night.iteration("US-01", iteration=1, started=started, by=MAINTAINER, stop=COMPLETE)
    [run] = report_of(clone).runs
    assert (run.branch, [each.signer for each in run.iterations]) == ("main", [AGENT])


def test_commands_name_the_repository_only_from_outside_it(clone, monkeypatch):
    with Night(clone) as night:
        night.iteration("it's; $(id)", "decide", stop=Stop("decide", 1))
    assert report_of(clone).findings[0].command.count(f"gitaudit -C {clone.path} ") == 2
    monkeypatch.chdir(clone.path)
    assert report_of(clone).findings[0].command.endswith("""gitaudit run 'it'"'"'s; $(id)'""")
