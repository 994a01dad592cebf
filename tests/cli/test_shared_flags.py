"""A flag that several commands take is one flag, and means the same in each."""

import csv
import io

import click
import pytest

from gitaudit.cli.main import gitaudit
from gitaudit.cli.masking import StoresText, text_parameters
from tests.support.loops import Project

TABLES = {"report", "runs", "tasks", "log", "outline", "search", "blame"}
NOTES = {"comment list", "label list"}
READERS = {"report", "runs", "log", "outline", "search", "explore", "label export"} | NOTES
TAKEN_BY = {
    "--csv": TABLES | NOTES,
    "--until": READERS | {"verify"},
    "--task": READERS | {"show"},
    "--run": READERS | {"show", "status", "follow", "stop"},
}
WRITERS = {"steer", "commit", "log add"}  # there a flag says where to write, and filters nothing


def commands(group=gitaudit, above=""):
    context = click.Context(group)
    for name in group.list_commands(context):
        command = group.get_command(context, name)
        yield above + name, command
        if isinstance(command, click.Group):
            yield from commands(command, f"{name} ")


def test_each_flag_is_on_the_commands_that_read_and_has_one_help_text():
    for flag, expected in TAKEN_BY.items():
        helps = {
            name: option.help
            for name, command in commands()
            for option in command.params
            if flag in option.opts and name not in WRITERS
        }
        assert set(helps) == expected, flag
        assert len(set(helps.values())) == 1, flag


@pytest.mark.slow
def test_every_table_agrees_on_a_task_a_run_a_time_and_a_path(tmp_path):
    project = Project.create(tmp_path / "app", 10)
    other = Project.init(tmp_path / "other")
    for task in ("T-1", "T-10"):
        project.gitaudit(
            "run", task, "--command", 'date > $GITAUDIT_TASK; echo "<promise>DONE</promise>"'
        )
        project.gitaudit("comment", "add", task, f"=On {task}")
        project.gitaudit("label", "set", task, "solved=yes")

    def table(*arguments, clone=project):
        return list(csv.DictReader(io.StringIO(clone.gitaudit(*arguments, "--csv").stdout)))

    newest, oldest = table("runs")
    assert (oldest["about"], newest["about"]) == ("T-1 Task 1", "T-10 Task 10")
    rows = (["outline", "--kind", "prompt"], ["search", "DONE"])
    for command in (["report"], ["runs"], ["log"], *rows, *(each.split() for each in NOTES)):
        [of_task] = table(*command, "--task", "t-1")
        assert table(*command, "--run", oldest["id"]) == [of_task], command
        assert oldest["id"] in str(of_task), command
        assert table(*command, "--until", "2001-01-01") == [], command
    for command in (["report"], ["runs"], ["tasks"], *rows):
        assert table(*command, "../app", clone=other) == table(*command) != [], command
    assert table("blame", "T-1")[0]["task"] == "T-1"
    assert table("comment", "list")[0]["text"] == "'=On T-1"
    assert other.json("status", "../app", "--run", "T-1")["run"] == oldest["id"]
    assert other.json("verify", "../app") == project.json("verify")
    assert project.json("show", "--task", "T-1") == project.json("show", "T-1")
    project.gitaudit("review", "--accept-all")
    assert len(table("log", "--task", "T-1")) == len(table("log", "--run", oldest["id"])) == 2
    assert "contradicts" in project.gitaudit("tasks", "--csv", "--json", code=64).stderr


def test_each_command_that_takes_text_masks_it():
    unmasked = {
        name
        for name, command in commands()
        if text_parameters(command) and not isinstance(command, StoresText)
    }
    # The agent must get steering as it was typed. The loop masks what these two put on record.
    assert unmasked == {"steer", "commit"}
