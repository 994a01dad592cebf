"""Gives a source file back its old doctests, or other tests that can stand at its end."""

import ast
import re
import warnings

_EXAMPLE = re.compile(r"(?m)^[ \t]*>>> .*(?:\n(?![ \t]*(?:>>>|```|$)).*)*")
_PYTHON_MAIN = re.compile(r"(?m)^if __name__ *==|\Z")
_PYTHON_TEST = re.compile(
    r"(?m)^(?:@.*\n)*(?:def test_\w*\(|class Test[A-Z]|class \w+\(.*TestCase\)).*(?:\n+[ \t].*)*"
)
_RUST_DOCTEST = re.compile(
    r"(?m)^[ \t]*//[/!] *```.*\n(?:[ \t]*//[/!](?! *```).*\n)*[ \t]*//[/!] *```"
)
_VITEST_BLOCK = re.compile(r"(?m)^if \(import\.meta\.vitest\)[\s\S]*?^\}")
_ENDINGS = (".py", ".rs", ".js", ".ts", ".jsx", ".tsx")


def may_hold_tests(path: str) -> bool:
    return path.endswith(_ENDINGS)


def examples_in(text: str) -> str:
    """Return the `>>>` examples of a docstring or a page, without the prose between them."""
    return "\n\n".join(_EXAMPLE.findall(text))


def embedded_tests(path: str, source: str) -> dict[str, str]:
    """Return the tests that stand among a file's code, each by its text without white space."""
    if path.endswith(".py"):
        tests = [*_python_doctests(source), *_PYTHON_TEST.findall(source)]
    elif path.endswith(".rs"):
        tests = [each.replace("//!", "///") for each in _RUST_DOCTEST.findall(source)]
    else:
        tests = _VITEST_BLOCK.findall(source)
    return {"".join(test.split()): test for test in tests}


def with_tests(path: str, source: str, tests: list[str]) -> str:
    """Return the source with these of `embedded_tests` added."""
    if path.endswith(".rs"):
        items = (
            f"{test}\n#[cfg(doctest)]\npub struct OldDoctest{number};\n"
            for number, test in enumerate(tests, 1)
        )
        return "\n".join([source, *items])
    if not path.endswith(".py"):
        return "\n".join([_VITEST_BLOCK.sub("", source), *tests, ""])
    code = [test for test in tests if not test.lstrip().startswith(">>>")]
    if doctests := [test for test in tests if test not in code]:
        named = {f"old_{number}": test for number, test in enumerate(doctests, 1)}
        code.append(f"__test__ = {named!r}")
    return _PYTHON_MAIN.sub(lambda main: "\n".join(["", *code, main[0]]), source, count=1)


def _python_doctests(source: str) -> list[str]:
    if ">>>" not in source:
        return []
    try:
        with warnings.catch_warnings(action="ignore"):
            module = ast.parse(source)
    except (SyntaxError, ValueError):
        return []
    holders = (ast.Module, ast.ClassDef, ast.FunctionDef, ast.AsyncFunctionDef)
    docstrings = (ast.get_docstring(node) for node in ast.walk(module) if isinstance(node, holders))
    return [examples for text in docstrings if (examples := examples_in(text or ""))]
