import pytest

from gitaudit.config.config_toml import LOCK_PATH, Config, Generated
from gitaudit.gate.generated_lock import parse_lock
from gitaudit.generated.generators import GeneratorError, prove_generated, regenerate, stale_groups
from gitaudit.sandbox.wrapper import Sandbox
from tests.support.keys import adopt
from tests.support.repos import Clone

UPPER = "tr a-z A-Z < schema > gen/types"
LIKE_MAKE = f"if [ schema -nt gen/types ]; then {UPPER}; fi"
CONFIG = f"""\
[[generated]]
name = "types"
paths = ["gen"]
command = "mkdir -p gen && {UPPER}"
[[generated]]
name = "vendor"
paths = ["vendor"]
"""


def config_for(command, inputs=("schema",)):
    return Config(generated=(Generated("types", ("gen",), command, inputs),))


def regen(clone, command, timeout=60, **group):
    config = config_for(command, **group)
    return regenerate(clone.open(), config, config.generated, Sandbox(), timeout)


@pytest.fixture
def project(clone):
    clone.commit({"schema": "a\n", "gen/types": "A\n", "app": "1\n", ".gitignore": ".env\n"})
    return clone


def test_the_lock_holds_what_the_generator_wrote(project):
    project.write({"schema": "b\n"})
    result = regen(project, UPPER)
    assert (result.changed, result.hand_edits) == (["gen/types"], [])
    lock = parse_lock(project.read(LOCK_PATH).encode())
    assert lock == {"gen/types": ("100644", project.git("hash-object", "gen/types"))}
    assert project.git("diff", "--cached") == ""


def test_a_hand_edit_is_never_sealed_even_if_it_looks_fresh(project):
    project.write({"gen/types": "mine\n", "gen/extra": "mine too\n"})
    result = regen(project, LIKE_MAKE)
    assert [(found.rule, found.path) for found in result.hand_edits] == [
        ("generated-path", "gen/extra"),
        ("generated-path", "gen/types"),
    ]
    assert project.read("gen/types") == "A\n"
    assert list(parse_lock(project.read(LOCK_PATH).encode())) == ["gen/types"]
    assert project.git("show", f"{result.before}:gen/extra") == "mine too"


def test_running_the_generator_yourself_is_no_hand_edit(project):
    project.write({"schema": "b\n", "gen/types": "B\n"})
    result = regen(project, LIKE_MAKE)
    assert (result.changed, result.overwritten) == (["gen/types"], [])


def test_a_file_that_is_its_own_input_keeps_its_edits(project):
    project.write({"gen/types": "mine\n"})
    regen(project, "echo more >> gen/types", inputs=("gen/types",))
    assert project.read("gen/types") == "mine\nmore\n"


@pytest.mark.parametrize(
    ("command", "said"),
    [
        ("echo half > gen/types; echo no table >&2; exit 3", "exit code 3\n  no table"),
        ("echo half > gen/types; sleep 60", "did not end within"),
        ("echo x > app; echo x > new; rm notes", "3 files outside its paths: app, new, notes"),
        (": > .gitignore", "outside its paths: .*gitignore"),
        ("rm -r gen; echo x > gen; exit 1", "exit code 1"),
    ],
)
def test_a_bad_generator_is_named_and_changes_nothing(project, command, said):
    work = {"app": "unsaved\n", "notes": "untracked\n", ".env": "ignored\n", "gen/types": "mine\n"}
    project.write(work)
    status = project.git("status", "--porcelain")
    with pytest.raises(GeneratorError, match=said):
        regen(project, command, timeout=0.3 if "sleep" in command else 60)
    assert {path: project.read(path) for path in work} == work
    assert project.git("status", "--porcelain") == status


def test_a_file_saved_while_a_generator_failed_can_be_had_back(project):
    with pytest.raises(GeneratorError) as failure:
        regen(project, "echo saved meanwhile > app; exit 1")
    kept = failure.value.hint.partition("`git show ")[2].partition("PATH")[0]
    assert project.git("show", f"{kept}app") == "saved meanwhile"


def test_a_group_is_stale_after_its_inputs_its_files_or_a_group_that_feeds_it():
    first = Generated("first", ("gen/*.json",), "a", ("schema",))
    second = Generated("second", ("client",), "b", ("gen",))
    config = Config(generated=(first, second, Generated("vendor", ("vendor",))))
    assert stale_groups(config, ["schema"]) == [first, second]
    assert stale_groups(config, ["client/a"]) == [second]
    assert stale_groups(config, ["app", "vendor/a"]) == []


@pytest.mark.parametrize(
    ("command", "faults"),
    [
        (UPPER, []),
        ("cp schema gen/types", [("gen/types", "differs")]),
        ("true", [("gen/types", "is not written")]),
        (f"{UPPER}; touch gen/more", [("gen/more", "is not committed")]),
        (f"{UPPER}; touch stray", [("gen", "outside its paths")]),
        ("exit 1", [("gen", "exit code 1")]),
    ],
)
def test_proof_runs_from_nothing_in_a_scratch_checkout(project, command, faults):
    project.write({"schema": "unsaved\n"})
    found = prove_generated(project.open(), "HEAD", config_for(command))
    assert [(violation.rule, violation.path) for violation in found] == [
        ("generated-path", path) for path, _ in faults
    ]
    assert all(said in one.message for one, (_, said) in zip(found, faults, strict=True))
    assert project.git("status", "--porcelain") == "M schema"


def test_proof_in_a_bare_sha256_repository(tmp_path):
    clone = Clone.init(tmp_path / "work", "--object-format=sha256")
    clone.commit({"schema": "a\n", "gen/types": "wrong\n"})
    bare = clone.clone_to(tmp_path / "bare.git", "--bare", "--depth=1").open()
    assert [found.path for found in prove_generated(bare, "HEAD", config_for(UPPER))] == [
        "gen/types"
    ]


def test_regen_and_accept_give_commits_that_verify(clone):
    adopt(clone, {"schema": "a\n"}, CONFIG)
    clone.write({"vendor/lib": "1\n"})
    assert "types: ran" in clone.gitaudit("regen").stdout
    assert "regen --accept vendor" in clone.gitaudit("regen", "vendor", code=64).stderr
    assert "has a command" in clone.gitaudit("regen", "--accept", "gen/types", code=64).stderr
    assert "vendor: sealed 1 file" in clone.gitaudit("regen", "--accept").stdout
    clone.commit()
    assert clone.json("verify", "--regenerate")["violations"] == []


def test_regen_finds_the_config_that_a_sparse_checkout_leaves_out(clone):
    adopt(clone, {"schema": "a\n"}, CONFIG)
    clone.git("sparse-checkout", "set", "gen")
    assert "types: ran" in clone.gitaudit("regen").stdout
    assert set(parse_lock(clone.read(LOCK_PATH).encode())) == {"gen/types"}


def test_a_repository_that_a_generator_makes_is_refused_and_the_users_own_is_not(project):
    Clone.init(project.path / "mine").commit({"file": "text"})
    assert regen(project, UPPER).changed == []
    with pytest.raises(GeneratorError, match=r"made a git repository.*: gen/clone$"):
        regen(project, "git init -q gen/clone")
    assert project.read("mine/file") == "text"
