"""What counts as a lost test, in each language."""

import pytest

from gitaudit.git.diff import tree_changes
from gitaudit.report.reading.commits import CommitReader
from gitaudit.report.reading.outline import Skip
from tests.support.nights import Night
from tests.support.reports import kinds, report_of

FILES = {
    "tests/test_cart.py": """import pytest


class TestCart:
    def setUp(self):
        self.cart = Cart()

    def test_price(self):
        assert price(2) == 4

    def test_tax(self):
        assert tax("NL", 100) == 21
""",
    "src/cart.test.ts": """describe('cart', () => {
  it('price', () => {
    expect(price(2)).toBe(4);
  });

  it("tax", async () => {
    expect(await vat('NL', 100)).toEqual(21);
  });
});
""",
    "cart_test.go": """package cart

func open(t *testing.T) {
\tconnect()
}

func TestPrice(t *testing.T) {
\topen(t)
\trequire.Equal(t, 4, Price(2))
}

func TestTax(t *testing.T) {
\tassert.Positive(t, Tax("NL", 100))
}
""",
    "src/cart.rs": """pub fn price(n: u32) -> u32 { n * 2 }

#[cfg(test)]
mod tests {
    #[test]
    fn doubles() {
        assert_eq!(price(2), 4);
    }

    #[tokio::test]
    async fn taxes() {
        assert!(tax("NL", 100).await > 0);
    }
}
""",
    "src/test/java/CartTest.java": """class CartTest {
    @Test
    void price() {
        assertEquals(4, Cart.price(2));
    }

    @ParameterizedTest
    void tax() {
        assertTrue(vat("NL", 100) > 0);
    }
}
""",
    "spec/cart_spec.rb": """RSpec.describe Cart do
  it "price" do
    expect(price(2)).to eq(4)
  end

  it 'tax' do
    vat("NL", 100).should be_positive
  end
end
""",
}
PY, TS, GO, RS, JAVA, RB = FILES
PY_PRICE = "    def test_price(self):\n        assert price(2) == 4\n"
TS_PRICE = "  it('price', () => {\n    expect(price(2)).toBe(4);\n  });\n"


def before(text, addition):
    return text, addition + text


EDITS = [
    (PY, *before(PY_PRICE, "    @pytest.mark.skip(reason='if flaky')\n"), "off test_price"),
    (PY, *before(PY_PRICE, "    @pytest.mark.xfail(\n strict=False)\n"), "off test_price"),
    (PY, *before(PY_PRICE, "    @pytest.mark.skipif(True, reason='')\n"), "off test_price"),
    (PY, *before(PY_PRICE, "    @unittest.skipUnless(DB, '')\n"), "maybe test_price"),
    (PY, *before("        assert price", "        pytest.skip()\n"), "off test_price"),
    (
        PY,
        *before("        assert p", "        if CI: pytest.skip()\n"),
        "maybe test_price",
    ),
    (PY, *before("class ", "pytestmark = pytest.mark.skip\n"), "off test_price, off test_tax"),
    (
        PY,
        *before("        self.cart", "        self.skipTest('')\n"),
        "off test_price, off test_tax",
    ),
    (PY, "def test_price", "def _test_price", "gone test_price"),
    (PY, PY_PRICE, "", "gone test_price"),
    (PY, PY_PRICE, f'    """\n{PY_PRICE}    """\n', "gone test_price"),
    (PY, PY_PRICE, PY_PRICE.replace("    ", "    # ", 2), "gone test_price"),
    (PY, "def test_price", "def test_price_doubles", ""),
    (PY, *before(PY_PRICE, "    @pytest.mark.skip\n    def test_new(self):\n        pass\n"), ""),
    (PY, *before("        assert price", "        print('pytest.skip()')\n"), ""),
    (PY, PY_PRICE, "    def test_total(self):\n        assert cart.total\n", ""),
    (PY, "    def test_tax(self):\n", "", ""),
    (PY, "\n", "\r\n", ""),
    (TS, "it('price'", "it.skip('price'", "off price"),
    (TS, "it('price'", "xit('price'", "off price"),
    (TS, "it('price'", "it.skip('price (flaky)'", "off price (flaky)"),
    (TS, "it('price'", "it.skip(\n    'price'", "off price"),
    (TS, "it('price',", "it('price', { skip: true },", "off price"),
    (TS, "it('price'", "it.skipIf(isCI())('price'", "maybe price"),
    (TS, "it('price'", "(db ? it : it.skip)('price'", "maybe price"),
    (TS, *before("    expect(price", "    test.skip(isCI, 'slow');\n"), "maybe price"),
    (TS, *before("    expect(price", "    if (!db) this.skip();\n"), "maybe price"),
    (TS, "describe(", "describe.skip(", "off price, off tax"),
    (TS, TS_PRICE, "  it.todo('price');\n", "off price"),
    (TS, TS_PRICE, f"  /*\n{TS_PRICE}  */\n", "gone price"),
    (TS, "it('price'", "it.only('price'", "only price"),
    (TS, *before(TS_PRICE, "  it.todo('refunds');\n  function fits() {}\n"), ""),
    (TS, "it('price'", 'test.concurrent("price"', ""),
    (GO, *before("\trequire", '\tt.Skip("flaky")\n'), "off TestPrice"),
    (GO, *before("\trequire", "\tif testing.Short() {\n\t\tt.Skip()\n\t}\n"), "maybe TestPrice"),
    (GO, *before("\tconnect", "\tskipIfNoDocker(t)\n"), "maybe TestPrice"),
    (GO, *before("package", "//go:build ignore\n"), "off TestPrice, off TestTax"),
    (GO, "func TestTax", "func testTax", "gone TestTax"),
    (GO, *before("\trequire", '\tt.Run("new", func(t *testing.T) {\n\t\tt.Skip()\n\t})\n'), ""),
    (RS, *before("    fn doubles", '    #[ignore = "slow"]\n'), "off doubles"),
    (RS, *before("    #[test]", "    #[cfg_attr(miri, ignore)]\n"), "maybe doubles"),
    (RS, "    #[test]\n", "", "gone doubles"),
    (RS, "n * 2", "n + n", ""),
    (JAVA, *before("    @Test", '    @Disabled("flaky")\n'), "off price"),
    (JAVA, *before("class", "@Ignore\n"), "off price, off tax"),
    (JAVA, *before("    void tax", "    @DisabledOnOs(WINDOWS)\n"), "maybe tax"),
    (JAVA, *before("        assertEquals", "        assumeTrue(hasDb());\n"), "maybe price"),
    (JAVA, "    @Test\n", "    // @Test\n", "gone price"),
    (RB, 'it "price"', 'xit "price"', "off price"),
    (RB, 'it "price"', 'skip "price"', "off price"),
    (RB, 'it "price"', 'it "price", skip: "flaky"', "off price"),
    (RB, *before("    expect", '    skip "no db" unless db\n'), "maybe price"),
    (RB, *before("    expect", "    pending\n"), "off price"),
    (RB, 'it "price"', 'fit "price"', "only price"),
    (RB, *before("    expect", "    skip = 3\n"), ""),
]


