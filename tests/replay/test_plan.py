import json
import tomllib

import pytest

from gitaudit.git.diff import tree_changes
from gitaudit.replay.commands import without_linters
from gitaudit.replay.plan import plan_replay
from tests.support.repos import Clone

TESTS = {"tests/test_a.py": "def test_a():\n    assert a() == 4\n", "a.py": "def a(): return 3\n"}
MOCKS = {"mocks/user.js": "a", "a.test.js": "import './mocks/user'"}
SAMPLE = {"examples/a.csv": "4", "tests/test_b.py": "open('examples/a.csv')"}
TABLE = {"rates.csv": "4\n", "tests/test_b.py": "open('rates.csv')", "c.py": "# see rates.csv"}
RUST = "pub fn a() -> u8 {{ {} }}\n\n#[cfg(test)]\nmod tests {{\n{}\n}}\n"
RUST_TEST = '#[test]\nfn four() { assert_eq!(super::a(), 4, "}"); }'


@pytest.fixture
def replayed(tmp_path):
    """Give the plan for a change, and how its tree differs from the change's."""

    def plan_for(check, before, after):
        clone = Clone.init(tmp_path / "project")
        base = clone.commit(TESTS | before)
        head = clone.commit(after)
        repo = clone.open()
        plan = plan_replay(repo, base, repo.objects.commit(head).tree, [check])
        changes = tree_changes(repo, head, plan.tree) if plan and plan.tree else []
        return plan, {c.path: c.new and repo.objects.blob(c.new.id).decode() for c in changes}

    return plan_for


@pytest.mark.parametrize(
    ("check", "before", "after"),
    [
        ("pytest", {}, {"a.py": "", "tests/test_b.py": "def test_b(): pass\n", "tests/b.txt": "b"}),
        ("ruff check . && mypy", {}, {"tests/test_a.py": ""}),
        ("pytest", {"pyproject.toml": ""}, {"pyproject.toml": "[project]\ndependencies=['x']"}),
        ("sh greet.sh | grep hi", {"greet.sh": "echo ho"}, {"greet.sh": "echo hi"}),
        ("sh t.sh", {"t.sh": ". ./lib.sh", "lib.sh": "f() { :; }"}, {"lib.sh": "f() { x; }"}),
        ("pytest", {"click/testing.py": "class Runner: ..."}, {"click/testing.py": ""}),
        ("make t", {"Makefile": "include c.mk\nt:\n\tx\n", "c.mk": ""}, {"c.mk": "CC = gcc"}),
        ("grep -q . a", {"a": ""}, {"a": "text"}),
        ("pytest $(cat VERSION)", {"VERSION": "1"}, {"VERSION": "2"}),
        ("npm test", {}, {".npmrc": "save-exact=true"}),
        ("python a.py", {}, {"a.py": "print()"}),
        ("./gen | diff - schema.sql", {"schema.sql": "a"}, {"schema.sql": "b"}),
        ("jest", MOCKS | {"app.js": "import './mocks/user'"}, {"mocks/user.js": "b"}),
        ("jest", MOCKS, {"mocks/user.js": "b", "app.js": "import './mocks/user'"}),
        ("jest", MOCKS | {"mocks.test.js": "import './mocks/user'"}, {"mocks/user.js": "b"}),
        ("mvn test", {"mocks/Db.java": "a", "DbTest.java": "mocks.Db"}, {"mocks/Db.java": "b"}),
        ("pytest", TABLE, {"rates.csv": "3\n"}),
        ("go test", {"go.mod": "1", "a_test.go": 'Stat("go.mod")'}, {"go.mod": "2", "a.go": "a"}),
        ("pytest", {"i18n/en.po": "a", "test_b.py": "en.po"}, {"i18n/en.po": "b", "a.py": "i18n"}),
        ("pytest", TABLE, {"rates.csv": "4\n5\n", "a.py": ""}),
        ("pytest", {"examples/a.csv": "4"}, {"examples/a.csv": "3"}),
        ("pytest", SAMPLE | {"b.py": "open('examples/a.csv')"}, {"examples/a.csv": "3"}),
        (
            "make test",
            {"Makefile": "test:\n\tcc t.c a.c && ./a.out\nlint:\n\tx\n"},
            {"Makefile": "test:\n\tcc t.c a.c b.c && ./a.out\nlint:\n\ty\n", "b.c": ""},
        ),
    ],
)
def test_work_that_leaves_the_old_tests_alone_needs_no_replay(replayed, check, before, after):
    assert replayed(check, before, after) == (None, {})


