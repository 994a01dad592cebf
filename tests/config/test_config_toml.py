import pytest

from gitaudit.config.config_toml import Config, Generated, LogConfig, parse_config
from gitaudit.util.errors import GitauditError
from gitaudit.util.globs import matcher

CLEAN = """format = 1
[log]
grows = "top"
rotate_at = "1.5MB"
[[generated]]
name = "types"
paths = ["src/gen"]
[push]
unsigned = "allow"
"""


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n\r\n"),
        CLEAN.replace("[log]", "[Log]").replace('"top"', '"Top"').replace("rotate_at", "Rotate-At"),
        CLEAN.replace('["src/gen"]', "'.\\src\\gen\\'").replace("1.5MB", "1500 kb"),
    ],
)
def test_a_config_as_people_save_it(text):
    assert parse_config(text.encode()) == Config(
        log=LogConfig(grows="top", rotate_at=1_500_000),
        generated=(Generated("types", ("src/gen",)),),
        allow_unsigned=True,
    )


@pytest.mark.parametrize(
    ("right", "wrong", "said"),
    [
        ("rotate_at", "rotat_at", "line 4: log.rotat_at is not a setting Did you mean rotate_at?"),
        ("[push]", "[psuh]", "line 8: psuh is not a setting Did you mean push?"),
        ('"top"', '"topp"', "line 3: log.grows cannot be 'topp' Did you mean top?"),
        ("1.5MB", "lots", "line 4: log.rotate_at must be a size"),
        ("format = 1", "format = 2", "Upgrade gitaudit"),
        ("src/gen", "../up", "line 7: generated.paths holds '../up'"),
        ("[[generated]]", "[generated]", "headed [[generated]]"),
        ("[push]", '[[generated]]\nname = "b"\npaths = 3\n[push]', "line 10: generated.paths"),
        ('unsigned = "allow"', "format = 1", "Move it above the first [table]."),
        ("format = 1", "protect = []", "Did you mean protected? If not, move it under [push]."),
        ("src/gen", "src\\types", "line 7: generated.paths holds a backslash escape"),
        ('"allow"', "“allow”", "line 9"),
        (
            "format = 1",
            'rotate_at = "1MB"',
            "line 1: rotate_at is not a setting Move it under [log].",
        ),
        ('unsigned = "allow"', "rotat_at = 5", "Did you mean rotate_at, under [log]?"),
        ('unsigned = "allow"', "protectt = []", "Did you mean protect?"),
        ('unsigned = "allow"', "zzz = 1", "Use one of: protect, unsigned."),
        ("format = 1", 'protected = [\n"logs.md",\n"logs"]\nlogs = 1', "line 4: logs is not"),
        ("format = 1", "# exmpt = []\nadoption = { exmpt = [] }", "line 2: adoption.exmpt"),
        ("format = 1", "\nadoption.exmpt = []", "line 2: adoption.exmpt"),
        ("[[generated]]", '[[generated]]\npaths = "a"\n[[generated]]', "line 5: generated.name is"),
        ("[push]", "[push]\n#\0 \0", "is not UTF-8 text, at line 9"),
    ],
)
def test_a_mistake_is_named_with_its_line(right, wrong, said):
    with pytest.raises(GitauditError) as raised:
        parse_config(CLEAN.replace(right, wrong).encode())
    assert said in f"{raised.value.message} {raised.value.hint}"


@pytest.mark.parametrize(
    ("glob", "matched", "missed"),
    [
        ("gen", ["gen", "GEN/a/b"], ["gener", "src/gen"]),
        ("*.pb.go", ["a.pb.go"], ["x/a.pb.go", "a-pb.go"]),
        ("**/*.pb.go", ["a.pb.go", "x/y\nz/a.pb.go"], ["a.pb.gone"]),
        ("app/[id]/?.ts", ["app/[id]/a.ts"], ["app/i/a.ts", "app/[id]/ab.ts"]),
        ("café", ["CAFE\u0301"], ["cafe"]),
    ],
)
def test_globs(glob, matched, missed):
    assert list(filter(matcher([glob]), matched + missed)) == matched
