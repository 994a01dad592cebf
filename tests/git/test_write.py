import pytest

from gitaudit.git.diff import tree_entries
from gitaudit.git.write import hash_file


@pytest.mark.parametrize("attributes", ["", "text=auto", "text", "-text", "eol=crlf", "filter=up"])
@pytest.mark.parametrize("autocrlf", ["false", "true", "input"])
def test_a_file_is_hashed_as_git_add_would(clone, autocrlf, attributes):
    clone.write({"crlf": b"one\r\n", "lf": b"one\n"})
    (clone.path / "crlf").chmod(0o755)
    clone.commit()
    clone.git("config", "core.autocrlf", autocrlf)
    clone.git("config", "filter.up.clean", "tr -d '\\r' | tr a-z A-Z")
    data = b"one\r\ntwo\r\n"
    files = dict.fromkeys(["crlf", "lf", "new"], data)
    clone.write({**files, ".gitattributes": f"* {attributes}\n"})
    repo = clone.open()
    before = tree_entries(repo, "HEAD")

    hashed = {path: hash_file(repo, path, data, before.get(path)) for path in files}

    clone.git("add", *files)
    assert hashed == tree_entries(repo, clone.git("write-tree"))
