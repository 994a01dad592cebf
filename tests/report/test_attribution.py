import pytest

from gitaudit.git.commit import Commit
from gitaudit.report.attribution import attribute_commit

PERSON = "Ada <ada@example.com>"


def mark_of(message="Fix it", author=PERSON, committer=PERSON):
    raw = f"tree {'0' * 40}\nauthor {author} 1 +0000\ncommitter {committer} 1 +0000\n\n{message}"
    return attribute_commit(Commit("", raw.encode()))


@pytest.mark.parametrize("case", [str, str.upper, str.lower])
@pytest.mark.parametrize(
    ("person", "agent"),
    [
        ("Claude <noreply@anthropic.com>", "claude"),
        ("Amp <amp@ampcode.com>", "amp"),
        ("Copilot <198982749+Copilot@users.noreply.github.com>", "copilot"),
        ("Cursor Agent <cursoragent@cursor.com>", "cursor"),
        ("Codex <codex@openai.com>", "codex"),
        ("Codex <noreply@openai.com>", "codex"),
        ("Ada (aider) <ada@example.com>", "aider"),
        ("aider (gpt-5) <aider@aider.chat>", "aider"),
        ("Devin AI <158243242+devin-ai-integration[bot]@users.noreply.github.com>", "devin"),
        ("google-labs-jules[bot] <jules@example.com>", "jules"),
        ("factory-droid[bot] <138933559+factory-droid[bot]@users.noreply.github.com>", "droid"),
    ],
)
def test_an_address_marks_an_author_a_committer_or_a_co_author(person, agent, case):
    person = case(person)
    found = mark_of(author=person), mark_of(committer=person)
    assert {*found, mark_of(f"Fix it\n\n{case('Co-authored-by')}: {person}")} == {
        (agent, None, False)
    }


@pytest.mark.parametrize("case", [str, str.upper, str.lower])
@pytest.mark.parametrize(
    ("trailer", "agent"),
    [
        ("Claude-Session: https://example.com/1", "claude"),
        ("Amp-Thread: T-1", "amp"),
        ("Amp-Thread-ID: T-1", "amp"),
        ("Agent-Logs-Url: https://example.com/1", "copilot"),
        ("Made-with: Cursor", "cursor"),
        ("Entire-Checkpoint: a3b2c4d5e6f7", "entire"),
        ("Entire-Checkpoint: a3b2\nCo-authored-by: Claude <noreply@anthropic.com>", "claude"),
        ("Assisted-by: Claude:claude-opus-4 coccinelle", "claude"),
        ("Assisted-by: Claude <noreply@anthropic.com>", "claude"),
        ("---\nMade-with: Cursor\n\nMore words.", "cursor"),
    ],
)
def test_a_trailer_marks_a_commit(trailer, agent, case):
    assert mark_of(f"Fix it\n\n{case(trailer)}\n") == (agent, None, False)


@pytest.mark.parametrize(
    ("subject", "author", "mark"),
    [
        ("feat: [US-019] - [Add a fixture]", PERSON, ("loop", "US-019", True)),
        ("feat: US-010 - Port it", PERSON, ("loop", "US-010", True)),
        ("[rauf] 016: Add a flag", PERSON, ("rauf", "016", True)),
        ("TASK-4: Add a flag", "Ralph Agent <ralph@example.com>", ("ralph", "TASK-4", True)),
        ("feat: [US-019] - Add", "Claude <noreply@anthropic.com>", ("claude", "US-019", False)),
    ],
)
def test_a_loop_is_inferred_from_its_subject_or_author(subject, author, mark):
    assert mark_of(subject, author) == mark


@pytest.mark.parametrize(
    ("message", "author"),
    [
        ("Fix it", "Jules <jules@example.com>"),
        ("Fix it", "Claude <claude@example.com>"),
        ("Fix it", "Ralph <ralph@example.com>"),
        ("Fix it", "Ann <aider@example.com>"),
        ("Fix it", "Ann <not-noreply@anthropic.com>"),
        ("Fix it", "Ann <7+copilot-fan@users.noreply.github.com>"),
        ("Bump x", "dependabot[bot] <49699333+dependabot[bot]@users.noreply.github.com>"),
        ("Fix it\n\nAssisted-by: Bob <bob@example.com>", PERSON),
        ("Fix it\n\nAssisted-by: bob@example.com", PERSON),
        ("Fix it\n\nMade-with: love", PERSON),
        ("Fix it\n\nMail from noreply@anthropic.com bounced.", PERSON),
        ("Claude-Session: drop the trailer", PERSON),
        ("fix: JIRA-12 - a typo", PERSON),
        ('Revert "feat: [US-019] - Add"', PERSON),
    ],
)
def test_people_and_other_bots_are_no_agents(message, author):
    assert mark_of(message, author) is None
