import pytest

from gitaudit.agents.events import Event
from gitaudit.runs import folders
from gitaudit.transcripts.edits import Fit, find_edit
from gitaudit.transcripts.stored import stored_in
from tests.support.transcripts import StreamRecorder

LINE = "total = price * count"
PATCH = "*** Begin Patch\n*** Update File: src/cart.py\n@@\n{}\n*** End Patch"


def call(tool, subject, detail=""):
    return Event("tool_call", subject, tool, detail)


WRITE = call("Write", "/work/src/cart.py", f"content: {LINE}\nmore")
KEEP = call("Edit", "src/cart.py", f"old_string: {LINE}\nnew_string: {LINE}\nmore")


@pytest.mark.parametrize(
    ("events", "expected"),
    [
        ([KEEP, WRITE, WRITE], (2, Fit.LINE)),
        ([WRITE, Event("tool_result", "denied", "Write", failed=True), WRITE], (3, Fit.LINE)),
        ([call("edit", "src/cart.py", f"oldString: a\nnewString:     {LINE}")], (1, Fit.LINE)),
        ([call("Edit", "src/cart.py", "old_string: 1\nnew_string: price * count")], (1, Fit.PART)),
        ([call("apply_patch", "", f"patchText: {PATCH.format(f'+{LINE}')}")], (1, Fit.LINE)),
        ([call("apply_patch", PATCH.format(f" {LINE}\n+more"))], (1, Fit.FILE)),
        ([call("Bash", f"cd src && cat > cart.py <<END\n{LINE}\nEND")], (1, Fit.LINE)),
        ([call("Bash", f"echo '{LINE}' >> ./src/cart.py")], (1, Fit.PART)),
        ([call("file_change", "/work/a.py, /work/src/cart.py")], (1, Fit.FILE)),
        ([call("Bash", f"grep '{LINE}' src/cart.py 2>&1"), call("Read", "src/cart.py")], None),
        ([call("Bash", f"grep '{LINE}' src/cart.py >/dev/null")], None),
        ([WRITE._replace(text="/work/tests/cart.py"), WRITE._replace(text="my_cart.py")], None),
    ],
)
def test_the_call_that_wrote_a_line(tmp_path, events, expected):
    with StreamRecorder(folders.create_iteration(str(tmp_path), "run", 1), "claude") as writer:
        for event in events:
            writer.add(event)
    edit = find_edit(stored_in(str(tmp_path), "run"), "src/cart.py", f"    {LINE}")
    assert (edit and (edit.row.number, edit.fit)) == expected
