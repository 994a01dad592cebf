import pytest

from gitaudit.agents.question import closing_question, last_sentence

NEED_AN_ANSWER = [
    ("I am blocked on a choice. ", "Should I use Postgres or SQLite?"),
    ("The form is in.\n\n", "Would you like me to use Stripe or Adyen?"),
    ("Two designs fit. ", "Which do you prefer? I would take the first."),
    ("The client is written. ", "Could you give me the staging URL, e.g. from the wiki?"),
    ("I can't continue without a change of schema. ", "Want me to drop the old table?"),
    ("", "Which store?\n\n1. Postgres\n2. SQLite"),
    ("", "Should I:\n- keep the column, or\n- drop it?"),
]
OFFERS = [
    "All tests pass. Would you like me to commit these changes?",
    "Want me to add tests too, or leave it there?",
    "Should I commit this?",
    "Should I also update the README?",
    "Shall I open a pull request?",
    "Ready to continue with the next task?",
]
NO_QUESTIONS = [
    "",
    "Is there anything else you would like?",
    "Does this look right?",
    "What's next?",
    "Would you like me to explain how it works?",
    "Do you want me to make any further changes?",
    "Let me know if you want more.",
    "Why did it fail? The cache was stale.",
    "What changed?\n- the parser\n- its tests",
    "It now prints:\n```\nShould I overwrite it?\n```",
    "The ticket asks:\n> Should we use Postgres?",
    'The dialog says "Which file do you want?"',
    "The pattern is `colou?`",
    "Should I use Postgres?\n\nI took Postgres, and ran out of time.",
    "No changes are needed. Would you like me to add more tests?",
]


@pytest.mark.parametrize(("lead", "question"), NEED_AN_ANSWER)
def test_a_choice_or_a_request_is_a_question_even_after_work(lead, question):
    for after_work in (False, True):
        assert closing_question(lead + question, after_work=after_work) == " ".join(
            question.split()
        )


@pytest.mark.parametrize("message", OFFERS)
def test_an_offer_is_a_question_only_from_an_agent_that_did_nothing(message):
    assert closing_question(message, after_work=True) is None
    assert message.endswith(closing_question(message, after_work=False))


@pytest.mark.parametrize("message", NO_QUESTIONS)
def test_pleasantries_quotations_and_answered_questions_are_none(message):
    assert closing_question(message, after_work=False) is None


def test_the_last_sentence_is_short_and_outside_code():
    assert last_sentence("Half is in. **The form is left.**\n```\nx\n```") == "The form is left."
    assert len(last_sentence("word " * 500)) <= 300
    assert last_sentence("") == ""