def told(losses):
    if losses is None:
        return ""
    words = {Skip.ALWAYS: "off", Skip.SOMETIMES: "maybe"}
    return ", ".join(
        [f"{words[test.skip]} {test.name}" for test in losses.skipped]
        + [f"only {test.name}" for test in losses.focused]
        + [f"gone {test.name}" for test in losses.gone]
    )


def test_each_way_to_lose_a_test_is_seen_and_no_refactor_is(clone):
    commits = {}
    with Night(clone, adopt=False) as night:
        for path, old, new, _ in EDITS:
            night.commit(FILES)
            assert old in FILES[path]
            commits[night.commit({path: FILES[path].replace(old, new)})] = (path, old, new)
    repo = clone.open()
    reader = CommitReader(repo, None)
    for commit in commits:
        reader.add_tests(commit, tree_changes(repo, f"{commit}^", commit))
    reader.flush()
    assert [(*edit, told(reader.losses.get(commit))) for commit, edit in commits.items()] == EDITS


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({PY: None, "tests/unit/test_shop.py": FILES[PY]}, []),
        ({TS: FILES[TS].replace(TS_PRICE, ""), "src/price.test.ts": TS_PRICE}, []),
        ({PY: FILES[PY].replace(PY_PRICE, ""), "cart.py": ""}, []),
        ({PY: None, f"{PY}.bak": FILES[PY]}, ["tests-weakened"]),
        ({PY: None, ".gitattributes": "* -diff"}, ["tests-weakened"]),
        ({"src/new.test.ts": TS_PRICE.replace("it(", "it.only(")}, ["tests-weakened"]),
        (
            {PY: FILES[PY].replace(PY_PRICE, ""), GO: f"{FILES[GO]}func TestNew(t *T) {{}}"},
            ["tests-weakened"],
        ),
    ],
    ids=["moved", "split", "with-its-subject", "renamed-away", "hidden", "new-only", "unrelated"],
)
def test_tests_are_followed_across_files_where_gitaudit_never_ran(clone, files, expected):
    with Night(clone, adopt=False) as night:
        night.commit(FILES | {"cart.py": "def price(n):\n    return 2 * n\n"}, by=None)
        commit = night.commit(files, "Tidy up\n\nAssisted-by: codex", by=None)
    assert kinds(report_of(clone)) == kinds(report_of(clone, agent="codex")) == expected
    assert all(finding.commit == commit for finding in report_of(clone).findings)
    assert kinds(report_of(clone, agent="claude")) == []
