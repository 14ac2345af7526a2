import threading

import pytest

from nichekit.core.errors import Cancelled
from nichekit.core.parallel import await_cancellably, ordered_map
from nichekit.core.progress import Progress


def test_results_keep_their_order_and_tasks_are_drawn_lazily():
    tasks = iter(range(1000))
    results = ordered_map(lambda number: number**2, tasks, threads=2)
    assert [next(results) for _ in range(3)] == [0, 1, 4]
    assert next(tasks) < 10


def test_parts_of_parts_report_their_place_in_the_whole():
    shown = []
    Progress(show=shown.append).part(0.5, 1).part(0, 0.5).update(0.5)
    assert shown == [0.625]


def test_a_quiet_task_can_still_be_cancelled():
    with pytest.raises(Cancelled):
        Progress(is_cancelled=lambda: True).quiet().update(0)


def test_work_that_cannot_stop_is_left_behind_on_a_cancel():
    started, may_end = threading.Event(), threading.Event()
    with pytest.raises(Cancelled):
        await_cancellably(
            lambda: (started.set(), may_end.wait(30)), Progress(is_cancelled=started.is_set)
        )
    may_end.set()
