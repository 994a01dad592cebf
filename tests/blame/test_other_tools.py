import json

from tests.support.blaming import blame, origins, said

PATH = "my file.py"
NOTE = f"""\
other.py
  abcd123 1-9
"{PATH}"
  s_c9883b05a2487d::t_9f8e7d6c5b4a32 1-2,7
  h_31dce776f88375 2
  abcd1234abcd1234 3
  abcd123 4
  ffff1234ffff1234 5
  human 7
---
"""
METADATA = {
    "schema_version": "authorship/3.0.0",
    "sessions": {"s_c9883b05a2487d": {"agent_id": {"tool": "codex", "model": "gpt-5"}}},
    "prompts": {
        "abcd1234abcd1234": {"agent_id": {"tool": "cursor"}},
        "abcd123": {"agent_id": {"tool": "amp"}},
    },
}


def test_notes_and_marks_are_claims_and_a_note_speaks_for_its_own_lines(clone):
    text = "".join(f"line {number}\n" for number in range(1, 8))
    noted = clone.commit({PATH: text}, "Add\n\nCo-Authored-By: Claude <noreply@anthropic.com>")
    clone.git("notes", "--ref=ai", "add", "-F-", input=NOTE + json.dumps(METADATA))
    clone.commit({PATH: None, 'new "name".py': f"top\n{text}"}, "feat: [US-1] - Move it")
    found = origins(clone, 'new "name".py')
    agents = ["loop", "codex", None, "cursor", "amp", "ai", "claude", None]
    assert [agent for agent, _, _ in found] == agents
    assert found[0] == ("loop", "US-1", "claim")
    assert {proof for agent, _, proof in found if agent} == {"claim"}
    [line] = blame(clone, 'new "name".py:2')["lines"]
    assert (line["commit"], line["model"], line["evidence"]) == (noted, "gpt-5", "git-ai")
    assert "notes are not signed" in said(clone, "blame", 'new "name".py:2')

    clone.git("notes", "--ref=ai", "add", "-f", "-F-", noted, input=f"{NOTE}{{broken")
    assert origins(clone, noted, PATH)[0] == ("ai", None, "claim")
    clone.git("notes", "--ref=ai", "add", "-f", "-m", "Not a log at all", noted)
    assert set(origins(clone, noted, PATH)) == {("claude", None, "claim")}
