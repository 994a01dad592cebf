"""Writes histories of signed records straight into a pack: thousands of commits in a second.

with Night(clone) as night:                     # adopts gitaudit, with three SSH keys
    night.iteration("US-01", "failed", reason="pytest exited 1")
    night.iteration("US-01", cost=Cost(2.5), stop=Stop("complete", 0))
    night.new_run()
    night.iteration("US-02", by=None)           # unsigned
    night.commit({"a.txt": "text"}, "By hand", by="developer/dev")
"""

import base64
import hashlib
import struct
import subprocess
import textwrap
import time
import zlib
from functools import cache

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from gitaudit.config.config_toml import CONFIG_PATH, KEYS_PATH, LogConfig
from gitaudit.log.entries import format_entry
from gitaudit.log.rotation import add_entry, rotate
from gitaudit.record import Checks, Cost, Record, Stop, Tokens
from gitaudit.trailers import format_message
from gitaudit.util.times import iso_utc

AGENT, DEVELOPER, MAINTAINER = "agent/claude", "developer/dev", "maintainer/lead"
COMPLETE = Stop("complete", 0)
_AGENT_AUTHOR = "claude (gitaudit) <claude@gitaudit.invalid>"
_PACK_KINDS = {"commit": 1, "tree": 2, "blob": 3}


def _strings(*parts):
    return b"".join(struct.pack(">I", len(part)) + part for part in parts)


@cache
def _key(signer):
    """The same key for the same NAME, whatever its role."""
    seed = hashlib.sha256(signer.rpartition("/")[2].encode()).digest()
    key = Ed25519PrivateKey.from_private_bytes(seed)
    return key, _strings(b"ssh-ed25519", key.public_key().public_bytes_raw())


def key_file(signer):
    """The policy file that enrols `ROLE/NAME`."""
    public = base64.b64encode(_key(signer)[1]).decode()
    return {f"{KEYS_PATH}/{signer}.pub": f"ssh-ed25519 {public}\n"}


def entry_signature(signer, payload):
    """One word, as in the Signature line of a log entry."""
    return "".join(_signature(signer, payload, b"gitaudit-entry").split("\n ")[1:-1])


def repository_id(root, signers):
    """What entries are signed for, where these keys were the first."""
    digests = (hashlib.sha256(_key(signer)[1]).digest() for signer in signers)
    prints = sorted(f"SHA256:{base64.b64encode(each).decode().rstrip('=')}" for each in digests)
    return hashlib.sha256(" ".join([root, *prints]).encode()).hexdigest()[:12]


def _signature(signer, payload, namespace=b"git"):
    key, public = _key(signer)
    scope = _strings(namespace, b"", b"sha512")
    signed = key.sign(b"SSHSIG" + scope + _strings(hashlib.sha512(payload).digest()))
    blob = b"SSHSIG\0\0\0\1" + _strings(public) + scope + _strings(_strings(b"ssh-ed25519", signed))
    lines = textwrap.wrap(base64.b64encode(blob).decode(), 70, break_on_hyphens=False)
    return "\n ".join(["-----BEGIN SSH SIGNATURE-----", *lines, "-----END SSH SIGNATURE-----"])


