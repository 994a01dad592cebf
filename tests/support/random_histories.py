"""Random histories, and a model of the gate that is small enough to be obviously right.

The model shares no code with the gate. It sees a commit as a dict of files and a signer's name.
"""

import random
from itertools import combinations
from typing import NamedTuple

from gitaudit.config.config_toml import CONFIG_PATH, KEYS_PATH, LogConfig
from gitaudit.gate.push import Push, judge_push
from gitaudit.gate.verify import verify
from gitaudit.history.query import find_records
from gitaudit.history.selection import Selection
from gitaudit.log.merge import merge_logs
from gitaudit.log.rotation import add_entry, rotate
from gitaudit.record import Record
from gitaudit.report.build import read_report
from gitaudit.trailers import format_message
from tests.support.gate import broken
from tests.support.nights import Night, entry_signature, key_file, repository_id

LOG = "log.md"
STAFF = ("maintainer/lead", "developer/ann", "developer/bob", "forge/host", "agent/bot")
TAMPERS = ("edit", "drop", "swap", "insert", "delete", "unsigned", "stranger", "grab")
FORGERIES = ("edited", "bare", "foreign", "by a person", "by a stranger")


class Node(NamedTuple):
    id: str
    parents: tuple
    files: dict
    signer: str | None
    ancestors: dict
    """Itself included, oldest first."""
    message: str


def merge_base(one, *others):
    shared = [
        node for node in one.ancestors.values() if all(node.id in o.ancestors for o in others)
    ]
    return shared[-1]


def merged_keys(parents):
    """Each further side joins those before it, from the newest commit that it shares with any."""
    found, seen = keys(parents[0].files), set(parents[0].ancestors)
    for side in parents[1:]:
        base = [node for node in side.ancestors.values() if node.id in seen][-1]
        theirs, old = keys(side.files), keys(base.files)
        found = (found & theirs) | ((found | theirs) - old)
        seen |= side.ancestors.keys()
    return found


def ledger(files):
    return [path for path in files if path == LOG or path.startswith("log/")]


def has_title(log):
    return log.startswith(b"# Log")


def keys(files):
    return {path for path in files if path.startswith(KEYS_PATH)}


