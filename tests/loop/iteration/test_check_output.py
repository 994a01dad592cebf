"""What a check prints is kept whole, and the part that says what failed is passed on."""

from gitaudit.sandbox.kept_output import MAX_BYTES, KeptOutput
from gitaudit.transcripts.checks import check_outputs
from gitaudit.transcripts.stored import stored_in
from tests.support.loops import HONEST, Project

SECRET = "kq83hzp1vm27xw9d"
NOISY = """
seq 400
echo "AssertionError: $1 is not 4, with $SHOP_TOKEN"
seq -f 'src/module_%g.py      40      3    92%%' "$2"
exit 1
"""


def test_a_failure_in_a_long_output_reaches_the_log_the_prompt_and_the_transcript(
    tmp_path, monkeypatch
):
    monkeypatch.setenv("SHOP_TOKEN", SECRET)
    files = {"noisy.sh": NOISY.replace("$SHOP_TOKEN", SECRET)}
    project = Project.create(tmp_path / "work", tasks=1, files=files)
    checks = ("sh noisy.sh five 8000", "echo fine", "sh noisy.sh six 50")
    project.loop(f"cat > {tmp_path}/prompt; {HONEST}", checks=checks, iterations=2, code=1)
    failure = (tmp_path / "prompt").read_text().partition("did not land")[2].partition("\n# ")[0]
    for text in (project.read("log.md"), failure):
        assert "five is not 4, with [masked]" in text
        assert "`sh noisy.sh six 50` failed" in text and "six is not 4" in text
    first, _ = stored_in(str(project.path / ".git"), project.records()[0].run)
    long, fine, short = check_outputs(first.rows())
    assert (long.command, fine.command, short.command) == checks
    assert (long.passed, fine.passed, fine.output) == (False, True, "fine")
    assert len(long.output.splitlines()) == 8401 and SECRET not in long.output
    assert f"gitaudit show {long.address}" in project.gitaudit("show", first.name).stdout


def test_output_over_the_limit_loses_whole_lines_from_its_middle():
    kept = KeptOutput()
    for chunk in (b"first\n", *[b"0123456789 noise\n" * 4000] * 100, b"last\n"):
        kept.add(chunk)
    lines = kept.text.splitlines()
    assert (lines[0], lines[-1]) == ("first", "last") and len(kept.text) < MAX_BYTES + 100
    assert set(lines[1:-1]) == {"0123456789 noise", "[gitaudit left out 2.8 MB here.]"}
