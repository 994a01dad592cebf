import pytest

from gitaudit.commits.create import Refused
from gitaudit.config.config_toml import CONFIG_PATH, Generated, parse_config
from gitaudit.gate.judge import judge_next
from gitaudit.setup.guard import guard
from gitaudit.util.errors import GitauditError
from tests.support.keys import adopt

FILES = {"gen/a.ts": "a", "src/[id].ts": "b", "schema.sql": "c"}


def config_bytes(clone):
    return (clone.path / CONFIG_PATH).read_bytes()


def broken(clone, files):
    return [found.rule for found in judge_next(clone.open(), clone.commit(files))]


def test_a_sparse_checkout_keeps_the_config_that_it_leaves_out(clone):
    config = '[push]\nprotect = ["release/*"]\n'
    adopt(clone, FILES, config=config)
    clone.git("sparse-checkout", "set", "gen")
    guard(clone.open(), ["gen"])
    assert clone.git("show", f"HEAD:{CONFIG_PATH}").startswith(config)


def test_guard_from_a_subfolder(clone):
    adopt(clone, FILES)
    options = ("--command", "make types", "--input", "../schema.sql", "--name", "types")
    clone.gitaudit("-C", "src", "guard", "[id].ts", "../gen/", *options)
    group = Generated("types", ("src/[id].ts", "gen"), "make types", ("schema.sql",))
    assert parse_config(config_bytes(clone)).generated == (group,)
    assert clone.git("status", "--porcelain") == ""
    assert clone.json("verify")["violations"] == []
    assert broken(clone, {"gen/a.ts": "by hand"}) == ["generated-path"]


@pytest.mark.parametrize(
    "config",
    [
        "\ufeff# Mine\r\nformat = 1 # kept\r\n",
        "[log]\npath = 'log.md'",
        "[[Generated]]\nName = 'old'\nPaths = 'schema.sql'\n\n[push] # last\n",
        "generated = [{name = 'old', paths = ['schema.sql']}]\n",
    ],
)
def test_the_config_keeps_its_text(clone, config):
    adopt(clone, FILES, config=config)
    guard(clone.open(), ["gen"])
    after = config_bytes(clone)
    assert parse_config(after).generated[-1] == Generated("gen", ("gen",))
    remaining = iter(after)
    assert all(byte in remaining for byte in config.encode())
    assert after.count(b"\r\n") == (after.count(b"\n") if "\r" in config else 0)


def test_a_group_is_extended_and_twice_is_once(clone):
    adopt(clone, FILES)
    guard(clone.open(), ["gen"])
    assert guard(clone.open(), ["gen/a.ts"]).commit is None
    guard(clone.open(), ["gen"], command="make")
    guard(clone.open(), ["src/*.ts"], name="gen")
    assert parse_config(config_bytes(clone)).generated == (
        Generated("gen", ("gen", "src/*.ts"), "make"),
    )


def test_new_output_is_committed_but_an_edit_to_guarded_output_is_not_sealed(clone):
    adopt(clone, FILES)
    guard(clone.open(), ["gen"])
    clone.write({"gen/a.ts": "by hand", "out.json": "{}"})
    assert guard(clone.open(), ["out.json"], name="gen").uncommitted == ["out.json"]
    assert clone.git("status", "--porcelain") == "M gen/a.ts"
    assert broken(clone, {}) == ["generated-path"]


def test_it_works_before_init(clone):
    clone.commit(FILES)
    guard(clone.open(), ["gen"])
    assert broken(clone, {"gen/a.ts": None}) == ["generated-path"]


@pytest.mark.parametrize(
    ("path", "edits", "cause"),
    [
        ("gen/b.ts", {}, "matches no file"),
        ("*.md", {}, "rules of its own"),
        ("**/*.pub", {}, "rules of its own"),
        (".gitaudit/keys/agent", {}, "rules of its own"),
        ("gen", {CONFIG_PATH: "# Unsaved\n"}, "not committed"),
    ],
)
def test_bad_input(clone, path, edits, cause):
    adopt(clone, FILES)
    clone.write(edits)
    with pytest.raises(GitauditError, match=cause):
        guard(clone.open(), [path])


def test_words_that_the_config_cannot_hold(clone):
    adopt(clone, FILES)
    assert "UTF-8" in clone.gitaudit("guard", "gen", "--command", "caf\udce9", code=64).stderr
    clone.gitaudit("guard", "gen", "--name", "caf\udce9\nmenu")
    assert parse_config(config_bytes(clone)).generated[0].name == "caf\ufffd menu"


def test_a_developer_is_refused_and_nothing_changes(clone):
    adopt(clone, FILES).developer.configure(clone)
    head = clone.head
    with pytest.raises(Refused, match="policy-change"):
        guard(clone.open(), ["gen"])
    assert (clone.head, clone.git("status", "--porcelain")) == (head, "")