class Night:
    """Builds the history of an empty repository. `clock` is the time of the newest commit."""

    def __init__(self, clone, *, hours_ago=8, adopt=True, rotate_at=50_000):
        self.clone, self.branch, self.head = clone, clone.open().branch(), None
        self.clock = int(time.time() - hours_ago * 3600)
        self._format = clone.git("rev-parse", "--show-object-format")
        self._log = LogConfig(rotate_at=rotate_at)
        self._pack, self._tips, self._trees, self._roots = {}, {}, {}, {None: None}
        self._logs = {}
        self.new_run()
        if adopt:
            self.adopt()

    def __enter__(self):
        return self

    def __exit__(self, error, *_):
        if not error:
            self.save()

    def adopt(self, *more_signers):
        files = {CONFIG_PATH: f"format = 1\n\n[log]\nrotate_at = {self._log.rotate_at}\n"}
        for signer in (AGENT, DEVELOPER, MAINTAINER, *more_signers):
            files |= key_file(signer)
        return self.commit(files, "Adopt gitaudit", by=MAINTAINER)

    def new_run(self, run=None):
        stamp = time.strftime("%Y%m%d-%H%M%S", time.gmtime(self.clock))
        self.run = run or f"{stamp}-{zlib.crc32(str(self.head).encode()) % 65536:04x}"
        self.number = 0
        return self.run

    def switch(self, branch, start=None):
        """Go on from `start`, else from the branch's tip, else from here."""
        self.branch, self.head = branch, start or self._tips.get(branch, self.head)
        self._tips[branch] = self.head

    def iteration(self, task, status="done", *, files=None, title=None, by=AGENT, **facts):
        """One record with its log entry. `facts` are fields of Record."""
        self.number = facts.get("iteration", self.number + 1)
        duration = facts.get("duration", 300.0)
        usual = {
            "run": self.run,
            "iteration": self.number,
            "agent": "claude",
            "started": self.clock,
            "duration": duration,
            "model": "claude-sonnet-4-5",
            "turns": 12,
            "tokens": Tokens(900, 4000, 150_000, 12_000),
            "cost": Cost(1.0),
            "steps": {
                "Implementing": duration * 0.5,
                "Reading": duration * 0.3,
                "Testing": duration * 0.2,
            },
            "checks": Checks(1, 1) if status == "done" else None,
        }
        self.record = record = Record(task=task, status=status, **usual | facts)
        title = title or f"Build {task}"
        if files is None and status == "done":
            files = {f"src/{self.number % 50}.py": f"# {self.run} {self.number}\n"}
        log = self.log_files(record, title)
        message = format_message(record, title)
        header = {"seconds": int(min(duration, 86400)), "author": _AGENT_AUTHOR}
        return self.commit((files or {}) | log, message, by=by, **header)

    def log_files(self, record, title):
        """The log with an entry for `record`, rotated if that is due."""
        fields = {
            "Harness": f"gitaudit, run {record.run}, iteration {record.iteration}",
            "Task": f"{record.task}: {title}",
            "Deviations/Errors": record.reason or "None",
        }
        entry = format_entry(record.started, record.agent, record.model, fields)
        log = add_entry(self._read(self._log.path), entry, self._log)
        return {self._log.path: log} | rotate(log, self._log, iso_utc(self.clock)[:10], self._read)

    def commit(self, files=None, message="Change", *, by=DEVELOPER, seconds=1, **header):
        """Signed by `ROLE/NAME`, or by nobody. `header` may hold `author`, `date` and `merge`."""
        self.clock += seconds
        root = self._roots[self.head]
        for path, content in (files or {}).items():
            data = content.encode() if isinstance(content, str) else content
            blob = None if data is None else self._store("blob", data)
            if path == self._log.path or path.startswith(f"{self._log.archive}/"):
                self._logs[blob] = data
            root = self._put(root, path.encode().split(b"/"), blob)
        root = root or self._tree({})
        person = header.get("author", "Test User <user@example.com>")
        when = f"{int(header.get('date', self.clock))} +0000"
        merged = (header.get("merge") or "").split()  # several ids make an octopus
        head = f"tree {root.hex()}\n"
        head += "".join(f"parent {each}\n" for each in (self.head, *merged) if each)
        head += f"author {person} {when}\ncommitter {person} {when}\n"
        if by:
            field = "gpgsig" if self._format == "sha1" else "gpgsig-sha256"
            head += field + " " + self.sign(by, f"{head}\n{message}".encode()) + "\n"
        self.head = self._store("commit", f"{head}\n{message}".encode()).hex()
        self._roots[self.head], self._tips[self.branch] = root, self.head
        return self.head

    def sign(self, signer, payload):
        """The value of the signature's header, with a space after each line break."""
        return _signature(signer, payload)

    def save(self):
        pack = b"PACK" + struct.pack(">II", 2, len(self._pack)) + b"".join(self._pack.values())
        pack += hashlib.new(self._format, pack).digest()
        index = ["git", "index-pack", "--stdin"]
        subprocess.run(index, input=pack, cwd=self.clone.path, check=True, capture_output=True)
        self._pack.clear()
        updates = "".join(f"update refs/heads/{name} {tip}\n" for name, tip in self._tips.items())
        self.clone.git("update-ref", "--stdin", input=updates)
        if (self.clone.path / ".git").exists():
            self.clone.git("read-tree", "--reset", "-u", "HEAD")

    def _read(self, path):
        found = self._roots[self.head]
        for name in path.encode().split(b"/"):
            entries = self._trees.get(found, {})
            found = entries.get(name) or entries.get(name + b"/")
        return self._logs.get(found) if found else None

    def _put(self, tree, names, blob):
        entries = dict(self._trees.get(tree, {}))
        name = names[0] + b"/" * (len(names) > 1)
        entries[name] = self._put(entries.get(name), names[1:], blob) if names[1:] else blob
        if entries[name] is None:
            del entries[name]
        return self._tree(entries) if entries else None

    def _tree(self, entries):
        data = b"".join(
            (b"40000 " + name[:-1] if name.endswith(b"/") else b"100644 " + name) + b"\0" + target
            for name, target in sorted(entries.items())
        )
        tree = self._store("tree", data)
        self._trees[tree] = entries
        return tree

    def _store(self, kind, data):
        name = hashlib.new(self._format, f"{kind} {len(data)}\0".encode() + data).digest()
        header, size = bytearray([_PACK_KINDS[kind] << 4 | len(data) & 15]), len(data) >> 4
        while size:
            header[-1] |= 128
            header.append(size & 127)
            size >>= 7
        self._pack[name] = bytes(header) + zlib.compress(data, 1)
        return name


