import os

from gitaudit.agents.adapters.copilot import USAGE_FILE
from tests.support.captures import replay


def test_a_usage_file_that_is_a_pipe_is_not_waited_for(tmp_path):
    os.mkfifo(tmp_path / USAGE_FILE)
    assert replay("copilot/decoy", tmp_path)[1].tokens is None
