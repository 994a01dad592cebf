"""What `gitaudit blame` prints for a whole file."""

import sys
import time
from collections import Counter
from collections.abc import Hashable, Iterator, Mapping, Sequence
from typing import Any

from rich.cells import cell_len, set_cell_size

from gitaudit.blame.origin import Evidence, Proof
from gitaudit.blame.source import SourceFile
from gitaudit.blame.trace import Stretch
from gitaudit.util.text import counted, one_line, printable
from gitaudit.util.times import END_OF_TIME
from gitaudit.views.formatting import percent
from gitaudit.views.output import StyledLine, fitted, paint, print_csv
from gitaudit.views.table import print_lines, screen_width, wrapped

PROOF_COLOURS = {
    Proof.PROVEN: "green",
    Proof.UNPROVEN: "yellow",
    Proof.ALTERED: "red",
    Proof.CLAIM: "yellow",
}
MEANINGS = {
    Proof.PROVEN: "a trusted key signed this very change",
    Proof.UNPROVEN: "the record is signed, but a squash or an edit may have changed its code",
    Proof.ALTERED: "the commit was changed after its record was signed",
}
CLAIMS = {
    Evidence.RECORD: "no trusted key signed the record",
    Evidence.GIT_AI: "git-ai's note says so, and notes are not signed",
    Evidence.MARK: "the commit's author or a trailer says so, and anyone can write those",
    Evidence.INFERRED: "only the commit's subject or its author's name suggests it",
}
SHALLOW = "this shallow clone lacks the history; `git fetch --unshallow` brings it"
_WIDEST_CELL = 20


def print_file(source: SourceFile, stretches: Sequence[Stretch]) -> None:
    """Print each line of the file behind its origin, and then the agents' share."""
    keys = [_key(stretch) for stretch in stretches]
    margins = _margins(dict(zip(keys, stretches, strict=True)))
    digits = len(str(len(source.lines)))
    for key, stretch in zip(keys, stretches, strict=True):
        margin = margins[key]
        for number, text in _numbered(source, stretch):
            sys.stdout.write(f"{margin}{number:>{digits}}│ {printable(text)}\n")
    print_lines([[], *_summary(stretches, screen_width())])


def _key(stretch: Stretch) -> Hashable:
    """Return what stretches with the same margin share."""
    origin = stretch.origin
    return stretch.hunk.commit, origin.agent, origin.task, origin.proof, stretch.decision


def _margins(stretches: Mapping[Hashable, Stretch]) -> dict[Hashable, str]:
    """Return what stands before each stretch's lines, in columns. An empty one is left out."""
    rows = {key: _cells(stretch) for key, stretch in stretches.items()}
    columns = zip(*rows.values(), strict=True)
    widths = [max(cell_len(text) for text, _ in set(column)) for column in columns]
    is_coloured = sys.stdout.isatty()
    return {
        key: "".join(
            paint(set_cell_size(text, width + 1), style if is_coloured else "")
            for (text, style), width in zip(row, widths, strict=True)
            if width
        )
        for key, row in rows.items()
    }


def _cells(stretch: Stretch) -> StyledLine:
    hunk, origin, decision = stretch
    task = origin.task or (f"1 of {len(origin.iterations)} tasks" if origin.iterations else "")
    author = "?" if origin.evidence is Evidence.SHALLOW else hunk.author
    return [
        (hunk.commit[:8] if hunk.commit else "", "dim"),
        (time.strftime("%Y-%m-%d", time.localtime(min(hunk.time, END_OF_TIME))), "dim"),
        (fitted(one_line(origin.agent or author), _WIDEST_CELL), "cyan" if origin.agent else ""),
        (fitted(one_line(task), _WIDEST_CELL), "bold"),
        (origin.proof or "", PROOF_COLOURS[origin.proof] if origin.proof else ""),
        (decision.word if decision else "", "magenta"),
    ]


def _summary(stretches: Sequence[Stretch], width: int) -> Iterator[StyledLine]:
    totals = _totals(stretches)
    share = f" ({percent(totals['agents'] / totals['lines'])})" if totals["lines"] else ""
    text = f"Agents wrote {totals['agents']:,} of {counted(totals['lines'], 'line')}{share}."
    yield from wrapped(text, "bold", width)
    kinds: Counter[tuple[str, str]] = Counter()
    for hunk, origin, _ in stretches:
        if origin.proof and origin.evidence:
            kinds[origin.proof, MEANINGS.get(origin.proof) or CLAIMS[origin.evidence]] += (
                hunk.length
            )
        elif origin.evidence is Evidence.SHALLOW:
            kinds["not known", SHALLOW] += hunk.length
    digits = len(f"{max(kinds.values(), default=0):,}")
    for (name, meaning), lines in kinds.most_common():
        yield from wrapped(f"{name}: {meaning}", "", width, (f"  {lines:>{digits},} ", "bold"))


def _totals(stretches: Sequence[Stretch]) -> dict[str, int]:
    return {
        "lines": sum(each.hunk.length for each in stretches),
        "agents": sum(each.hunk.length for each in stretches if each.origin.agent),
        "proven": sum(each.hunk.length for each in stretches if each.origin.proof is Proof.PROVEN),
    }


def _numbered(source: SourceFile, stretch: Stretch) -> Iterator[tuple[int, str]]:
    first = stretch.hunk.first
    return enumerate(source.lines[first - 1 : first - 1 + stretch.hunk.length], first)


def blame_json(source: SourceFile, stretches: Sequence[Stretch]) -> dict[str, object]:
    lines = _lines_json(source, stretches)
    return {"path": source.path, "totals": _totals(stretches), "lines": lines}


def print_blame_csv(source: SourceFile, stretches: Sequence[Stretch]) -> None:
    columns = ("line", "commit", "author", "agent", "model", "task", "run", "evidence", "proof")
    rows = (line | (line["review"] or {}) for line in _lines_json(source, stretches))
    print_csv((*columns, "decision", "signed", "text"), rows)


def _lines_json(source: SourceFile, stretches: Sequence[Stretch]) -> list[dict[str, Any]]:
    lines = []
    for stretch in stretches:
        hunk, origin, decision = stretch
        runs = {each.record.run for each in origin.iterations}
        shared = {
            "commit": hunk.commit,
            "author": hunk.author,
            "agent": origin.agent,
            "model": origin.model,
            "task": origin.task,
            "run": runs.pop() if len(runs) == 1 else None,
            "iterations": [each.address for each in origin.iterations],
            "evidence": origin.evidence,
            "proof": origin.proof,
            "review": decision and decision.as_json(),
            "original_path": hunk.original_path,
        }
        moved = hunk.original_first - hunk.first
        for number, text in _numbered(source, stretch):
            lines.append({"line": number, **shared, "original_line": number + moved, "text": text})
    return lines
