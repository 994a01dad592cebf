"""The pre-commit hook, against prek and pre-commit running a two-line shell guard."""

from benchmarks.harness import PEERS_BIN, Command, compare, scratch_home, verdict
from tests.support.hooked import LOG, write_script
from tests.support.keys import adopt, make_team
from tests.support.repos import Clone

FILES = 2_000
GUARD = """\
git diff --cached --numstat -- log.md | awk '$2 > 0 { exit 1 }' || exit 1
git diff --cached --quiet -- gen"""
PEER_CONFIG = """\
repos:
  - repo: local
    hooks:
      - id: guard
        name: guard
        entry: ./guard
        language: system
        always_run: true
        pass_filenames: false
"""
POLICY = 'format = 1\n[[generated]]\nname = "gen"\npaths = ["gen/**"]\n'
INSTALLS = {
    "gitaudit": ("gitaudit", "install-hooks"),
    "prek": (PEERS_BIN / "prek", "install"),
    "pre-commit": (PEERS_BIN / "pre-commit", "install"),
}


def time_hooks(title, clones, staged):
    for clone in clones.values():
        clone.write(staged)
        clone.git("add", "-A")
    hooks = {
        name: Command((clone.path / ".git/hooks/pre-commit",), clone.path)
        for name, clone in clones.items()
    }
    return {name: timing.seconds for name, timing in compare(title, hooks, rounds=41).items()}


def main():
    with scratch_home() as home:
        team, clones = make_team(), {}
        files = {f"src/{number % 40}/{number}.py": f"{number}\n" for number in range(FILES)}
        files |= {"log.md": LOG, ".pre-commit-config.yaml": PEER_CONFIG}
        for name, install in INSTALLS.items():
            clone = clones[name] = Clone.init(home / name)
            write_script(clone.path / "guard", GUARD)
            adopt(clone, files, POLICY, team=team)
            clone.run(*install)
            clone.git("commit", "--allow-empty", "-m", "Run the hook once")

        took = time_hooks("No guarded path is staged", clones, {"src/0/0.py": "changed\n"})
        verdict("faster than prek", took["prek"] / took["gitaudit"], at_least=2)
        took = time_hooks("The log has grown", clones, {"log.md": LOG + "More.\n"})
        verdict("faster than pre-commit", took["pre-commit"] / took["gitaudit"], at_least=3)


if __name__ == "__main__":
    main()
