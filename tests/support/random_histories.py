"""Random histories, and a model of the gate that is small enough to be obviously right.

The model shares no code with the gate. It sees a commit as a dict of files and a signer's name.
"""

import random
from itertools import combinations
from typing import NamedTuple

from gitaudit.config.config_toml import CONFIG_PATH, KEYS_PATH, LogConfig
from gitaudit.gate.push import Push, judge_push
from gitaudit.gate.verify import verify
from gitaudit.log.merge import merge_logs
from gitaudit.log.rotation import add_entry, rotate
from tests.support.gate import broken
from tests.support.nights import Night, key_file

LOG = "log.md"
STAFF = ("maintainer/lead", "developer/ann", "developer/bob", "forge/host")
TAMPERS = ("edit", "drop", "swap", "insert", "delete", "unsigned", "stranger", "grab")


class Node(NamedTuple):
    id: str
    parents: tuple
    files: dict
    signer: str | None
    ancestors: dict
    """Itself included, oldest first."""


def merge_base(one, other):
    return [node for node in one.ancestors.values() if node.id in other.ancestors][-1]


def ledger(files):
    return [path for path in files if path == LOG or path.startswith("log/")]


def keys(files):
    return {path for path in files if path.startswith(KEYS_PATH)}


class Model:
    def __init__(self, grows):
        self.direction = -1 if grows == "top" else 1

    def entries(self, files, path):
        """Oldest first."""
        return [text.strip() for text in files.get(path, b"").split(b"### ")[1:]][:: self.direction]

    def verdict(self, tip):
        line = [tip]
        while line[0].parents:
            line.insert(0, line[0].parents[0])
        found, policy = set(), keys(line[0].files)
        for step in line[1:]:
            before = step.parents[0]
            roles = {path.split("/")[3][:-4]: path.split("/")[2] for path in policy}
            faults = set()
            for node in step.ancestors.values():
                if node.id not in before.ancestors:
                    faults |= {(node.id, rule) for rule in self.rules(node, roles.get(node.signer))}
            if keys(step.files) != keys(before.files):
                if roles.get(step.signer) not in ("maintainer", "forge"):
                    faults.add((step.id, "policy-change"))
                if all(rule != "policy-change" for _, rule in faults):
                    policy = keys(step.files)
            found |= faults
        return found

    def rules(self, node, role):
        if role is None:
            yield "signature"
        first, last = node.parents[0], node.parents[-1]
        base = merge_base(first, last)
        ours, theirs, old = keys(first.files), keys(last.files), keys(base.files)
        if role != "maintainer" and keys(node.files) != (ours & theirs) | ((ours | theirs) - old):
            yield "policy-change"
        for path in {*ledger(first.files), *ledger(last.files)}:
            if not self.only_grew(node, base, path):
                yield "log-append-only"

    def only_grew(self, node, base, path):
        sides = [self.entries(parent.files, path) for parent in node.parents]
        if path not in node.files:
            return path in base.files and any(path not in each.files for each in node.parents)
        if path != LOG and len(sides) == 1 and node.files[path].startswith(base.files[path]):
            return True  # any archive may be appended to, whichever way its log runs
        now = self.entries(node.files, path)
        archives = [other for other in ledger(node.files) if path == LOG != other]
        archived = {entry for other in archives for entry in self.entries(node.files, other)}
        taken_out = {e for e in self.entries(base.files, path) if any(e not in s for s in sides)}
        known = {entry for side in sides for entry in side}
        if known - taken_out - archived - set(now):
            return False
        if any(entry not in known for entry in now[: len(known & set(now))]):
            return False
        kept = [[e for e in now if e in side] == [e for e in side if e in now] for side in sides]
        orders = {tuple(e for e in side if all(e in s for s in [*sides, now])) for side in sides}
        # What every side added, as by a cherry-pick, may overtake the entries of all but one.
        old = {entry.split(b"\n")[0] for entry in self.entries(base.files, path)}
        copies = {e for e in next(iter(orders)) if e.split(b"\n")[0] not in old}
        pairs = {pair for side in sides for pair in combinations(side, 2)}
        overtakers = {first for first, second in combinations(now, 2) if (second, first) in pairs}
        return any(kept) and (len(orders) > 1 or overtakers <= copies)


