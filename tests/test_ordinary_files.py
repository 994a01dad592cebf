"""Settings, keys and steering, as editors and people really save them, read like clean files."""

import re
from pathlib import Path

import pytest

from gitaudit.config.config_toml import CONFIG_PATH, LOOP_PATH, parse_config
from gitaudit.config.loop_toml import parse_settings
from gitaudit.review.checklist import parse_checklist
from gitaudit.signing.keyring import Keyring
from gitaudit.signing.public_keys import read_public_keys
from gitaudit.util.errors import GitauditError
from tests.support.loops import HONEST, NO_SANDBOX, Project

SAVED = {
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "bom": lambda text: "\ufeff" + text,
    "notepad": lambda text: "\ufeff" + text.rstrip("\n").replace("\n", "\r\n"),
    "mixed line ends": lambda text: text.replace("\n", "\r\n", 2),
    "empty lines around": lambda text: f"\n\n{text}\n \n",
    "trailing spaces": lambda text: text.replace("\n", " \t\n"),
    "indented": lambda text: re.sub(r"(?m)^(?=.)", "  ", text),
}
TYPED = {
    "upper-case keys": lambda text: re.sub(r"(?m)^[\[\w]+", lambda key: key[0].upper(), text),
    "hyphens in keys": lambda text: re.sub(r"(?m)^(\w+)_", r"\1-", text),
    "single quotes": lambda text: text.replace('"', "'"),
    "no spaces": lambda text: text.replace(" = ", "="),
    "one item without brackets": lambda text: re.sub(r'\[(".*")\]', r"\1", text),
}
SETTINGS = {
    parse_config: """\
protected = ["docs/café.md"]
[log]
grows = "top"
rotate_at = "1MB"
[[generated]]
name = "types"
paths = ["gen/**"]
""",
    parse_settings: """\
agent = "codex"
checks = ["echo café"]
keep_going = true
[caps]
dollars = 12.5
check_timeout = "90s"
""",
    parse_checklist: """\
[[question]]
id = "in-scope"
text = "Is the café still open?"
""",
}
KEYS = Path(__file__).parent / "data" / "signatures"


@pytest.mark.parametrize("habit", SAVED | TYPED)
@pytest.mark.parametrize("read", SETTINGS)
def test_settings(read, habit):
    clean = SETTINGS[read]
    found = read((SAVED | TYPED)[habit](clean).encode())
    assert found == read(clean.encode())
    assert "café" in repr(found)


@pytest.mark.parametrize(
    ("spoil", "says"),
    [
        (lambda text: text.encode("utf-16"), "is not UTF-8"),
        (lambda text: text.encode("cp1252"), "is not UTF-8"),
        (lambda text: re.sub('"(.*?)"', r"“\1”", text).encode(), "straight quotes"),
        (lambda text: text.replace("= ", "=\xa0").encode(), r"line \d"),
        (lambda text: f"```toml\n{text}```\n".encode(), "line 1"),
    ],
    ids=["utf-16", "windows-1252", "curly quotes", "no-break space", "pasted with its fence"],
)
@pytest.mark.parametrize("read", SETTINGS)
def test_settings_that_cannot_be_read_are_refused_with_the_cause(read, spoil, says):
    with pytest.raises(GitauditError) as refusal:
        read(spoil(SETTINGS[read]))
    assert re.search(rf"(?s)\.toml.*{says}", f"{refusal.value.message} {refusal.value.hint}")


@pytest.mark.parametrize(
    ("read", "right", "wrong", "line"),
    [
        (parse_config, "rotate_at", "rotat_at", 4),
        (parse_config, "generated", "genrated", 5),
        (parse_settings, "checks", "check", 2),
        (parse_settings, "dollars", "dolars", 5),
        (parse_checklist, "text", "txt", 3),
    ],
)
def test_a_misspelt_key_gets_its_line_and_the_nearest_right_one(read, right, wrong, line):
    with pytest.raises(GitauditError, match=rf"line {line}: \S*{wrong} ") as refusal:
        read(SAVED["notepad"](SETTINGS[read].replace(right, wrong)).encode())
    assert refusal.value.hint == f"Did you mean {right}?"


@pytest.mark.parametrize("habit", SAVED)
@pytest.mark.parametrize("name", ["ed25519.pub", "ed25519.asc"])
def test_keys(name, habit):
    clean = (KEYS / name).read_text()
    saved = SAVED[habit](clean).encode()
    [fingerprint] = read_public_keys(clean.encode(), name).fingerprints
    assert read_public_keys(saved, name).fingerprints == [fingerprint]
    assert [key.fingerprint for key in Keyring({f"agent/{name}": saved}).keys] == [fingerprint]


@pytest.mark.parametrize("encoding", ["utf-16", "cp1252"])
def test_steering_in_another_encoding_is_refused_and_kept(tmp_path, encoding):
    project, saved = Project.create(tmp_path / "app"), "Keep the café.\r\n".encode(encoding)
    project.write({"STEERING.md": saved})
    assert (
        "STEERING.md is not UTF-8" in project.gitaudit("run", "--command", HONEST, code=64).stderr
    )
    assert (project.path / "STEERING.md").read_bytes() == saved


def test_a_night_on_files_from_notepad(tmp_path):
    notepad = SAVED["notepad"]
    files = {
        CONFIG_PATH: 'Protected = "T-2.txt"\n',
        LOOP_PATH: f"{NO_SANDBOX}[Caps]\nAttempts = 1\n",
        "log.md": "# Log\n",
    }
    project = Project.create(tmp_path / "app", files={k: notepad(v) for k, v in files.items()})
    project.write({"STEERING.md": notepad("Keep the café.\n\n- Use Postgres\n")})
    project.loop(f'cat > "{tmp_path}/$GITAUDIT_TASK"; {HONEST}', code=5)
    assert project.story() == ["T-1 done", "T-2 refused"]
    prompt = (tmp_path / "T-1").read_bytes().decode()
    assert "Keep the café.\n\n- Use Postgres" in prompt
    assert "\ufeff" not in prompt
    project.assert_sound()


def test_a_cap_outside_its_table_is_told_where_to_go():
    with pytest.raises(GitauditError, match="line 2: max_iterations ") as refusal:
        parse_settings(b'agent = "codex"\nmax_iterations = 10\n')
    assert refusal.value.hint == "Did you mean iterations, under [caps]?"
