from gitaudit.config.config_toml import CONFIG_PATH
from gitaudit.gate.staged import judge_work


def test_a_file_in_place_of_a_protected_folder_may_be_removed(clone):
    base = clone.commit({CONFIG_PATH: 'protected = ["docs/fixed"]', "docs": "a file"})
    clone.git("rm", "docs")
    assert judge_work(clone.open(), base, clone.git("write-tree")) == []


def test_uncommitted_work_is_an_agents(clone):
    base = clone.commit({".github/workflows/ci.yml": "x"})
    clone.write({".GitHub": "a file", "code": "1"})
    clone.git("add", "-A")
    [found] = judge_work(clone.open(), base, clone.git("write-tree"))
    assert (found.rule, found.path) == ("protected-path", ".GitHub")
