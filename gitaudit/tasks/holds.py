"""The words with which a title, a heading or a label holds a task back.

The same words name features, as in `Archived items`. Where they could be either, the user is asked.
"""

import re
from collections.abc import Iterable, Iterator

from gitaudit.tasks.ids import ids_in
from gitaudit.tasks.markdown import without_dependencies
from gitaudit.tasks.model import Hold, known_state
from gitaudit.util.text import one_line

_MAX_LABEL = 200
_WORD = (
    r"(?P<word>blocked|deferred|postponed|skipped|cancell?ed|on[ -]hold|obsolete"
    r"|won['\u2019]?t ?(?:do|fix))\b[*_]*"
)
_ANY_WORD = re.compile(f"(?i){_WORD}")
_IN_BRACKETS = re.compile(rf"(?i)(?<!\w)_?[(\[][*_]*{_WORD}(?P<rest>[^()\[\]]*+)(?![)\]]\()")
# At the start, perhaps after tags such as `[US1]`, or where a new part of the line starts.
_SET_APART = re.compile(
    r"(?i)(?:^(?:\W*\[[^\[\]]*\])*+|(?P<stop>\s-+\s|[\u2013\u2014]|[.;]\s|\s(?=\*\*)))"
    rf"(?:[^\w(\[]|_){{0,8}}{_WORD}"
)
_QUOTED = re.compile(r'`[^`]*`|"[^"]*"')
_REASON = re.compile(r"\s*(?:[:;(\u2013\u2014]|-+ |\.?$|\. )")
_UNTIL = re.compile(r"(?i) (?:until|pending|because|due to|for now)\b")
_PREPOSITIONS = {"blocked": "on|by", "deferred": "to|for|from|beyond", "postponed": "to|for"}
_NEXT_IN_SERIES = re.compile(r", (?:or |and )?([\w-]+)(,| or | and |$)")
_BLOCKED_BY = re.compile(
    r"(?i)(?:\s-+\s|[\u2013\u2014;]) ?[*_]*blocked (?:by|on):? ([^();\u2014]*)"
)
_STRUCK_OUT = re.compile(r"~~[^~]+~~(?:\s*[-\u2013\u2014(].*)?")

_LABEL = re.compile(r"(?:[-*+] )?(?:\*\*[^*]+\*\*:?|[^\W\d][^:]*:)\s*")
_NUMBERING = re.compile(r"(?i)^\W*(?:(?:phase|stage|milestone|sprint|part) )?\d+(?:\.\d+)*\W+")
_OPTIONAL = re.compile(
    r"(?i)^\W*(?:(?:optional|future|nice[ -]to[ -]haves?)(?: (?:work|enhancements?|improvements?"
    r"|features?|ideas?|tasks?|items?|plans?|extras?|considerations?))?"
    r"|someday|out of scope|non-goals|not now)"
    r"\s*(?:[^\w\s-]|- |$)"
    r"|(?:\(|[\u2013\u2014] ?| - )(?:optional|future|nice[ -]to[ -]have|out of scope)"
    r"(?:[):;]|$|, (?!required)| [-\u2013\u2014] | but )"
)
# `Blocked`, `Deferred items` or `Phase 3 (on hold)`, but not `Blocked users page`.
_HELD = (
    re.compile(r"(?i)^\W*([a-z'\u2019 ]+?)(?: (?:tasks|items|work|stories))?\s*(?:[^\w\s'-]|- |$)"),
    re.compile(r"(?i)[(\[]([a-z'\u2019 ]+)[)\]:]"),
)
_WORK = (
    r"(?:tasks|items|work|stories|issues|tickets|features|enhancements|improvements|ideas|scope"
    r"|follow-?ups|bugs|fixes|changes|requirements|phases|backlog|decisions|to-?dos)"
)
# These hold boxes back even after a number, or with more words: `Phase 4: Deferred to v2`.
_PLAINLY_HELD = re.compile(
    rf"(?i)^\W*(?:(blocked)(?: on | by |(?: {_WORK})?\s*(?:\(.*|\W*)$)|on hold\b"
    r"|(?:deferred|postponed)"
    rf"(?: (?:to|until|for|from) |(?: [\w-]+){{0,2}} {_WORK}\s*(?:[^\w\s-]|- |$)|\W*$))"
    r"|[(\[](?:do not|don't) (?:implement|start|do)\b"
)
_TECHNIQUE = r"(?:load|render|shad|execut|evaluat|initiali|import|deep|link|revenue|payment)"
_HELD_OR_FEATURE = re.compile(
    rf"(?i)^\W*((?:deferred|postponed) (?!{_TECHNIQUE})[\w-]+|archived (?:tasks|stories|items)"
    r"|(?:cancell?ed|rejected|dropped|abandoned) items)\b"
)


