import pytest

from gitaudit.config.config_toml import Config, Generated
from gitaudit.proof.change_digest import change_digest

CONFIG = Config(generated=(Generated("api", ("gen",)),))
LINES = "".join(f"line {number}\n" for number in range(20))
START = {"a.py": LINES, "image": b"\0one", "tasks.md": "- [ ] A\n", "log.md": "# Log\n"}
EDIT = {"a.py": LINES.replace("line 9\n", "    new\n"), "image": b"\0two", "b é\n.py": "b\n"}


def digest(clone, before, after, task_list="tasks.md"):
    base = clone.commit(before)
    clone.commit(after)
    tree = clone.git("rev-parse", "HEAD^{tree}")
    found = change_digest(clone.open(), CONFIG, task_list, base, tree)
    clone.git("rm", "-rqf", ".")
    return found


def test_the_stored_digest(clone):
    """Records hold it, so it must stay the same in every later release."""
    stored = "sha256:6b003056f04430bf58856902f7f4cf289fd75c00cad646b6119790fa34a9d01f"
    assert digest(clone, START, EDIT) == stored


def test_context_settings_and_gitaudits_own_files_do_not_matter(clone):
    first = digest(clone, START, EDIT)
    clone.git("config", "diff.suppressBlankEmpty", "true")
    clone.git("config", "diff.noprefix", "true")
    before = START | {"a.py": "top\n" + LINES.replace("line 8", ""), ".gitattributes": "* -diff\n"}
    own = dict.fromkeys(["log.md", "log/2026-01-01-log.md", "tasks.md", "gen/x"], "other\n")
    after = EDIT | own | {"a.py": before["a.py"].replace("line 9\n", "    new\n")}
    assert digest(clone, before, after) == first


@pytest.mark.parametrize(
    "other",
    [
        {"a.py": LINES.replace("line 9\n", "  new\n")},
        {"a.py": LINES.replace("line 9\n", "    new\r\n")},
        {"a.py": LINES.replace("line 8\n", "    new\n")},
        {"a.py": EDIT["a.py"].removesuffix("\n")},
        {"image": b"\0three"},
        {"b é\n.py": "c\n"},
        {"empty": ""},
    ],
)
def test_any_other_change_has_another_digest(clone, other):
    assert digest(clone, START, EDIT) != digest(clone, START, EDIT | other)


def test_a_mode_counts(clone):
    first = digest(clone, START, EDIT)
    base = clone.commit(START)
    (clone.path / "a.py").chmod(0o755)
    clone.commit(EDIT)
    tree = clone.git("rev-parse", "HEAD^{tree}")
    assert change_digest(clone.open(), CONFIG, "tasks.md", base, tree) != first


def test_a_folder_of_tickets_hides_only_tickets(clone):
    first = digest(clone, START, EDIT, "tickets")
    assert digest(clone, START, EDIT | {"tickets/1.md": "done"}, "tickets") == first
    assert digest(clone, START, EDIT | {"tickets/run.sh": "x"}, "tickets") != first
