from rich.cells import cell_len

from gitaudit.history.standings import Standings
from gitaudit.history.task_history import TaskHistory
from gitaudit.views.tasks import print_tasks
from tests.support.task_lists import loaded


def test_a_title_in_wide_letters_fits_the_terminal(tmp_path, capsys, monkeypatch):
    tasks = loaded(tmp_path, {"tasks.md": f"- [ ] T-1: {'税金' * 20}\n"})
    monkeypatch.setenv("COLUMNS", "80")
    monkeypatch.setenv("NO_COLOR", "1")
    monkeypatch.setattr("sys.stdout.isatty", lambda: True)
    print_tasks(Standings(tasks, {"T-1": TaskHistory()}, {}, {}))
    row = capsys.readouterr().out.splitlines()[1]
    assert row.endswith("…") and 79 <= cell_len(row) <= 80