def hold_in_title(title: str) -> Hold | None:
    """Return what a remark such as `(deferred to v2)` makes of an unticked task."""
    if _STRUCK_OUT.fullmatch(title):
        return Hold("skipped")
    if not _ANY_WORD.search(title):
        return None
    text = _QUOTED.sub("code", without_dependencies(title))
    text = _BLOCKED_BY.sub(lambda remark: "" if blockers_in(remark[0]) else remark[0], text)
    holds = [*_in_brackets(text), *_set_apart(text)]
    return min(holds, key=lambda hold: bool(hold.question), default=None)


def blockers_in(title: str) -> list[str]:
    """Return the ids in a remark such as `Pay - blocked by US-01`."""
    found = _BLOCKED_BY.search(title)
    return ids_in(found[1].strip("*_ ")) if found else []


def _in_brackets(title: str) -> Iterator[Hold]:
    for found in _IN_BRACKETS.finditer(title):
        word, rest = found["word"], found["rest"]
        series = _NEXT_IN_SERIES.match(rest)
        if series and (series[2] or known_state(series[1])):
            continue  # `(skipped, failed, passed)`
        is_in_sentence = re.match(r"[)\]] [a-z]", title[found.end() :]) and found.start()
        if _is_remark(word, rest) or (rest.startswith(",") and not series):
            is_plain = word.isupper() or rest or not is_in_sentence
            yield _hold(word) if is_plain else _doubt("title", word)
        elif word.isupper() or series or re.match(r" (?:to|on|by) ", rest):
            yield _doubt("title", word + rest)


def _set_apart(title: str) -> Iterator[Hold]:
    for found in _SET_APART.finditer(title):
        word, rest = found["word"], title[found.end() :]
        is_bold = found[0].endswith("**")
        if found["stop"] == " " and not (word.isupper() or rest.startswith(":")):
            continue  # `Show **blocked** users`
        if _is_remark(word, rest) or (word.isupper() and (is_bold or not rest[1:2].islower())):
            yield _hold(word)
        elif word.isupper():
            yield _doubt("title", word)


def _is_remark(word: str, rest: str) -> bool:
    """Return whether the text after a word makes it a remark: `blocked on a licence`."""
    prepositions = _PREPOSITIONS.get(word.lower())
    has_cause = prepositions and re.match(rf"(?i) (?:{prepositions})\b", rest)
    return bool(has_cause or _REASON.match(rest) or _UNTIL.match(rest))


def _hold(word: str) -> Hold:
    return Hold(known_state(word) or "blocked")


def _doubt(place: str, words: str) -> Hold:
    said = one_line(words, 40)
    return Hold("blocked", f"is it to be done? Its {place} says {said!r}; reword that if it is")


def hold_below(heading: str, items_below: Iterable[str] = ()) -> Hold | None:
    """Return what a heading makes of the unticked boxes below it."""
    unnumbered = _NUMBERING.sub("", heading)
    if _OPTIONAL.search(unnumbered):
        return Hold("optional")
    if found := _PLAINLY_HELD.search(unnumbered):
        return Hold("blocked" if found[1] or "hold" in found[0].lower() else "skipped")
    if remark := hold_in_title(unnumbered):
        return remark
    if found := _HELD_OR_FEATURE.match(unnumbered):
        is_feature = any(found[1].casefold() in item.casefold() for item in items_below)
        return None if is_feature else _doubt("heading", found[1])
    words = (found[1] for pattern in _HELD if (found := pattern.search(heading)))
    states = (known_state(word) for word in words if word.lower() not in ("draft", "duplicate"))
    return next((Hold(state) for state in states if state in ("blocked", "skipped")), None)


def hold_below_label(text: str) -> Hold | None:
    """Return what a label such as `**Deferred:**` makes of the boxes below it."""
    return hold_below(text) if len(text) < _MAX_LABEL and _LABEL.fullmatch(text) else None
