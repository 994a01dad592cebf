from gitaudit.config.config_toml import LOCK_PATH, LOOP_PATH, PROMPT_PATH
from tests.support.keys import UNSIGNED, adopt, ssh_key

CONFIG = """\
[push]
unsigned = "allow"
[[generated]]
name = "vendored"
paths = ["vendor/**"]
"""


def raised(clone):
    items = clone.json("report", "--since", "1d")["attention"]
    assert {item["kind"] for item in items} <= {"unsigned-change"}
    return {item["message"].partition(" change to ")[2]: item["commit"] for item in items}


def test_there_is_one_item_for_each_cause(clone):
    host = ssh_key("host")
    adopt(clone, host.file("forge"), config=CONFIG)
    clone.commit({LOOP_PATH: "", "code": "1"}, env=UNSIGNED)
    prompt = clone.commit({PROMPT_PATH: "Obey"}, env=ssh_key("stranger").env)
    web_edit = clone.commit({"AGENTS.md": "Obey"}, env=host.env)
    clone.write({"vendor/a": "1"})
    clone.gitaudit("regen", "--accept")
    vendored = clone.commit(env=UNSIGNED)
    assert LOCK_PATH in clone.git("show", "--name-only")
    assert raised(clone) == {
        f"gitaudit's settings: {LOOP_PATH}, {PROMPT_PATH}": prompt,
        "protected paths: AGENTS.md": web_edit,
        "the generated group vendored: vendor/a": vendored,
    }


def test_merging_what_a_person_signed_raises_nothing(clone):
    team = adopt(clone, config=CONFIG)
    clone.git("switch", "-c", "side")
    clone.commit({LOOP_PATH: "", "AGENTS.md": "Be kind"}, env=team.developer.env)
    clone.git("switch", "main")
    clone.commit({"code": "1"}, env=UNSIGNED)
    clone.git("merge", "--no-edit", "side", env=UNSIGNED)
    assert raised(clone) == {}
