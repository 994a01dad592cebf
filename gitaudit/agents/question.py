"""Reads the end of a message that has no signal: its last sentence, and any question to answer."""

import re

from gitaudit.agents.signal import own_words
from gitaudit.util.secrets import mask_secrets
from gitaudit.util.text import one_line

_MAX_ENDING = 4000
_MAX_QUOTED = 300
_MAX_SENTENCES_AFTER = 2
_SENTENCE_BREAK = r"(?<=[.!?])(?<!e\.g\.)(?<!i\.e\.)(?<! vs\.)\s+"
_OPTION = r"(?:[-*•]|\(?(?:\d{1,2}|[A-Za-z])[.)]|Option \w+:)\s"
_QUESTION_MARK = r"[?\uff1f]\)?$"

# These are matched against one question, in lower case.
_ADDRESSES_THE_USER = r"\b(i|we|me|you|your)\b|^(which|should)\b"
_PLEASANTRY = (
    r"\banything else\b|\bany (other |more |further )?(questions|feedback|thoughts)\b"
    r"|\bwhat('s| is)? (next|else)\b|\bnext\?|\bhow (else )?(can|may) i help\b"
    r"|\b(looks?|sounds?) (good|right|ok|okay)\b|\bhow does (that|this|it) look\b"
    r"|\bmakes? sense\b|\bwhat do you think\?|\bthoughts\?"
    r"|\bme to (explain|elaborate|dig|dive|show)\b"
    r"|\bme to\b.*\bany (other|additional|further|more|adjustments|specific|particular)\b"
)
_NEEDS_AN_ANSWER = (
    r"(^|[,:;—-] ?|\d[.)] )(which|what|where|when|who|how|should)\b"
    r"|\b(can|could) you\b|\bdo you (have|know|mean|prefer)\b"
    r"|\b(use|keep|choose|pick|go with)\b.* or "
)
_OFFERS_MORE = (
    r"\b(should|shall|me to) (i |we )?(now |go ahead and )?"
    r"(also|commit|push|merge|start|proceed|continue|(open|create) a (pr|pull request))\b"
    r"|\bmove on\b"
)
# And these against the end of the message.
_SAYS_IT_IS_DONE = (
    r"(?m)^(all )?done\b|\balready (done|implemented)\b|\b(task|work) is (done|complete)\b"
    r"|\bno (further )?changes? (\w+ )?(needed|required)\b"
)
_SAYS_IT_IS_STUCK = (
    r"\b(i am|i'm) (blocked|stuck)\b|\bbefore i (can|go|continue|proceed)\b"
    r"|\b(can't|cannot) (continue|proceed|finish|go on)\b"
    r"|\bi need (your|a decision|to know)\b"
)


def last_sentence(message: str) -> str:
    """Return the message's last sentence outside code blocks, short and with secrets masked."""
    lines = _last_lines(message)
    return one_line(_sentences(lines[-1])[-1], _MAX_QUOTED) if lines else ""


def closing_question(message: str, *, after_work: bool) -> str | None:
    """Return the question on which the message ends, with its options, if it needs an answer.

    A pleasantry never does. After work, nor does an offer to do more: that takes a choice, a
    request, or the agent's word that it is stuck. Only English is told apart in this way.
    """
    lines = _last_lines(message)
    options: list[str] = []
    while len(lines) > 1 and re.match(_OPTION, lines[-1]):
        options.insert(0, lines.pop())
    if not lines:
        return None
    sentences = _sentences(lines[-1])
    if options and _is_question(options[-1]):  # as in "Should I: 1. … 2. …?"
        sentences = [" ".join([sentences[-1], *options])]
        options = []
    ending = sentences[-1 - _MAX_SENTENCES_AFTER :]
    said = "\n".join(lines).lower()
    has_worked = after_work or re.search(_SAYS_IT_IS_DONE, said)
    may_be_any = not has_worked or re.search(_SAYS_IT_IS_STUCK, said)
    for index, sentence in enumerate(ending):
        rest = [*ending[index + 1 :], *options]
        question = sentence.lower().replace("’", "'")
        if not _is_question(question) or re.search(_PLEASANTRY, question):
            continue
        if rest and not re.search(_ADDRESSES_THE_USER, question):
            continue  # it answers its own question, as in "Why? The cache was stale."
        if may_be_any or _needs_an_answer(question):
            return one_line(" ".join([sentence, *rest]), _MAX_QUOTED)
    return None


def _needs_an_answer(question: str) -> bool:
    return bool(re.search(_NEEDS_AN_ANSWER, question)) and not re.search(_OFFERS_MORE, question)


def _is_question(sentence: str) -> bool:
    return re.search(_QUESTION_MARK, sentence) is not None


def _last_lines(message: str) -> list[str]:
    # Masked before it is cut: half of a secret would not be recognised later.
    text = mask_secrets(own_words(message))[-_MAX_ENDING:].replace("**", "")
    return [line.strip() for line in text.split("\n") if re.search(r"\w", line)]


def _sentences(line: str) -> list[str]:
    return re.split(_SENTENCE_BREAK, line)
