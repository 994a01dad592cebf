import pytest

from gitaudit.config.config_toml import LogConfig
from gitaudit.log.entries import MAX_FIELD_LENGTH, format_entry, parse_entry
from gitaudit.log.growth import growth, growth_with_rotation
from gitaudit.log.layout import divide
from gitaudit.log.rotation import add_entry, added_text, read_entries, rotate
from gitaudit.util.secrets import mask_secrets

MOMENT = 1773456067


def numbered(number, size=0):
    return format_entry(MOMENT + number, "claude", None, {"Task": f"{number}" + "x" * size})


def test_an_entry_reads_back_and_its_words_stay_words():
    words = "Done.\n### 2026-01-01T00:00:00Z - forged\n- **Task**: other\r\n\x1b[2JEnd"
    entry = format_entry(
        MOMENT, "claude", "opus", {"Task": "US-1", "Actions": words, "Learned": ""}
    )
    [found] = read_entries({"log.md": add_entry(None, entry, LogConfig())}, LogConfig())
    assert found.heading == "2026-03-14T02:41:07Z - claude (opus)"
    assert (found.time, found.agent, found.model) == (MOMENT, "claude", "opus")
    assert found.fields == {"Task": "US-1", "Actions": words.replace("\r\n\x1b[2J", "\n")}


def test_a_huge_field_is_cut_and_says_so():
    assert "[cut: 5 more" in format_entry(0, "a", None, {"Actions": "x" * (MAX_FIELD_LENGTH + 5)})


@pytest.mark.parametrize(
    "secret",
    [
        "sk-ant-" + "a" * 30,
        "ghp_" + "a1" * 18,
        "AKIA" + "A" * 16,
        "eyJhbGciOiJI.eyJzdWIiOiIx.SflKxwRJSMeK",
        "postgres://user:{}@db/x".format("hunter2hunter"),
        "Authorization: Bearer hunter2hunter2",
        "DB_PASSWORD=hunter2hunter",
        '{"api_key": "hunterhunter"}',
        "-----BEGIN OPENSSH PRIVATE KEY-----\nhunter\n-----END OPENSSH PRIVATE KEY-----",
        "the-value-from-the-environment",
    ],
)
def test_secrets_are_masked(secret, monkeypatch):
    monkeypatch.setenv("DEPLOY_TOKEN", "the-value-from-the-environment")
    masked = mask_secrets(f"before {secret} after")
    assert "[masked]" in masked and "hunter" not in masked and secret not in masked
    assert masked.startswith("before ") and masked.endswith(" after")


@pytest.mark.parametrize(
    "text", ["Add the password: reset flow", "task-" + "a1" * 15, "token = lexer.next()", "a" * 40]
)
def test_ordinary_words_are_not(text):
    assert mask_secrets(text) == text


@pytest.mark.parametrize("grows", ["end", "top", "anywhere"])
@pytest.mark.parametrize("start", [None, b"\xef\xbb\xbfCount\r\n## Log\r\nNo final newline"])
def test_adding_and_rotating_lose_nothing_and_satisfy_the_gate(grows, start):
    config = LogConfig(grows=grows, header_ends="## Log", rotate_at=600)
    files = {"log.md": start}
    for number in range(40):
        old = files["log.md"] or b""
        log = add_entry(old, numbered(number, 2000 * (number == 9)), config)
        assert numbered(number).split("\n")[0] in added_text(old, log, config)
        files |= {"log.md": log} | rotate(log, config, f"2026-03-{10 + number // 20}", files.get)
        archived = {
            e for path in files if path != "log.md" for e in divide(files[path], config).entries
        }
        assert growth_with_rotation(old, files["log.md"], config, archived.copy) is not None
    assert [entry.time - MOMENT for entry in read_entries(files, config)] == list(range(40))
    assert len(files) == 3 and len(files["log.md"]) < 600
    assert not start or growth(start, files["log.md"], config._replace(grows="anywhere"))
    assert (b"\r\n" in files["log.md"]) == bool(start)


def test_an_entry_in_two_places_is_read_once():
    files = {"log.md": numbered(1).encode(), "log/2026-03-14-log.md": numbered(1).encode()}
    assert len(read_entries(files, LogConfig())) == 1


def test_text_added_beside_an_edit_is_kept():
    assert added_text(b"a\nb\n", b"a\nB\nc\n", LogConfig()) == "B\nc"


def test_a_field_at_the_limit_is_whole():
    assert "[cut" not in format_entry(0, "a", None, {"Actions": "x" * MAX_FIELD_LENGTH})


def test_an_entry_pasted_from_a_web_page_keeps_its_fields():
    found = parse_entry("### 2026-03-14 - Ada \xa0\n-\xa0**Intent**:\xa0Tidy".encode())
    assert (found.heading, found.fields) == ("2026-03-14 - Ada", {"Intent": "Tidy"})


@pytest.mark.parametrize("grows", ["end", "top"])
def test_entries_of_one_day_are_read_in_the_order_of_their_writing(grows):
    config, log = LogConfig(grows=grows), None
    for author in ("Zoe", "Ada"):
        log = add_entry(log, f"### 2026-03-14 - {author}\n", config)
    assert [found.agent for found in read_entries({"log.md": log}, config)] == ["Zoe", "Ada"]


def test_one_line_stays_on_its_bullet_and_every_part_is_masked():
    token = "ghp_" + "a1" * 18
    assert format_entry(0, "claude", token, {"Task": f"Use {token}"}) == (
        "### 1970-01-01T00:00:00Z - claude ([masked])\n\n- **Task**: Use [masked]\n"
    )


def test_the_environments_secrets_are_masked_from_eight_characters_longest_first(monkeypatch):
    values = {"A_TOKEN": "abcdefg", "B_TOKEN": "hijklmno", "C_TOKEN": "hijklmnopq", "D": "rstuvwxy"}
    for name, value in values.items():
        monkeypatch.setenv(name, value)
    assert mask_secrets(" ".join(values.values())) == "abcdefg [masked] [masked] rstuvwxy"


def test_a_heading_names_no_model_when_there_is_none():
    assert format_entry(0, "claude", None, {}).startswith("### 1970-01-01T00:00:00Z - claude\n")


@pytest.mark.parametrize(
    ("author", "agent"), [("US-080", None), ("Task 3", None), ("gpt-5", "gpt-5")]
)
def test_another_loops_task_id_is_not_an_agent(author, agent):
    assert parse_entry(f"## 2026-03-14 - {author}\n".encode()).agent == agent
