from gitaudit.history.query import find_records
from gitaudit.trailers import format_message
from tests.support.nights import Night


def test_a_squash_keeps_the_order_of_runs_that_share_a_second(clone):
    messages = []
    with Night(clone) as night:
        start, second = night.head, night.clock
        for suffix, tasks in (("1000", "AB"), ("9000", "C")):
            night.new_run(f"20260314-021500-{suffix}")
            for task in tasks:
                night.iteration(task, started=second)
                messages.append(format_message(night.record, task))
        night.head = start
        night.commit(None, "\n".join(messages))
    assert [each.record.task for each in find_records(clone.open(), ["HEAD"])] == ["C", "B", "A"]