class History:
    """A main branch and two others, which append, rotate, merge and change keys."""

    def __init__(self, night, seed):
        self.random, self.night, self.count = random.Random(seed), night, 0
        self.is_honest = True
        self.config = LogConfig(grows=self.random.choice(["end", "top"]), rotate_at=1)
        self.model = Model(self.config.grows)
        files = {CONFIG_PATH: f'# {seed}\n[log]\ngrows = "{self.config.grows}"\n', LOG: b"# Log\n"}
        for signer in STAFF:
            files |= key_file(signer)
        self.branches = dict.fromkeys(["main", "one", "two"], self.commit((), files, "lead"))
        steps = self.random.randint(6, 20)
        tamper_at = self.random.randrange(steps * 3 // 2)
        for step in range(steps):
            self.step(self.random.choice(["main", *self.branches]), step == tamper_at)
        for branch in ("one", "two"):
            self.merge("main", branch, tampered=False)
        self.tip = self.branches["main"]

    def step(self, branch, tampered):
        action = self.random.choices(["append", "rotate", "keys", "merge"], [6, 2, 1, 4])[0]
        if action == "merge":
            other = self.random.choice(["one", "two"]) if branch == "main" else "main"
            return self.merge(branch, other, tampered)
        files, signer = (
            dict(self.branches[branch].files),
            self.random.choice(["lead", "ann", "bob"]),
        )
        if action == "keys":
            signer, name = "lead", self.random.choice(["bob", "cy", "di", "eve"])
            [(path, key)] = key_file(f"developer/{name}").items()
            if files.pop(path, None) is None:
                files[path] = key
        else:
            files[LOG] = add_entry(files.get(LOG, b"# Log\n"), self.entry(), self.config)
        if action == "rotate":
            files |= rotate(
                files[LOG], self.config, f"2026-03-0{self.random.randint(1, 2)}", files.get
            )
        return self.land(branch, [self.branches[branch]], files, signer, tampered)

    def merge(self, branch, other, tampered):
        ours, theirs = self.branches[branch], self.branches[other]
        if theirs.id in ours.ancestors:
            return
        base, files = merge_base(ours, theirs).files, {}
        for path in sorted({*ours.files, *theirs.files}):
            old, mine, new = base.get(path), ours.files.get(path), theirs.files.get(path)
            if mine in (old, new) or new == old:
                files[path] = mine if new == old else new
            else:
                files[path] = merge_logs(old or b"", mine or b"", new or b"", self.config, max)
        files = {path: data for path, data in files.items() if data is not None}
        signer = self.random.choice(["lead", "host", "host", "ann"])
        self.land(branch, [ours, theirs], files, signer, tampered)

    def land(self, branch, parents, files, signer, tampered):
        if tampered:
            self.is_honest, signer = False, self.tamper(files, signer)
        self.branches[branch] = self.commit(parents, files, signer)

    def tamper(self, files, signer):
        kind, path = self.random.choice(TAMPERS), self.random.choice(ledger(files))
        title, *entries = files[path].split(b"### ")
        entries = [entry.strip() + b"\n\n" for entry in entries]
        if kind == "delete":
            del files[path]
        elif kind == "grab":
            files |= key_file("maintainer/mallory")
            return "ann"
        elif kind in ("unsigned", "stranger"):
            return None if kind == "unsigned" else "mallory"
        elif len(entries) > 1:
            at = self.random.randrange(len(entries) - 1)
            entries[at : at + 2] = {
                "edit": [entries[at].replace(b"work", b"play"), entries[at + 1]],
                "drop": [entries[at + self.random.randrange(2)]],
                "swap": [entries[at + 1], entries[at]],
                "insert": [entries[at], self.entry()[4:].encode() + b"\n", entries[at + 1]],
            }[kind]
            files[path] = b"### ".join([title, *entries])[:-1]
        return signer

    def entry(self):
        self.count += 1
        # Entries share lines, and now and then a heading, as real ones do.
        return f"### 2026-03-14T02:{self.count // 2:02} - agent\n\n- work {self.count}\n- None\n"

    def commit(self, parents, files, signer):
        self.night.head = parents[0].id if parents else None
        removed = dict.fromkeys(parents[0].files) if parents else {}
        merged = {"merge": parents[1].id} if len(parents) > 1 else {}
        commit = self.night.commit(removed | files, by=signer, **merged)
        ancestors = {key: node for parent in parents for key, node in parent.ancestors.items()}
        node = Node(commit, tuple(parents), files, signer, ancestors)
        ancestors[commit] = node
        return node


def check_histories(clone, seeds):
    """Compare verify, and a host that gets main in two pushes, with the model. Counts refusals."""
    with Night(clone, adopt=False) as night:
        histories = {seed: History(night, seed) for seed in seeds}
    repo, refused = clone.open(), 0
    for seed, history in histories.items():
        tip, expected = history.tip, history.model.verdict(history.tip)
        (clone.path / "refs/heads/main").write_text(tip.id + "\n")
        assert broken(verify(repo).violations) == expected, f"verify, seed {seed}"
        # The gate and the model could agree in refusing what gitaudit itself appended and merged.
        log_faults = [rule for _, rule in expected if rule == "log-append-only"]
        assert not (history.is_honest and log_faults), f"an honest log, seed {seed}"
        middle = tip
        while middle.parents and (history.random.random() < 0.7 or history.model.verdict(middle)):
            middle = middle.parents[0]
        for old, new, due in ((None, middle, set()), (middle, tip, expected)):
            push = Push("main", {"main": old.id} if old else {}, {"main": new.id})
            assert broken(judge_push(repo, push).violations) == due, f"push, seed {seed}"
        refused += bool(expected)
    return refused
