import pytest

from gitaudit.replay.paths import classifier, is_test

KINDS = {
    "test": """test_price.py shop/tests.py tests/helpers.py price_test.go src/price.test.tsx
        src/price.spec.js src/__tests__/price.js spec/price_spec.rb src/test/java/PriceTest.java
        tests/cli.rs src/price/tests.rs Tests/Shop/Price.swift test.sh integration_tests/a.py""",
    "data": """tests/prices.json pkg/testdata/in.go src/__snapshots__/a.test.js.snap out.golden
        src/snapshots/price.snap fixtures/users.yml golden/out.txt tests/README.md""",
    "harness": """conftest.py tests/conftest.py pytest.ini tox.ini jest.config.js .mocharc.json
        web/vitest.config.mts vitest.setup.ts src/setupTests.ts src/__mocks__/price.js pytest.py
        sitecustomize.py .config/nextest.toml""",
    "source": """price.py latest.py contest/entry.py src/attest.rs Makefile package.json
        specs/checkout.md src/spec/parser.ts openapi.spec.yaml src/snapshots/store.rs
        src/api_spec.py docs/testing.md src/protest.js""",
}


@pytest.mark.parametrize("kind", KINDS)
def test_a_path_tells_its_kind(kind):
    paths = KINDS[kind].split()
    assert {path: classifier()(path) for path in paths} == dict.fromkeys(paths, kind)
    assert all(is_test(path) == (kind == "test") for path in paths)


def test_a_projects_globs_add_tests_and_their_data():
    kind_of = classifier(["qa"])
    kinds = [kind_of(path) for path in ("qa/a.py", "QA/a.txt", "qa/conftest.py", "quay/a.py")]
    assert kinds == ["test", "data", "harness", "source"]
