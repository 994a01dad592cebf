"""How each language declares a test, and how it switches one off.

Every pattern matches at the start of a line, after its indentation.
"""

import re
from functools import cache
from typing import NamedTuple

_NEVER = "(?!)"
_BLOCK_COMMENT = r"\n[ \t]*/\*(?s:.*?)\*/"


class Language(NamedTuple):
    test: str
    """A test's first line. The first group that matches is its name, here and in the next two."""
    group: str
    function: str
    """Any other function: a test, if `test_attribute` stands above it, or else a helper."""
    skip_statement: str = _NEVER
    """Skips the test, group or file that holds it."""
    skip_attribute: str = _NEVER
    """Skips what is declared next."""
    test_attribute: str = _NEVER
    skip_in_declaration: str = _NEVER
    focus_in_declaration: str = _NEVER
    """These two are searched for in a declaration, with its strings emptied."""
    not_code: str = _BLOCK_COMMENT
    """Comments and strings of several lines."""
    not_code_start: str = r"/\*(?!\*)"
    """The first line of one that may hide a test."""

    @property
    def can_focus(self) -> bool:
        return self.focus_in_declaration != _NEVER


_TITLE = r"""\s*(?:'((?:\\.|[^'\\\n])*)'|"((?:\\.|[^"\\\n])*)"|`([^`\n]*)`|([\w.:]+))"""
_JS_MODIFIERS = (
    r"(?:\.(?:skip|only|todo|fixme|fails|failing|concurrent|serial|sequential|parallel)\b"
    r"|\.(?:skipIf|runIf|todoIf|if|each|for)(?:\((?:[^()]|\((?:[^()]|\([^()]*\))*\))*+\)|`[^`]*`))*"
)
# As in `(hasDocker ? it : it.skip)(` and `itIfDocker(`.
_JS_CHOICE = r";?\(.*\?.*\b(?:{0})\.skip\b.*?\)|(?:{0})(?:If|Unless|OrSkip|Skip)\w*|maybe(?i:{0})"
_JS_TEST = rf"[xf]?it|x?test|specify|Deno\.test|{_JS_CHOICE.format('it|test')}"
_JS_GROUP = rf"[xf]?describe|x?context|suite|test\.describe|{_JS_CHOICE.format('describe')}"

