import random

from gitaudit.git.graph import MergeBases, walk
from tests.support.nights import Night


def test_merge_bases_agree_with_git_whatever_part_of_the_graph_is_known(host):
    chance = random.Random(1)
    with Night(host, adopt=False) as night:
        commits = []
        for number in range(40):
            night.head, other = chance.sample([*commits[-6:], None, None], 2)
            commits.append(night.commit(message=f"{number}", merge=night.head and other))
    repo = host.open()
    asks_git = MergeBases(repo, {})
    finders = [MergeBases(repo, walk(repo, *commits, *cut)) for cut in ([], [f"^{commits[20]}"])]
    for _ in range(40):
        one, two, three = chance.sample(commits, 3)
        for sides in (([one], [two]), ([one, two], [three])):
            assert all(set(finder.of(*sides)) == set(asks_git.of(*sides)) for finder in finders)
