"""The table for `report --by`, as cells of text."""

from gitaudit.report.compare import Group
from gitaudit.util.times import format_duration
from gitaudit.views.formatting import money, percent, sparkline, total_cost

# Each column after the name, with its turn to go when a screen is narrow: the highest first.
COMPARISON = {
    "tries": 1,
    "done": 0,
    "success": 0,
    "time": 3,
    "cost": 2,
    "per task": 0,
    "success trend": 1,
    "cost trend": 1,
}


def comparison_row(group: Group) -> list[str]:
    tally = group.tally
    costs = [
        None if share.cost_usd is None else share.cost_usd / (share.iterations - share.unknown_cost)
        for share in group.trend
    ]
    return [
        group.name,
        f"{tally.iterations:,}",
        f"{tally.tasks_done:,}",
        percent(tally.success_rate),
        format_duration(tally.seconds),
        total_cost(tally),
        money(tally.cost_per_task, tally.cost_estimated),
        sparkline([share.success_rate for share in group.trend], top=1),
        sparkline(costs),
    ]
