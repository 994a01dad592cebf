import subprocess

import pytest

from gitaudit.git.patch import patch_lines, read_patch

ODD_PATHS = ["a b/c b/d.txt", 'say "hi".txt', "tab\there", "new\nline", "größe\\.txt", "[x] "]


@pytest.fixture
def diff(tmp_path):
    """Return git's patch from one set of files to another."""
    root = tmp_path / "files"
    root.mkdir()

    def git(*args):
        return subprocess.check_output(["git", *args], cwd=root).decode(errors="replace")

    def tree(files, executable=()):
        git("rm", "-rfq", "--ignore-unmatch", ".")
        for name, content in files.items():
            (root / name).parent.mkdir(exist_ok=True, parents=True)
            (root / name).write_bytes(content)
            (root / name).chmod(0o755 if name in executable else 0o644)
        git("add", "-A")
        return git("write-tree").strip()

    def between(before, after, executable=(), setting="core.quotePath=false"):
        return git(
            "-c", setting, "diff-tree", "-r", "-p", "-M", tree(before), tree(after, executable)
        )

    git("init", "-q")
    return between


def changed(patch):
    return [tuple(line) for line in patch_lines(patch) if line.kind in ("added", "removed")]


def test_content_that_looks_like_a_header_is_content(diff):
    patch = diff({"q.sql": b"one\n-- a/b\n"}, {"q.sql": b"one\n++ b/c\ndiff --git a/x b/x\n"})
    assert changed(patch) == [
        ("removed", "--- a/b", 2, None),
        ("added", "+++ b/c", None, 2),
        ("added", "+diff --git a/x b/x", None, 3),
    ]
    kinds = [line.kind for line in patch_lines(patch)]
    assert kinds[:6] == ["file", "meta", "file", "file", "hunk", "context"]


def test_binary_files_renames_modes_and_deletions(diff):
    kept = {"logo.png": b"\0a", "run.sh": b"true\n"}
    before = {**kept, "old name": b"same\n" * 9, "gone": b"bye\n"}
    after = {**kept, "logo.png": b"\0b", "new b/name": b"same\n" * 9, "empty": b""}
    patch = diff(before, after, executable=["run.sh"])
    paths = [file.path for file in read_patch(patch)]
    assert paths == ["empty", "gone", "logo.png", "new b/name", "run.sh"]
    assert changed(patch) == [("removed", "-bye", 1, None)]


@pytest.mark.parametrize("setting", ["core.quotePath=false", "core.quotePath=true"])
def test_odd_paths(diff, setting):
    before, after = dict.fromkeys(ODD_PATHS, b"a\n"), dict.fromkeys(ODD_PATHS, b"b\n")
    patch = diff(before, after, setting=setting)
    assert [file.path for file in read_patch(patch)] == sorted(ODD_PATHS)
    assert len(changed(patch)) == 2 * len(ODD_PATHS)


def test_carriage_returns_and_a_missing_last_newline(diff):
    patch = diff({"f": b"a\r\n\r\nb"}, {"f": b"a\r\n\r\nc\rdiff --git \x0c\r\nd"})
    assert [(line.kind, line.text) for line in patch_lines(patch)[5:]] == [
        ("context", " a\r"),
        ("context", " \r"),
        ("removed", "-b"),
        ("meta", "\\ No newline at end of file"),
        ("added", "+c\rdiff --git \x0c\r"),
        ("added", "+d"),
        ("meta", "\\ No newline at end of file"),
    ]


@pytest.mark.parametrize("blank", ["true", "false"])
def test_a_patch_cut_after_any_line_reads_as_far_as_it_goes(diff, blank):
    middle = b"\nsame\n" * 6
    before = {"a": b"-- a/b\n" + middle + b"end", "b": b"\0", "c": b"x\n\n"}
    after = {"a": b"new\n" + middle + b"END", "b": b"\0\0", "c": b"y\n\n", 'q"': b"z\n"}
    patch = diff(before, after, setting=f"diff.suppressBlankEmpty={blank}")
    whole, texts = patch_lines(patch), patch.removesuffix("\n").split("\n")
    assert [line.text for line in whole] == texts
    for count in range(len(texts) + 1):
        *kept, note = patch_lines("\n".join([*texts[:count], "[Cut.]"]))
        assert kept == whole[:count]
        assert (note.kind, note.text) == ("meta", "[Cut.]")


def test_an_empty_patch_has_no_files():
    assert read_patch("") == []
