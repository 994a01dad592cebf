"""Lets a person with no key merge a maintainer's change of policy, as `git pull` does.

Such a merge has no authority of its own. So the merged side's commits join the mainline just
before it, and each change of policy among them counts by its own signature.
"""

from collections.abc import Sequence

from gitaudit.gate.judge import Judge
from gitaudit.gate.mainline import Mainline, order_along
from gitaudit.gate.policy import Policy
from gitaudit.git.graph import Graph, walk


def with_merged_policies(judge: Judge, graph: Graph, mainline: Mainline) -> tuple[Graph, Mainline]:
    """Return the mainline with those commits on it, and the graph with any that it lacked."""
    line = mainline.line
    judged_from = line.index(mainline.adoption) + 1 if mainline.adoption in line else 0
    longer = line[:judged_from]
    for commit in line[judged_from:]:
        if _needs_authority(judge, commit, graph[commit]):
            ours, theirs = graph[commit]
            side = walk(judge.store.repo, theirs, f"^{ours}")
            graph = {each: side[each] for each in side if each not in graph} | graph
            longer += _way_back(judge, side, theirs, judge.policies.at(ours))[::-1]
        longer.append(commit)
    if len(longer) == len(line):
        return graph, mainline
    return graph, mainline._replace(line=longer, order=order_along(graph, longer).order)


def _needs_authority(judge: Judge, merge: str, parents: Sequence[str]) -> bool:
    """Return whether it takes the other side's policy, and no maintainer or forge signed it."""
    if len(parents) != 2:
        return False
    ours, theirs = parents
    policy_at = judge.policies.at
    before = policy_at(ours)
    if not (before.has_keys and before.config.allow_unsigned):
        return False
    if policy_at(merge) is before or policy_at(merge) is not policy_at(theirs):
        return False
    commit = judge.store.repo.objects.commit(merge)
    state, key, _ = before.keyring.check(commit, judge.expiry_time(commit))
    return not (state == "good" and key and key.role in ("maintainer", "forge"))


def _way_back(judge: Judge, side: Graph, tip: str, ours: Policy) -> list[str]:
    """Return the commits by which the side's policy grew out of ours, newest first.

    There are none if it grew out of another, since that could revive a retired key.
    """
    way = []
    commit = tip
    while judge.policies.at(commit) is not ours:
        if not (parents := side.get(commit)):
            return []
        way.append(commit)
        commit = parents[1] if _needs_authority(judge, commit, parents) else parents[0]
    return way
