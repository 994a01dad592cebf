"""Reads which names a source file defines, and how its functions must be called."""

import re
from typing import NamedTuple

from gitaudit.replay.brackets import end_of

_DEFINITION = re.compile(
    r"(?:\b(?:def|class|fn|function\*?|struct|enum|trait|interface|type) +|\bfunc +(?:\([^)]*\) *)?"
    r"|^(?:export +|[ \t]*pub(?:\(\w+\))? +)?(?:const|let|var|static) +(?!.*\brequire\()"
    r"|\bexports\.|\b(?:self|this)\.(?=\w+ = )"
    r"|^(?=\w+(?:: .*)? = )"  # a module's variable
    r"|^[ \t]+(?:async |static |get )*(?=\w+\(.*\)(?:: .*)? \{)"  # a JavaScript method
    r"|^[ \t]+pub (?=\w+:)|^\t(?=\w+ +[\w*[=])|^    (?=\w+: \w[^,\n]*$|[A-Z_]+ = )"  # a field
    r")(\w+)",
    re.MULTILINE,
)
_KEYWORDS = ("if", "for", "while", "switch", "catch", "return", "func", "case", "var", "defer")
_PARAMETERS = re.compile(r"\bdef \w+\(([^)]*)")  # which Python's callers may name
_OPENING = re.compile(r"(?: = (?:async )?(?:function ?)?|<[^()\n]*>|\[[^()\n]*\])?\(")
_OWNER = re.compile(r"(?m)^(?:export )?(?:default )?(?:class|impl) (\w+)")
_PROPERTY = re.compile(r"(?:property\s+def|\bget) $")
_CONTEXT = 200
_CONTEXT_TOKENS = 30


class Signature(NamedTuple):
    owner: str
    """The class or the receiver, if there is one."""
    required: tuple[str, ...]
    """The start of each parameter that has no default."""
    is_property: bool


def definitions(source: str) -> dict[str, list[str]]:
    """Return each name that the source defines, with the tokens around it."""
    spans = [found.span(1) for found in _DEFINITION.finditer(source) if found[1] not in _KEYWORDS]
    for found in _PARAMETERS.finditer(source):
        names = re.compile(r"[(,]\s*(\w+)").finditer(source, found.start(), found.end())
        spans += [name.span(1) for name in names]
    return {
        source[start:end]: re.findall(
            r"\w+|\S", source[source.rfind("\n", 0, start) + 1 : end + _CONTEXT]
        )[:_CONTEXT_TOKENS]
        for start, end in reversed(spans)
    }


def signatures(source: str) -> set[tuple[str, Signature]]:
    """Return each function with the name by which it is called: a constructor's is its class's."""
    owners = list(_OWNER.finditer(source))
    found = set()
    for each in _DEFINITION.finditer(source):
        name = each[1]
        opening = _OPENING.match(source, each.end())
        if not opening or name in _KEYWORDS or "class " in each[0]:
            continue
        before = source[source.rfind("\n", 0, each.start(1)) + 1 : each.start(1)]
        owner = "".join(re.findall(r"func \(.*?(\w+)\)", before))
        if before[:1].isspace():
            owner = next((o[1] for o in reversed(owners) if o.start() < each.start()), "")
        is_property = _PROPERTY.search(source, max(each.start() - _CONTEXT, 0), each.start(1))
        signature = Signature(owner, _required(source, opening.end()), bool(is_property))
        found.add((owner if owner and name in ("__init__", "constructor") else name, signature))
    return found


def _required(source: str, start: int) -> tuple[str, ...]:
    names = []
    while (end := end_of(source, start, ",")) > start:
        parameter = source[start:end]
        first = re.search(r"\{|\*(?=,)|(?<![*.\w])\w+", parameter)
        if first and not re.search(r"=(?!>)|\?:", parameter):
            names.append(first[0])
        start = end
    return tuple(names)