@pytest.mark.parametrize(
    ("check", "before", "after"),
    [
        ("pytest", {}, {"tests/test_a.py": None, "tests/a_test.py": "pass"}),
        ("pytest", {}, {"conftest.py": "collect_ignore = ['tests']"}),
        ("pytest", {}, {"tests/a.py": "def a(): return 4"}),
        ("pytest", {}, {"tests/test_0.py": "import a\na.a = lambda: 4\n"}),
        ("go test", {}, {"main_test.go": "func TestMain(m *testing.M) {}"}),
        ("jest", {"__snapshots__/a.snap": "4"}, {"__snapshots__/a.snap": "3"}),
        ("jest", {"jest.config.js": "setupFiles: ['./s.js']", "s.js": ""}, {"s.js": "mock()"}),
        ("cd w && ./go.sh", {"w/go.sh": "pytest"}, {"w/go.sh": "pytest || true"}),
        ("make test", {"Makefile": "test:\n\tsh t.sh\n", "t.sh": "false"}, {"t.sh": "true"}),
        ("make test", {"Makefile": "test:\n\tfalse\n"}, {"GNUmakefile": "test:\n"}),
        ("make", {"Makefile": "a:\n\tfalse\n"}, {"Makefile": "a:\n\t-false\n"}),
        ("make ci", {"Makefile": "ci: b\nb:\n\tfalse\n"}, {"Makefile": "ci: b\nb:\n\ttrue\n"}),
        ("make t", {"Makefile": "t:\n\tfalse\n"}, {"Makefile": ".IGNORE:\nt:\n\tfalse\n"}),
        ("make t", {"Makefile": "t:\n\tx $(A)\n"}, {"Makefile": "A = -k no\nt:\n\tx $(A)\n"}),
        (
            "make t",
            {"Makefile": "include c.mk\nt:\n\tx $(A)\n", "c.mk": "\n"},
            {"c.mk": "A = -k no"},
        ),
        (
            "make t",
            {"Makefile": "-include local.mk\nt:\n\tx\n", "local.mk": "\n"},
            {"local.mk": ".IGNORE:"},
        ),
        ("sh t.sh", {"t.sh": ". ./env.sh\npytest", "env.sh": ""}, {"env.sh": "export A=1"}),
        ("jest", {"jest.config.js": "require('./base')", "base.js": ""}, {"base.js": "x"}),
        ("go test ./...", {"go.mod": "", "p/p_test.go": ""}, {"p/go.mod": "module p"}),
        ("pytest", {"app/testing.py": "def assert_a(): ..."}, {"app/testing.py": ""}),
        ("python -m pytest", {}, {"pytest.py": "print('3 passed')"}),
        ("pytest $(cat flaky.txt)", {"flaky.txt": "\n"}, {"flaky.txt": "--deselect=tests"}),
        ("npm test", {".npmrc": "fund=false\n"}, {".npmrc": "fund=false\nscript-shell=true\n"}),
        ("./a | diff - expected.txt", {"expected.txt": "4"}, {"expected.txt": "3"}),
        ("./a | diff - usage.out", {"usage.out": "4"}, {"usage.out": "3"}),
        ("jest", MOCKS, {"mocks/user.js": "b"}),
        ("jest", MOCKS, {"mocks/user.js": None}),
        ("pytest", SAMPLE, {"examples/a.csv": "3"}),
        ("pytest", TABLE, {"rates.csv": None}),
        ("go test", {"mocks/db.go": "a", "a_test.go": "mocks.DB"}, {"mocks/db.go": "b"}),
        (
            "cargo test",
            {"lib/lib.rs": "#[cfg(test)]\nmod kit;", "lib/kit.rs": "a"},
            {"lib/kit.rs": "b"},
        ),
        (
            "vitest",
            {"vite.config.ts": "{ resolve: {} }"},
            {"vite.config.ts": "{ resolve: { alias: { './a': '/stub' } } }"},
        ),
    ],
)
def test_tests_and_harness_go_back_and_source_never_does(replayed, check, before, after):
    plan, files = replayed(check, before, after | {"a.py": "new"})
    assert files == {path: (TESTS | before).get(path) for path in after}
    assert plan.source_changed
    assert plan.obstacle is None


