"""A person's decision on a task, as a review's log entry holds it.

The entry has one `Decision` line for each task. It is proof only if a person's key signed it.
"""

import re
from bisect import bisect_left
from collections.abc import Iterable, Iterator
from typing import Literal, NamedTuple, get_args

from gitaudit.gate.blob_cache import BlobCache
from gitaudit.gate.judge import Judge
from gitaudit.gate.mainline import mainline_tip
from gitaudit.gate.policy import Policies
from gitaudit.gate.rules.log_append_only import archives_in
from gitaudit.git.diff import TreeEntry
from gitaudit.git.first_parents import first_parents
from gitaudit.git.repo import Repo
from gitaudit.log.entries import parse_entry
from gitaudit.log.layout import divide, earliest_archive_name, for_archive
from gitaudit.proof.entry_record import format_facts, parse_facts
from gitaudit.proof.signed_entry import SignedEntry, split_signature
from gitaudit.record import Record
from gitaudit.signing.verdict import Key

Choice = Literal["accept", "redo", "drop"]
CHOICES: tuple[Choice, ...] = get_args(Choice)
PAST_TENSE: dict[Choice, str] = {"accept": "accepted", "redo": "sent back", "drop": "dropped"}
_BULLET = "- **Decision**: "


class Decision(NamedTuple):
    choice: Choice
    task: str
    iteration: str
    """The RUN/N of the attempt that finished the task, or else of the last one."""
    change: str | None = None
    """The digest in that attempt's record."""
    attempts: tuple[str, ...] = ()
    """The RUN/N of the task's other attempts that the review covered."""
    note: str = ""
    by: str = ""
    """`ROLE/NAME` of the key that signed it, or else the name that the entry gives."""
    signed: bool = False
    """Whether a person's key signed it. If not, it is only a claim."""
    time: float = 0

    @property
    def summary(self) -> str:
        """Such as `sent back by maintainer/ada: Use the existing client`."""
        claim = "" if self.signed else " (a claim: no person's key signed it)"
        note = f": {self.note}" if self.note else ""
        return f"{PAST_TENSE[self.choice]} by {self.by}{claim}{note}"

    @property
    def word(self) -> str:
        """Such as `accepted`, or `dropped (claim)`, for a table's cell."""
        return PAST_TENSE[self.choice] + ("" if self.signed else " (claim)")

    def as_json(self) -> dict[str, object]:
        note = self.note or None
        return {"decision": self.choice, "by": self.by, "note": note, "signed": self.signed}


def decision_line(decision: Decision) -> str:
    """Return the line of a review's entry that holds one decision."""
    facts = [
        (decision.choice, decision.task),
        ("iteration", decision.iteration),
        ("change", decision.change or ""),
        ("attempts", " ".join(decision.attempts)),
        ("note", decision.note),
    ]
    return f"{_BULLET}{format_facts(fact for fact in facts if fact[1])}\n"


class Decisions:
    """The decisions in the logs of some commits. A signature is verified only when it matters."""

    def __init__(self, repo: Repo, tips: Iterable[str], since: float) -> None:
        """`since` is when the oldest iteration of interest began. Older archives are not read."""
        self._repo = repo
        self._store = BlobCache(repo)
        self._policies = Policies(self._store)
        self._first_day = earliest_archive_name(since)
        self._tips: dict[SignedEntry, str] = {}
        self._signers: dict[SignedEntry, Key | None] = {}
        self._claims: dict[str, list[tuple[Decision, SignedEntry]]] = {}
        self._judge: Judge | None = None
        seen: set[TreeEntry] = set()
        for tip in dict.fromkeys(tips):
            for file in self._log_files(tip):
                if file not in seen:
                    seen.add(file)
                    self._read(tip, file)

    def on(self, record: Record) -> Decision | None:
        """Return the newest decision that covers an iteration. A signed one outranks any claim."""
        found = [
            self._verified(decision, entry)
            for decision, entry in self._claims.get(record.address, ())
            if decision.task == record.task
            and (decision.iteration != record.address or decision.change == record.change)
        ]
        return max(reversed(found), key=lambda each: (each.signed, each.time), default=None)

    def _log_files(self, commit: str) -> list[TreeEntry]:
        log = self._policies.at(commit).config.log
        files = [
            file
            for path, file in sorted(archives_in(self._store, commit, log).items())
            if path.rpartition("/")[2] >= self._first_day
        ]
        current = self._store.trees.file(commit, log.path)
        return [*files, current] if current else files

    def _read(self, tip: str, file: TreeEntry) -> None:
        text = self._store.read(file)
        if _BULLET.encode() not in text:
            return
        for block in divide(text, for_archive(self._policies.at(tip).config.log)).entries:
            if _BULLET.encode() in block and (entry := split_signature(block)) not in self._tips:
                self._tips[entry] = tip
                for decision in _decisions_in(entry):
                    for address in (decision.iteration, *decision.attempts):
                        self._claims.setdefault(address, []).append((decision, entry))

    def _verified(self, decision: Decision, entry: SignedEntry) -> Decision:
        if entry not in self._signers:
            self._signers[entry] = self._signer(entry) if entry.signature else None
        key = self._signers[entry]
        if key and key.role in ("developer", "maintainer"):
            return decision._replace(by=f"{key.role}/{key.name}", signed=True)
        return decision

    def _signer(self, entry: SignedEntry) -> Key | None:
        """Return the key that signed an entry, if the default branch trusts it or did then."""
        repo = self._repo
        self._judge = self._judge or Judge(repo, {}, by_clock=False)
        tip = repo.objects.commit(self._tips[entry])
        mainline = mainline_tip(repo) or tip.id
        verdict = self._judge.check_entry(entry, tip, self._policies.at(mainline))
        if verdict.state in ("unknown", "expired") and (added := self._added_in(mainline, entry)):
            commit = repo.objects.commit(added)
            policy = self._policies.at(commit.parents[0] if commit.parents else None)
            verdict = self._judge.check_entry(entry, commit, policy)
        return verdict.key if verdict.state == "good" else None

    def _added_in(self, tip: str, entry: SignedEntry) -> str | None:
        """Return the commit on the tip's first-parent line that brought in an entry."""

        def holds(commit: str) -> bool:
            signature = entry.signature.encode()
            return any(signature in self._store.read(file) for file in self._log_files(commit))

        line = first_parents(self._repo, tip)
        position = bisect_left(line, True, key=holds)
        return line[position] if position < len(line) else None


def _decisions_in(entry: SignedEntry) -> Iterator[Decision]:
    parsed = parse_entry(entry.text)
    for line in re.findall(rf"(?m)^{re.escape(_BULLET)}(.*)", parsed.text):
        try:
            facts = dict(parse_facts(line))
        except ValueError:
            continue
        choice = next((each for each in CHOICES if each in facts), None)
        if choice and "iteration" in facts:
            yield Decision(
                choice,
                facts[choice],
                facts["iteration"],
                facts.get("change"),
                tuple(facts.get("attempts", "").split()),
                facts.get("note", ""),
                by=parsed.agent or "someone",
                time=parsed.time or 0,
            )