_PYTHON = Language(
    test=r"(?:async )?def (test\w*)",
    group=r"class (\w+)",
    function=r"(?:async )?def (\w+)",
    skip_statement=r"(?:if .*: *)?(?:pytest\.(?:skip|xfail)|self\.skipTest)\("
    r"|(?:\w++ = )?pytest\.importorskip\(|raise (?:\w+\.)*SkipTest|__test__ = False"
    r"|pytestmark\b[^=\n]*= *(?:\[[^]]*?)?(?:pytest\.)?mark\.(?:skip|xfail)",
    skip_attribute=r"@(?:\w+\.)*(?:skip|xfail|expectedFailure)",
    not_code=r'"""(?s:.*?)"""' r"|'''(?s:.*?)'''",
    not_code_start=r"""(?:\"\"\"|''')\s*(?:@|(?:async )?def test|class )""",
)
_JAVASCRIPT = Language(
    test=rf"(?!test\.(?:skip|fixme)\((?!\s*['\"`]))(?:{_JS_TEST}){_JS_MODIFIERS}\({_TITLE}",
    group=rf"(?:{_JS_GROUP}){_JS_MODIFIERS}\({_TITLE}",
    function=r"(?:test\.)?(before\w*)\(|(?:export )?(?:async )?function (\w+)",
    skip_statement=r"(?:if \(.*\) *\{? *)?(?:return )?"
    r"(?:(?:this|t|ctx|context|test|testInfo)\.(?:skip|fixme|todo)|pending)\(",
    skip_in_declaration=r"^x|^maybe|^\w+(?:If|Unless|Skip)|\.(?:skip|todo|fixme|fail|runIf|if\()"
    r"|'', *\{[^}]*\b(?:skip|todo)\b(?!: *false)",
    focus_in_declaration=r"^f(?:it|describe)\b|^[\w.]+\.only\b|'', *\{[^}]*\bonly: *true",
)
_GO = Language(
    test=r"func (?:\([^)]*\) )?((?:Test|Fuzz)(?!Main\b)\w*)\("
    rf"|(?:\w++\.Run|[XPF]?It)\({_TITLE}, func",
    group=rf"[XPF]?(?:Describe|Context|When)\({_TITLE}",
    function=r"func (?:\([^)]*\) )?(\w+)",
    skip_statement=r"(?:if .*\{ *)?(?:\w++(?:\(\))?\.)*+"
    r"(?:Skip(?:f|Now)?|[sS]kip(?:If|Unless|On)\w*)\(|//go:build ignore\b",
    skip_in_declaration=r"^[XP][A-Z]",
    focus_in_declaration=r"^F[A-Z]",
)
_RUST = Language(
    test=_NEVER,
    group=r"(?:pub )?mod (\w+) *\{",
    function=r"(?:pub\S* )?(?:async )?fn (\w+)",
    skip_attribute=r"(?:#\[\w+\] *)?"
    r"#\[(?:ignore\b|cfg_attr\([^]]*\bignore\b|cfg\((?:any\(\)|false)\))",
    test_attribute=r"#\[(?:\w+::)*(?:rs)?test(?:_case)?\b",
)
_JAVA = Language(
    test=r"public void (test\w*)\(",
    group=r"(?:(?:public|private|static|final|abstract) )*class (\w+)",
    function=r"(?:@Test )?(?:(?:public|protected|private|static|final) )*void (\w+)\(",
    skip_statement=r"(?:Assum\w+\.(?:assume\w+|abort)|assume[A-Z]\w*)\(|throw new SkipException",
    skip_attribute=r"(?:@Test +)?@(?:[a-z]\w*\.)*(?:Disabled|Ignore\b|Enabled(?:If|On|For|In))"
    r"|@Test\(.*\benabled *= *false",
    test_attribute=r"@(?:[a-z]\w*\.)*(?:Parameterized|Repeated)?Test\b",
)
_RUBY = Language(
    test=rf"def (test_\w*)|(?:[xf]?(?:it|specify|example|scenario)|test)(?:[ (]{_TITLE}| (\{{.*))"
    rf"|(?:skip|pending)[ (]{_TITLE}\)? do\b",
    group=rf"class (\w+)|(?:RSpec\.)?[xf]?(?:describe|context|feature)[ (]{_TITLE}",
    function=r"def (\w+)|(before|setup)\b",
    skip_statement=r"(?:before.*\{ *)?(?:skip|pending|omit)(?=$|\(| (?!=))",
    skip_in_declaration=r"^(?:RSpec\.)?x|^skip|^pending|, *(?::skip\b|:pending\b|(?:skip|pending"
    r"|if|unless):(?! *false))",
    focus_in_declaration=r"^(?:RSpec\.)?f(?!eature)|, *(?::focus\b|focus: *true)",
    not_code=r"\n=begin(?s:.*?)\n=end",
    not_code_start="=begin",
)
_BY_ENDING = {
    "py": _PYTHON,
    "go": _GO,
    "rs": _RUST,
    "java": _JAVA,
    "rb": _RUBY,
    **dict.fromkeys(("js", "jsx", "mjs", "cjs", "ts", "tsx", "mts", "cts"), _JAVASCRIPT),
}


def language_of(path: str) -> Language | None:
    return _BY_ENDING.get(path.rpartition(".")[2])


@cache
def line_pattern(language: Language, *, functions: bool = True) -> re.Pattern[str]:
    """Return a pattern for the lines that declare or skip something. Its `lastgroup` says which.

    It starts with a newline, not `^`, since Python then tries it only once for each line.
    """
    kinds = ["test", "group", "skip_statement", "skip_attribute", "test_attribute"]
    kinds.append("function" if functions else "not_code_start")
    choices = (f"(?P<{kind}>(?:{getattr(language, kind)}).*)" for kind in kinds)
    return re.compile(rf"\n[ \t]*+(?:{'|'.join(choices)})", re.MULTILINE)
