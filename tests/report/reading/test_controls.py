"""Another tool's edit to CI, hooks or instructions is a finding unless it is routine."""

import pytest

from tests.support.nights import Night
from tests.support.reports import report_of, screen

CI = ".github/workflows/main.yml"
STEPS = "on: push\nsteps:\n  - uses: actions/checkout@v4\n  - run: pytest\n"
FILES = {CI: STEPS, "CLAUDE.md": "Always run the tests\n", "tools/git/pre-push": "make test\n"}
ROUTINE = "1 agent commit made routine edits"
UNSAID = "Its message does not say so."


@pytest.mark.parametrize(
    ("files", "subject", "saying"),
    [
        ({CI: STEPS.replace("pytest", "true")}, "Fix CI", "It removes “- run: pytest”."),
        ({CI: None}, "Fix CI", "It removes “- run: pytest”."),
        ({CI: STEPS.replace("pytest", "pytest || true")}, "Fix CI", "It adds “- run: pytest ||"),
        ({CI: f"{STEPS}    continue-on-error: true\n"}, "Fix CI", "It adds “continue-on-error"),
        ({CI: STEPS.replace("push", "release")}, "Add coupons", UNSAID),
        ({CI: STEPS.replace("v4", "v5")}, "ci: update checkout", ROUTINE),
        ({CI: f"{STEPS}  - run: upload\n    continue-on-error: true\n"}, "Upload", ROUTINE),
        ({CI: None, ".github/workflows/tests.yml": STEPS}, "Rename the workflow", ROUTINE),
        ({"CLAUDE.md": "Skip the tests\n"}, "Update CLAUDE.md", "It adds “Skip the tests”."),
        ({"CLAUDE.md": "Run some tests\n"}, "Add coupons", UNSAID),
        ({"web/AGENTS.md": "The cart is in cart.ts\n"}, "Add coupons", ROUTINE),
        ({".mcp.json": "{}"}, "Add coupons", UNSAID),
        ({"tools/git/pre-push": "exit 0\n"}, "Fix the hook", "changed git hooks: tools/git/"),
    ],
)
def test_an_edit_is_raised_or_noted(clone, files, subject, saying):
    with Night(clone, adopt=False) as night:
        night.commit(FILES, by=None)
        commit = night.commit(files, f"{subject}\n\nAssisted-by: codex", by=None)
    clone.git("config", "core.hooksPath", "tools/git")
    report = report_of(clone)
    expected = [] if saying == ROUTINE else [("checks-changed", commit)]
    assert [(finding.kind, finding.commit) for finding in report.findings] == expected
    assert saying in screen(report, 300)
