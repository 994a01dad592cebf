"""The demo's project: a tiny shop, in shell so that it needs nothing installed."""

GENERATED = "src/prices.sh"
GENERATOR = "sh generate.sh"
CHECK = "sh test.sh"

FILES = {
    "prices.csv": "tea,300\ncake,450\n",
    "generate.sh": f"""\
echo '# Generated from prices.csv. Do not edit.' > {GENERATED}
sed 's/^/price_/; s/,/=/' prices.csv >> {GENERATED}
""",
    GENERATED: "# Generated from prices.csv. Do not edit.\nprice_tea=300\nprice_cake=450\n",
    "test.sh": """\
expect() { [ "$1" = "$2" ] || { echo "expected $2, got $1"; exit 1; }; }
for file in src/*.sh tests/*.sh; do . "./$file"; done
""",
    "tests/prices.sh": 'expect "$price_tea" 300\n',
    "tasks.md": """\
# Tasks

- [ ] SHOP-1: Add up a basket
- [ ] SHOP-2: Take a discount off the total
- [ ] SHOP-3: Put coffee on the price list
- [ ] SHOP-4: Take card payments
""",
}
