"""Lets a person with no key merge a maintainer's change of policy, as `git pull` does.

Such a merge has no authority of its own. So the merged side's commits join the mainline just
before it, and each change of policy among them counts by its own signature.
"""

from itertools import dropwhile

from gitaudit.gate.judge import Judge
from gitaudit.gate.mainline import Mainline, order_along
from gitaudit.git.graph import Graph, first_parent_line, walk


def with_merged_policies(judge: Judge, graph: Graph, mainline: Mainline) -> tuple[Graph, Mainline]:
    """Return the mainline with those commits on it, and the graph with any that it lacked."""
    line = mainline.line
    judged_from = line.index(mainline.adoption) + 1 if mainline.adoption in line else 0
    pending = line[judged_from:]
    newest_first = []
    while pending:
        commit = pending.pop()
        newest_first.append(commit)
        if len(graph[commit]) == 2 and _needs_authority(judge, commit, *graph[commit]):
            ours, theirs = graph[commit]
            side = walk(judge.store.repo, theirs, f"^{ours}")
            graph = {each: side[each] for each in side if each not in graph} | graph
            pending += _continuing(judge, ours, side, theirs)
    if judged_from + len(newest_first) == len(line):
        return graph, mainline
    longer = order_along(graph, [*line[:judged_from], *reversed(newest_first)])
    return graph, mainline._replace(line=longer.line, order=longer.order)


def _needs_authority(judge: Judge, merge: str, ours: str, theirs: str) -> bool:
    """Return whether it takes the other side's policy, and no maintainer or forge signed it."""
    policy_at = judge.policies.at
    before = policy_at(ours)
    if not (before.has_keys and before.config.allow_unsigned):
        return False
    if policy_at(merge) is before or policy_at(merge) is not policy_at(theirs):
        return False
    commit = judge.store.repo.objects.commit(merge)
    state, key, _ = before.keyring.check(commit, judge.expiry_time(commit))
    return not (state == "good" and key and key.role in ("maintainer", "forge"))


def _continuing(judge: Judge, ours: str, side: Graph, theirs: str) -> list[str]:
    """Return the side's first-parent line from where it has our policy, lest an old one revive."""
    policy_at = judge.policies.at

    def starts_elsewhere(commit: str) -> bool:
        return policy_at(next(iter(side[commit]), None)) is not policy_at(ours)

    return list(dropwhile(starts_elsewhere, first_parent_line(side, theirs)))
