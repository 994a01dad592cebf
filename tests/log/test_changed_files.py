from types import SimpleNamespace

from gitaudit.git.diff import FileChange, TreeEntry
from gitaudit.log.changed_files import changed_files_line, files_changed_by
from gitaudit.log.entries import format_entry

FILE = TreeEntry("100644", "a" * 40)


def entry(number, *changes):
    actions = f"Added a cart.\n{changed_files_line(changes)}"
    fields = {"Harness": f"gitaudit, run r, iteration {number}", "Actions": actions}
    return f"{format_entry(0, 'claude', None, fields)}\n".encode()


def test_an_entry_gives_back_its_own_files_and_not_the_agents_words():
    changes = [
        FileChange("a b.py", None, FILE),
        FileChange("c", FILE, None),
        FileChange("d", None, FILE),
    ]
    log = entry(1, *changes) + entry(10, FileChange("e", FILE, FILE))
    found = [files_changed_by(SimpleNamespace(run="r", iteration=n), log) for n in (1, 10, 2)]
    assert found == [{"a b.py", "c", "d"}, {"e"}, set()]
