from gitaudit.views.transcript.show_row import show_raw
from tests.support.captures import capture


def test_a_raw_stream_cannot_act_on_a_terminal(tmp_path, capsys, monkeypatch):
    stream = tmp_path / "stream.ndjson"
    stream.write_bytes(capture("claude/complete") + b"\xff \x1b]0;title\x07end\n")
    monkeypatch.setattr("sys.stdout.isatty", lambda: True)
    show_raw(str(stream))
    assert capsys.readouterr().out.endswith("\ufffd end\n")