def example_night(clone, **tax_facts):
    """An invented night of ordinary work, with one hard task, that ends on a question.

    `tax_facts` are more fields for the record of the hard task.
    """

    def work(name, lines):
        code = "".join(f"def {name}_{number}():\n    return {number}\n" for number in range(lines))
        return {f"shop/{name}.py": code, f"tests/test_{name}.py": code.replace("def ", "def test_")}

    def step(task, title, minutes, usd, status="done", **facts):
        seconds = minutes * 60
        shares = {"Implementing": 0.41, "Reading code": 0.22, "Testing": 0.19, "Thinking": 0.18}
        steps = {name: seconds * share for name, share in shares.items()}
        figures = {"duration": seconds, "cost": Cost(usd), "turns": int(minutes * 2.6)}
        night.iteration(task, status, title=title, steps=steps, **figures, **facts)

    with Night(clone, hours_ago=48) as night:
        night.commit(work("cart", 30) | work("legacy", 24), "Start the shop")
        night.clock += 40 * 3600
        night.new_run()
        step("US-01", "Add a coupon field to the cart", 8.4, 1.12, files=work("coupon", 44))
        step("US-02", "Check coupons on the server", 12.7, 1.87, files=work("rules", 81))
        step("US-03", "", 14.2, 2.05, "failed", reason="pytest exited 1")
        step(
            "US-03",
            "Round tax once for each order",
            6.1,
            0.84,
            files=work("tax", 19) | work("cart", 26),
            **tax_facts,
        )
        step("US-04", "Email a receipt after payment", 17.5, 2.41, files=work("receipt", 126))
        gone = dict.fromkeys(work("legacy", 0))
        step("US-05", "Remove the old checkout", 5.3, 0.66, files=gone)
        question = "Should a refund go back to the card, or to store credit?"
        step("US-06", "", 4.8, 0.58, "decide", reason=question, stop=Stop("decide", 2))
    return night