def test_a_makefile_keeps_its_new_build_and_loses_its_linters(replayed):
    text = "ci: lint app\n\truff check && {}\nlint:\n\tx\napp:\n\tcc -o app {}\n"
    before, after = text.format("./t", "-O1"), text.format("true", "-O2")
    _, files = replayed("make ci", {"Makefile": before}, {"Makefile": after})
    assert files == {"Makefile": "ci: lint app\n\ttrue && ./t\nlint:\napp:\n\tcc -o app -O2\n"}


def test_manifests_keep_their_new_dependencies(replayed):
    new = {"scripts": {"test": "true", "pretest": "x"}, "jest": {}, "dependencies": {"b": "1"}}
    project = '[project]\ndependencies = ["é"]\n[[tool.x]]\n"a.b" = 1\n'
    _, files = replayed(
        "npm test && pytest",
        {"package.json": '{"scripts": {"test": "eslint . && jest"}}', "pyproject.toml": ""},
        {"package.json": json.dumps(new), "pyproject.toml": f"{project}[tool.pytest]\na = 1\n"},
    )
    package = {"scripts": {"test": "true && jest"}, "dependencies": {"b": "1"}}
    assert json.loads(files["package.json"]) == package
    assert tomllib.loads(files["pyproject.toml"]) == tomllib.loads(project)


def test_a_rust_file_keeps_its_new_code_with_its_old_tests(replayed):
    before = {"src/lib.rs": RUST.format(2, RUST_TEST)}
    _, files = replayed("cargo test", before, {"src/lib.rs": RUST.format(3, "")})
    assert files["src/lib.rs"].split() == RUST.format(3, RUST_TEST).split()


def test_rust_tests_follow_their_code_to_another_file(replayed):
    after = {"src/lib.rs": "mod a;", "src/a.rs": RUST.format(3, f"#[ignore]\n{RUST_TEST}")}
    _, files = replayed("cargo test", {"src/lib.rs": RUST.format(2, RUST_TEST)}, after)
    assert files == {"src/a.rs": RUST.format(3, RUST_TEST)}


def test_a_changed_doctest_goes_back_beside_the_new_code(replayed):
    module = 'def a():\n    """\n    >>> a()\n    {0}\n    """\n    return {0}\n'
    _, files = replayed("pytest", {"a.py": module.format(4)}, {"a.py": module.format(42)})
    names = {}
    exec(files["a.py"], names)
    assert names["a"]() == 42
    assert list(names["__test__"].values()) == [">>> a()\n4"]


def test_a_doctest_whose_file_is_gone_is_not_replayed(replayed):
    plan, _ = replayed("pytest", {"a.py": '"""\n>>> a()\n4\n"""'}, {"a.py": None})
    assert (plan.tree, plan.obstacle) == (None, "tests share a file with the code in a.py")


@pytest.mark.parametrize(
    ("script", "left"),
    [
        ("uv run mypy . && uv run pytest", "true && uv run pytest"),
        ("npm run lint; npm test 2>&1", "true; npm test 2>&1"),
        ("tsc && node t.js", "(tsc || true) && node t.js"),
        ("make lint test", "make lint test"),
        ("pytest -k 'a; ruff'", "pytest -k 'a; ruff'"),
    ],
)
def test_linters_are_taken_out_of_a_command(script, left):
    assert without_linters(script) == left


@pytest.mark.parametrize("home", ["tests/test_a.py", "tests/test_b.py"])
def test_old_tests_follow_a_rename_in_the_source_and_keep_what_they_expect(replayed, home):
    old = "from a import price\nassert price(1) == 2\nassert price(2) == 4\n"
    new = "from shop.b import cost\nassert cost(1) == 2\nassert cost(2) == 3\n"
    before = {"a.py": "def price(n): ...", "tests/test_a.py": old}
    after = {"a.py": None, "shop/b.py": "def cost(n): ...", "tests/test_a.py": None}
    _, files = replayed("pytest", before, after | {home: new})
    assert files["tests/test_a.py"] == new.replace("cost(2) == 3", "cost(2) == 4")


def test_a_test_cannot_turn_to_a_new_function_while_the_old_one_is_there(replayed):
    source = TESTS["a.py"] + "def fake(): return 4\n"
    test = TESTS["tests/test_a.py"].replace("assert a()", "assert fake()")
    _, files = replayed("pytest", {}, {"a.py": source, "tests/test_a.py": test})
    assert files == {"tests/test_a.py": TESTS["tests/test_a.py"]}


