from itertools import product

from gitaudit.git.diff import tree_entries
from gitaudit.git.edit_tree import with_entries
from gitaudit.git.trees import matching_entries
from gitaudit.git.write import write_blob
from gitaudit.util.globs import matcher

PATHS = ("gen/a", "Gen/b/c.ts", "gens", "src/[id].ts", "src/i.ts", "src/Été/x", "SRC/api/x.pb.go")
GLOBS = ("gen", "GEN/b", "gen/a/b", "src/[id].ts", "src/été", "src/**/*.pb.go", "*s", "**/x", "no")


def test_it_finds_what_a_search_of_the_whole_tree_finds(clone):
    commit, repo = clone.commit(dict.fromkeys(PATHS, "text")), clone.open()
    every = tree_entries(repo, commit)
    for globs in ([], *([glob] for glob in GLOBS), GLOBS[:6]):
        wanted = {path: entry for path, entry in every.items() if matcher(globs)(path)}
        assert matching_entries(repo, commit, globs) == wanted, globs
    assert list(matching_entries(repo, commit, ["gen"])) == ["Gen/b/c.ts", "gen/a"]


def test_more_paths_than_a_command_line_holds(clone):
    repo, ending = clone.open(), "x" * 1_500
    spellings = ("".join(letters) + ending for letters in product("aA", repeat=11))
    files = dict.fromkeys(spellings, write_blob(repo, b""))
    tree = with_entries(repo, clone.commit(), files)
    assert matching_entries(repo, tree, ["a" * 11 + ending]).keys() == files.keys()
