import pytest

from gitaudit.config.config_toml import LogConfig
from gitaudit.log.growth import growth
from tests.support.gate import entry

END, TOP, ANYWHERE = (LogConfig(grows=grows) for grows in ("end", "top", "anywhere"))
HEADED = LogConfig(header_ends="## Log")
ONE, TWO, NEW = entry(1), entry(2), entry(3)


@pytest.mark.parametrize(
    ("config", "old", "new", "added"),
    [
        (END, "", "a\n", "a\n"),
        (END, "a", "a\nb", "b\n"),
        (END, "a", "a more", None),
        (END, "a\r\r\nb\r", "a\nb\nc\n", "c\n"),
        (END, "a\r\n", "\ufeffa\nb\r\n", "b\n"),
        (END, "a\n\nb\n", "a\nb\n", None),
        (END, "a\n", "b\na\n", None),
        (TOP, f"# T\n{TWO}{ONE}", f"# T\n{NEW}{TWO}{ONE}", NEW[1:] + "\n"),
        (TOP, "# T\n", f"# T\n{NEW}", NEW),
        (TOP, f"# T\n{ONE}", f"# T\n{ONE}", ""),
        (TOP, f"# T\n{TWO}{ONE}", f"# T\n{TWO}{NEW}{ONE}", None),
        (TOP, f"# T\n{ONE}", f"# T\n{ONE}{NEW}", None),
        (TOP, f"# T\n{ONE}", f"{NEW}# T\n{ONE}", None),
        (TOP, f"# T\n{ONE}", f"# U\n{NEW}{ONE}", None),
        (TOP, f"# T\n{ONE}", f"# T\n\nwords {ONE[1:]}", None),
        (TOP, f"# T\n\n\n{ONE}", f"# T\n{ONE}", None),
        (TOP, "### b\n### a\n", "### c\n### b\n### a\n", "### c\n"),
        (TOP, "### b\n### a\n", "### b\n### c\n### a\n", None),
        (ANYWHERE, "a\nb\n", "x\na\ny\nb\n", "x\ny\n"),
        (ANYWHERE, "a\nb\n", "b\na\n", None),
        (ANYWHERE, "a\na\n", "a\nb\n", None),
        (HEADED, "1\n## Log\na\n", "2\n3\n## Log\na\nb\n", "b\n"),
        (HEADED, "1\n## Log\na\n", "1\n## Log\nb\n", None),
        (HEADED, "1\n## Log\na\n", "1\na\n", None),
        (HEADED, "1\n## Log\na\n", "1\na\n## Log\n", None),
        (HEADED, f"# T\n{ONE}", f"# T\n## Log\n{ONE}", "## Log\n"),
        (HEADED, f"# T\n{ONE}", f"# T\n{ONE}## Log\n", None),
        (HEADED, f"# T\n{ONE}{TWO}", f"# T\n## Log\n{ONE}{NEW}{TWO}", None),
        (HEADED, "# T\n", f"# T\n## Log\n{ONE}", f"## Log\n{ONE}"),
        (HEADED, f"# T\n{ONE}", "# T\n## Log\n", None),
    ],
)
def test_growth(config, old, new, added):
    assert growth(old.encode(), new.encode(), config) == (None if added is None else added.encode())