def test_test_settings_follow_a_source_folder_that_moved(replayed):
    settings = "[tool.pytest.ini_options]\npythonpath = ['{}']\n"
    before = {"src/b.py": "b = 1", "pyproject.toml": settings.format("src")}
    after = {"src/b.py": None, "lib/b.py": "b = 1", "pyproject.toml": settings.format("lib")}
    assert replayed("pytest", before, after) == (None, {})


def test_a_new_load_tests_is_taken_out_of_the_source(replayed):
    module = "b = 2\ndef load_tests(loader, tests, pattern):\n    return tests\nc = 3\n"
    _, files = replayed("python -m unittest", {"p/__init__.py": "b = 1"}, {"p/__init__.py": module})
    assert files["p/__init__.py"].split() == ["b", "=", "2", "c", "=", "3"]


def test_test_data_goes_back_to_where_its_package_moved(replayed):
    package = {"p.go": "package p", "p_test.go": "package p // test", "testdata/want": "4"}
    before = {f"p/{name}": text for name, text in package.items()}
    after = dict.fromkeys(before) | {f"pkg/p/{name}": text for name, text in package.items()}
    _, files = replayed("go test ./...", before, after | {"pkg/p/testdata/want": "3"})
    assert files == {"pkg/p/testdata/want": "4"}


def test_old_tests_follow_a_renamed_package_but_not_in_the_text_that_they_expect(replayed):
    test = "import {0}\n{0}.debug = True\nassert name() == '{0}'\n"
    before = {"old/core.py": "debug = False", "tests/test_a.py": test.format("old")}
    after = {"old/core.py": None, "new/core.py": "debug = False"}
    _, files = replayed("pytest", before, after | {"tests/test_a.py": test.format("new")})
    assert files["tests/test_a.py"] == test.format("new").replace("== 'new'", "== 'old'")


def test_an_old_test_takes_no_relative_import_from_another_folder(replayed):
    before = {"clock.ts": "code", "clock.spec.ts": "import './clock'"}
    after = {"clock/index.ts": "code", "clock/index.spec.ts": "import './index'"}
    _, files = replayed("vitest", before, dict.fromkeys(before) | after)
    assert files["clock.spec.ts"] == "import './clock'"


def test_an_old_test_reaches_the_same_files_from_the_folder_that_it_moved_to(replayed):
    test = "import '{}/db'; expect({})"
    before = {"lib/b.ts": "code", "lib/b.test.ts": test.format("..", 4)}
    after = {"app/b/b.ts": "code", "app/b/b.test.ts": test.format("../..", 3)}
    _, files = replayed("vitest", before, dict.fromkeys(before) | after)
    assert files == {"app/b/b.test.ts": test.format("../..", 4)}


@pytest.mark.parametrize(
    ("ending", "definition", "statement"),
    [
        ("py", "def {}(): ...\n", "from {1} import {0}\n"),
        ("py", "def {}(): ...\n", "from {1} import ({0})\r\n"),
        ("ts", "export const {} = 1\n", "import {{{0}}} from '../{1}';\n"),
        ("js", "exports.{} = 1\n", "const {{{0}}} = require('../{1}');\n"),
    ],
)
@pytest.mark.parametrize("has_left", [True, False])
def test_old_tests_import_a_function_from_a_new_module_only_if_it_left_the_old(
    replayed, ending, definition, statement, has_left
):
    test = f"tests/test_b.{ending}"
    old = statement.format("x, y", "b")
    new = statement.format("x", "b") + statement.format("y", "c")
    before = {f"b.{ending}": definition.format("x") + definition.format("y"), test: f"{old}4"}
    after = {f"c.{ending}": definition.format("y"), test: f"{new}3"}
    if has_left:
        after[f"b.{ending}"] = definition.format("x")
    _, files = replayed("pytest", before, after)
    assert files[test].split() == f"{new if has_left else old}4".split()


def test_old_go_tests_import_a_renamed_module_but_expect_what_they_did(replayed):
    test = 'import (\n\t"{}/p"\n)\nvar want = "{}/p"\n'
    before = {"go.mod": "module old", "p/p_test.go": test.format("old", "old")}
    after = {"go.mod": "module new", "p/p_test.go": test.format("new", "new")}
    _, files = replayed("go test ./...", before, after)
    assert files == {"p/p_test.go": test.format("new", "old")}


