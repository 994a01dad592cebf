from tests.support.gate import entry, pushed

TITLE, ARCHIVE = "# Log\n", "log/2026-03-14-log.md"
E1, E2, E3 = (entry(number) for number in (1, 2, 3))


def test_a_rewritten_branch_need_not_keep_what_the_default_branch_holds(clone):
    old = clone.commit({"log.md": TITLE})
    main = clone.commit({"log.md": TITLE + E1})
    side = clone.commit({"a": "1"})
    assert pushed(clone, {"main": main, "side": side}, {"side": old}) == set()