class Model:
    def __init__(self, grows, is_keyless):
        self.is_keyless = is_keyless
        self.direction = -1 if grows == "top" else 1
        self.genuine = {}
        """The run of each entry that the agent signed, by the entry's text."""

    def records(self, files):
        texts = (entry for path in ledger(files) for entry in self.entries(files, path))
        return {text for text in texts if b"**Record**" in text}

    def counted(self, tip):
        """The runs that an honest history proves."""
        return sorted(self.genuine[entry] for entry in self.records(tip.files))

    def entries(self, files, path):
        """Oldest first."""
        return [text.strip() for text in files.get(path, b"").split(b"### ")[1:]][:: self.direction]

    def verdict(self, tip):
        line = [tip]
        while line[0].parents and keys(line[0].parents[0].files):  # back to the adoption
            line.insert(0, line[0].parents[0])
        found, policy = set(), keys(line[0].files)
        seen, is_refused = set(line[0].ancestors), False
        for step in [each for node in line[1:] for each in (*self.joining(node), node)]:
            before = step.parents[0]
            roles = {path.split("/")[3][:-4]: path.split("/")[2] for path in policy}
            faults = set()
            for node in step.ancestors.values():
                if node.id not in seen:
                    seen.add(node.id)
                    role = roles.get(node.signer, "developer" if self.is_keyless else None)
                    faults |= {(node.id, rule) for rule in self.rules(node, role)}
            is_in_force = keys(step.files) == policy and not is_refused
            if keys(step.files) != keys(before.files) and not is_in_force:
                if roles.get(step.signer) not in ("maintainer", "forge"):
                    faults.add((step.id, "policy-change"))
                is_refused = any(rule == "policy-change" for _, rule in faults)
                if not is_refused:
                    policy = keys(step.files)
            found |= faults
        return found

    def lacks_authority(self, node):
        """Whether it is a merge that takes the other side's keys, by someone who may not."""
        if not self.is_keyless or len(node.parents) != 2:
            return False
        ours, theirs = (keys(parent.files) for parent in node.parents)
        may = {f"{KEYS_PATH}/{role}/{node.signer}.pub" for role in ("maintainer", "forge")}
        return ours != theirs == keys(node.files) and not may & ours

    def joining(self, merge):
        """The merged commits that join the mainline before such a merge, oldest first."""
        if not self.lacks_authority(merge):
            return []
        ours, node = merge.parents
        way = []
        while keys(node.files) != keys(ours.files):
            if node.id in ours.ancestors:
                return []
            way.insert(0, node)
            node = node.parents[1 if self.lacks_authority(node) else 0]
        return way

    def rules(self, node, role):
        if role is None:
            yield "signature"
        if role != "maintainer" and keys(node.files) != merged_keys(node.parents):
            yield "policy-change"
        for path in {path for parent in node.parents for path in ledger(parent.files)}:
            if not self.only_grew(node, merge_base(*node.parents), path):
                yield "log-append-only"
        new = self.records(node.files).difference(*(self.records(p.files) for p in node.parents))
        if not new <= self.genuine.keys():
            yield "iteration-record"

    def only_grew(self, node, base, path):
        sides = [self.entries(parent.files, path) for parent in node.parents]
        if path not in node.files:
            return path in base.files and any(path not in each.files for each in node.parents)
        if path != LOG and len(sides) == 1 and node.files[path].startswith(base.files[path]):
            return True  # any archive may be appended to, whichever way its log runs
        # A log that grows at the top, and has no title, gains one by a plain addition there.
        may_gain_title = path == LOG and self.direction == -1
        had_title, has_one = has_title(base.files.get(path, b"")), has_title(node.files[path])
        if len(sides) == 1 and had_title != has_one and not (has_one and may_gain_title):
            return False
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
    """A main branch and two others, which append, record, rotate, change keys and are merged.

    gitaudit may be adopted after a few commits, and people may need no keys. Branches land by a
    merge, an octopus merge, a squash or a rebase.
    """

    def __init__(self, night, seed):
        self.random, self.night, self.count = random.Random(seed), night, 0
        self.is_honest = True
        self.config = LogConfig(grows=self.random.choice(["end", "top"]), rotate_at=1)
        self.model = Model(self.config.grows, is_keyless=seed % 3 == 0)
        config = f'# {seed}\n[log]\ngrows = "{self.config.grows}"\n'
        if self.model.is_keyless:
            config += '[push]\nunsigned = "allow"\n'
        files = {CONFIG_PATH: config, LOG: b"# Log\n"}
        for signer in STAFF:
            files |= key_file(signer)
        earlier = []
        for number in range(self.random.choice([0, 0, 1, 3])):
            earlier = [self.commit(earlier, {"draft": f"{seed} {number}"}, None)]
        adoption = self.commit(earlier, files, "lead")
        self.repository = repository_id(next(iter(adoption.ancestors)), STAFF)
        self.branches = dict.fromkeys(["main", "one", "two"], adoption)
        steps = self.random.randint(6, 20)
        tamper_at = self.random.randrange(steps * 3 // 2)
        for step in range(steps):
            self.step(self.random.choice(["main", *self.branches]), step == tamper_at)
        if self.random.random() < 0.3:
            self.merge("main", ["one", "two"], tampered=False)
        for branch in ("one", "two"):
            self.bring_in(branch, tampered=False)
        self.tip = self.branches["main"]

    def step(self, branch, tampered):
        action = self.random.choices(
            ["append", "record", "rotate", "keys", "merge"], [4, 3, 2, 1, 4]
        )[0]
        if action == "merge" and branch == "main":
            return self.bring_in(self.random.choice(["one", "two"]), tampered)
        if action == "merge":
            return self.merge(branch, ["main"], tampered)
        if action == "record":
            return self.record(branch, self.random.choice(FORGERIES) if tampered else None)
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

    def record(self, branch, forgery):
        """The agent's commit of one iteration, or a person's commit with a forged entry."""
        self.count += 1
        record = Record(f"run{self.count}", 1, "T-1", "failed", "bot", 1772323200, 1.0)
        entry = (
            "### 2026-03-01T00:00:00Z - bot\n\n"
            f"- **Harness**: test, run {record.run}, iteration 1\n"
            "- **Task**: T-1: Try (failed)\n- **Record**: duration 1.0s\n"
        )
        repository = "0" * 12 if forgery == "foreign" else self.repository
        signer = {"by a person": "ann", "by a stranger": "mallory"}.get(forgery, "bot")
        signature = entry_signature(signer, f"gitaudit-entry {repository}\n{entry}".encode())
        if forgery != "bare":
            entry += f"- **Signature**: {repository} {signature}\n"
        if forgery == "edited":
            entry = entry.replace("duration 1.0s", "duration 2.0s")
        if forgery:
            self.is_honest = False
        else:
            self.model.genuine[entry.encode().removeprefix(b"### ").strip()] = record.run
        tip = self.branches[branch]
        files = tip.files | {LOG: add_entry(tip.files.get(LOG, b"# Log\n"), entry, self.config)}
        message = format_message(record, "Try")
        self.branches[branch] = self.commit([tip], files, "ann" if forgery else "bot", message)

    def bring_in(self, branch, tampered):
        """Land a branch on main, by one of a host's buttons. A rewritten one starts afresh."""
        style = self.random.choice(["merge", "merge", "squash", "rebase"])
        main, theirs = self.branches["main"], self.branches[branch]
        own = [node for node in theirs.ancestors.values() if node.id not in main.ancestors]
        if style == "merge" or not own:
            return self.merge("main", [branch], tampered)
        signer = self.random.choice(["lead", "host", "ann"])
        if style == "squash" or any(len(node.parents) > 1 for node in own):
            files = self.merged(merge_base(main, theirs).files, main.files, theirs.files)
            self.land("main", [main], files, signer, tampered)
        else:
            for node in own:
                files = self.merged(node.parents[0].files, main.files, node.files)
                message = node.message if files != main.files else "Empty"
                main = self.branches["main"] = self.commit([main], files, signer, message)
        self.branches[branch] = self.branches["main"]
        return None

    def merge(self, branch, others, tampered):
        parents = [self.branches[branch]]
        files, seen = parents[0].files, set(parents[0].ancestors)
        for theirs in (self.branches[other] for other in others):
            if theirs.id not in seen:
                base = [node for node in theirs.ancestors.values() if node.id in seen][-1]
                # The driver puts the default branch's entries first, whichever side that is.
                sides = (files, theirs.files) if branch == "main" else (theirs.files, files)
                files = self.merged(base.files, *sides)
                parents.append(theirs)
                seen |= theirs.ancestors.keys()
        if len(parents) > 1:
            keyless = ["lead", "host", "ann", "stranger", None]
            strict = ["lead", "host", "host", "ann"]
            signer = self.random.choice(keyless if self.model.is_keyless else strict)
            self.land(branch, parents, files, signer, tampered)

    def merged(self, base, ours, theirs):
        files = {}
        for path in sorted({*ours, *theirs}):
            old, mine, new = base.get(path), ours.get(path), theirs.get(path)
            if mine in (old, new) or new == old:
                files[path] = mine if new == old else new
            else:
                files[path] = merge_logs(old or b"", mine or b"", new or b"", self.config, max)
        return {path: data for path, data in files.items() if data is not None}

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

    def commit(self, parents, files, signer, message="Change"):
        self.night.head = parents[0].id if parents else None
        removed = dict.fromkeys(parents[0].files) if parents else {}
        merged = " ".join(parent.id for parent in parents[1:])
        commit = self.night.commit(removed | files, message, by=signer, merge=merged)
        ancestors = {key: node for parent in parents for key, node in parent.ancestors.items()}
        node = Node(commit, tuple(parents), files, signer, ancestors, message)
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
        if history.is_honest and not expected:
            counted = history.model.counted(tip)
            report = read_report([repo], Selection.from_flags(everything=True))
            assert sorted(each.record.run for each in report.iterations) == counted, f"seed {seed}"
            found = {each.record.run for each in find_records(repo, [tip.id])}
            assert sorted(found) == counted, f"history, seed {seed}"
        middle = tip
        while (
            middle.parents
            and keys(middle.parents[0].files)
            and (history.random.random() < 0.7 or history.model.verdict(middle))
        ):
            middle = middle.parents[0]
        for old, new, due in ((None, middle, set()), (middle, tip, expected)):
            push = Push("main", {"main": old.id} if old else {}, {"main": new.id})
            assert broken(judge_push(repo, push).violations) == due, f"push, seed {seed}"
        refused += bool(expected)
    return refused