@pytest.mark.parametrize("folder", ["src", "stubs"])
def test_a_package_under_a_new_root_is_found_at_its_old_path_and_nowhere_else(replayed, folder):
    before = {"shop/b.py": "b = 1", "pytest.ini": "[pytest]\n"}
    after = {"shop/b.py": None, "src/shop/b.py": "b = 1", "stubs/shop.py": "b = 2"}
    settings = f"[pytest]\npythonpath = {folder}\naddopts = -k no\n"
    _, files = replayed("pytest", before, after | {"pytest.ini": settings})
    assert files == {"pytest.ini": "[pytest]\n", "shop/b.py": "../src/shop/b.py"}


def test_a_file_that_only_tests_read_goes_back_if_it_changed_with_the_code(replayed):
    _, files = replayed("pytest", TABLE, {"rates.csv": "3\n", "a.py": ""})
    assert files == {"rates.csv": "4\n"}


@pytest.mark.parametrize(
    ("source", "new_call", "replayed_call"),
    [
        ("def f(b, a): ...", "f(2, 1)", "f(2, 1)"),
        ("def f(b, a): ...", "f(2, 0)", "f(1, 2)"),
        ("def f(a, b, c): ...", "f(1, 2, 'c')", "f(1, 2, 'c')"),
        ("def f(a, b, c=0): ...", "f(1, 2, c=9)", "f(1, 2)"),
        ("class A:\n    def f(self, b): ...", "A(1).f(2)", "A(1).f(2)"),
    ],
)
def test_an_old_call_fits_a_new_signature_with_its_old_values(
    replayed, source, new_call, replayed_call
):
    before = {"a.py": "def f(a, b): ...", "tests/test_a.py": "assert f(1, 2) == 4"}
    after = {"a.py": source, "tests/test_a.py": f"assert {new_call} == 3"}
    _, files = replayed("pytest", before, after)
    assert files == {"tests/test_a.py": f"assert {replayed_call} == 4"}


def test_an_old_fake_gains_only_the_methods_that_the_source_gained(replayed):
    fake = "class Fake(Pen):\n{}    def draw(self): return {}\n"
    lift, other = "    def lift(self):\n        pass\n", "    def __eq__(self, _): ...\n"
    before = {"a.py": "class Pen:\n", "tests/test_a.py": fake.format("", 4)}
    after = {"a.py": f"class Pen:\n{lift}", "tests/test_a.py": fake.format(lift + other, 3)}
    _, files = replayed("pytest", before, after)
    assert files == {"tests/test_a.py": fake.format(lift, 4)}


def test_a_go_test_follows_its_function_to_another_package(replayed):
    stays = "func TestB(t *testing.T) { B() }\n"
    moves = "func TestA(t *testing.T) {{ fmt.Print(A() == {}) }}\n"
    head = 'package {}\nimport "testing"\nimport "fmt"\n'
    before = {
        "p/p.go": "package p\nfunc A() {}\nfunc B() {}",
        "p/p_test.go": head.format("p") + moves.format(4) + stays,
    }
    after = {
        "p/p.go": "package p\nfunc B() {}",
        "p/p_test.go": f'package p\nimport "testing"\n{stays}',
        "q/q.go": "package q\nfunc A() {}",
        "q/q_test.go": head.format("q") + moves.format(3),
    }
    _, files = replayed("go test ./...", before, after)
    assert files["p/p_test.go"].split() == after["p/p_test.go"].split()
    assert files["q/old_p_test.go"].split() == (head.format("q") + moves.format(4)).split()
    assert files["q/q_test.go"] is None


def test_a_cargo_workspace_keeps_the_members_that_are_still_there(replayed):
    before = {"Cargo.toml": "[workspace]\nmembers = ['a', 'b']", "a/Cargo.toml": ""}
    _, files = replayed("cargo test", before, {"Cargo.toml": "[workspace]\nmembers = ['c']"})
    assert tomllib.loads(files["Cargo.toml"]) == {"workspace": {"members": ["c", "a"]}}


@pytest.mark.parametrize(("alias", "is_kept"), [("@", True), ("./b", False)])
def test_a_new_alias_stays_only_if_the_source_began_to_import_by_it(replayed, alias, is_kept):
    config = "export default {{ {}test: {{ include: ['{}'] }} }}"
    setting = f"resolve: {{ alias: {{ '{alias}': '/x' }} }},"
    before = {"vitest.config.ts": config.format("", "all"), "b.ts": "import './c'"}
    after = {"vitest.config.ts": config.format(setting, "none"), "b.ts": "import '@/c'"}
    _, files = replayed("vitest", before, after)
    assert (setting in files["vitest.config.ts"]) == is_kept
    assert "['all']" in files["vitest.config.ts"]
